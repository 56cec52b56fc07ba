"""Handing freed memory back to the system."""

import ctypes
import sys


def release_memory() -> None:
    """glibc keeps what lies under a newer allocation, which after a step on a dense scan is hundreds of megabytes."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
