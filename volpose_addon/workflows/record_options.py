"""The choices for a recording, declared once for the terminal and the panel."""

from dataclasses import dataclass

DEPTH_MODES = {
    "nfov_unbinned": "Narrow, 640 x 576",
    "nfov_2x2binned": "Narrow, 320 x 288",
    "wfov_2x2binned": "Wide, 512 x 512",
    "wfov_unbinned": "Wide, 1024 x 1024",
}
COLOUR_MODES = {name: name.capitalize() for name in ("720p", "1080p", "1440p", "1536p", "2160p", "3072p", "off")}
RATES = (30, 15, 5)
LONGEST = 3600.0  # seconds


@dataclass(frozen=True)
class RecordOptions:
    seconds: float = 10.0
    depth: str = "nfov_unbinned"
    colour: str = "720p"
    fps: int = 30
    master: str = ""  # the leading camera's serial number; empty to go by the sync cables
