"""Set VolPose up in .venv beside this file, then run it.

    python start.py                rig the built-in sample
    python start.py test [ARGS]    run the tests
    python start.py rig ARGS       as `volpose rig ARGS`
    python start.py setup          only set up

Any Python from 3.9 on can run this.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
BLENDERS_PYTHONS = ((3, 11), (3, 13))
RECIPE = ("pyproject.toml", "distribution/pins.txt", "distribution/bundled.txt", "distribution/networks.py")
# bpy links to these even when it opens no window. Desktops have them; servers and containers may not.
DEBIAN_LIBRARIES = ["libgl1", "libsm6", "libx11-6", "libxext6", "libxfixes3", "libxi6", "libxkbcommon0", "libxrender1"]


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*command: str | Path) -> None:
    if subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit(f"Setting up stopped at: {' '.join(map(str, command))}")


def create_environment() -> None:
    if sys.version_info[:2] in BLENDERS_PYTHONS:
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        return
    print("Blender needs Python 3.11 or 3.13, so uv will find or fetch 3.11.", flush=True)
    with TemporaryDirectory() as scratch:
        venv.create(scratch, with_pip=True, symlinks=os.name != "nt")
        run(python_in(Path(scratch)), "-m", "pip", "install", "--quiet", "uv")
        run(python_in(Path(scratch)), "-m", "uv", "venv", "--python", "3.11", "--allow-existing", ENVIRONMENT)
    run(python_in(ENVIRONMENT), "-m", "ensurepip")


def provide_system_libraries() -> None:
    trial = subprocess.run([python_in(ENVIRONMENT), "-c", "import bpy"], capture_output=True, text=True, check=False)
    if "cannot open shared object file" not in trial.stderr:
        return
    install = ["apt-get", "install", "--yes", "--no-install-recommends", *DEBIAN_LIBRARIES]
    if sys.platform == "linux" and os.geteuid() == 0 and shutil.which("apt-get"):
        run("apt-get", "update")
        run(*install)
    else:
        sys.exit(f"Blender needs system libraries that are missing. On Debian or Ubuntu: sudo {' '.join(install)}")


def set_up() -> None:
    """Quick when nothing has changed since the last time."""
    stamp = ENVIRONMENT / "volpose-recipe.sha256"
    recipe = hashlib.sha256(bytes(ROOT) + b"".join((ROOT / name).read_bytes() for name in RECIPE)).hexdigest()
    if stamp.exists() and stamp.read_text() == recipe and any(ROOT.glob("volpose_addon/assets/*.tflite")):
        return
    print(f"Setting up {ENVIRONMENT}; the first time, this downloads about 600 MB.", flush=True)
    if not stamp.exists():
        create_environment()
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(python_in(ENVIRONMENT), *pip, "--constraint", "distribution/pins.txt", "--editable", ".[dev]")
    provide_system_libraries()
    stamp.write_text(recipe)


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    set_up()
    command, *rest = arguments if arguments and not arguments[0].startswith("-") else ["demo", *arguments]
    if command == "setup":
        return 0
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C reaches the command too, which needs time to end cleanly
    if command == "test":
        # A file's tests stay in one process, since they share slow fixtures.
        spread = ["--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile"]
        return subprocess.call([python_in(ENVIRONMENT), "-m", "pytest", *spread, *rest], cwd=ROOT)
    return subprocess.call([python_in(ENVIRONMENT), "-m", "volpose_addon", command, *rest])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
