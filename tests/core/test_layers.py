import subprocess
import sys

IMPORT_ALL = """
import importlib, pkgutil, sys
import volpose_addon.core, volpose_addon.formats
for package in (volpose_addon.core, volpose_addon.formats):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
print(*sorted({"bpy", "mathutils", "torch", "mediapipe"} & set(sys.modules)))
"""


def test_core_and_formats_import_neither_blender_nor_anything_slow(pytestconfig):
    done = subprocess.run([sys.executable, "-c", IMPORT_ALL], cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == ""


def test_the_command_line_lists_a_batchs_inputs_without_scipy(pytestconfig, tmp_path):
    for name in ("f_1.obj", "f_2.obj", "a.ply"):
        (tmp_path / name).write_text("ply")
    script = f"""
import sys
from pathlib import Path
from volpose_addon.cli.takes import inputs_in, name_takes
folder = Path({str(tmp_path)!r})
print(len(inputs_in(folder, name_takes([folder, folder / "a.ply"]), [])), "scipy" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.stdout.split() == ["3", "False"], done.stderr
