"""Microsoft's C++ runtime, which LiteRT needs on Windows and does not bring."""

import ctypes
import os
import struct
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..model.errors import VolPoseError

if TYPE_CHECKING:
    from ..model.arrays import Floats

OLDEST = (14, 38)  # LiteRT crashes on 14.29, which blender.exe 4.2 to 5.0 loads
INSTALL = (
    "Windows lacks a library that VolPose needs; install the latest Microsoft Visual C++ Redistributable "
    "(vc_redist.x64.exe) from Microsoft, then try again."
)
_LIBRARY, _THREADS = "msvcp140.dll", "vcruntime140_threads.dll"
_VERSION_MARK = struct.pack("<I", 0xFEEF04BD)  # opens a DLL's VS_FIXEDFILEINFO

# Runs a network in another process. Whoever can start one sets it.
run_elsewhere: "Callable[[str, Floats, Sequence[int]], list[Floats]] | None" = None


@cache
def has_usable_runtime() -> bool:
    """Whether LiteRT can run in this process, which keeps the first copy of the runtime that it loads."""
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        installed = Path(os.environ.get("SYSTEMROOT", ""), "System32", _LIBRARY)
        # By its path if it will do, since an older copy beside the program would come first.
        use_installed = not kernel.GetModuleHandleW(_LIBRARY) and _version(installed) >= OLDEST
        try:
            library = ctypes.CDLL(str(installed) if use_installed else _LIBRARY)
            ctypes.CDLL(_THREADS)
        except OSError as error:
            raise VolPoseError(INSTALL) from error
        path = ctypes.create_unicode_buffer(32768)
        kernel.GetModuleFileNameW(ctypes.c_void_p(library._handle), path, len(path))
        return _version(Path(path.value)) >= OLDEST
    return True


def _version(library: Path) -> tuple[int, int]:
    try:
        minor, major = struct.unpack_from("<4xHH", library.read_bytes().rpartition(_VERSION_MARK)[2])
    except (OSError, struct.error):
        return 0, 0
    return major, minor
