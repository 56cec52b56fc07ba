"""What a whole take shows that one frame cannot: where the joints really turn, and which skin is rigid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body_fit.landmarks import BODY
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, advanced, balanced_solve, equations
from ..model.arrays import Floats
from ..model.parallel import parallel_map
from .icp_term import Correspondences, IcpTerm
from .subject_model import SubjectModel, with_loose_joints

KEYFRAMES, ROUNDS = 10, 4
KEYFRAME_POINTS = 4000
TOLERANCE, SURFACE_ERROR = 0.015, 0.00013  # metres
EVIDENCE = 3  # frames' worth, however many keyframes there are: their errors are not independent
RIGID = 0.005  # metres of scatter about a point, at which it is trusted half as much


def keyframes(angles: Floats, bind: int) -> list[int]:
    """Of (frames, bones, 3) angles, the poses that differ most from the bind pose and from one another."""
    body = angles[:, 1 : len(BODY), 1:].reshape(len(angles), -1)
    chosen, distances = [bind], np.full(len(body), np.inf)
    while len(chosen) < min(KEYFRAMES, len(body)):
        distances = np.minimum(distances, np.linalg.norm(body - body[chosen[-1]], axis=1))
        chosen.append(int(distances.argmax()))
    return chosen


def calibrate(
    likeness: SubjectModel, poses: Sequence[Pose], samples: Sequence[Floats], size: float, symmetric: bool | None
) -> SubjectModel:
    """The likeness that suits all the keyframes, the bind frame first. With `symmetric` None, its joints stay."""
    rig, skin = with_loose_joints(likeness, poses[0], size, bool(symmetric))
    count = skin.modes.shape[2]
    free = FreeParameters(BODY, () if symmetric is None else range(count))
    poses = [replace(pose, rig=rig, shape=np.zeros(count)) for pose in poses]
    trust = likeness.trust
    for _ in range(ROUNDS):
        clings = [
            IcpTerm(skin, trust * likeness.bearing, points[:KEYFRAME_POINTS], TOLERANCE, SURFACE_ERROR, size)
            for points in samples
        ]
        frames = parallel_map(lambda each: _schur_complement(*each, free), zip(clings, poses, strict=True))
        grips, eliminated, reduced = zip(*frames, strict=True)
        shape, evidence = poses[0].shape[list(free.modes)], EVIDENCE * np.mean(reduced, axis=0)
        shared, slopes = np.eye(len(shape)) + evidence[:, 1:], shape + evidence[:, 0]
        change = -np.linalg.solve(shared, slopes)
        poses = [
            replace(advanced(pose, free, np.append(-solved @ np.append(1, change), change)), shape=_plus(pose, change))
            for pose, solved in zip(poses, eliminated, strict=True)
        ]
        partners, heights = np.concatenate([g.partners for g in grips]), np.concatenate([g.heights for g in grips])
        near = 1 / (1 + (heights / (TOLERANCE * size)) ** 2) ** 2
        counts = np.bincount(partners, near, len(trust))
        lifts = np.bincount(partners, near * heights, len(trust)) / (counts + 2 * likeness.trust)
        scatter = np.bincount(partners, np.minimum((heights - lifts[partners]) ** 2, 0.02**2), len(trust))
        variance = (scatter + 2 * RIGID**2 / likeness.trust) / (np.bincount(partners, None, len(trust)) + 2)
        trust = (1 / (1 + variance / RIGID**2) * 1.5).clip(0, 1).astype(np.float32)
        skin = replace(skin, points=skin.points + (lifts[:, None] * skin.normals).astype(np.float32))
    rest, tails, points = (poses[0].shaped(part) for part in (rig.joints, rig.tails, skin))
    return replace(likeness, rest=rest, rest_tails=tails, points=points, trust=trust)


def _schur_complement(cling: IcpTerm, pose: Pose, free: FreeParameters) -> tuple[Correspondences, Floats, Floats]:
    """One frame's equations with its own angles eliminated, which leaves those of the shared centres alone.

    Gives the grip, how the frame's own unknowns follow the shared, and the slope beside the reduced matrix.
    """
    grip, own = cling.grip(pose), 3 * len(BODY) + 4
    hessian, slope = equations(pose, [cling.held(grip)], free)
    table = np.column_stack([slope, hessian[:, own:]])
    solved = balanced_solve(hessian[:own, :own], table[:own])
    return grip, solved, table[own:] - hessian[own:, :own] @ solved


def _plus(pose: Pose, change: Floats) -> Floats:
    return pose.shape + change if len(change) else pose.shape
