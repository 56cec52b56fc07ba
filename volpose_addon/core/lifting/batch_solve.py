"""The default method: one solve over all frames, for the poses, the bones and the ground together."""

from dataclasses import dataclass, replace

import numpy as np

from ..body_model.pose import Pose
from ..model.arrays import Floats, Indices, Mask
from ..model.progress import Progress
from ..model.skeleton import BODY_JOINTS, kind_of
from . import data_terms, motion_priors
from .keypoints import Ground, Observations, Person
from .kinematic_model import spans, stature
from .noise_model import NoiseModel
from .normal_equations import DROP, GAIN, TILT, FreeParameters, NormalEquations, State, tilts

STEPS, NETWORK_STEPS = 9, 7  # exact keypoints take longer to close in on
FIRST_RAY_ERROR, LEAST_RAY_ERROR = 0.012, 0.0006  # metres
RAY_FACTOR = 2.1  # a keypoint's error for each metre of median residual, since the body absorbs much of it
RELATIVE_FACTOR = 1.5  # a pose model's errors last for several frames, so each frame tells less than it seems to
BONE_ERROR = 0.0002  # metres
SPAN_ERROR, HEIGHT_ERROR = 0.02, 0.01  # shares of the length
GAIN_ERROR, NETWORK_GAIN_ERROR = 0.005, 0.1
SOLE_ERROR = 0.01  # metres
LEVEL_ERROR = 0.25  # radians by which a camera is usually tilted
NETWORK_MEMORY = 10  # frames: our network repeats its mistakes, so the priors must keep pace with a take's length
WINDOW, OVERLAP, EXCERPTS = 400, 20, 8  # a long take is solved a window of frames at a time, to bound its memory
_FEET = ("ankle", "heel", "toe", "toe_tip")


@dataclass(frozen=True)
class Problem:
    observed: Observations
    person: Person
    ground: Ground  # as given, or as first guessed
    ground_is_given: bool
    scale_from: str


def solve_take(problem: Problem, state: State, camera_known: Mask, progress: Progress) -> State:
    """The body and the ground are measured once, on excerpts from all over the `camera_known` frames."""
    count, first = len(camera_known), state.pose
    if count <= 2 * WINDOW and camera_known.all():
        return _solve(problem, state, measure=True)

    def solved(state: State, chosen: Indices, measure: bool) -> State:
        part = replace(problem, observed=problem.observed[chosen])
        return _solve(part, replace(state, pose=_frames_of(first, chosen)), measure)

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


def _solve(problem: Problem, state: State, measure: bool) -> State:
    """Without `measure`, the body, the gain and the ground are kept as they are."""
    observed, free = problem.observed, FreeParameters.of(state.body, problem.observed.names)
    feet = np.flatnonzero([kind_of(name) in _FEET for name in observed.names])
    depths, ray_error = np.maximum(observed.to_own_camera(state.pose.place)[:, 2], 0.3), FIRST_RAY_ERROR
    accelerations = motion_priors.usual_accelerations(observed, depths)
    noise = NoiseModel.of(observed.names) if observed.from_network else None
    for step in range(NETWORK_STEPS if noise else STEPS):
        equations = NormalEquations(state, free)
        if noise:
            data_terms.match_picture(equations, observed, depths, noise.ray_errors)
            data_terms.match_network(equations, observed, state.gain, noise)
        else:
            ray_error = _ray_error(equations.points, observed, depths, ray_error) if step else ray_error
            data_terms.match_picture(equations, observed, depths, np.array([ray_error]))
            errors = _relative_errors(equations, observed, state.gain)
            data_terms.match_pose_model(equations, observed, state.gain, errors)
        motion_priors.move_smoothly(equations, observed.times, accelerations)
        if len(feet):
            motion_priors.stand(equations, state, observed, feet, slack=max(1.0, 3.0 - step / 2))
        _match_person(equations, state, problem)
        _hold_shared(equations, state, problem, measure)
        state = equations.solved()
    return state


def _ray_error(points: Floats, observed: Observations, depths: Floats, before: float) -> float:
    """Exact keypoints are matched ever more closely; noisy ones leave residuals that keep this up."""
    residuals = np.linalg.norm(data_terms.ray_residuals(points, observed, depths), axis=2)[observed.ray_weights > 0]
    return float(np.clip(RAY_FACTOR * np.median(residuals), max(LEAST_RAY_ERROR, before / 2.5), 0.05))


def _relative_errors(equations: NormalEquations, observed: Observations, gain: float) -> Floats:
    """(3,): along each of the camera's axes. No model knows depth better than the other two."""
    residuals = np.abs(data_terms.relative_residuals(equations.points, observed, gain))[observed.relative_weights > 0]
    usual = np.maximum(1.48 * np.median(residuals, axis=0), 0.005)
    usual[2] = usual.max()
    return RELATIVE_FACTOR * usual


def _match_person(equations: NormalEquations, state: State, problem: Problem) -> None:
    body, names, loose = state.body, problem.observed.names, []
    for (start, end), length in spans(problem.person.bones).items():
        rigid = body.parents[end] == start
        error = BONE_ERROR if rigid else SPAN_ERROR * length
        found, rates = body.span(start, end)
        equations.add_shared(rates[None] / error, np.array([found - length]) / error)
        if not rigid and BODY_JOINTS[start] in names and BODY_JOINTS[end] in names:
            loose.append((names.index(BODY_JOINTS[start]), names.index(BODY_JOINTS[end]), length))
    if loose:
        table = np.array(loose)
        data_terms.match_spans(equations, table[:, :2].astype(int), table[:, 2], SPAN_ERROR * table[:, 2])
    if height := problem.person.height:
        error = HEIGHT_ERROR * height / np.sqrt(len(equations.points))
        equations.add_shared(stature(body.modes)[None] / error, np.array([stature(body.rest) - height]) / error)


def _hold_shared(equations: NormalEquations, state: State, problem: Problem, measure: bool) -> None:
    """A usual body, a pose model of about the right size, and the ground where it was said to be."""
    shape, given = state.body.shape, problem.ground_is_given
    values, errors = np.append(shape, np.zeros(4)), np.ones(len(shape) + 4)
    values[GAIN], values[DROP] = np.log(state.gain), state.ground.drop - problem.ground.drop
    values[TILT] = -problem.ground.up @ tilts(state.ground)
    errors[GAIN] = NETWORK_GAIN_ERROR if problem.observed.from_network else GAIN_ERROR
    errors[DROP], errors[TILT] = (SOLE_ERROR, 1e-6) if given else (2.0, LEVEL_ERROR)
    # A pose model may be plainly wrong about the size. But where nothing else tells, smoothness would shrink it all.
    errors[GAIN] = 1e-4 if problem.scale_from == "guess" else np.hypot(errors[GAIN], values[GAIN] / 2)
    if problem.observed.from_network:
        pace = np.sqrt(1 + len(equations.points) / NETWORK_MEMORY)
        errors[: len(shape)] /= pace
        # Feet that keep to one spot or one line cannot tell a ground's tilt from their own errors in depth.
        errors[DROP if given else TILT] /= pace
    if not measure:
        values[:], errors[:] = 0, 1e-7
    equations.add_shared(np.diag(1 / errors), values / errors)
