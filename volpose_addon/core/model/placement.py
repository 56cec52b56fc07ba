"""The scan's unit and up axis: found once on the way in, undone once on the way out."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_UPRIGHT = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "-z": [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
}
TYPICAL_STATURE = 1.7  # metres
STATURES = (0.7, 2.6)  # metres; a person outside this range in every unit has no true scale
TALLEST_BOX = 3.6  # metres: a person and their plinth, before the two are told apart
FAR = 100.0  # metres from the origin, past which single precision starts to show
ON_THE_GROUND = 0.04  # of the stature: how near zero the lowest point of a grounded scan lies
# The same for someone who lies, which must not be chance. Cameras miss the underside, so it reaches further up.
RESTING = (-0.008, 0.022)
UPRIGHT = 0.85  # the cosine between an axis and a person who is plainly along it
# Evidence for an up axis, added to the cosine between the axis and the person.
_CUSTOM = {"z": 0.35, "y": 0.3}
_GROUNDED = 1.8


@dataclass(frozen=True)
class Placement:
    unit: str  # a key of METRES_PER_UNIT, or "arbitrary" for a scan with no true scale
    up: str  # "x", "y", "z", "-x", "-y" or "-z"
    metres_per_unit: float
    origin: Floats  # (3,), in the scan's coordinates; zero unless the scan lies far from it

    @property
    def rotation(self) -> Floats:
        """(3, 3): from the scan's axes to Z up."""
        return np.array(_UPRIGHT[self.up], float)

    @property
    def matrix(self) -> Floats:
        """(4, 4): from the scan's coordinates to metres with Z up."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation * self.metres_per_unit
        matrix[:3, 3] = -matrix[:3, :3] @ self.origin
        return matrix

    def to_metres(self, points: Floats) -> Floats:
        return (points - self.origin) @ (self.rotation.T * self.metres_per_unit)

    def to_scan(self, points: Floats) -> Floats:
        return points @ (self.rotation / self.metres_per_unit) + self.origin


IN_METRES = Placement("m", "z", 1.0, np.zeros(3))


def find_placement(
    points: Floats, unit: str = "auto", up: str = "auto", person: Floats | None = None, on_floor: bool = False
) -> Placement:
    """The unit and up axis of (n, 3) finite points, unless they are given.

    `person` runs from the feet towards the head and is as long as the person is tall. Without it,
    the longest side of the points' box stands in, which suits a person who is standing. For someone
    `on_floor`, it runs along the floor's normal instead.
    """
    low, high = np.quantile(points[:: len(points) // 50_000 + 1], [0.001, 0.999], axis=0)
    tallest = TALLEST_BOX if person is None else STATURES[1]
    if person is None:
        person = np.diag(high - low)[np.argmax(high - low)]
    stature = float(np.linalg.norm(person)) or TYPICAL_STATURE
    if unit == "auto":
        unit = _likeliest_unit(stature, tallest)
    if up == "auto":
        box = person / stature, low / stature, high / stature
        up = (None if on_floor else _lain_on(*box)) or _likeliest_up(*box)
    scale = METRES_PER_UNIT.get(unit, TYPICAL_STATURE / stature)
    middle = (low + high) / 2
    return Placement(unit, up, scale, middle if np.linalg.norm(middle) * scale > FAR else np.zeros(3))


def likely_ups(points: Floats, up: str = "auto") -> list[Floats]:
    """The up axes that a figure may have been modelled along: any of the customary ones at whose zero it stands."""
    size = float(np.ptp(points, axis=0).max())
    grounded = [name for name in _CUSTOM if abs(points[:, "xyz".index(name)].min()) < ON_THE_GROUND * size]
    return [np.array(_UPRIGHT[name][2], float) for name in ([up] if up != "auto" else grounded or _CUSTOM)]


def nearest_axis(direction: Floats) -> str:
    return max(_UPRIGHT, key=lambda name: float(direction @ _UPRIGHT[name][2]))


def _likeliest_unit(stature: float, tallest: float) -> str:
    unit = min(METRES_PER_UNIT, key=lambda name: abs(np.log(stature * METRES_PER_UNIT[name] / 1.4)))
    return unit if STATURES[0] <= stature * METRES_PER_UNIT[unit] <= tallest else "arbitrary"


def _lain_on(headwards: Floats, low: Floats, high: Floats) -> str | None:
    """The axis at whose zero a person rests, if they lie along another on which neither end of them is at zero."""
    along = int(np.abs(headwards).argmax())
    margin = ON_THE_GROUND if "xyz"[along] in _CUSTOM else RESTING[1]
    if abs(headwards[along]) <= UPRIGHT or min(abs(low[along]), abs(high[along])) < margin:
        return None
    across = (name for name in _CUSTOM if name != "xyz"[along])
    return next((name for name in across if RESTING[0] < low["xyz".index(name)] < RESTING[1]), None)


def _likeliest_up(headwards: Floats, low: Floats, high: Floats) -> str:
    def evidence(name: str) -> float:
        axis = np.array(_UPRIGHT[name][2])
        grounded = name in _CUSTOM and abs(min(low @ axis, high @ axis)) < ON_THE_GROUND
        # A person who is plainly upright outweighs a side of the box that merely lies near zero.
        upright = float(headwards @ axis)
        leaning = abs(upright) if grounded else upright  # a handstand, too, stands on the ground
        return (2.2 * upright if upright > UPRIGHT else leaning / 2) + _CUSTOM.get(name, 0) + _GROUNDED * grounded

    return max(_UPRIGHT, key=evidence)
