"""The worker's script: python start.py PACKAGE HANDLE.

An extension's package, such as bl_ext.user_default.volpose, exists only inside Blender. Messages
name their classes by it, so it is set up here under the same name.
"""

import importlib
import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036 (the Python for recording is the user's choice)
        sys.exit(1)
    package, handle = sys.argv[-2:]
    name = package
    while name:
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(Path(__file__).parents[1])] if name == package else []
        name = name.rpartition(".")[0]
    importlib.import_module(f"{package}.worker.server").serve(int(handle))
