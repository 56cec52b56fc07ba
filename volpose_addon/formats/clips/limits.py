"""The most that a clip may hold."""

from ...core.model.settings import FPS_LIMITS
from ..errors import UnreadableError

MAX_BONES = 2000
MAX_BONE_POSES = 12_000_000  # bones times frames: about a gigabyte, or half an hour of 55 bones at 120 frames a second
AGAIN = "export the clip again"
USUAL_RATES = (24.0, 25.0, 30.0, 60.0, 48.0, 50.0, 90.0, 100.0, 120.0, 240.0, 24000 / 1001, 30000 / 1001, 60000 / 1001)


def check_size(bones: int, frames: float) -> None:
    if bones > MAX_BONES or bones * frames > MAX_BONE_POSES:
        raise UnreadableError(f"has {bones:,} bones over {frames:,.0f} frames, too much", "export a part of it")


def rate_of(frame_time: float, rounding: float = 0.0) -> float:
    """Frames a second, from a frame's length in seconds, which was written with so much rounding."""
    if not frame_time > 0 or not FPS_LIMITS[0] <= round(1 / frame_time, 3) <= FPS_LIMITS[1]:
        raise UnreadableError(f"gives {frame_time:g} seconds for a frame", AGAIN)
    likely = (*USUAL_RATES, float(round(1 / frame_time)))
    return next((rate for rate in likely if abs(1 / rate - frame_time) <= rounding + 2e-5 * frame_time), 1 / frame_time)
