"""Long takes, solved a stretch at a time so that memory does not grow with them."""

from dataclasses import replace

import numpy as np

from ..body_model.pose import Pose
from ..model.arrays import Indices, Mask
from ..model.progress import Progress
from .batch_solve import Problem, solve_take
from .normal_equations import State

WINDOW, OVERLAP = 400, 20  # frames
EXCERPTS = 8


def solve_in_windows(problem: Problem, state: State, camera_known: Mask, progress: Progress) -> State:
    """The body and the ground are measured once, on excerpts from all over the `camera_known` frames."""
    count, first = len(camera_known), state.pose
    if count <= 2 * WINDOW and camera_known.all():
        return solve_take(problem, state)

    def solved(state: State, chosen: Indices, measure: bool) -> State:
        part = replace(problem, observed=problem.observed[chosen])
        return solve_take(part, replace(state, pose=_frames_of(first, chosen)), measure)

    excerpts, length = np.flatnonzero(camera_known), WINDOW // EXCERPTS
    if len(excerpts) > WINDOW:
        starts = np.linspace(0, len(excerpts) - length, EXCERPTS).astype(int)
        excerpts = excerpts[starts[:, None] + np.arange(length)].ravel()
    state, parts = solved(state, excerpts, measure=True), []
    for stretch in np.split(np.arange(count), np.flatnonzero(np.diff(camera_known)) + 1):
        for start in range(0, len(stretch), WINDOW):
            progress(stretch[start] / count, "Solving")
            chosen = stretch[max(start - OVERLAP, 0) : start + WINDOW + OVERLAP]
            kept = np.flatnonzero(np.isin(chosen, stretch[start : start + WINDOW]))
            pose = _frames_of(solved(state, chosen, measure=False).pose, kept)
            parts.append((pose.place, pose.heading, pose.angles))
    place, heading, angles = map(np.concatenate, zip(*parts, strict=True))
    return replace(state, pose=replace(first, place=place, heading=heading, angles=angles))


def _frames_of(pose: Pose, chosen: Indices) -> Pose:
    return replace(pose, place=pose.place[chosen], heading=pose.heading[chosen], angles=pose.angles[chosen])
