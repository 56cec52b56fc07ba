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
