"""What a whole take shows that one frame cannot: where the joints really turn, and which skin is rigid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body_fit.landmarks import BODY
from ..body_model.correspondences import Correspondences
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, advanced, balanced_solve, equations
from ..geometry.point_cloud import Cloud
from ..model.arrays import Floats
from ..model.parallel import parallel_map
from .colour_edges import brightness
from .icp_term import IcpTerm
from .subject_model import SubjectModel, with_loose_joints

KEYFRAMES, ROUNDS = 10, 4
KEYFRAME_POINTS = 4000
TOLERANCE, SURFACE_ERROR = 0.015, 0.00013  # metres
EVIDENCE = 3  # frames' worth, however many keyframes there are: their errors are not independent
RIGID = 0.005  # metres of scatter about a point, at which it has half the weight


def keyframes(angles: Floats, bind: int) -> list[int]:
    """Of (frames, bones, 3) angles, the poses that differ most from the bind pose and from one another."""
    body = angles[:, 1 : len(BODY), 1:].reshape(len(angles), -1)
    chosen, distances = [bind], np.full(len(body), np.inf)
    while len(chosen) < min(KEYFRAMES, len(body)):
        distances = np.minimum(distances, np.linalg.norm(body - body[chosen[-1]], axis=1))
        chosen.append(int(distances.argmax()))
    return chosen


def refine_model(
    model: SubjectModel,
    poses: Sequence[Pose],
    samples: Sequence[Cloud],
    size: float,
    symmetric: bool | None,
    is_skirted: bool,
) -> SubjectModel:
    """The subject model that suits all the keyframes, the bind frame first. With `symmetric` None, its joints stay."""
    bind_pose, skin = with_loose_joints(model, poses[0], size, bool(symmetric), is_skirted)
    count = skin.modes.shape[2]
    free = FreeParameters(BODY, () if symmetric is None else range(count))
    poses = [replace(pose, bind_pose=bind_pose, shape=np.zeros(count)) for pose in poses]
    rigidity = model.rigidity
    seen = [
        (each.points[:KEYFRAME_POINTS], None if each.colours is None else brightness(each.colours)) for each in samples
    ]
    for _ in range(ROUNDS):
        weights = rigidity * model.point_information
        terms = [
            IcpTerm(skin, weights, points, TOLERANCE, SURFACE_ERROR, size, model.edges, levels)
            for points, levels in seen
        ]
        frames = parallel_map(lambda each: _reduced(*each, free), zip(terms, poses, strict=True))
        matches, eliminated, reduced = zip(*frames, strict=True)
        shape, evidence = poses[0].shape[list(free.modes)], EVIDENCE * np.mean(reduced, axis=0)
        shared, gradient = np.eye(len(shape)) + evidence[:, 1:], shape + evidence[:, 0]
        change = -np.linalg.solve(shared, gradient)
        steps = [np.append(-solved @ np.append(1, change), change) for solved in eliminated]
        poses = [advanced(pose, free, step) for pose, step in zip(poses, steps, strict=True)]
        # A long step is shortened, but the shape is every frame's.
        poses = [replace(pose, shape=shape + change) for pose in poses] if len(change) else poses
        partners, heights = np.hstack([m.partners for m in matches]), -np.hstack([m.heights for m in matches])
        near = 1 / (1 + (heights / (TOLERANCE * size)) ** 2) ** 2
        counts = np.bincount(partners, near, len(rigidity))
        lifts = np.bincount(partners, near * heights, len(rigidity)) / (counts + 2 * model.rigidity)
        scatter = np.bincount(partners, np.minimum((heights - lifts[partners]) ** 2, 0.02**2), len(rigidity))
        variance = (scatter + 2 * RIGID**2 / model.rigidity) / (np.bincount(partners, None, len(rigidity)) + 2)
        rigidity = (1 / (1 + variance / RIGID**2) * 1.5).clip(0, 1).astype(np.float32)
        skin = replace(skin, points=skin.points + (lifts[:, None] * skin.normals).astype(np.float32))
    rest, tails, points = (poses[0].shaped(part) for part in (bind_pose.joints, bind_pose.tails, skin))
    return replace(model, rest=rest, rest_tails=tails, points=points, rigidity=rigidity)


def _reduced(term: IcpTerm, pose: Pose, free: FreeParameters) -> tuple[Correspondences, Floats, Floats]:
    matches, linearised = term.match(pose)
    return matches, *schur_complement(*equations(pose, [linearised], free), 3 * len(BODY) + 4)


def schur_complement(hessian: Floats, gradient: Floats, own: int) -> tuple[Floats, Floats]:
    """One frame's equations with its `own` first unknowns eliminated, which leaves those of the shared ones alone.

    Gives how the frame's own unknowns follow the shared, and the gradient beside the reduced matrix.
    """
    table = np.column_stack([gradient, hessian[:, own:]])
    solved = balanced_solve(hessian[:own, :own], table[:own])
    return solved, table[own:] - hessian[own:, :own] @ solved
