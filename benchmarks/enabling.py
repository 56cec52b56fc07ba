"""Milliseconds to enable an add-on in a fresh Blender."""

import subprocess
import sys

from .rigging import ROOT

SCRIPT = """
import os, sys, time, bpy, addon_utils
start = time.perf_counter()
assert addon_utils.enable(sys.argv[1], default_set=True)
print(1000 * (time.perf_counter() - start), flush=True)
os._exit(0)
"""


def time_enabling(module: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", SCRIPT, module], cwd=ROOT).split()[-1])
