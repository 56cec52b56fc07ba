"""What a table of times says of the machine."""

import platform
import re
import time
from importlib.metadata import version
from pathlib import Path

from volpose_addon.cli.pool import usual_jobs

LISTENING = 0.5  # seconds
BUSY = 0.3  # of one core


def description() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    processor, blender = named[1] if named else platform.machine(), version("bpy").rpartition(".")[0]
    return f"{usual_jobs()} cores of {processor}, {platform.system()}, Blender {blender}"


def is_busy() -> bool:
    """Whether anything else is running. Only Linux tells."""
    if not (counters := Path("/proc/stat")).exists():
        return False

    def worked() -> float:
        return sum(map(int, counters.read_text().split()[1:4])) / 100

    before = worked()
    time.sleep(LISTENING)
    return worked() - before > BUSY * LISTENING
