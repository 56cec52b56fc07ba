"""How well a camera's turn is measured in an empty room, and which other moves are noticed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.geometry.intrinsics import Lens
from volpose_addon.core.lifting.camera_tracker import CameraTracker
from volpose_addon.core.lifting.keypoints import CameraMotion

FPS = 30
LEVEL = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # from the world to a camera that looks along Y
EYE = np.array([0, -3.2, 1.3])
WALLS = np.array([[-6, -6, 0], [6, 4, 5]])  # metres
TEXELS = 60  # a metre
PERSON = np.array([[0.45, 0.25], [0.55, 0.85]])  # where one would be, in shares of the picture


@dataclass(frozen=True)
class View:
    degrees: tuple[float, float, float] = (0, 0, 0)  # pan, tilt and roll
    shift: tuple[float, float, float] = (0, 0, 0)  # metres
    zoom: float = 1.0
    light: float = 1.0

    @property
    def turn(self) -> np.ndarray:
        return Rotation.from_euler("yxz", self.degrees, degrees=True).as_matrix()


class Room:
    """A box whose floor and walls are papered with random shapes."""

    def __init__(self, seed: int, contrast: float = 1.0) -> None:
        self._rng, paper = np.random.default_rng(seed), np.full((1024, 1024), 150, np.uint8)
        for x, y, width, height, grey in self._rng.integers([0, 0, 6, 6, -70], [1024, 1024, 60, 60, 70], (1500, 5)):
            paper[y : y + height, x : x + width] = 150 + contrast * grey
        self._paper = cv2.GaussianBlur(paper, (5, 5), 0)

    def picture(self, lens: Lens, rotation: np.ndarray, eye: np.ndarray, zoom: float = 1.0) -> np.ndarray:
        rays = lens.grid @ (np.diag([1, 1, zoom]) @ rotation).astype("f4")
        reach = np.maximum(*((wall - eye).astype("f4") / (rays + np.float32(1e-9)) for wall in WALLS))
        places = (
            eye.astype("f4") + rays * np.minimum(np.minimum(reach[..., 0], reach[..., 1]), reach[..., 2])[..., None]
        )
        x, y, z = np.moveaxis(TEXELS * places, 2, 0)
        is_level = reach[..., 2] < np.minimum(reach[..., 0], reach[..., 1])
        across, up = np.where(is_level, x, x + y), np.where(is_level, y, z)
        grey = cv2.remap(self._paper, across, up, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)

    def film(self, lens: Lens, views: list[View]) -> Iterator[np.ndarray]:
        for view in views:
            picture = view.light * self.picture(lens, view.turn @ LEVEL, EYE + view.shift, view.zoom)
            yield (picture + self._rng.normal(0, 2, (*picture.shape[:2], 1))).clip(0, 255).astype(np.uint8)


# Each takes the seconds since the start.
TURNS: dict[str, Callable[[float], View]] = {
    "still": lambda t: View(),
    "flash": lambda t: View(light=9 if 0.5 < t < 0.6 else 1),
    "dimmed": lambda t: View(light=0.5 if t > 0.5 else 1),
    "slow pan": lambda t: View((0.5 * t, 0, 0)),
    "pan": lambda t: View((15 * t, 0, 0)),
    "fast pan": lambda t: View((45 * t * t, 0, 0)),
    "tilt and roll": lambda t: View((0, 8 * t, 10 * t)),
    "hand-held": lambda t: View(
        (2 * np.sin(7 * t), np.sin(11 * t), np.sin(5 * t)), (0.02 * np.sin(3 * t), 0, 0.01 * np.sin(4 * t))
    ),
}
# These start after half a second.
MOVES: dict[str, Callable[[float], View]] = {
    "sideways": lambda t: View(shift=(0.5 * max(t - 0.5, 0), 0, 0)),
    "forwards": lambda t: View(shift=(0, 0.5 * max(t - 0.5, 0), 0)),
    "upwards": lambda t: View(shift=(0, 0, 0.4 * max(t - 0.5, 0))),
    "orbit": lambda t: View((12 * max(t - 0.5, 0), 0, 0), (0.67 * max(t - 0.5, 0), 0, 0)),
    "zoom": lambda t: View(zoom=1 + 0.1 * max(t - 0.5, 0)),
    "cut": lambda t: View((70, 0, 0), (2, 1, 0)) if t > 0.5 else View(),
}


def pinhole(width: int, height: int, focal: float) -> Lens:
    return Lens(width, height, np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]), np.zeros(8))


def measure(pictures: Iterator[np.ndarray], lens: Lens, fps: float = FPS) -> CameraMotion:
    tracker = CameraTracker(lens)
    for index, picture in enumerate(pictures):
        tracker.track(picture, index / fps, PERSON)
    return tracker.motion()


def worst_degrees(motion: CameraMotion, views: list[View]) -> float:
    found = np.eye(3) if motion.rotations is None else motion.rotations
    return float(np.degrees(Rotation.from_matrix([view.turn.T for view in views] @ found).magnitude().max()))
