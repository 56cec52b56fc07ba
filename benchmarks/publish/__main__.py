"""Measure the manual's tables, and rewrite each in its page as soon as it is done. Linux and macOS.

    python -m benchmarks.publish --data DATA --peer PYTHON [TABLE ...]

A TABLE is a name such as `scans.awkward`; a module such as `scans`; `times`, which need a quiet machine and run first,
one by one; or `accuracy`, which is the rest. A table that fails keeps its figures, and the others go on.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from volpose_addon.cli.pool import usual_jobs
from volpose_addon.cli.terminal import keep_exit_status

from ..rigging import ROOT
from . import machine
from .bench import Bench
from .cache import UnavailableError
from .cases import Cases
from .pages import marked_tables, rewrite

TIMED = ("speed", "jobs")  # modules
UNAVAILABLE = 3  # an exit status
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_writing = Lock()


def parser() -> argparse.ArgumentParser:
    own = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    own.add_argument("tables", nargs="*", metavar="TABLE", help="default: all")
    own.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="default: ../shared/data")
    peer = os.environ.get("VOLPOSE_PEER_PYTHON")
    own.add_argument("--peer", type=Path, default=peer, metavar="PYTHON", help="default: $VOLPOSE_PEER_PYTHON")
    own.add_argument("--seed", type=int, default=2, help="default: %(default)s")
    own.add_argument("--cases", type=Path, metavar="DIR", help="where made inputs are kept; default: build/cases/SEED")
    own.add_argument("--keep", type=Path, metavar="DIR", help="keep results here, and use those that it holds")
    own.add_argument("--list", action="store_true", help="name the tables and their pages")
    own.add_argument("--make", action="store_true", help="only make all the inputs")
    own.add_argument("--print", action="store_true", help="print the tables, and change no page")
    own.add_argument("--trial", action="store_true", help="the same on one take each, to see that the tables work")
    own.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    return own


def groups_of(name: str) -> set[str]:
    module = name.partition(".")[0]
    return {name, module, "times" if module in TIMED else "accuracy"}


def cases_of(options: argparse.Namespace) -> Cases:
    folder = options.cases or ROOT / "build/cases" / str(options.seed)
    return Cases(folder.resolve(), options.data.resolve(), options.seed, options.peer and options.peer.absolute())


def measure(name: str, scratch: Path, options: argparse.Namespace) -> int:
    """In the table's own process."""
    module, _, function = name.partition(".")
    bench = Bench(cases_of(options), (options.keep or scratch / "results").resolve(), scratch, options.trial)
    try:
        table = getattr(import_module(f"{__package__}.{module}"), function)(bench)
    except UnavailableError as error:
        print(error, file=sys.stderr)
        return UNAVAILABLE
    (scratch / f"{name}.md").write_text(table, encoding="utf-8")
    return 0


def publish(name: str, page: Path, scratch: Path, options: argparse.Namespace) -> bool:
    """False if it failed. Each table has a process, so that Blender starts empty and a crash costs only that one."""
    is_timed, start = "times" in groups_of(name), time.perf_counter()
    environment = {key: value for key, value in os.environ.items() if key not in _THREADS}
    environment |= {"PYTHONDONTWRITEBYTECODE": ""} | dict.fromkeys(() if is_timed else _THREADS, "1")
    was_busy = is_timed and machine.is_busy()
    command = [sys.executable, "-m", str(__package__), *sys.argv[1:], "--measure", name, str(scratch)]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode == UNAVAILABLE:
        print(f"{name}: left as it is. {run.stderr.splitlines()[-1]}", flush=True)
        return True
    if not (written := scratch / f"{name}.md").exists():
        print(f"{name}: FAILED, with status {run.returncode}\n{run.stderr[-3000:]}", flush=True)
        return False
    busy = ", while other work ran" * (was_busy or (is_timed and machine.is_busy()))
    conditions = f"{machine.description()}{busy}" if is_timed else f"seed {options.seed}"
    table = f"{written.read_text(encoding='utf-8')}\n\n<sub>`python -m {__package__} {name}`: {conditions}</sub>"
    with _writing:
        print(f"{name}: {time.perf_counter() - start:.0f} s{busy}", flush=True)
        if options.print or options.trial:
            print(f"\n{table}\n", flush=True)
            return True
        try:
            rewrite(page, name, table)
        except (OSError, ValueError) as error:
            print(f"{name}: FAILED. {error}\n\n{table}\n", flush=True)
            return False
    return True


def main() -> int:
    options = (usage := parser()).parse_args()
    if options.measure:
        return measure(options.measure[0], Path(options.measure[1]), options)
    pages = marked_tables(ROOT)
    if unknown := set(options.tables).difference(*map(groups_of, pages)):
        usage.error(f"no page has the table {', '.join(sorted(unknown))}; --list names them")
    chosen = [name for name in pages if not options.tables or groups_of(name) & set(options.tables)]
    if options.list:
        print(*(f"{name:26}{pages[name].relative_to(ROOT)}" for name in chosen), sep="\n")
        return 0
    if options.make:
        for make in cases_of(options).makers():
            try:
                make()
            except UnavailableError as error:
                print(f"One input is left out. {error}", file=sys.stderr)
        return 0
    timed, done = [name for name in chosen if "times" in groups_of(name)], list[bool]()
    with TemporaryDirectory() as scratch:
        # One more than the cores, since a table may be waiting for a run that it shares.
        for names, jobs in ((timed, 1), ([name for name in chosen if name not in timed], usual_jobs() + 1)):
            with ThreadPoolExecutor(jobs) as pool:
                done += pool.map(lambda name: publish(name, pages[name], Path(scratch), options), names)
    return int(not all(done))


if __name__ == "__main__":
    keep_exit_status(status := main())
    sys.exit(status)
