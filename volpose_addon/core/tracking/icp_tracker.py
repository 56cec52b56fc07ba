"""The fit method over a take: the subject model follows the frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter

import numpy as np

from ..body_fit.landmarks import Landmarks3D
from ..body_fit.loose_clothing import has_skirt
from ..body_model.joint_limits import PARENTS
from ..body_model.pose import Pose
from ..body_model.solver import PointConstraint, step
from ..estimate import Estimate
from ..model.arrays import Floats, Indices
from ..model.motion import Motion
from ..model.parallel import parallel_map
from ..model.rotations import nearest_rotations
from ..model.skeleton import ALL_JOINTS, BODY_JOINTS, DOUBTFUL_ERROR, HUMAN, SIDES, Joints, with_more_error
from ..triangulation.normalised_scan import ROUGH_VOXEL
from .articulated_icp import FOLLOWING, FREE, SETTLING, FrameFit, align_model, extrapolate
from .backend import FrameResult
from .fingers import Fingers
from .followed_props import FollowedProp
from .frame_sampler import FrameSampler
from .hinges import is_off_hinge, rehinged, showing_hinges, unwound
from .model_refinement import keyframes, refine_model
from .prop_tracker import SUSPECT, PropTracker
from .reinitialisation import fresh_poses
from .subject_model import SubjectModel, bind, bind_pose_of

LOST_STRAYS = 0.008  # the share of a frame's points that a lost hand leaves far from the skin
LOST_MISFIT = 0.12  # a rise in the share of points that are off the skin
BETTER_ARM = 0.025  # a fall in the share of an arm's points that are off the skin
ELSEWHERE = 0.08  # metres that a joint moves when it is found afresh
UNSEEN = (0.2, 0.4)  # of a part's share of the bind frame's points: with less it is not shown, and with more it is
FRAGMENT = 2.5  # a frame that shows so many times less of the body than the bind frame fixes none of it
RESIZED = 0.012  # a frame's growth; those of true size stay within 0.006
STRANGER = 0.16  # a rise in the share of the upper body's points off the skin that no pose explains
ADRIFT = 0.3  # the same for the whole body, where a swinging skirt makes up to 0.2
GUESSED = 2.5  # times those three, where the skin that is seen was only guessed
TURNED = (0.6, 0.95)  # cosines of the turn from the bind frame, from which and up to which that holds
_misfit = attrgetter("misfit")
_BODY = slice(len(BODY_JOINTS))


class IcpTracker:
    def __init__(
        self, number: int, estimate: Estimate, samples: FrameSampler, actor: Motion | None, learnt: Mapping[str, Floats]
    ) -> None:
        assert estimate.body is not None
        scan, self._number, self._body = samples.scan, number, estimate.body
        self._samples, self._size = samples, scan.size
        self._confidence, self._one_sided = estimate.joints.confidence, scan.outer.seen_from is not None
        self._symmetric = None if actor else estimate.settings.symmetric
        skeleton = actor or Motion.still(estimate.joints)
        self._bound = _on_skeleton(self._body, estimate.joints, actor, scan.size) if actor else self._body
        self._model = (
            SubjectModel.from_arrays(learnt)
            if learnt
            else bind(scan, samples.dense_sample(number), self._body, skeleton, self._bound)
        )
        bound = self._model.posed_like(self._bound)
        self._usual = self._clear = replace(self._followed(bound, number), pose=bound)
        self._strays: list[float] = []  # of each frame that has been followed, unless by an earlier tracker
        self._is_resumed = bool(learnt)
        self._fingers = Fingers(samples, self._body, actor is None, estimate.settings.tracks_fingers, learnt)

    def first(self) -> FrameResult:
        return self._found(self._clear)

    def next(self, number: int, trail: Sequence[tuple[int, Floats]]) -> FrameResult:
        last = guess = self._pose(trail[-1][1])
        if len(trail) > 1:
            ratio = (number - trail[-1][0]) / (trail[-1][0] - trail[-2][0])
            guess = extrapolate(self._pose(trail[-2][1]), last, min(ratio, 2))
        followed = best = self._followed(guess, number)
        self._strays.append(best.stray_share)
        if self._lost(best) and guess is not last:
            best = min(best, self._followed(last, number), key=_misfit)
        if self._lost(best):
            for pose in fresh_poses(self._samples.close_up(number, ROUGH_VOXEL), self._body, best.pose):
                pose = replace(pose, angles=np.vstack([pose.angles[_BODY], last.angles[_BODY.stop :]]))
                best = min(best, self._followed(self._model.posed_like(pose), number), key=_misfit)
                if not self._lost(best):
                    break
        unturned = best
        if turned := rehinged(best.pose):
            best = min(best, self._followed(turned, number), key=_misfit)
        for side in range(len(SIDES)):
            if turned := unwound(best.pose, side):
                other = self._followed(turned, number)
                best = other if other.arm_off_shares[side] < best.arm_off_shares[side] - BETTER_ARM else best
        # What no pose explains is cloth or a prop, and is not searched for again until it grows.
        if self._lost(best) or best.stray_share < self._usual.stray_share:
            self._usual = max(best, self._clear, key=lambda fit: fit.stray_share)
        apart = np.linalg.norm(best.pose.joints - followed.pose.joints, axis=1)[_BODY].max()
        self._fingers.look(number, best.pose)
        return replace(self._found(best), afresh=apart > ELSEWHERE * self._size or best is not unturned)

    def follow_props(self, numbers: Indices, rows: Floats) -> Iterator[int | FollowedProp]:
        # A prop leaves points astray in most frames, so an ordinary take is spared the search.
        if len(numbers) > 1 and (self._is_resumed or np.quantile(self._strays or [0], 0.7) > SUSPECT):
            tracker = PropTracker(self._samples, self._model, numbers, lru_cache(4)(lambda at: self._pose(rows[at])))
            yield from tracker.run(int(np.searchsorted(numbers, self._number)), self._body, self._confidence)

    def follow_fingers(self, numbers: Indices, rows: Floats) -> Iterator[int]:
        return self._fingers.follow(self._model, numbers, lambda at: self._pose(rows[at]), self._number)

    def fingers_done(self) -> int:
        return self._fingers.done

    def body(self, fitted: Pose, joints: Joints) -> Pose:
        return self._fingers.refitted(fitted, joints)

    def better_binds(self, rows: Floats, bind: Floats) -> Indices:
        angles, bound = rows[:, 12:].reshape(len(rows), -1, 3), bind[12:].reshape(-1, 3)
        return showing_hinges(angles) if is_off_hinge(angles, bound) else np.zeros(0, int)

    def learn(self, numbers: Indices, rows: Floats) -> None:
        poses = [self._pose(row) for row in rows]
        chosen = keyframes(np.array([pose.angles for pose in poses]), list(numbers).index(self._number))
        samples = [self._samples.sample(int(numbers[index])) for index in chosen]
        scan, poses = self._samples.scan, [poses[index] for index in chosen]
        fitted = Landmarks3D.of(self._body.scaled(1 / scan.size, -scan.centre / scan.size))
        is_skirted = has_skirt(scan.outer, fitted)
        self._model = refine_model(self._model, poses, samples, self._size, self._symmetric, is_skirted)

    def again(self, numbers: Sequence[int], rows: Floats) -> list[FrameResult]:
        self._fingers.forget(numbers)
        # Frames are read in this thread, since reading may use Blender.
        work = [(self._pose(row), self._samples.sample(number)) for number, row in zip(numbers, rows, strict=True)]
        return parallel_map(lambda each: self._found(align_model(self._model, *each, self._size, SETTLING)), work)

    def pinned(self, number: int, row: Floats, pins: Mapping[str, Floats]) -> FrameResult:
        constraints = [PointConstraint.pinning(self._model.bind_pose.joints, pins)]
        frame, pose = self._samples.sample(number), self._pose(row)
        for _ in range(4):
            pose = step(pose, constraints, replace(FREE, bones=range(1, len(ALL_JOINTS))), pose.angles)
        for rounds in (FOLLOWING, SETTLING):
            pose = align_model(self._model, pose, frame, self._size, rounds, constraints).pose
        return self.again([number], _row(self._followed(pose, number).pose)[None])[0]

    def motion(self, numbers: Indices, rows: Floats, confidence: Floats, fps: float) -> Motion:
        poses, confidence = self._fingers.put_in(numbers, [self._pose(row) for row in rows], confidence, fps)
        rotations = np.array([pose.rotations for pose in poses])
        rest, tails = self._fingers.skeleton(self._model)
        return Motion(HUMAN, rest, tails, numbers, fps, rows[:, :3], rotations, confidence)

    def arrays(self) -> dict[str, Floats]:
        return self._model.arrays() | self._fingers.arrays()

    def _pose(self, row: Floats) -> Pose:
        heading = nearest_rotations(row[3:12].reshape(3, 3))
        return Pose(row[:3], heading, row[12:].reshape(-1, 3), bind_pose=self._model.bind_pose)

    def _followed(self, guess: Pose, number: int) -> FrameFit:
        return align_model(self._model, guess, self._samples.sample(number), self._size, FOLLOWING)

    def _lost(self, fit: FrameFit) -> bool:
        # What a rescaled frame left unexplained excuses nothing in one of true size.
        usual = self._clear if abs(self._usual.growth) > 2 * RESIZED > abs(fit.growth) else self._usual
        return fit.stray_share > usual.stray_share + LOST_STRAYS or fit.off_share > usual.off_share + LOST_MISFIT

    def _leeway(self, pose: Pose) -> float:
        """Someone who is seen from one side shows, as they turn, a surface that the bind frame only guessed."""
        cosine = (np.trace(pose.heading @ self._bound.heading.T) - 1) / 2
        return float(np.interp(cosine, TURNED, (GUESSED, 1))) if self._one_sided else 1.0

    def _found(self, fit: FrameFit) -> FrameResult:
        confidence = with_more_error(self._confidence, _expected_error(fit, self._clear, self._leeway(fit.pose)))
        return FrameResult(_row(fit.pose), confidence, fit.distance, fit.misfit)


def _expected_error(fit: FrameFit, clear: FrameFit, leeway: float) -> Floats:
    """(joints,): the metres that a frame adds to the bind frame's errors."""
    kept = (fit.shares + 0.001) / (clear.shares + 0.001)
    # A bone that has let go of its points is doubted, and far more so while points lie about unclaimed.
    let_go = np.maximum(1 - 2 * kept, 0)
    unclaimed = np.clip((fit.stray_share - clear.stray_share) / (2 * LOST_STRAYS), 0, 1)
    # The less of the body a frame shows, the larger the share of its points that each part on show holds.
    crowding = max(float(fit.shares[_BODY] @ kept[_BODY] / (fit.shares[_BODY].sum() + 1e-9)), 1)
    unseen = np.interp(kept / crowding, UNSEEN, (2 * DOUBTFUL_ERROR, 0))
    own = let_go * (0.03 + 0.15 * unclaimed) + unseen
    strange = max((fit.upper_off_share - clear.upper_off_share) / STRANGER, (fit.off_share - clear.off_share) / ADRIFT)
    # Each is 1 where the whole frame is doubtful: too little of a body, another size, or another person's surface.
    signs = (crowding - 1) / (FRAGMENT - 1), abs(fit.growth) / RESIZED / leeway, strange / leeway
    whole = DOUBTFUL_ERROR * np.interp(max(signs), (0.6, 1, 3), (0, 1, 3))
    return np.maximum(own, own[np.maximum(PARENTS, 0)]) + whole


def _row(pose: Pose) -> Floats:
    return np.concatenate([pose.place, pose.heading.ravel(), pose.angles.ravel()])


def _on_skeleton(body: Pose, joints: Joints, actor: Motion, size: float) -> Pose:
    """The pose of another skeleton that comes nearest to the fitted joints."""
    pose = Pose(body.place, body.heading, body.angles, bind_pose=bind_pose_of(actor.rest, actor.rest_tails))
    constraint = PointConstraint(pose.bind_pose.joints, joints.positions, np.full(len(ALL_JOINTS), 0.005 * size))
    for _ in range(5):
        pose = step(pose, [constraint], FREE, body.angles, np.full_like(pose.angles, np.radians(4)))
    return pose
