"""A take of several people as one take for each, who keep their identity throughout."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..geometry.planes import principal_axes
from ..geometry.point_cloud import Cloud
from ..model.arrays import Floats, Indices
from ..model.errors import VolPoseError
from ..model.frames import Frames
from ..model.progress import Progress, no_progress
from ..model.surface import Surface
from ..scan.segmentation import drop_nonfinite
from .person_segmentation import (
    MOST_PEOPLE,
    NOBODY,
    TOUCHING,
    TRUNKS_APART,
    VOXEL,
    Space,
    bodies,
    is_person,
    pieces,
    with_loose_pieces,
)
from .recording import spread
from .tracklets import Descriptor, Tracklet, link_tracklets

FEWEST_SAMPLES, MOST_SAMPLES, FRAMES_A_SAMPLE = 3, 16, 60
STRIDE = 0.4  # metres from where a person was expected
SHARED = 0.35  # of a person's voxels: this many in a piece give them a part of it
PRESENT = 0.25  # of a person's usual voxels
ARRIVAL, TWO_BODIES = 0.5, 1.5  # of the smallest person's voxels, and of a body's usual ones
LONG_GAP = 3.5  # usual steps between frames, over which people may have changed places
NEW_COLOURS = 8.0  # a change from one frame to the next that may be another person's
CELL = 0.025  # metres
OFF_THE_FLOOR = 0.015  # metres


@dataclass(frozen=True)
class Layout:
    """Whose each voxel of one frame is."""

    voxels: Floats
    owners: Indices

    def of(self, person: int) -> Floats:
        return self.voxels[self.owners == person].astype(np.float32)

    def around(self, person: int) -> "Layout":
        """With that person as 0, and only what lies beside them: a few kilobytes a frame."""
        own = self.of(person)
        near = ((self.voxels > own.min(axis=0) - 2 * TOUCHING) & (self.voxels < own.max(axis=0) + 2 * TOUCHING)).all(1)
        return Layout(
            self.voxels[near].astype(np.float16), np.where(self.owners[near] == person, 0, NOBODY).astype("i1")
        )

    def cut_out(self, surface: Surface, space: Space, person: int) -> Surface:
        """One person's part of the frame, in its own coordinates."""
        surface, own = drop_nonfinite(surface), self.of(person)
        points = ((surface.points - space.origin) * space.scale).astype(np.float32)
        corner = own.min(axis=0) - 2 * TOUCHING
        shape = ((np.ptp(own, axis=0) + 4 * TOUCHING) / CELL).astype(int) + 1
        cells = np.ravel_multi_index(np.clip((points - corner) / CELL, 0, shape - 1).astype(int).T, shape)
        filled, theirs = np.flatnonzero(np.bincount(cells)), np.zeros(shape.prod(), bool)
        middles = corner + (np.column_stack(np.unravel_index(filled, shape)) + 0.5) * CELL
        nearest = KDTree(self.voxels).query(middles, distance_upper_bound=TOUCHING)[1]
        theirs[filled] = np.append(self.owners, NOBODY)[nearest] == person
        kept = theirs[cells] & space.clear(points, OFF_THE_FLOOR)
        # Dropping the others' points as gaps renumbers a mesh's faces too.
        return drop_nonfinite(replace(surface, points=np.where(kept[:, None], surface.points, np.nan)))


class PersonFrames:
    """The frames in which one person is present. In each layout they are person 0."""

    def __init__(self, frames: Frames, space: Space, layouts: Mapping[int, Layout]) -> None:
        self._frames, self._space, self._layouts = frames, space, layouts
        self.numbers: Sequence[int] = sorted(layouts)

    def read(self, number: int) -> Surface:
        return self._layouts[number].cut_out(self._frames.read(number), self._space, 0)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Enough to find the person in the same frames again, without following them."""
        layouts = [self._layouts[number] for number in self.numbers]
        return {
            **{name: np.asarray(value) for name, value in vars(self._space).items()},
            "numbers": np.array(self.numbers),
            "ends": np.cumsum([len(layout.voxels) for layout in layouts]),
            "specks": np.vstack([layout.voxels for layout in layouts]),
            "owners": np.concatenate([layout.owners for layout in layouts]),
        }

    @classmethod
    def from_arrays(cls, frames: Frames, arrays: Mapping[str, NDArray[Any]]) -> "PersonFrames":
        layouts = map(Layout, *(np.split(arrays[name], arrays["ends"][:-1]) for name in ("specks", "owners")))
        space = Space(arrays["origin"], float(arrays["scale"]), arrays["planes"])
        return cls(frames, space, dict(zip(arrays["numbers"].tolist(), layouts, strict=True)))


def split_people(frames: Frames, unit: str = "auto", progress: Progress = no_progress) -> list[Frames]:
    """A take for each person, in the order of their places along X; or `frames` itself, unless it shows several.

    Telling that there is only one takes a look at the shapes in a few frames, and no network.
    """
    count = int(np.clip(len(frames.numbers) // FRAMES_A_SAMPLE, FEWEST_SAMPLES, MOST_SAMPLES))
    space, sampled = None, {}
    for number, surface in _readable(frames, spread(frames.numbers, count)):
        space = space or Space.of(surface, unit)
        cloud = space.voxel_centres(surface)
        sampled[number] = cloud, bodies(cloud.points, space.planes)
    best: tuple[int, list[Indices]] = (0, [])
    for number in sorted(sampled, key=lambda number: -len(sampled[number][1]))[:FEWEST_SAMPLES]:
        cloud, candidates = sampled[number]
        if space and len(candidates) > max(len(best[1]), 1):
            progress(0.0, "Counting the people")
            people = _people(frames.read(number), space, cloud.points, candidates)
            best = max(best, (number, people), key=lambda found: len(found[1]))
    start, people = best
    if space is None or len(people) < 2:
        return [frames]
    voxels = sampled[start][0].points
    people = sorted(people[:MOST_PEOPLE], key=lambda own: voxels[own, 0].mean())
    first = Layout(voxels, with_loose_pieces(voxels, owners_of(len(voxels), people)))
    furniture = first.of(NOBODY)
    for others, _ in sampled.values():
        furniture = furniture[KDTree(others.points).query(furniture)[0] < VOXEL]
    layouts, place = [dict[int, Layout]() for _ in people], list(frames.numbers).index(start)
    done, usual_step = itertools.count(1), float(np.median(np.diff(frames.numbers))) if len(frames.numbers) > 1 else 1
    for numbers in (frames.numbers[place + 1 :], frames.numbers[:place][::-1]):
        tracker = _BodyTracker(sampled[start][0], first.owners, start, usual_step, furniture, space.planes)
        for number, surface in _readable(frames, numbers):
            progress(next(done) / len(frames.numbers), "Following the people")
            tracker.follow(space.voxel_centres(surface), number)
        for own, tracklets in zip(layouts, link_tracklets(list(tracker.layouts), len(people)), strict=True):
            for tracklet in tracklets:
                own.update(tracker.layouts[tracklet])
    return [PersonFrames(frames, space, own) for own in layouts]


def people_in(scan: Surface, unit: str = "auto", progress: Progress = no_progress) -> list[Surface]:
    """Each person of a single scan; or the scan itself, unless it shows several."""
    return [own.read(1) for own in split_people(_Still(scan), unit, progress)]


@dataclass(frozen=True)
class _Still:
    scan: Surface
    numbers: Sequence[int] = (1,)

    def read(self, number: int) -> Surface:
        return self.scan


def _readable(frames: Frames, numbers: Sequence[int]) -> Iterator[tuple[int, Surface]]:
    for number in numbers:
        with suppress(VolPoseError):
            yield number, drop_nonfinite(frames.read(number))


def owners_of(count: int, groups: Sequence[Indices]) -> Indices:
    owners = np.full(count, NOBODY, np.int8)
    for index, own in enumerate(groups):
        owners[own] = index
    return owners


def _people(surface: Surface, space: Space, voxels: Floats, candidates: list[Indices]) -> list[Indices]:
    layout = Layout(voxels, owners_of(len(voxels), candidates))
    people: list[Indices] = []
    # The smallest is the likeliest to be a prop, and the largest needs no look if it alone is left.
    for index in reversed(range(len(candidates))):
        if (index or people) and is_person(layout.cut_out(surface, space, index)):
            people.insert(0, candidates[index])
    return people


@dataclass
class _Body:
    tracklet: Tracklet
    voxels: Floats
    usual: int  # voxels
    velocity: Floats  # metres a frame
    has_arrived: bool = False  # after the first frame


class _BodyTracker:
    """Hands each frame's pieces to the body that was expected there, so people may touch and cross.

    It does not know who is who. A body that arrives, or may have been exchanged, begins a new tracklet.
    """

    def __init__(
        self, cloud: Cloud, owners: Indices, number: int, usual_step: float, furniture: Floats, planes: Floats
    ) -> None:
        self.layouts: dict[Tracklet, dict[int, Layout]] = {}
        people = [cloud.points[owners == person] for person in range(owners.max() + 1)]
        self._bodies = [_Body(Tracklet(), own, len(own), np.zeros(3)) for own in people]
        self._smallest, self._largest = min(map(len, people)), max(map(len, people))
        self._up = principal_axes(np.vstack([own - own.mean(axis=0) for own in people]))[0]
        self._start = self._number = number
        self._usual_step, self._furniture, self._planes = usual_step, KDTree(furniture), planes
        self._record(cloud, owners, elapsed=1)

    def follow(self, cloud: Cloud, number: int) -> None:
        elapsed, self._number = abs(number - self._number), number
        moving = self._furniture.query(cloud.points, distance_upper_bound=VOXEL)[0] > VOXEL
        voxels, owners = cloud.points[moving], np.full(len(moving), NOBODY, np.int8)
        claims, unclaimed = self._claims(voxels, elapsed)
        self._admit(voxels, claims, unclaimed)
        owners[moving] = with_loose_pieces(voxels, claims)
        self._record(cloud, owners, elapsed)

    def _record(self, cloud: Cloud, owners: Indices, elapsed: int) -> None:
        layout, present = Layout(cloud.points, owners), []
        for index, body in enumerate(self._bodies):
            own = cloud.where(owners == index)
            if len(own.points) < PRESENT * body.usual:
                continue
            place, descriptor = own.points.mean(axis=0), Descriptor.of(own, self._up)
            if body.tracklet.steps:
                body.velocity = (body.velocity + (place - body.voxels.mean(axis=0)) / elapsed) / 2
                is_changed = descriptor.colour_distances(body.tracklet.descriptors[-1]).mean() > NEW_COLOURS
                fewer, more = sorted([len(own.points), len(body.voxels)])
                is_changed |= more > TWO_BODIES * max(fewer, self._largest)
                if is_changed or elapsed > LONG_GAP * self._usual_step:
                    body.tracklet = Tracklet(follows=body.tracklet)
            if body.has_arrived:  # and may have shown only in part until now
                body.usual = max(body.usual, min(len(own.points), self._largest))
            body.voxels = own.points
            body.tracklet.add(abs(self._number - self._start), place, descriptor)
            self.layouts.setdefault(body.tracklet, {})[self._number] = layout.around(index)
            present.append(body)
        self._bodies = present

    def _claims(self, voxels: Floats, elapsed: int) -> tuple[Indices, list[Indices]]:
        """Each body's part of the large pieces, and the pieces that are left."""
        expected = [body.voxels + body.velocity * min(elapsed, 10) for body in self._bodies]
        usual = np.array([body.usual for body in self._bodies], int)
        known = np.append(np.repeat(np.arange(len(usual)), np.array([len(own) for own in expected], int)), NOBODY)
        nearest = known[KDTree(np.vstack([np.empty((0, 3)), *expected])).query(voxels, distance_upper_bound=STRIDE)[1]]
        owners, labels = np.full(len(voxels), NOBODY, np.int8), pieces(voxels)
        sizes, unclaimed = np.bincount(labels), list[Indices]()
        for label in sorted(np.flatnonzero(sizes >= PRESENT * self._smallest / 2), key=lambda label: -sizes[label]):
            piece = np.flatnonzero(labels == label)
            votes = np.bincount(nearest[piece] + 1, minlength=len(usual) + 1)[1:]
            sharers = np.flatnonzero(votes >= SHARED * np.minimum(usual, len(piece)))
            if len(sharers) == 1 and (has := np.sum(owners == sharers[0])):
                # Two who came in arm in arm have parted.
                sharers = sharers[: int(has + len(piece) < TWO_BODIES * usual[sharers[0]])]
            if len(sharers):
                owners[piece] = np.where(np.isin(nearest[piece], sharers), nearest[piece], votes.argmax())
            else:
                unclaimed.append(piece)
        return owners, unclaimed

    def _admit(self, voxels: Floats, owners: Indices, unclaimed: list[Indices]) -> None:
        """Each piece of a person's size becomes a body, unless it is over or under one, as across a gap at the belt."""
        ground = voxels - np.outer(voxels @ self._up, self._up)
        for piece in unclaimed:
            parts = bodies(voxels[piece], self._planes) if len(piece) > TWO_BODIES * self._smallest else []
            for own in [piece[part] for part in parts] if len(parts) > 1 else [piece]:
                others = [ground[owners == index].mean(axis=0) for index in np.setdiff1d(owners, NOBODY)]
                is_apart = all(np.linalg.norm(ground[own].mean(axis=0) - other) > TRUNKS_APART for other in others)
                if is_apart and len(own) > ARRIVAL * self._smallest and len(self._bodies) < 2 * MOST_PEOPLE:
                    owners[own] = len(self._bodies)
                    self._bodies.append(_Body(Tracklet(), voxels[own], min(len(own), self._largest), np.zeros(3), True))
