"""One person's keypoints in the pictures of an ordinary camera."""

from collections.abc import Iterable

import numpy as np

from ..geometry.intrinsics import Lens
from ..model.arrays import Bytes, Floats
from ..model.rotations import swing
from .camera_tracker import CameraTracker
from .keypoints import Keypoints
from .subject_tracker import ORDER, USED, Candidate, SubjectTracker


def watch(pictures: Iterable[tuple[float, Bytes]], fps: float, lens: Lens) -> Keypoints:
    """From the first picture that shows a person. Each comes with its frame, and may be smaller than the lens's."""
    places, rows, person = [], [], None
    subject, camera = SubjectTracker(), CameraTracker(lens)
    for frame, picture in pictures:
        if found := subject.track(picture, frame / fps):
            person = found.landmarks.points / picture.shape[1::-1]
        if person is None:
            continue
        camera.track(picture, frame / fps, person)
        places.append(frame)
        rows.append(_row(found, picture, lens) if found else np.full((len(USED), 6), np.nan))
    frames, table = np.array(places), np.array(rows).reshape(-1, len(USED), 6)
    for start, end in subject.mistaken:
        table[(start < frames / fps) & (frames / fps < end)] = np.nan
    names = tuple(ORDER[index] for index in USED)
    points2d, points3d, scores = table[..., :2], table[..., 2:5], table[..., 5]
    return Keypoints(names, frames, fps, points2d, points3d, scores, from_network=True, camera=camera.motion())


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
