"""From keypoints to a motion, by either method."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from ..body_model.joint_limits import USUAL
from ..body_model.pose import Pose
from ..body_model.template import JOINT
from ..geometry.transforms import moved, rigid
from ..model.arrays import Floats, Indices, Mask
from ..model.motion import Motion
from ..model.parallel import one_blas_thread
from ..model.progress import Progress, no_progress
from ..model.rotations import frame, turn
from ..model.skeleton import ALL_JOINTS, BODY_JOINTS, DOUBTFUL, HUMAN, PAPER_JOINTS
from . import ray_method
from .batch_solve import Problem, solve_take
from .confidence import joint_confidence
from .cuts import with_jump_cuts
from .initialisation import first_ground, first_places, first_pose
from .keypoints import Ground, Keypoints, Observations, Person, Viewpoint, resampled
from .kinematic_model import BONES, KinematicModel, size_of, spans
from .normal_equations import State
from .observations import observations_of
from .scale import sizes
from .sides import sides_of, with_sides

UNKNOWN_CAMERA = DOUBTFUL / 2  # the most confidence in a frame whose camera could not be followed
CUT_REACH = 0.15  # seconds over which the clean-up's smoothing spreads a jump
_PAPER = [JOINT[name] for name in PAPER_JOINTS]


@dataclass(frozen=True)
class Lifted:
    motion: Motion  # in the world: metres, with the ground at z = 0
    to_camera: Floats  # (4, 4), as given or as found, at the first frame
    scale_from: str  # rig, bones, height, ground or guess
    unseen: Indices  # the numbers of the frames that show no person, and are bridged
    paper_joints: Floats | None = None  # (frames, 15, 3) in the world: the geometric method's own result
    camera_rotations: Floats | None = None  # (frames, 3, 3), from the first frame's camera; None if it is still
    unknown_camera: tuple[int, ...] = ()  # the frames in which it has travelled, zoomed or cut

    @property
    def faults(self) -> dict[int, str]:
        return dict.fromkeys(self.unseen.tolist(), "No person was found in this frame.")


def lift(
    keypoints: Keypoints,
    viewpoint: Viewpoint,
    person: Person | None = None,
    method: str = "fit",
    progress: Progress = no_progress,
) -> Lifted:
    person, to_camera = _with_actor_bones(person or Person()), viewpoint.to_camera
    given = None if to_camera is None else Ground(to_camera[:3, 2], float(-to_camera[:3, 2] @ to_camera[:3, 3]))
    with one_blas_thread():
        keypoints = with_sides(keypoints, sides_of(keypoints))
        observed = observations_of(keypoints, viewpoint.lens)
        keypoints = with_jump_cuts(keypoints, observed)
        camera_known = ~_camera_unknown(keypoints, observed.times * keypoints.fps)
        camera_known |= not camera_known.any()
        problem, state = _start(observed, camera_known, person, given)
        joints = None
        if method == "geometric":
            found = _paper_joints(problem, state, camera_known)
            joints, (problem, state) = found.to_first_camera(found.relative), _reaching_for(found, problem, state)
        state = solve_take(problem, state, camera_known, progress)
        to_camera = _camera_over(state.ground) if to_camera is None else to_camera
        seen = _motion(state, problem.observed, person, keypoints.fps, np.linalg.inv(to_camera))
        motion, unseen = _on_the_timeline(seen, observed.times * keypoints.fps)
    if joints is not None:
        joints = resampled(moved(np.linalg.inv(to_camera), joints), observed.times, motion.frames / motion.fps)
    unknown = _camera_unknown(keypoints, motion.frames)
    motion = replace(motion, confidence=np.minimum(motion.confidence, np.where(unknown, UNKNOWN_CAMERA, 1)[:, None]))
    rotations, numbers = _camera_rotations(keypoints, motion.frames), tuple(motion.frames[unknown].tolist())
    return Lifted(motion, to_camera, problem.scale_from, unseen, joints, rotations, numbers)


def _camera_unknown(keypoints: Keypoints, frames: Floats | Indices) -> Mask:
    """What the camera does once the person has gone does not count."""
    if keypoints.camera is None:
        return np.zeros(len(frames), bool)
    unknown = keypoints.frames[keypoints.camera.unknown & (keypoints.frames <= frames[-1] + 0.5)]
    reach = max(CUT_REACH * keypoints.fps, 0.5)
    return np.searchsorted(unknown, frames + reach, "right") > np.searchsorted(unknown, frames - reach)


def _camera_rotations(keypoints: Keypoints, frames: Indices) -> Floats | None:
    if keypoints.camera is None or keypoints.camera.rotations is None:
        return None
    between = Slerp(keypoints.frames, Rotation.from_matrix(keypoints.camera.rotations))
    return np.asarray(between(frames.clip(*keypoints.frames[[0, -1]])).as_matrix())


def _with_actor_bones(person: Person) -> Person:
    """A rig overrules the rest. One of only the main joints gives its lengths, and the template what lies between."""
    actor = person.actor
    if actor is None or actor.names[:BONES] == BODY_JOINTS:
        return Person(actor) if actor else person
    lengths = np.linalg.norm(actor.rest - actor.rest[list(actor.parents)], axis=1)
    return Person(actor, dict(zip(actor.names[1:], lengths[1:].tolist(), strict=True)))


def _start(observed: Observations, camera_known: Mask, person: Person, given: Ground | None) -> tuple[Problem, State]:
    size, model_size, scale_from = sizes(observed[camera_known], person, given)
    body = KinematicModel.of(observed.names, observed.from_network, size, person)
    pose = first_pose(observed.names, observed.to_first_camera(first_places(observed, size / model_size)), body)
    ground = given or first_ground(body.posed(pose)[camera_known], size)
    return Problem(observed, person, ground, bool(given), scale_from), State(pose, body, model_size / size, ground)


def _paper_joints(problem: Problem, state: State, camera_known: Mask) -> Observations:
    """The paper's result, as keypoints that are in their true places."""
    observed, posed, lengths = problem.observed, state.body.posed(state.pose)[:, _PAPER], None
    joints = ray_method.paper_joints(observed, state.gain * observed.to_own_camera(posed))
    if problem.scale_from == "ground":
        lengths = ray_method.body_dimensions(joints[camera_known], problem.ground)
    if lengths is None:
        lengths = ray_method.even(ray_method.bone_lengths(joints.relative)) / state.gain
    # A known length holds only between keypoints that really are its two joints.
    known = spans(problem.person.bones)
    for joint, parent in list(enumerate(ray_method.PARENTS))[1:]:
        if len(observed.columns(PAPER_JOINTS[joint], PAPER_JOINTS[parent])) == 2:
            ends = _PAPER[parent], _PAPER[joint]
            lengths[joint] = state.body.span(*ends)[0] if problem.person.actor else known.get(ends, lengths[joint])
    places = ray_method.paper_steps(joints, lengths)
    seen, placed = np.maximum(joints.ray_weights, 0.05), np.ones(places.shape[:2])
    rays = places / places[..., 2:]
    return replace(joints, rays=rays, relative=places, ray_weights=seen, relative_weights=placed, from_network=False)


def _reaching_for(observed: Observations, problem: Problem, state: State) -> tuple[Problem, State]:
    """An armature needs turns, which the paper does not give: the skeleton is posed to match its joints."""
    body = KinematicModel.of(PAPER_JOINTS, False, float(size_of(state.body.rest)), problem.person)
    return replace(problem, observed=observed), replace(state, body=body, gain=1.0)


def _camera_over(ground: Ground) -> Floats:
    """A world in which the camera stands over the origin, and looks along Y."""
    up, right, ahead = frame(ground.up, np.array([1.0, 0, 0])).T
    return rigid(np.column_stack([right, ahead, up]), -ground.drop * up)


def _motion(state: State, observed: Observations, person: Person, fps: float, to_world: Floats) -> Motion:
    pose, times = state.pose, observed.times
    angles = np.concatenate([pose.angles, np.tile(USUAL[BONES:], (len(times), 1, 1))], axis=1)
    rotations = Pose(pose.place, to_world[:3, :3] @ pose.heading, angles).rotations
    confidence, root = joint_confidence(state, observed), moved(to_world, pose.place)
    motion = Motion(HUMAN, *state.body.skeleton(), np.arange(len(times)), fps, root, rotations, confidence)
    return motion if person.actor is None else _on_actor(motion, person.actor)


def _on_actor(motion: Motion, actor: Motion) -> Motion:
    some = replace(motion.only(actor.names), skeleton=actor.skeleton, rest=actor.rest, rest_tails=actor.rest_tails)
    if "spine" not in actor.names:
        # One bone stands for the whole trunk, and the neck's carries the shoulders.
        at = dict(zip(ALL_JOINTS, motion.positions.swapaxes(0, 1), strict=True))
        rest = dict(zip(actor.names, actor.rest, strict=True))
        for bone, end, pair in (("pelvis", "neck", "hip"), ("neck", "head", "shoulder")):
            source, target = ((p[end] - p[bone], p[f"left_{pair}"] - p[f"right_{pair}"]) for p in (rest, at))
            some.rotations[:, actor.names.index(bone)] = turn(source, target)
    return some


def _on_the_timeline(seen: Motion, times: Floats) -> tuple[Motion, Indices]:
    """At whole frames, from poses at fractional ones; and the numbers of the frames that lie in a gap."""
    frames = np.arange(round(times[0]), round(times[-1]) + 1)
    nearest = np.rint(np.interp(frames, times, np.arange(len(times)))).astype(int)
    usual = max(float(np.median(np.diff(times))), 1) if len(times) > 1 else 1
    unseen = np.abs(times[nearest] - frames) > 0.75 * usual
    exact = np.where(np.abs(times - np.rint(times)) < 1e-6, np.rint(times), times)
    motion = replace(seen, frames=exact).bridged(frames)
    return replace(motion, confidence=seen.confidence[nearest] * ~unseen[:, None]), frames[unseen]
