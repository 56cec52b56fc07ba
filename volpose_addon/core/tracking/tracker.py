"""A whole take: rig its clearest frame, follow the performer out from there, learn, and go over it again."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detection.detector import Detector
from ..estimate import Estimate
from ..model.arrays import Indices
from ..model.corrections import Pins
from ..model.errors import VolPoseError
from ..model.frames import Frames
from ..model.motion import Motion
from ..model.parallel import one_blas_thread
from ..model.settings import USUAL_FPS, Settings
from ..model.skeleton import ALL_JOINTS, DOUBTFUL, PAPER_JOINTS
from ..pipeline import Renderer, Session
from .backend import FrameResult, TrackerBackend
from .bind_frame import by_area, by_clearness, of_usual_size, rig_clearest
from .detection_tracker import DetectionTracker
from .followed_props import FollowedProp, WithoutProps, on_bones, prop_arrays, stored_props
from .frame_sampler import FrameSampler
from .icp_tracker import IcpTracker
from .state import BAD, FINAL, ROUGH, WAITING, TrackerState
from .track import Track

SAME = 0.005  # a difference in misfit too small to mean another pose
BATCH = 12  # frames that are refined side by side
FINGER_SHARE = 0.6  # of the work, where they are tracked
_LEARNT = "learnt_"


class Tracker:
    """With an `actor`, the take is solved onto that skeleton. `state` is from an earlier tracker of the same take."""

    _state: TrackerState
    _estimate: Estimate
    _backend: TrackerBackend

    def __init__(
        self,
        frames: Frames,
        settings: Settings,
        fps: float = USUAL_FPS,
        actor: Motion | None = None,
        render: Renderer | None = None,
        state: Mapping[str, NDArray[Any]] | None = None,
        detector: Detector | None = None,
    ) -> None:
        if actor and actor.names != (ALL_JOINTS if settings.method == "fit" else PAPER_JOINTS):
            raise VolPoseError("The actor was rigged by the other method; choose that method, or another actor.")
        self._frames, self._settings, self._fps, self._actor = frames, settings, fps, actor
        self._numbers, self._session_of = np.array(frames.numbers), partial(Session, render=render, detector=detector)
        if not len(self._numbers):
            raise VolPoseError("The take has no frames.")
        self._saved = dict(state or {})
        if self._saved and not np.array_equal(self._saved["numbers"], self._numbers):
            raise VolPoseError("The take's frames have changed since it was tracked; track it again.")
        self._props: Sequence[FollowedProp] = stored_props(self._saved)
        self._is_bound = False  # the three above are set once it is

    def run(self) -> Iterator[tuple[float, str]]:
        """Do the work, yielding the share that is done every frame or few. Call it again to go on."""
        work = self._work()
        while True:
            with one_blas_thread():
                report = next(work, None)
            if report is None:
                return
            yield report

    def track(self) -> Track | None:
        """The frames that have been reached."""
        if self._saved:
            list(self._bind())
        if not self._is_bound:
            return None
        state, reached = self._state, self._state.stages != WAITING
        motion = self._motion().bridged(self._numbers[reached])
        bind = int(reached[: state.bind].sum())
        faults = {int(self._numbers[index]): fault for index, fault in sorted(state.faults.items())}
        body = self._estimate.body and self._backend.body(self._estimate.body, motion.at(bind))
        estimate = replace(self._estimate, joints=motion.at(bind), body=body)
        props = on_bones([prop.placed(estimate.placement) for prop in self._props], motion, int(motion.frames[bind]))
        return Track(motion, bind, estimate, state.distances[reached], faults, *props)

    def state(self) -> dict[str, NDArray[Any]]:
        """Plain arrays, from which another tracker can go on."""
        if not self._is_bound:
            return self._saved
        learnt = {_LEARNT + name: array for name, array in self._backend.arrays().items()}
        return {"numbers": self._numbers, **self._state.arrays(), **learnt, **prop_arrays(self._props)}

    def pin(self, number: int, pins: Pins) -> None:
        """Find a frame again from its pins, which are in the take's coordinates, and its neighbours from it.

        This picks the pose that the artist means among those that fit. `hold_pins` then meets the pins exactly.
        """
        with one_blas_thread():
            list(self._bind())
            state, index = self._state, int(np.searchsorted(self._numbers, number))
            if number not in self._numbers or state.stages[index] < ROUGH:
                raise VolPoseError(f"Frame {number} has no tracked points to pin a joint on; pin a frame beside it.")
            places = {name: self._estimate.placement.to_metres(np.array(place)) for name, place in pins[number].items()}
            state.enter(index, self._backend.pinned(number, state.rows[index], places), state.stages[index])
            for way in (1, -1):
                self._retrack_from(index, way, pins)
            if self._backend.fingers_done():
                list(self._backend.follow_fingers(self._numbers[state.posed], state.rows[state.posed]))

    def _work(self) -> Iterator[tuple[float, str]]:
        share = FINGER_SHARE * self._settings.tracks_fingers
        yield from ((done * (1 - share), doing) for done, doing in self._body())
        numbers, rows = self._numbers[self._state.posed], self._state.rows[self._state.posed]
        for number in self._backend.follow_fingers(numbers, rows) if share else ():
            yield 1 - share * (1 - self._backend.fingers_done() / (len(numbers) + 1)), f"Fingers in frame {number}"
        yield 1.0, "Done"

    def _body(self) -> Iterator[tuple[float, str]]:
        yield from self._bind()
        yield from self._follow()
        if not self._state.learnt:
            done = self._state.done
            yield from ((done, doing) for _, doing in self._bind_with_the_majority())
            yield from ((done, doing) for _, doing in self._part_from_props())
            yield from ((done, doing) for _, doing in self._bind_with_bent_elbows())
            sound = self._state.sound()
            self._backend.learn(self._numbers[sound], self._state.rows[sound])
            self._state.learnt = True
        state = self._state
        rough = np.flatnonzero(state.stages == ROUGH)
        for start in range(0, len(rough), BATCH):
            self._refine(rough[start : start + BATCH])
            yield state.done, f"Refining frame {self._numbers[rough[start]]}"

    def _follow(self) -> Iterator[tuple[float, str]]:
        state, count = self._state, len(self._numbers)
        for way, end in ((1, count), (-1, -1)):
            for index in range(state.bind + way, end, way):
                if state.stages[index] == WAITING:
                    found = self._attempt(index, state.trail(index, way))
                    if found:
                        state.enter(index, found, ROUGH)
                        if found.afresh:
                            self._retrack_from(index, -way)
                    yield state.done, f"Tracking frame {self._numbers[index]}"

    def _bind_with_the_majority(self) -> Iterator[tuple[float, str]]:
        """Start again from another frame if the first proves to be the odd one: rescaled, or of a passing actor."""
        state, odd = self._state, self._odd_frames()
        others = np.setdiff1d(state.posed, odd) if state.bind in odd else odd
        if 2 * len(others) <= len(state.posed):
            return

        def is_better() -> bool:
            now = self._odd_frames()
            return self._state.bind not in now and (state.bind in odd or len(now) < len(odd))

        yield from self._try_again(of_usual_size(self._frames, self._numbers[others].tolist()), is_better)

    def _bind_with_bent_elbows(self) -> Iterator[tuple[float, str]]:
        """Start again from a frame with bent elbows, if a straight arm proves to have been rigged turned over."""
        state = self._state
        bent = state.posed[self._backend.better_binds(state.rows[state.posed], state.rows[state.bind])]
        if len(bent) and len(bent := np.setdiff1d(bent, [state.bind, *self._odd_frames()])):
            candidates = by_area(WithoutProps(self._frames, self._props), self._numbers[bent].tolist())
            yield from self._try_again(candidates, lambda: len(self._state.sound()) > len(state.sound()))

    def _try_again(self, candidates: Iterable[int], is_better: Callable[[], bool]) -> Iterator[tuple[float, str]]:
        """Track the take from another bind frame, and keep whichever is better."""
        before = self._backend, self._state, self._estimate
        with suppress(VolPoseError):
            yield from self._start(candidates, {})
            if not set(self._estimate.joints.doubtful) & set(PAPER_JOINTS[3:]):
                yield from self._follow()
                if is_better():
                    return
        self._backend, self._state, self._estimate = before

    def _part_from_props(self) -> Iterator[tuple[float, str]]:
        """A prop draws a hand to it, so once it has been followed the take is tracked again without it."""
        posed, props = self._state.posed, []
        for outcome in () if self._props else self._backend.follow_props(self._numbers[posed], self._state.rows[posed]):
            if isinstance(outcome, FollowedProp):
                props.append(outcome)
            else:
                yield 0.0, f"Following a prop in frame {outcome}"
        if props:
            with suppress(VolPoseError):  # the first fit stands
                frames = WithoutProps(self._frames, props)
                yield from self._start(by_clearness(frames), {}, props)
            self._props = props
            yield from self._follow()

    def _motion(self) -> Motion:
        state, posed = self._state, self._state.posed
        return self._backend.motion(self._numbers[posed], state.rows[posed], state.confidence[posed], self._fps)

    def _odd_frames(self) -> Indices:
        """The posed frames in which no main joint is sure."""
        return self._state.posed[self._motion().only(PAPER_JOINTS).confidence.max(axis=1) < DOUBTFUL]

    def _bind(self) -> Iterator[tuple[float, str]]:
        if not self._is_bound:
            saved = self._saved
            yield from self._start([int(self._numbers[saved["bind"]])] if saved else by_clearness(self._frames), saved)

    def _start(
        self, candidates: Iterable[int], saved: Mapping[str, NDArray[Any]], props: Sequence[FollowedProp] = ()
    ) -> Iterator[tuple[float, str]]:
        frames = WithoutProps(self._frames, props := props or self._props)
        number, estimate, scan = yield from rig_clearest(
            frames, candidates, self._settings, self._session_of, not saved
        )
        samples, bind = FrameSampler(frames, scan), int(np.searchsorted(self._numbers, number))
        learnt = {name.removeprefix(_LEARNT): array for name, array in saved.items() if name.startswith(_LEARNT)}
        self._backend = (
            IcpTracker(number, estimate, samples, self._actor, learnt)
            if self._settings.method == "fit"
            else DetectionTracker(samples, self._settings, self._actor)
        )
        first = None if saved else self._backend.first()
        self._state = TrackerState.opened(self._numbers, bind, first) if first else TrackerState.from_arrays(saved)
        self._estimate, self._props, self._is_bound = estimate, props, True
        yield self._state.done, f"Rigged frame {number}"

    def _attempt(self, index: int, trail: Indices) -> FrameResult | None:
        """A frame followed from a trail of others. A bad frame is noted."""
        led = [(int(self._numbers[at]), self._state.rows[at]) for at in trail]
        try:
            return self._backend.next(int(self._numbers[index]), led)
        except VolPoseError as error:
            self._state.stages[index], self._state.faults[index] = BAD, str(error)
            self._state.distances[index] = np.nan
            return None

    def _refine(self, indices: Indices) -> None:
        """Frames that can no longer be read keep the poses that they were followed to."""
        self._state.stages[indices] = FINAL
        with suppress(VolPoseError):
            refined = self._backend.again(self._numbers[indices].tolist(), self._state.rows[indices])
            for index, found in zip(indices, refined, strict=False):
                self._state.enter(index, found, FINAL)

    def _retrack_from(self, start: int, way: int, pinned: Container[int] = ()) -> None:
        """Track away from a frame that has been put right, for as long as that fits better than before."""
        state, trail = self._state, [start]
        for index in range(start + way, len(self._numbers) if way > 0 else -1, way):
            if state.stages[index] == BAD:
                continue
            if state.stages[index] == WAITING or index == state.bind or self._numbers[index] in pinned:
                return
            found = self._attempt(index, np.array(trail[-2:]))
            if found is None or found.misfit > state.misfits[index] - SAME:
                return
            state.enter(index, found, state.stages[index])
            if state.stages[index] == FINAL:
                self._refine(np.array([index]))
            trail.append(index)
