"""Keeping a body of other proportions on the floor, and out of it. Lengths are shares of the leg's."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats
from ..model.motion import Motion
from ..model.rotations import unit
from ..model.skeleton import ALL_JOINTS, LEFT, SIDES, UP, kind_of
from .body import Body
from .ground import Foot
from .reference_pose import Figure, about

# How far each joint is over a floor that it rests on, and how much it counts against a foot.
_RESTING = {"pelvis": (0.11, 0.1), "chest": (0.12, 0.05), "head": (0.1, 0.05), "shoulder": (0.07, 0.05)}
_RESTING |= {"elbow": (0.05, 0.03), "wrist": (0.03, 0.03), "knee": (0.06, 0.3)}
RADII = {joint: _RESTING[kind_of(joint)][0] for joint in ALL_JOINTS if kind_of(joint) in _RESTING}
_SOLID = ("pelvis", "chest", "shoulder", "knee")  # a long arm must not lift a crouching body
SUPPORT = 0.03  # over the lowest joint, at which another counts for a third as much
SETTLING = 0.04  # seconds over which the body's height follows its support
TRUNK = 0.6  # from the hips to the shoulders, on an adult
SUBMERGED = 0.15  # under the floor, from where the source is meant to be there
MOST_NOD = 0.7  # radians by which the neck bends to keep the head off the floor


def on_the_floor(motion: Motion, source: Figure, feet: dict[str, Foot], floor: float, body: Body) -> Motion:
    """Whatever is lowest in the source, a foot, a knee or a hand, is as near the floor on the body."""
    at, target = dict(zip(motion.names, motion.positions.swapaxes(0, 1), strict=True)), body.figure
    rows, solid = [], []
    for side, foot in feet.items():
        ends = [at[j][:, 2] - target.positions[j][0, 2] + body.floor for j in (f"{side}_ankle", f"{side}_toe")]
        rows.append((foot.clearance, np.min(ends, axis=0), 1.0))
    # A figure with short legs has a thick trunk for them.
    girth = max(target.leg, float(np.linalg.norm(target.between("shoulder") - target.between("hip"))) / TRUNK)
    for joint in (joint for joint in RADII if joint in at):
        height = at[joint][:, 2] - RADII[joint] * (target.leg if kind_of(joint) == "knee" else girth)
        solid += [height] * (kind_of(joint) in _SOLID)
        if joint in source.positions:
            wanted = (source.positions[joint][:, 2] - floor) / source.leg - RADII[joint]
            rows.append((wanted, height, _RESTING[kind_of(joint)][1]))
    wanted, own, worth = map(np.array, zip(*rows, strict=True))
    weights = worth[:, None] * np.exp((wanted.min(axis=0) - wanted) / SUPPORT)
    lift = _calm(np.sum(weights * (wanted * target.leg - own), axis=0) / weights.sum(axis=0), motion.fps)
    lowest = np.minimum(2 * (wanted.min(axis=0) + SUBMERGED), 0) * target.leg
    lift += _calm(np.maximum(lowest - np.min(solid, axis=0) - lift, 0), motion.fps)
    return _with_head_clear(replace(motion, root=motion.root + np.outer(lift, UP)), body, lowest)


def _calm(values: Floats, fps: float) -> Floats:
    return ndimage.gaussian_filter1d(values, SETTLING * fps, axis=0)


def _with_head_clear(motion: Motion, body: Body, lowest: Floats) -> Motion:
    """The neck bends, as on a pillow, and the body rises by what is left."""
    if "head" not in motion.names:
        return motion
    bent = [motion.names.index(joint) for joint in ("neck", "head") if joint in motion.names]
    centre, radii = body.head

    def sunk(motion: Motion) -> tuple[Floats, Floats]:
        turns = motion.rotations[:, bent[-1]]
        middle = motion.positions[:, bent[-1]] + turns @ centre
        return np.maximum(lowest - middle[:, 2] + np.linalg.norm(turns[:, 2] * radii, axis=1), 0), middle

    depth, middle = sunk(motion)
    if not depth.any():
        return motion
    lever = middle - motion.positions[:, bent[0]]
    axes = np.cross(lever, UP)
    nod = axes * (depth / (np.sum(axes**2, axis=1) + 0.1 * np.sum(lever**2, axis=1)))[:, None]
    nod = _calm(unit(nod) * np.minimum(np.linalg.norm(nod, axis=1, keepdims=True), MOST_NOD), motion.fps)
    rotations = motion.rotations.copy()
    rotations[:, bent] = Rotation.from_rotvec(nod).as_matrix()[:, None] @ rotations[:, bent]
    motion = replace(motion, rotations=rotations)
    return replace(motion, root=motion.root + np.outer(_calm(sunk(motion)[0], motion.fps), UP))


def with_toes_clear(motion: Motion, feet: dict[str, Foot], body: Body) -> Motion:
    """A longer foot, or toes that the source does not bend, are tilted up rather than put through the floor."""
    leg = body.figure.leg
    for kind in ("ankle", "toe"):
        rotations, positions = motion.rotations.copy(), motion.positions
        if kind == "toe" and motion.footholds is not None:
            positions = np.where(np.isnan(motion.footholds), positions, motion.footholds)
        for side in SIDES:
            joint, toe = (motion.names.index(f"{side}_{each}") for each in (kind, "toe"))
            end = motion.rest[toe] if kind == "ankle" else motion.rest_tails[toe]
            bone = rotations[:, joint] @ (end - motion.rest[joint])
            lowest = end[2] - body.floor + np.minimum(feet[side].clearance + SUPPORT, 0) * leg
            length = np.linalg.norm(bone[0]) + 1e-9
            needed, slope = (
                np.arcsin(np.clip(z / length, -1, 1)) for z in (lowest - positions[:, joint, 2], bone[:, 2])
            )
            # The turn is about the foot's own hinge, so it fades out for a foot on its side or on its instep.
            hinge = rotations[:, joint] @ LEFT
            rise = np.clip(2 * np.cross(unit(bone), hinge)[:, 2] + 0.5, 0, 1)
            tilt = about(hinge, -np.clip(needed - slope, 0, 1) * rise)
            rotations[:, sorted({joint, toe})] = tilt[:, None] @ rotations[:, sorted({joint, toe})]
        motion = replace(motion, rotations=rotations)
    return motion
