"""A whole take: rig its clearest frame, follow the performer out from there, learn, and go over it again."""

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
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
from ..model.settings import Settings
from ..model.skeleton import ALL_JOINTS, DOUBTFUL, PAPER_JOINTS
from ..pipeline import Renderer
from .backend import FrameResult, TrackerBackend
from .bind_frame import by_clearness, of_usual_size, rig_clearest
from .detection_tracker import DetectionTracker
from .frame_sampler import FrameSampler
from .icp_tracker import IcpTracker
from .state import BAD, FINAL, ROUGH, WAITING, TrackerState
from .track import Track

SAME = 0.005  # a difference in misfit too small to mean another pose
BATCH = 12  # frames that are refined side by side
_LEARNT = "learnt_"


class Tracker:
    """With an `actor`, the take is solved onto that skeleton. `state` is from an earlier tracker of the same take."""

    def __init__(
        self,
        frames: Frames,
        settings: Settings,
        fps: float = 30.0,
        actor: Motion | None = None,
        render: Renderer | None = None,
        state: Mapping[str, NDArray[Any]] | None = None,
        detector: Detector | None = None,
    ) -> None:
        if actor and actor.names != (ALL_JOINTS if settings.method == "fit" else PAPER_JOINTS):
            raise VolPoseError("The actor was rigged by the other method; choose that method, or another actor.")
        self._frames, self._settings, self._fps, self._actor, self._render = frames, settings, fps, actor, render
        self._numbers, self._detector = np.array(frames.numbers), detector
        if not len(self._numbers):
            raise VolPoseError("The take has no frames.")
        self._state = dict(state or {})
        if self._state and not np.array_equal(self._state["numbers"], self._numbers):
            raise VolPoseError("The take's frames have changed since it was tracked; track it again.")
        self._ledger: TrackerState
        self._estimate: Estimate
        self._follower: TrackerBackend | None = None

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
        if self._state:
            list(self._bind())
        if self._follower is None:
            return None
        ledger = self._ledger
        posed, reached = ledger.stages >= ROUGH, ledger.stages != WAITING
        motion = self._follower.motion(self._numbers[posed], ledger.rows[posed], ledger.confidence[posed], self._fps)
        motion = motion.bridged(self._numbers[reached])
        bind = int(reached[: ledger.bind].sum())
        faults = {int(self._numbers[index]): fault for index, fault in sorted(ledger.faults.items())}
        return Track(motion, bind, replace(self._estimate, joints=motion.at(bind)), ledger.distances[reached], faults)

    def state(self) -> dict[str, NDArray[Any]]:
        """Plain arrays, from which another tracker can go on."""
        if self._follower is None:
            return self._state
        learnt = {_LEARNT + name: array for name, array in self._follower.arrays().items()}
        return {"numbers": self._numbers, **self._ledger.arrays(), **learnt}

    def pin(self, number: int, pins: Pins) -> None:
        """Find a frame again from its pins, which are in the take's coordinates, and its neighbours from it.

        This picks the pose that the artist means among those that fit. `hold_pins` then meets the pins exactly.
        """
        with one_blas_thread():
            list(self._bind())
            assert self._follower is not None
            ledger, index = self._ledger, int(np.searchsorted(self._numbers, number))
            if number not in self._numbers or ledger.stages[index] < ROUGH:
                raise VolPoseError(f"Frame {number} has no tracked points to pin a joint on; pin a frame beside it.")
            places = {name: self._estimate.placement.to_metres(np.array(place)) for name, place in pins[number].items()}
            ledger.enter(index, self._follower.pinned(number, ledger.rows[index], places)[0], ledger.stages[index])
            for way in (1, -1):
                self._retrack_from(index, way, pins)

    def _work(self) -> Iterator[tuple[float, str]]:
        yield from self._bind()
        yield from self._follow()
        if not self._ledger.learnt:
            done = self._ledger.done
            yield from ((done, doing) for _, doing in self._bind_with_the_majority())
        assert self._follower is not None
        ledger = self._ledger
        if not ledger.learnt:
            sound = ledger.sound()
            self._follower.learn(self._numbers[sound], ledger.rows[sound])
            ledger.learnt = True
        rough = np.flatnonzero(ledger.stages == ROUGH)
        for start in range(0, len(rough), BATCH):
            self._refine(rough[start : start + BATCH])
            yield ledger.done, f"Refining frame {self._numbers[rough[start]]}"
        yield 1.0, "Done"

    def _follow(self) -> Iterator[tuple[float, str]]:
        ledger, count = self._ledger, len(self._numbers)
        for way, end in ((1, count), (-1, -1)):
            for index in range(ledger.bind + way, end, way):
                if ledger.stages[index] == WAITING:
                    found = self._attempt(index, ledger.trail(index, way))
                    if found:
                        ledger.enter(index, found, ROUGH)
                        if found.afresh:
                            self._retrack_from(index, -way)
                    yield ledger.done, f"Tracking frame {self._numbers[index]}"

    def _bind_with_the_majority(self) -> Iterator[tuple[float, str]]:
        """Start again from another frame if the first proves to be the odd one: rescaled, or of a passing actor."""
        ledger, odd = self._ledger, self._odd_frames()
        posed = np.flatnonzero(ledger.stages >= ROUGH)
        others = np.setdiff1d(posed, odd) if ledger.bind in odd else odd
        if 2 * len(others) <= len(posed):
            return
        before = self._follower, ledger, self._estimate
        with suppress(VolPoseError):
            yield from self._start(of_usual_size(self._frames, self._numbers[others].tolist()), {})
            if not set(self._estimate.joints.doubtful) & set(PAPER_JOINTS[3:]):
                yield from self._follow()
                now = self._odd_frames()
                if self._ledger.bind not in now and (ledger.bind in odd or len(now) < len(odd)):
                    return
        self._follower, self._ledger, self._estimate = before

    def _odd_frames(self) -> Indices:
        """The posed frames in which no main joint is sure."""
        assert self._follower is not None
        ledger, posed = self._ledger, np.flatnonzero(self._ledger.stages >= ROUGH)
        motion = self._follower.motion(self._numbers[posed], ledger.rows[posed], ledger.confidence[posed], self._fps)
        return posed[motion.confidence[:, [motion.names.index(name) for name in PAPER_JOINTS]].max(axis=1) < DOUBTFUL]

    def _bind(self) -> Iterator[tuple[float, str]]:
        if self._follower is None:
            state = self._state
            yield from self._start([int(self._numbers[state["bind"]])] if state else by_clearness(self._frames), state)

    def _start(
        self, candidates: Iterator[int] | list[int], state: Mapping[str, NDArray[Any]]
    ) -> Iterator[tuple[float, str]]:
        for best in rig_clearest(self._frames, candidates, self._settings, self._render, self._detector):
            if best is None:
                yield 0.0, "Looking for the clearest frame"
        assert best is not None
        number, self._estimate, studio = best
        samples = FrameSampler(self._frames, studio)
        learnt = {name.removeprefix(_LEARNT): array for name, array in state.items() if name.startswith(_LEARNT)}
        follower: TrackerBackend
        if self._settings.method == "fit":
            follower = IcpTracker(number, self._estimate, studio, samples, self._actor, learnt)
        else:
            follower = DetectionTracker(studio, samples, self._settings, self._actor)
        bind = int(np.searchsorted(self._numbers, number))
        self._ledger = (
            TrackerState.from_arrays(state)
            if state
            else TrackerState.opened(len(self._numbers), bind, follower.first())
        )
        self._follower = follower
        yield self._ledger.done, f"Rigged frame {number}"

    def _attempt(self, index: int, trail: Indices) -> FrameResult | None:
        """A frame followed from a trail of others. A bad frame is noted."""
        assert self._follower is not None
        led = [(int(self._numbers[at]), self._ledger.rows[at]) for at in trail]
        try:
            return self._follower.next(int(self._numbers[index]), led)
        except VolPoseError as error:
            self._ledger.stages[index], self._ledger.faults[index] = BAD, str(error)
            self._ledger.distances[index] = np.nan
            return None

    def _refine(self, indices: Indices) -> None:
        """Frames that can no longer be read keep the poses that they were followed to."""
        assert self._follower is not None
        self._ledger.stages[indices] = FINAL
        with suppress(VolPoseError):
            refined = self._follower.again(self._numbers[indices].tolist(), self._ledger.rows[indices])
            for index, found in zip(indices, refined, strict=False):
                self._ledger.enter(index, found, FINAL)

    def _retrack_from(self, start: int, way: int, pinned: Container[int] = ()) -> None:
        """Track away from a frame that has been put right, for as long as that fits better than before."""
        ledger = self._ledger
        trail = [start]
        for index in range(start + way, len(self._numbers) if way > 0 else -1, way):
            if ledger.stages[index] == BAD:
                continue
            if ledger.stages[index] == WAITING or index == ledger.bind or self._numbers[index] in pinned:
                return
            found = self._attempt(index, np.array(trail[-2:]))
            if found is None or found.misfit > ledger.misfits[index] - SAME:
                return
            ledger.enter(index, found, ledger.stages[index])
            if ledger.stages[index] == FINAL:
                self._refine(np.array([index]))
            trail.append(index)
