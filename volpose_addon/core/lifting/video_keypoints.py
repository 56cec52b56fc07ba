"""One person's keypoints in the pictures of an ordinary camera."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from ..detection.person_detector import body_region
from ..geometry.intrinsics import Lens
from ..model.arrays import Bytes, Floats
from ..model.rotations import swing, unit
from ..model.skeleton import SIDES
from ..views.roi import Roi
from .camera_tracker import CameraTracker
from .keypoints import Keypoints, resampled
from .sides import KEPT, sides_of, with_sides
from .subject_tracker import ORDER, USED, Candidate, SubjectTracker, detect

FRAMINGS = ((0.85, 0), (1, -25), (1, 25), (0.8, -25), (0.8, 25), (0.7, 0))  # a region's scale, and degrees of tilt
AGREEING = 0.025  # regions between a look's keypoints and where they are expected, on average


def watch(pictures: Iterable[tuple[float, Bytes]], fps: float, lens: Lens, start: Roi | None = None) -> Keypoints:
    """From the first picture that shows a person. Each comes with its frame, and may be smaller than the lens's."""
    places, rows, person = [], [], None
    subject, camera = SubjectTracker(start), CameraTracker(lens)
    for frame, picture in pictures:
        if found := subject.track(picture, frame / fps):
            person = found.landmarks.points / picture.shape[1::-1]
        if person is None:
            continue
        camera.track(picture, frame / fps, person)
        places.append(frame)
        rows.append(_row(found, picture, lens) if found else np.full((len(USED), 6), np.nan))
    frames, table = np.array(places), np.array(rows).reshape(-1, len(USED), 6)
    for first, last in subject.mistaken:
        table[(first < frames / fps) & (frames / fps < last)] = np.nan
    names = tuple(ORDER[index] for index in USED)
    points2d, points3d, scores = table[..., :2], table[..., 2:5], table[..., 5]
    return Keypoints(names, frames, fps, points2d, points3d, scores, from_network=True, camera=camera.motion())


def look_again(
    keypoints: Keypoints, read: Callable[[tuple[int, int]], Iterable[tuple[float, Bytes]]], lens: Lens
) -> Keypoints:
    """Where the network has slipped, other framings are tried until one agrees with the rest of the take."""
    states, frames = sides_of(keypoints), keypoints.frames
    slipped = {frames[row]: row for row in np.flatnonzero(states != KEPT)}
    if not slipped:
        return keypoints
    expected = resampled(with_sides(keypoints, states).points2d, frames, frames)
    table = np.dstack([keypoints.points2d, keypoints.points3d, keypoints.scores])
    for frame, picture in read((int(min(slipped)), int(np.ceil(max(slipped))))):
        if (row := slipped.get(frame)) is None:
            continue
        places = (expected[row] + 0.5) * picture.shape[1] / lens.width
        hips, shoulders = (
            places[[keypoints.names.index(f"{side}_{j}") for side in SIDES]].mean(0) for j in ("hip", "shoulder")
        )
        body = body_region(hips, hips + unit(shoulders - hips) * np.linalg.norm(places - hips, axis=1).max())
        for number, (scale, tilt) in enumerate(FRAMINGS):
            region = replace(body, size=scale * body.size, angle=body.angle + np.radians(tilt))
            found = detect(picture, region, mirrored=(row + number) % 2 == 1)
            if found and np.linalg.norm(found.landmarks.points[USED] - places, axis=1).mean() < AGREEING * body.size:
                table[row] = _row(found, picture, lens)
                break
    return replace(keypoints, points2d=table[..., :2], points3d=table[..., 2:5], scores=table[..., 5])


def _row(candidate: Candidate, picture: Bytes, lens: Lens) -> Floats:
    """(keypoints, 6): pixels, metres in the camera's axes, and the score."""
    found, region, size = candidate.landmarks, candidate.region, np.array(picture.shape[1::-1])
    places = np.vstack([found.points[USED], region.centre]) / size
    pixels = places * [lens.width, lens.height] - 0.5
    cos, sin = np.cos(region.angle), np.sin(region.angle)
    # The network sees its region as if the camera were aimed straight at it.
    ray = np.linalg.solve(lens.matrix, [*pixels[-1], 1])
    to_camera = swing(np.array([0, 0, 1.0]), ray) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    inside = ((places[:-1] >= 0) & (places[:-1] <= 1)).all(axis=1)
    return np.column_stack([pixels[:-1], found.relative[USED] @ to_camera.T, found.heat[USED] * inside])
