"""Which way is up in a clip, where its floor is, and when its feet stand on it. Lengths are shares of the leg's."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..model.arrays import Floats, Mask
from ..model.placement import Placement
from ..model.rotations import frame, squared, swing, turn, unit
from ..model.skeleton import FRONT, LEFT, SIDES, UP
from .reference_pose import Figure, Track

ANKLE_HEIGHT = 0.09  # where nothing shows it
FOOT = np.array([0, -0.15, -0.065])  # from the ankle to the ball of a flat foot, likewise
SLOW, STILL = 0.25, 0.05  # a second: a foot that is on the floor, and one that is planted however it stands
STILL_STEP = 0.001  # a frame, likewise
LOW = 0.07  # over the floor, for a foot that is on it
HEEL_UP = 0.02  # of one end of a foot over the other
FLAT = 0.02  # over its lowest, for the ankle of a flat foot
MOST_TILT = np.radians(22)  # by which standing on the floor overrules the rest pose
GAP, SHORTEST_RAISED = 0.05, 0.25  # seconds: noise within a contact, and the least contact above the floor
DRIFT = 0.05  # beyond which a slow foot is sliding
POINTED = -0.92  # the sine of the slope from the ankle to the toes, at which no foot is flat
_AXES = ("z", "y", "x", "-z", "-y", "-x")
_CUSTOM = {"y": 0.3, "z": 0.25}


def upright(figure: Figure, reference: Figure | None, declared: str | None) -> Floats:
    """(3, 3): from a clip's axes to Z up. Files misstate theirs, so the figure's own evidence counts for more."""
    places = np.stack(list(figure.positions.values()), axis=1) / figure.leg
    hips = figure.between("hip")
    headwards = unit(unit(figure.between("shoulder") - hips) + 0.5 * unit(hips - figure.between("ankle")))
    back, rest = np.cross(headwards, figure.across("hip")).mean(axis=0), reference.axes()[0] if reference else None
    feet = [figure.along(f"{side}_ankle", f"{side}_toe") for side in SIDES if f"{side}_toe" in figure.positions]

    def evidence(name: str) -> float:
        axis = _rotation(name)[2]
        lowest, highest, tall = (places @ axis).min(axis=1), (places @ axis).max(axis=1), headwards @ axis
        # A swimmer is stretched out along an axis too, but with pointed feet.
        flat = np.clip((np.max(np.array(feet) @ axis, axis=0) - POINTED) / 0.12, 0, 1) if feet else 0.7
        grounded, lying = np.mean(abs(lowest - 0.07) < 0.17), np.mean((abs(lowest - 0.06) < 0.09) & (highest < 0.7))
        stands = np.quantile(tall * flat, 0.9) + 0.2 * tall.mean() + grounded * max(np.quantile(tall, 0.9), 0)
        lies = 1.2 * lying * (name in _CUSTOM) + 0.3 * max(back @ axis, 0)
        stated = max(_CUSTOM.get(name, 0), 0.5 * (name == declared)) + (0 if rest is None else 0.9 * rest[:, 2] @ axis)
        return float(stands + lies + stated)

    rotation = _rotation(name := max(_AXES, key=evidence))
    if name in _CUSTOM or rest is None or rotation[2] @ rest[:, 2] < 0.9:
        return rotation
    return squared(rest.T)  # no custom says where its front is


def _rotation(up: str) -> Floats:
    return Placement("m", up, 1.0, np.zeros(3)).rotation


def _speeds(places: Floats, fps: float) -> Floats:
    """(frames,): of the step that leads to each."""
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1) * fps
    return np.append(steps[:1] if len(steps) else 0, steps)


def flat_frames(figure: Figure, side: str, fps: float | None) -> Mask:
    """Those in which a foot is as low as feet get, under its knee, and, given a rate, planted."""

    def candidates(side: str) -> Mask:
        under = figure.along(f"{side}_ankle", f"{side}_knee")[:, 2] > 0.75
        return under & (_speeds(figure.positions[f"{side}_ankle"] / figure.leg, fps) < SLOW) if fps else under

    heights = {each: figure.positions[f"{each}_ankle"][:, 2] / figure.leg for each in SIDES}
    own = heights[side][candidates(side)]
    if not len(own) or (low := np.quantile(own, 0.2)) > min(np.quantile(h, 0.05) for h in heights.values()) + LOW:
        return np.zeros(len(heights[side]), bool)
    return candidates(side) & (heights[side] < low + FLAT)


def levelled_foot(figure: Figure, side: str, turns: Floats, has_reference: bool, fps: float) -> Floats:
    """A foot's turns, mended so that it is flat where it stands, and points where its toe is."""
    flat = flat_frames(figure, side, fps)
    toe = f"{side}_toe" in figure.positions and figure.along(f"{side}_ankle", f"{side}_toe")
    ahead = FRONT if toe is False else unit(np.einsum("fab,fa->b", turns, toe))
    if not has_reference:
        flat = flat if flat.any() else flat_frames(figure, side, None)
    usual = UP if has_reference or toe is False else turn((FOOT, LEFT), (ahead, LEFT)) @ UP
    up = unit(np.median(turns[flat, 2], axis=0)) if flat.any() else usual
    if up @ usual < np.cos(MOST_TILT * (1 if has_reference else 1.5)):
        up = usual
    return turns @ (swing(UP, up) if toe is False else frame(up, ahead) @ frame(UP, FRONT).T)


@dataclass(frozen=True)
class Foot:
    """The ankle and the ball, as the first axis."""

    places: Floats  # (2, frames, 3)
    heights: Floats  # (2, frames): over where each would be on the floor
    planted: Mask  # (2, frames - 1): whether each stands still from a frame to the next

    @property
    def clearance(self) -> Floats:
        return self.heights.min(axis=0)


def find_floor(figure: Figure, reference: Figure | None, fps: float, radii: dict[str, float]) -> tuple[float, float]:
    """The floor's height, and that of the ankle of a foot that is flat on it."""
    leg = figure.leg
    flat = np.concatenate([figure.positions[f"{s}_ankle"][flat_frames(figure, s, fps), 2] for s in SIDES])
    stated = None
    if reference and reference.axes()[0, 2, 2] > 0.9 and 0.02 < reference.between("ankle")[0, 2] / reference.leg < 0.35:
        stated = reference.between("ankle")[0, 2] / reference.leg * leg
    if len(flat):
        level = float(np.median(flat))
        return level - (stated or ANKLE_HEIGHT * leg), level
    if stated:
        return 0.0, float(stated)
    radii = (
        radii
        | {f"{side}_ankle": ANKLE_HEIGHT for side in SIDES}
        | {f"{side}_toe": ANKLE_HEIGHT + FOOT[2] for side in SIDES}
    )
    lowest = np.min([figure.positions[j][:, 2] - r * leg for j, r in radii.items() if j in figure.positions], axis=0)
    floor, trunk = float(np.quantile(lowest, 0.05)), unit(figure.between("shoulder") - figure.between("hip"))
    if 0.25 < floor / leg < 2 and trunk[:, 2].max() < 0.6:  # swimming, flying or on a bed
        floor = 0.0
    return floor, floor + ANKLE_HEIGHT * leg


def feet_of(figure: Figure, turns: Track, level: float, fps: float) -> dict[str, Foot]:
    feet = {}
    for side in SIDES:
        ankle, own = figure.positions[f"{side}_ankle"], turns[f"{side}_ankle"]
        ball = figure.positions.get(f"{side}_toe", ankle + own @ FOOT * figure.leg)
        drop = np.einsum("fa,fa->f", own[:, :, 2], ball - ankle).mean()
        heights = np.array([ankle[:, 2] - level, ball[:, 2] - level - drop])
        feet[side] = Foot(
            np.array([ankle, ball]) / figure.leg, heights / figure.leg, np.zeros((2, len(ankle) - 1), bool)
        )
    if len(ankle) < 2:
        return feet
    is_in_place = _is_in_place(list(feet.values()), fps)
    planted = {side: _planted_steps(feet[side], feet[other], fps, is_in_place) for side, other in (SIDES, SIDES[::-1])}
    return {side: _settled(replace(foot, planted=planted[side]), fps) for side, foot in feet.items()}


def _is_in_place(feet: list[Foot], fps: float) -> bool:
    """Whether the floor passes under a figure that stays where it is, as in a game's walk cycle."""
    velocities = np.diff([foot.places[1, :, :2] for foot in feet], axis=1) * fps
    clearances = np.array([foot.clearance[1:] for foot in feet])
    bearing = velocities[(clearances == clearances.min(axis=0)) & (clearances < LOW)]
    belt = np.linalg.norm(np.median(bearing, axis=0)) if len(bearing) else 0
    return bool(belt > 2 * STILL and np.linalg.norm(velocities.mean(axis=(0, 1))) < belt / 3)


def _settled(foot: Foot, fps: float) -> Foot:
    """With each contact that is near the floor exactly on it, since no capture's floor is quite level."""
    known, errors = np.zeros((2, len(foot.clearance)))
    for run in runs(foot.planted.any(axis=0)):
        frames = slice(run.start, run.stop + 1)
        if abs(np.median(foot.clearance[frames])) < LOW:
            known[frames], errors[frames] = 1, foot.clearance[frames]
    weights, errors = (ndimage.gaussian_filter1d(each, GAP * fps) for each in (known, errors))
    return replace(foot, heights=foot.heights - np.where(known, foot.clearance, errors / np.maximum(weights, 0.5)))


def _planted_steps(foot: Foot, other: Foot, fps: float, is_in_place: bool) -> Mask:
    steps = np.diff(foot.places, axis=1)
    calm = ndimage.gaussian_filter1d(steps, GAP * fps / 3, axis=1, mode="nearest")
    speeds = np.minimum(np.linalg.norm(steps, axis=2), np.linalg.norm(calm, axis=2)) * fps
    is_still, is_low = speeds < max(STILL, STILL_STEP * fps), foot.clearance[1:] < LOW
    planted = is_still | (is_low & (speeds < SLOW) & ((foot.heights - foot.clearance)[:, 1:] < HEEL_UP))
    planted = is_still if is_in_place else planted
    for places, own in zip(foot.places, planted, strict=True):
        for gap in runs(~own):
            if gap.start > 0 and gap.stop < len(own) and gap.stop - gap.start <= GAP * fps:
                own[gap] = np.linalg.norm(places[gap.stop] - places[gap.start]) < HEEL_UP
        for run in runs(own):
            seconds, way = (run.stop - run.start) / fps, np.linalg.norm(places[run.stop] - places[run.start])
            # Above the floor, only a foot that bears the body is planted, as on a stair.
            bears = seconds >= SHORTEST_RAISED and (foot.clearance[run] <= other.clearance[run]).any()
            own[run] = (is_low[run].any() or bears) and not (way > DRIFT and way > 2 * STILL * seconds + DRIFT / 2)
    # A foot that only slows down to turn back has not been put down.
    for run in runs(planted.any(axis=0)):
        is_whole = run.start > 0 and run.stop < planted.shape[1]
        is_brief = run.stop - run.start < (SHORTEST_RAISED if is_in_place else GAP) * fps
        if (is_brief and (is_whole or is_in_place)) or speeds[:, run].min() > SLOW / 2:
            planted[:, run] = False
    return planted


def runs(mask: Mask) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]
