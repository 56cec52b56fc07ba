"""The command line inside Blender: blender -b --python launcher.py -- rig scan.ply --out rigs

It runs the VolPose that Blender has enabled, wherever this file lies. Failing that, it runs the
package round this file, for which Blender's Python must already have the dependencies.
"""

import importlib
import importlib.util
import sys
from pathlib import Path

import bpy


def _package() -> str:
    if hasattr(bpy.types, "VOLPOSE_OT_rig"):
        return str(bpy.types.VOLPOSE_OT_rig.__module__.partition(".operators.")[0])
    folder = Path(__file__).resolve().parent
    spec = importlib.util.spec_from_file_location("volpose_addon", folder / "__init__.py")
    if spec is None or spec.loader is None or not (folder / "cli").is_dir():
        print("volpose: The extension is not enabled in this Blender; install it, then try again.", file=sys.stderr)
        sys.exit(2)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    return spec.name


if __name__ == "__main__":
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    sys.exit(importlib.import_module(f"{_package()}.cli").main(arguments))
