"""How a camera turns, from the background of its pictures; and when it does something that no turn explains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import find_objects, label, median_filter
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation, Slerp

from ..detection.person_detector import detect_people
from ..geometry.intrinsics import Lens
from ..geometry.rotation_fit import fit_rotation
from ..model.arrays import Bytes, Floats, Indices, Mask
from ..model.rotations import swing, unit
from ..views.roi import Roi
from .features import FeatureImage, patches
from .keypoints import CameraMotion

GRID = np.array([8, 6])  # cells across and down, each of which has one vote
PLAIN_CORNER, FAINT_CORNER = 3.0, 0.3  # squared grey levels a pixel; faint ones serve where there are no others
FEWEST_CELLS, FIRM_CELLS = 6, 8  # with features: to measure a turn at all, and for their loss to mean something
FIRM_MATCHES = 4  # pictures in a row that must have shown them first, which grain does not
LEAST_SPAN = 4  # columns; whatever is narrower may be a thing that moves
NOISE = 0.002  # radians of reprojection error
TOGETHER = 2.0  # pixels of the shrunk picture by which its step may differ from a neighbour's
STILL = 0.002  # radians: 7 mm at 3.5 m
AT_REST, UNCHANGED = 2e-4, 0.97  # radians a picture; and the correlation of a patch that has not moved
TURNING = 0.02  # radians a second
KEYFRAME_TURN, KEYFRAME_SHARE, LOST_SHARE = 0.05, 0.6, 0.25  # radians, and shares of the features that are found
# The parallax that a hand-held camera's sway leaves, in radians; and the share of a turn that a wrong lens leaves.
PARALLAX, LENS_ERROR = 0.006, 0.04
ZOOM_RADIUS = 0.3  # radians from the middle at which a zoom counts as parallax
FADING_TURN = 0.5  # radians of turning over which both are forgotten
ONSET = 0.25  # of the tolerated parallax: a move is taken to start here
BRIEF = 0.3  # seconds for which a flash or a passer-by may hide the background
RETRY = 5  # pictures between searches of a plain background
LIMB_MARGIN = 0.1  # of a person's size
BODY_BOX = np.array([0.25, 0.45])  # half a standing person's width and height, in sizes of their region


@dataclass(frozen=True)
class _Keyframe:
    image: FeatureImage
    rotation: Floats  # from the first picture's camera
    points: Floats  # (n, 2)
    directions: Floats  # (n, 3), in the first picture's camera
    residuals: Floats  # (n, 3): what the rotations before this keyframe left unexplained at each
    is_faint: bool
    turned: float = 0.0  # radians over which those built up


class CameraTracker:
    """Features are matched to a keyframe, so that a still camera does not drift."""

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._keyframe: _Keyframe | None = None
        self._rotation, self._step = np.eye(3), np.eye(3)
        self._offsets: Floats = np.zeros((0, 2))  # of the features, from where the rotation alone would put them
        self._at_rest: tuple[Floats, Floats] | None = None  # the features' places and patches, if they had stopped
        self._matches = 0
        self._times: list[float] = []
        self._rotations: list[Floats] = []
        self._parallax: list[float] = []  # in tolerances; NaN before a plain background, infinite where it is lost

    def track(self, picture: Bytes, time: float, person: Floats) -> None:
        """`person` is (n, 2) places on them, as shares of the picture's size."""
        margin = LIMB_MARGIN * np.ptp(person * picture.shape[1::-1], axis=0).max() / np.array(picture.shape[1::-1])
        box, parallax = np.array([person.min(axis=0) - margin, person.max(axis=0) + margin]), np.nan
        if self._is_unchanged(picture):
            parallax, self._matches = self._parallax[-1], self._matches + 1
        elif self._keyframe:
            parallax = self._follow(self._keyframe, picture, box)
        elif len(self._times) % RETRY == 0:
            self._keyframe = self._new_keyframe(picture, FeatureImage.of(picture), box)
        self._times.append(time)
        self._rotations.append(self._rotation)
        self._parallax.append(0.0 if self._keyframe and np.isnan(parallax) else parallax)

    def motion(self) -> CameraMotion:
        times, parallax, rotations = np.array(self._times), np.array(self._parallax), np.array(self._rotations)
        measured, unknown = np.isfinite(parallax), np.zeros(len(times), bool)
        if len(times) < 2:
            return CameraMotion(None, unknown)
        turns = Rotation.from_matrix(rotations)
        turning = np.append(0, (turns[1:] * turns[:-1].inv()).magnitude() / np.diff(times)) > TURNING
        turning = median_filter(turning[measured], 5, mode="mirror")
        for run in _runs(~measured):
            before, is_long = measured[: run.start].sum(), times[run.stop - 1] - times[run.start] > BRIEF
            if np.isnan(parallax[run]).any():
                unknown[run.start :] |= turning[max(before - 2, 0) : before + 3].any()
            else:  # the same keyframe serves afterwards, if it is found again
                is_open = run.stop == len(times)
                unknown[run] |= is_long or is_open or _angle(rotations[run.start], rotations[run.stop]) > STILL
        # After it has moved, the camera's place stays unknown.
        for run in _runs(measured & (parallax > 1)):
            if run.stop == len(times) or times[run.stop] - times[run.start] > BRIEF:
                unknown[np.flatnonzero(~(parallax[: run.start] > ONSET)).max(initial=0) :] = True
        if median_filter(turns.magnitude(), 3, mode="nearest").max() < STILL:
            return CameraMotion(None, unknown, np.isnan(parallax))
        known = times[measured]
        bridged = Slerp(known, turns[measured])(times.clip(known[0], known[-1]))
        return CameraMotion(bridged.as_matrix(), unknown, np.isnan(parallax))

    def _is_unchanged(self, picture: Bytes) -> bool:
        """This spares a camera on a tripod nearly all of the work."""
        if self._at_rest is None:
            return False
        points, before = self._at_rest
        return bool(np.quantile(np.sum(before * patches(picture, points), axis=1), 0.2) > UNCHANGED)

    def _follow(self, key: _Keyframe, picture: Bytes, box: Floats) -> float:
        image, self._at_rest = FeatureImage.of(picture), None
        for guess in self._guesses(key, image):
            guesses = self._pixels(key.directions @ guess.T, image) + self._offsets
            points, found = key.image.flow(key.points, image, guesses)
            rays = self._rays(points, image)
            expected = image.holds(guesses) & ~_inside(guesses / image.size, [box])
            found &= expected & image.holds(points) & np.isfinite(rays[:, 0])
            found[found] = _move_together(guesses[found], points[found])
            if _is_spread(cells := _cells(points[found] / image.size)) and found.sum() >= LOST_SHARE * expected.sum():
                break
        else:
            self._step = np.eye(3)
            guesses = self._pixels(key.directions @ self._rotation.T, image)
            in_view = _cells(guesses[image.holds(guesses) & ~_inside(guesses / image.size, [box])] / image.size)
            if not key.is_faint and self._matches >= FIRM_MATCHES and len(np.unique(in_view)) >= FIRM_CELLS:
                return np.inf
            self._keyframe, self._matches = None, 0
            return np.nan
        self._matches += 1
        rotation = fit_rotation(
            key.directions[found], rays[found], 1 / np.bincount(cells)[cells], NOISE, self._rotation
        )
        self._step, self._rotation = rotation @ self._rotation.T, rotation
        self._offsets = np.where(found[:, None], points - self._pixels(key.directions @ rotation.T, image), 0)
        points, turn = points[found], _angle(key.rotation, rotation)
        residuals = key.residuals[found] + rays[found] @ rotation - key.directions[found]
        parallax = _parallax(cells, np.linalg.norm(residuals, axis=1))
        parallax = max(parallax, ZOOM_RADIUS * abs(_magnification(key.directions[found], residuals)))
        if turn > KEYFRAME_TURN or found.mean() < KEYFRAME_SHARE:
            if new := self._new_keyframe(picture, image, box):
                # Parallax builds up over many keyframes, so each feature takes over that of the old ones beside it.
                fade, beside = np.exp(-turn / FADING_TURN), KDTree(points).query(new.points, 3)[1]
                carried = fade * np.median(residuals[beside], axis=1)
                # What is far more than the picture's parallax was a passer-by's own movement.
                carried *= np.minimum(3 * parallax / (np.linalg.norm(carried, axis=1, keepdims=True) + 1e-12), 1)
                new = replace(new, residuals=carried, turned=fade * (key.turned + turn))
            self._keyframe = new
        elif _angle(self._step, np.eye(3)) < AT_REST:
            self._at_rest = points, patches(picture, points)
        return parallax / (PARALLAX + LENS_ERROR * (key.turned + turn))

    def _guesses(self, key: _Keyframe, image: FeatureImage) -> Iterator[Floats]:
        """The camera turns on, or stops, or has been jerked."""
        yield self._step @ self._rotation
        yield self._rotation
        before, after = self._rays(image.size / 2 + np.outer([-0.5, 0.5], key.image.shift_to(image)), image)
        if np.isfinite([before, after]).all():
            yield swing(before, after) @ key.rotation

    def _new_keyframe(self, picture: Bytes, image: FeatureImage, box: Floats) -> _Keyframe | None:
        people = None
        for contrast, cells in ((PLAIN_CORNER, FIRM_CELLS), (FAINT_CORNER, FEWEST_CELLS)):
            points = image.corners(contrast)
            points = points[~_inside(points / image.size, [box])]
            if len(points) < cells:
                continue
            people = _people_boxes(picture) if people is None else people
            points = points[~_inside(points / image.size, people) & np.isfinite(self._rays(points, image)[:, 0])]
            if _is_spread(_cells(points / image.size), cells):
                directions, self._offsets = self._rays(points, image) @ self._rotation, np.zeros(points.shape)
                is_faint = contrast == FAINT_CORNER
                return _Keyframe(image, self._rotation, points, directions, np.zeros(directions.shape), is_faint)
        return None

    def _rays(self, points: Floats, image: FeatureImage) -> Floats:
        pixels = (points + 0.5) / image.size * [self._lens.width, self._lens.height] - 0.5
        return unit(self._lens.rays(pixels))

    def _pixels(self, rays: Floats, image: FeatureImage) -> Floats:
        return (self._lens.project(rays) + 0.5) / [self._lens.width, self._lens.height] * image.size - 0.5


def _people_boxes(picture: Bytes) -> list[Floats]:
    """(2, 2) corners, as shares of the picture. Dancers in step would pass for a background that turns."""
    people = detect_people(picture, Roi.whole(picture))
    return [(each.centre + np.outer([-1, 1], BODY_BOX) * each.size) / picture.shape[1::-1] for each in people]


def _move_together(before: Floats, after: Floats) -> Mask:
    """Any corner looks like another, but a chance match does not move as a neighbour does."""
    if len(before) < 3:
        return np.zeros(len(before), bool)
    steps, neighbours = after - before, KDTree(before).query(before, [2, 3])[1]
    return np.asarray((np.linalg.norm(steps[neighbours] - steps[:, None], axis=2) < TOGETHER).any(axis=1))


def _parallax(cells: Indices, errors: Floats) -> float:
    """The error in most of the picture, or nearly all along one row of it, as of the floor; a passer-by is neither."""
    order = np.lexsort([errors, cells])
    filled, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
    by_cell, rows = errors[order][starts + (counts - 1) // 2], filled // GRID[0]
    bands = [np.sort(by_cell[rows == row]) for row in np.unique(rows) if np.sum(rows == row) >= LEAST_SPAN]
    return float(max([np.median(by_cell), *(band[len(band) // 4] for band in bands)]))


def _magnification(directions: Floats, residuals: Floats) -> float:
    """The share by which most pairs of features have drawn apart. Among few features, a turn can mimic most of it."""
    lines, changes = (values - np.roll(values, len(values) // 2, axis=0) for values in (directions, residuals))
    return float(np.median(np.sum(lines * changes, axis=1) / (np.sum(lines**2, axis=1) + 1e-12)))


def _cells(places: Floats) -> Indices:
    return (places * GRID).astype(int) @ [1, GRID[0]]


def _is_spread(cells: Indices, fewest: int = FEWEST_CELLS) -> bool:
    return len(np.unique(cells)) >= fewest and bool(np.ptp(cells % GRID[0]) + 1 >= LEAST_SPAN)


def _inside(places: Floats, boxes: Sequence[Floats]) -> Mask:
    corners = np.reshape(boxes, (-1, 2, 1, 2))
    return np.asarray(((places >= corners[:, 0]) & (places <= corners[:, 1])).all(axis=2).any(axis=0))


def _angle(first: Floats, second: Floats) -> float:
    """Radians between two rotations."""
    return float(np.arccos(np.clip((np.sum(first * second) - 1) / 2, -1, 1)))


def _runs(mask: Mask) -> list[slice]:
    return [run for (run,) in find_objects(label(mask)[0])]
