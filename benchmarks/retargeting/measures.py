"""How well a retargeted motion follows its source, from joint positions alone. Both have Z up."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage

SIDES = ("left", "right")
ARMS = [(f"{side}_{a}", f"{side}_{b}") for side in SIDES for a, b in (("shoulder", "elbow"), ("elbow", "wrist"))]
LEGS = {side: [(f"{side}_hip", f"{side}_knee"), (f"{side}_knee", f"{side}_ankle")] for side in SIDES}
ADULT_LEG = 0.85  # metres: the source is scaled to this
PLANTED_SPEED, PLANTED_HEIGHT = 0.1, 0.03  # metres a second, and metres from the joint's standing height
PLANTED_FOR = 0.1  # seconds
LOCKING = 0.1  # seconds before and after a foothold in which the lock acts

Places = Mapping[str, np.ndarray]  # by joint: (frames, 3)


def leg_length(places: Places) -> float:
    return float(sum(np.linalg.norm(places[a] - places[b], axis=1).mean() for a, b in LEGS["left"]))


def with_floor(clips: Sequence[Places]) -> list[dict[str, np.ndarray]]:
    """The clips of one file, each with the usual height of a standing ankle and toe, as one may be all in the air."""
    levels = {}
    for kind in (kind for kind in ("ankle", "toe") if f"left_{kind}" in clips[0]):
        lows = [np.quantile(np.minimum(*(clip[f"{side}_{kind}"][:, 2] for side in SIDES)), 0.1) for clip in clips]
        levels[f"lowest {kind}"] = np.median(lows)
    return [{**clip, **levels} for clip in clips]


def degrees_apart(source: Places, result: Places, segments: list[tuple[str, str]]) -> np.ndarray:
    """(frames,): the worst of the segments."""
    first, second = (np.array([places[b] - places[a] for a, b in segments]) for places in (source, result))
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second), axis=2), np.sum(first * second, axis=2))).max(
        0
    )


def planted(source: Places, joint: str, fps: float) -> np.ndarray:
    """(frames - 1,): the steps in which an ankle or a toe of the source stands still on the floor."""
    scale = ADULT_LEG / leg_length(source)
    is_slow = np.linalg.norm(np.diff(source[joint], axis=0), axis=1) * scale * fps < PLANTED_SPEED
    is_low = abs(source[joint][1:, 2] - source[f"lowest {joint.partition('_')[2]}"]) * scale < PLANTED_HEIGHT
    return ndimage.binary_opening(is_slow & is_low, np.ones(max(round(PLANTED_FOR * fps), 1)))


def slides(source: Places, result: Places, fps: float) -> np.ndarray:
    """Millimetres, for each step of each planted ankle and toe."""
    joints = [joint for joint in source if joint.endswith(("_ankle", "_toe")) and joint in result]
    steps = (np.linalg.norm(np.diff(result[j], axis=0), axis=1)[planted(source, j, fps)] for j in joints)
    return 1000 * np.concatenate(list(steps))


def hovering(source: Places, result: Places, standing: Mapping[str, float], fps: float) -> np.ndarray:
    """Millimetres between the floor and each foot that is planted flat. `standing` is its joints' heights at rest."""
    gaps = []
    for joints in ([f"{side}_ankle", f"{side}_toe"] for side in SIDES):
        both = np.all([planted(source, joint, fps) for joint in joints], axis=0)
        gaps.append(np.min([result[joint][1:, 2] - standing[joint] for joint in joints], axis=0)[both])
    return 1000 * np.abs(np.concatenate(gaps))


def unlocked(is_held: np.ndarray, fps: float) -> np.ndarray:
    """(frames,), from those on which a foot has a foothold."""
    return ~ndimage.binary_dilation(is_held, np.ones(2 * int(LOCKING * fps) + 1))
