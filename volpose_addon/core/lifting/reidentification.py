"""Whether a person in a picture is the one who was being followed: by where they could be, and by what they wear."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from ..geometry.colour import lab_colours
from ..model.arrays import Bytes, Floats
from ..model.keypoint_layouts import ORDERS
from ..views.roi import Roi

# Mean distances between the colours of the body's parts. One person stays under SAME in an even light.
SAME, DIFFERENT = 8.0, 16.0
SHADE = 2.5  # times darker or brighter that someone may become while they are followed
GALLERY, GALLERY_STEP = 200, 0.25  # appearances kept, and seconds between them
# In regions, which are about 2.3 m across: how far the network's estimate may jump, and a brisk walk's speed a second.
JUMP, WALK = 0.3, 1.0
RESIZE, RESIZE_RATE = 0.5, 1.0  # likewise for the logarithm of a region's size
SPEED_MEMORY = 0.2  # seconds
_PARTS = (("shoulder", "hip"), ("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"))
_ENDS = np.array(
    [[[ORDERS["MediaPipe"].index(f"{side}_{end}") for end in part] for side in ("left", "right")] for part in _PARTS]
)
_ALONG = np.linspace(0.2, 0.8, 12)[:, None]


@dataclass(frozen=True)
class Appearance:
    colours: Floats  # (parts, 3), RGB
    light: Floats  # (3,), the whole picture's mean

    @classmethod
    def of(cls, picture: Bytes, landmarks: Floats) -> "Appearance":
        ends = landmarks[_ENDS]
        ends[0] += 0.25 * (ends[0, ::-1] - ends[0])  # the trunk's lines run along its edges
        places = (ends[:, :, :1] * (1 - _ALONG) + ends[:, :, 1:] * _ALONG).reshape(len(_PARTS), -1, 2).astype(int)
        column, row = places.clip(0, np.array(picture.shape[1::-1]) - 1).transpose(2, 0, 1)
        return cls(np.median(picture[row, column], axis=1) + 1, picture[::32, ::32].mean(axis=(0, 1)) + 1)


class Identity:
    """Where one person was last seen, and a gallery of how they have looked."""

    def __init__(self, body: Roi, appearance: Appearance, time: float) -> None:
        self.body, self.time = body, time
        self._velocity, self._learned = np.zeros(2), time
        self._first, self._gallery = appearance, deque[Appearance](maxlen=GALLERY)

    def move(self, body: Roi, time: float) -> None:
        velocity = (body.centre - self.body.centre) / self.body.size / (time - self.time)
        self._velocity += min((time - self.time) / SPEED_MEMORY, 1) * (velocity - self._velocity)
        self.body, self.time = body, time

    def learn(self, appearance: Appearance) -> None:
        if self.time - self._learned >= GALLERY_STEP:
            self._gallery.append(appearance)
            self._learned = self.time

    def can_reach(self, body: Roi, time: float) -> bool:
        elapsed, speed = time - self.time, WALK + float(np.linalg.norm(self._velocity))
        resized = abs(np.log(body.size / self.body.size))
        return bool(separation(self.body, body) <= JUMP + speed * elapsed and resized <= RESIZE + RESIZE_RATE * elapsed)

    def distance(self, appearance: Appearance, allow_shade: bool = False) -> float:
        """To the nearest in the gallery, in the same light or in one that has changed as the whole picture's has."""
        gallery = [self._first, *self._gallery]
        colours, lights = np.array([each.colours for each in gallery]), np.array([each.light for each in gallery])
        relit = [colours, colours * (appearance.light / lights)[:, None]]
        if allow_shade:
            gains = appearance.colours.mean() / colours.mean(axis=(1, 2), keepdims=True)
            relit.append(colours * gains.clip(1 / SHADE, SHADE))
        differences = lab_colours(np.vstack(relit)) - lab_colours(appearance.colours)
        return float(np.linalg.norm(differences, axis=2).mean(axis=1).min())


def separation(first: Roi, second: Roi) -> float:
    """In sizes of the first."""
    return float(np.linalg.norm(second.centre - first.centre)) / first.size
