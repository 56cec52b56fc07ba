"""What is known of a take's fingers: a layer over the body's track, which stays as it is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..body_fit.confidence import UNRESOLVED
from ..body_model.pose import Pose
from ..body_model.template import template
from ..model.arrays import Floats, Indices
from ..model.skeleton import Joints
from .frame_sampler import FrameSampler
from .hand_model import ARM, BONES, KNUCKLES, MODES, REACH, SPACING, HandModel
from .hand_tracker import COLUMNS, LOOK_BACK, HandTracker, with_fingers
from .subject_model import SubjectModel

REMEMBERED = 1500  # frames' close-ups, at about 80 kB each; past that, a frame is read again
MOVED = 0.03  # metres on an adult: a hand this far from the middle of its close-up needs another
LIKELY_SIZE = 2.0  # standard deviations: a hand that is fitted larger has taken in what it holds
SURE = 0.9  # the confidence of a finger that is shown


class Fingers:
    """`body` is the template as fitted to the bind frame. Only one that `may_resize` changes the fingers' lengths."""

    def __init__(
        self, samples: FrameSampler, body: Pose, may_resize: bool, is_wanted: bool, stored: Mapping[str, Floats]
    ) -> None:
        self._samples, self._body, self._may_resize, self._is_wanted = samples, body, may_resize, is_wanted
        self._numbers, self._modes = np.array(samples.frames.numbers), template().modes(*MODES)
        self._table = stored["hands"].copy() if "hands" in stored else None
        self._shape = stored.get("hand_shape", np.zeros(len(self._modes)))
        self._close_ups: dict[int, tuple[Floats, list[Floats]]] = {}

    @property
    def done(self) -> int:
        return 0 if self._table is None else int(np.isfinite(self._table[:, 0, 0]).sum())

    def arrays(self) -> dict[str, Floats]:
        return {} if self._table is None else {"hands": self._table, "hand_shape": self._shape}

    def look(self, number: int, pose: Pose) -> None:
        """While a frame is in memory, so that it need not be read again."""
        if self._is_wanted and len(self._close_ups) < REMEMBERED:
            self._close_ups[number] = self._cropped(number, pose)

    def forget(self, numbers: Sequence[int]) -> None:
        if self._table is not None:
            self._table[np.isin(self._numbers, numbers)] = np.nan

    def follow(
        self, subject: SubjectModel, numbers: Indices, pose_at: Callable[[int], Pose], bind: int
    ) -> Iterator[int]:
        """Through the frames that have a pose."""
        rows, is_new = np.searchsorted(self._numbers, numbers), self._table is None
        table = np.full((len(self._numbers), len(BONES), COLUMNS), np.nan, np.float32) if is_new else self._table
        assert table is not None
        own, fitted = table[rows], self._body.shape[self._modes]
        shape = np.clip(fitted, -LIKELY_SIZE, LIKELY_SIZE) - fitted if is_new and self._may_resize else self._shape

        def close_ups(at: int, pose: Pose) -> list[Floats]:
            return self._points(int(numbers[at]), pose)

        tracker = HandTracker(replace(self._model(subject), shape=shape), lru_cache(4)(pose_at), close_ups, own)
        if is_new and self._may_resize:
            tracker.calibrate()
        self._table, self._shape = table, tracker.model.shape
        for at in tracker.follow(int(np.searchsorted(numbers, bind))):
            near = slice(max(at - LOOK_BACK, 0), at + LOOK_BACK + 1)
            table[rows[near]] = own[near]
            yield int(numbers[at])

    def put_in(self, numbers: Indices, poses: list[Pose], confidence: Floats, fps: float) -> tuple[list[Pose], Floats]:
        """The body's poses and (frames, bones) confidence, with those of the fingers."""
        if self._table is None:
            return poses, confidence
        angles, shown = with_fingers(poses, self._table[np.searchsorted(self._numbers, numbers)], numbers / fps)
        confidence = confidence.copy()
        for side, bones in enumerate(BONES):
            own = np.repeat(UNRESOLVED + (SURE - UNRESOLVED) * shown[:, side], 3, axis=1)
            confidence[:, bones[ARM:]] = np.minimum(own, confidence[:, bones[ARM - 1], None])
        return [replace(pose, angles=own) for pose, own in zip(poses, angles, strict=True)], confidence

    def skeleton(self, subject: SubjectModel) -> tuple[Floats, Floats]:
        """Its joints and its bones' ends in a T-pose."""
        if not self._shape.any():
            return subject.rest.astype(float), subject.rest_tails.astype(float)
        rig = self._model(subject).bind_pose
        return subject.rest + rig.joints.modes @ self._shape, subject.rest_tails + rig.tails.modes @ self._shape

    def refitted(self, body: Pose, joints: Joints) -> Pose:
        """The template with its hands as they are tracked in the bind frame, since the skin is weighted from it."""
        if self._table is None:
            return body
        shape = body.shape.copy()
        shape[self._modes] += self._shape
        return replace(body, shape=shape).turned_to({bone: joints.rotations[bone] for own in BONES for bone in own})

    def _model(self, subject: SubjectModel) -> HandModel:
        scan = self._samples.scan
        return HandModel.of(subject, self._body, self._shape, scan.size, scan.outer.seen_from)

    def _cropped(self, number: int, pose: Pose) -> tuple[Floats, list[Floats]]:
        size, centres = self._samples.scan.size, pose.joints[KNUCKLES]
        return centres, [each.points for each in self._samples.around(number, centres, REACH * size, SPACING * size)]

    def _points(self, number: int, pose: Pose) -> list[Floats]:
        kept, size = self._close_ups.get(number), self._samples.scan.size
        if kept is None or np.linalg.norm(kept[0] - pose.joints[KNUCKLES], axis=1).max() > MOVED * size:
            kept = self._cropped(number, pose)
        return kept[1]
