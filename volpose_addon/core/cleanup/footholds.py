"""Putting the feet where a retargeted motion says that they stand, by two-bone inverse kinematics."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats, Mask
from ..model.loops import is_loop, middle_round, repeated
from ..model.motion import Motion
from ..model.rotations import swing, unit
from ..model.skeleton import LEFT, SIDES, UP
from .foot_lock import EASE

STRAIGHTEST = 0.997  # of a leg's length: nearer to straight, its knee would snap, so the pelvis gives way
GIVING = 0.05  # seconds over which the pelvis does that


def reach_footholds(motion: Motion) -> Motion:
    """A leg is changed only while its foot is held, and for EASE seconds on either side."""
    if is_loop(motion.rotations):
        return middle_round(_reached(repeated(motion)), int(motion.frames[0]))
    return _reached(motion)


def _reached(motion: Motion) -> Motion:
    assert motion.footholds is not None
    legs = [[motion.names.index(f"{side}_{kind}") for kind in ("hip", "knee", "ankle", "toe")] for side in SIDES]
    shift = _pelvis_shift(motion, legs)
    rotations, times = motion.rotations.copy(), motion.frames / motion.fps
    for hip, knee, ankle, toe in legs:
        hips, knees, ankles, toes = (motion.positions[:, joint] + shift for joint in (hip, knee, ankle, toe))
        goals = motion.footholds[:, [ankle, toe]].astype(float)
        if not (held := ~np.isnan(goals[:, 0, 0])).any():
            continue
        changes = np.column_stack([goals[:, 0] - ankles, goals[:, 1] - goals[:, 0] - toes + ankles, held])
        move, tilt, grip = np.split(_eased(changes, held, times), [3, 6], axis=1)
        thigh, shin, reach = knees - hips, ankles - knees, ankles + move - hips
        bend = _knee_bend(thigh, shin, rotations[:, hip] @ LEFT, reach, grip[:, 0])
        aim = swing(thigh + np.einsum("fab,fb->fa", bend, shin), reach)
        rotations[:, hip], rotations[:, knee] = aim @ rotations[:, hip], aim @ bend @ rotations[:, knee]
        rotations[:, ankle] = swing(toes - ankles, toes - ankles + tilt) @ rotations[:, ankle]
    return replace(motion, root=motion.root + shift, rotations=rotations)


def _eased(values: Floats, held: Mask, times: Floats) -> Floats:
    """(frames, n) values that are known on the held frames, and fade out from there."""
    rows, eased = np.flatnonzero(held), np.where(held[:, None], values, 0)
    free = np.flatnonzero(~held)
    after, bounds = np.searchsorted(rows, free), np.concatenate([[-np.inf], times[rows], [np.inf]])
    reach = np.minimum(bounds[after + 1] - bounds[after], EASE)
    for end in (after, after + 1):
        share = np.cos(np.minimum(abs(times[free] - bounds[end]) / reach, 1) * np.pi / 2) ** 2
        eased[free] += share[:, None] * values[rows[np.clip(end - 1, 0, len(rows) - 1)]]
    return eased


def _hinge_terms(thigh: Floats, shin: Floats, hinge: Floats) -> tuple[Floats, Floats, Floats]:
    """A leg's squared length is mean + amplitude * cos(bend), as the shin turns about the hinge: those three."""
    along = np.sum(thigh * hinge, axis=1) * np.sum(shin * hinge, axis=1)
    cosine, sine = np.sum(thigh * shin, axis=1) - along, np.sum(np.cross(thigh, shin) * hinge, axis=1)
    return np.sum(thigh**2 + shin**2, axis=1) + 2 * along, 2 * np.hypot(cosine, sine), np.arctan2(sine, cosine)


def _longest(thigh: Floats, shin: Floats, hinge: Floats) -> Floats:
    mean, amplitude, _ = _hinge_terms(thigh, shin, hinge)
    return np.maximum(STRAIGHTEST * np.sqrt(mean + amplitude), np.linalg.norm(thigh + shin, axis=1))


def _knee_bend(thigh: Floats, shin: Floats, hinge: Floats, reach: Floats, grip: Floats) -> Floats:
    """(frames, 3, 3): the shin's turn that gives the leg its reach. A knee that is held never bends backwards."""
    mean, amplitude, bend = _hinge_terms(thigh, shin, hinge)
    length = np.minimum(np.linalg.norm(reach, axis=1), _longest(thigh, shin, hinge))
    needed = np.arccos(np.clip((length**2 - mean) / amplitude, -1, 1))
    return Rotation.from_rotvec(hinge * (needed - abs(bend) + grip * (abs(bend) - bend))[:, None]).as_matrix()


def _pelvis_shift(motion: Motion, legs: list[list[int]]) -> Floats:
    """(frames, 3): just far enough towards each foothold, and downwards, for the legs to reach them."""
    assert motion.footholds is not None
    shift, sigma, spans = np.zeros_like(motion.root), GIVING * motion.fps, []
    for hip, knee, ankle, _ in legs:
        hips, knees, ankles = (motion.positions[:, joint] for joint in (hip, knee, ankle))
        longest = _longest(knees - hips, ankles - knees, motion.rotations[:, hip] @ LEFT)
        spans.append((motion.footholds[:, ankle] - hips, longest))
    for smooth in (True, True, True, True, False, False, False):
        for reach, longest in spans:
            way = unit(np.nan_to_num(reach - shift))
            excess = np.maximum(np.nan_to_num(np.linalg.norm(reach - shift, axis=1) - longest), 0)
            step = (way - UP) * (excess / np.maximum(1 - way[:, 2], 0.5))[:, None]
            shift += 1.5 * ndimage.gaussian_filter1d(step, sigma, axis=0) if smooth else step
    return shift
