"""Choosing the frame to rig: the one that shows the performer most clearly."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..estimate import Estimate
from ..geometry.point_cloud import sample, voxels
from ..model.errors import VolPoseError
from ..model.frames import Frames, expecting, shape_only
from ..model.placement import UPRIGHT, nearest_axis
from ..model.rotations import unit
from ..model.settings import Settings
from ..model.skeleton import PAPER_JOINTS, kind_of
from ..model.surface import Surface
from ..pipeline import Session
from ..scan.segmentation import drop_nonfinite
from ..triangulation.normalised_scan import NormalisedScan

CANDIDATES, TRIES = 9, 3
FOLDED = {"wrist": 45, "elbow": 100, "hip": 80, "knee": 90}  # degrees
CLEAR = 0.7  # the confidence of a clear frame's least sure joint
SUNK = 0.1  # metres under a ground


def by_clearness(frames: Frames) -> Iterator[int]:
    """All the frames' numbers, the likeliest first."""
    yield from (likely := by_area(frames, frames.numbers))
    yield from (int(number) for number in frames.numbers if number not in likely)


def by_area(frames: Frames, numbers: Sequence[int]) -> list[int]:
    """A few of these frames, those with the most surface on show first: their limbs are furthest apart."""
    areas = _areas(frames, numbers)
    return sorted(areas, key=lambda number: -areas[number])


def of_usual_size(frames: Frames, numbers: Sequence[int]) -> list[int]:
    """A few of these frames, those with the most usual amount of surface first."""
    areas = _areas(frames, numbers)
    return sorted(areas, key=lambda number: abs(areas[number] - np.median(list(areas.values()))))[:TRIES]


def _outwards(numbers: Sequence[int], start: int) -> list[int]:
    return [each for each in numbers if each > start] + [each for each in reversed(numbers) if each < start]


def _spread(numbers: Sequence[int]) -> list[int]:
    return list(dict.fromkeys(int(numbers[int(at)]) for at in np.linspace(0, len(numbers) - 1, CANDIDATES)))


def _areas(frames: Frames, numbers: Sequence[int]) -> dict[int, int]:
    """In voxels, for the readable ones among a few frames that are spread evenly."""
    areas, size, few = {}, 0.0, _spread(numbers)
    for done, number in enumerate(few, 1):
        try:
            with shape_only(), expecting(few[done:]):
                surface = drop_nonfinite(frames.read(number))
            points = sample(surface, 20_000, np.median(surface.points[::97], axis=0)).points
        except VolPoseError:
            continue
        size = size or float(np.quantile(np.linalg.norm(points, axis=1), 0.95)) / 16
        areas[number] = len(voxels(points, size)[1]) if size else 0
    return areas


def _clearness(estimate: Estimate) -> float:
    """The least sure limb joint's confidence, less for a joint so folded that its skin cannot be unposed."""
    joints = estimate.joints
    sure = min(joints.confidence[joints.names.index(name)] for name in PAPER_JOINTS[3:])
    if estimate.body is None:
        return float(sure)
    bends = np.degrees(np.linalg.norm(estimate.body.swings, axis=1))
    folded = max(bend / FOLDED.get(kind_of(name), np.inf) for name, bend in zip(joints.names, bends, strict=True))
    return float(sure - 0.4 * max(folded - 1, 0))


def _standing_axis(frames: Frames, estimate: Estimate, scan: NormalisedScan) -> str | None:
    """The true up axis of someone who was taken to lie on a ground that other frames pass through."""
    placement, at = estimate.placement, dict(zip(estimate.joints.names, estimate.joints.positions, strict=True))
    rise = unit(at["head"] - (at["left_ankle"] + at["right_ankle"]) / 2)
    if estimate.settings.up != "auto" or scan.floor is not None or np.abs(rise[:2]).max() < UPRIGHT:
        return None
    for number in _spread(frames.numbers):
        with suppress(VolPoseError):
            heights = placement.to_metres(drop_nonfinite(frames.read(number)).points[::7])[:, 2]
            if np.quantile(heights, 0.01) < -SUNK * scan.size:
                return nearest_axis(rise @ placement.rotation)
    return None


def rig_clearest(
    frames: Frames,
    candidates: Iterable[int],
    settings: Settings,
    session_of: Callable[[Surface], Session],
    is_new: bool,
) -> Generator[tuple[float, str], None, tuple[int, Estimate, NormalisedScan]]:
    """The best frame with its estimate. It yields its progress between tries.

    A take that `is_new` will be followed outwards from that frame, so its source is told to get the others ready.
    """
    # The take itself will centre a fitted body's joints, so no cross-sections are cut.
    # Nor does a take gain from Blender's renders, which take as long as the rest of the fit.
    renderer = "points" if settings.renderer == "auto" else settings.renderer
    quick = replace(settings, refine=settings.refine and settings.method != "fit", renderer=renderer)
    best, least, tries, first_error = None, -np.inf, 0, None
    for number in candidates:
        try:
            with expecting(_outwards(frames.numbers, number) if is_new else ()):
                session = session_of(frames.read(number))
            tries += 1
            estimate = session.solve(quick, is_whole=True)
            if up := _standing_axis(frames, estimate, session.scan):
                estimate = session.solve(replace(quick, up=up), is_whole=True)
        except VolPoseError as error:
            first_error = first_error or error
        else:
            if (clearness := _clearness(estimate)) > least:
                best, least = (number, replace(estimate, settings=settings), session.scan), clearness
        if least > CLEAR or tries >= (TRIES if best else CANDIDATES):
            break
        yield 0.0, "Looking for the clearest frame"
    if best is None:
        raise first_error or VolPoseError("The take has no frames.")
    return best
