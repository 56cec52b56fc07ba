"""Where the cameras stand: on the faces of the bounding box, and round the spine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.camera import Camera, axes_towards, framing
from ..geometry.planes import principal_axes
from ..model.arrays import Floats
from ..model.keypoints import both
from ..model.rotations import plane_across
from .roi import Roi

NETWORK_PIXELS = 256
CROP = 2.4  # body radii across: the framing that the network was trained on
BOX_PIXEL = 0.006  # metres, on an adult
BOX_MARGIN = 0.05  # metres
ONE_SIDED_ARC = 50  # degrees each way
# Degrees round the spine from the front, and above the hips, of the views after the first four.
FURTHER_VIEWS = ((45, 15), (-45, -15), (135, -15), (-135, 15), (20, -30), (-20, 30), (70, -20), (-70, 20))


@dataclass(frozen=True)
class ViewRig:
    """How the network wants to be shown a person: hips in the middle, spine upright."""

    centre: Floats  # (3,)
    up: Floats  # (3,)
    front: Floats  # (3,)
    radius: float

    @classmethod
    def along(cls, up: Floats, points: Floats, centre: Floats | None = None) -> "ViewRig":
        """With the paper's front: across `up`, the direction in which the points spread least."""
        centre = points.mean(axis=0) if centre is None else centre
        plane = plane_across(up)
        front = principal_axes(points @ plane.T)[-1] @ plane
        return cls(centre, up, front, float(np.quantile(np.linalg.norm(points - centre, axis=1), 0.999)))

    @classmethod
    def at(cls, keypoints: Floats, points: Floats) -> "ViewRig":
        """From the (KEYPOINTS, 3) of an earlier hypothesis."""
        hips, shoulders = keypoints[both("hip")], keypoints[both("shoulder")]
        spine = shoulders.mean(axis=0) - hips.mean(axis=0)
        view_rig = cls.along(spine / np.linalg.norm(spine), points, hips.mean(axis=0))
        reach = 1.15 * float(np.linalg.norm(keypoints - view_rig.centre, axis=1).max()) + 0.05
        front = np.cross(hips[0] - hips[1] + shoulders[0] - shoulders[1], view_rig.up)
        return cls(view_rig.centre, view_rig.up, front / np.linalg.norm(front), min(view_rig.radius, reach))

    def direction(self, azimuth: float, elevation: float = 0) -> Floats:
        """Degrees from the front towards the person's left, and upwards."""
        turn, rise = np.radians([azimuth, elevation])
        level = np.cos(turn) * self.front + np.sin(turn) * np.cross(self.up, self.front)
        return np.cos(rise) * level + np.sin(rise) * self.up

    def camera(self, azimuth: float, elevation: float = 0, pixels: int = NETWORK_PIXELS) -> Camera:
        """One whose whole picture is the network's crop."""
        back = self.direction(azimuth, elevation)
        position, pixel = self.centre + 1.5 * self.radius * back, CROP * self.radius / pixels
        return Camera(position, axes_towards(back, self.up), pixel, pixels, pixels)

    def cameras(self, views: Sequence[tuple[float, float]], seen_from: Floats | None) -> list[Camera]:
        """One for each azimuth and elevation. For a scan from one side, they crowd round to that side."""
        if seen_from is None:
            return [self.camera(*view) for view in views]
        middle = np.degrees(np.arctan2(seen_from @ self.direction(90), seen_from @ self.front))
        turns = np.linspace(-ONE_SIDED_ARC, ONE_SIDED_ARC, len(views))
        return [self.camera(middle + turn, elevation) for turn, (_, elevation) in zip(turns, views, strict=True)]

    def without_headgear(self) -> "ViewRig":
        """Closer and lower: the network takes big hair or a hat for raised arms unless it is cropped."""
        return replace(self, centre=self.centre - 0.17 * self.radius * self.up, radius=0.72 * self.radius)

    def region(self, camera: Camera) -> Roi:
        right, up, _ = self.up @ camera.axes
        centre = camera.project(self.centre.astype(float))[:2]
        return Roi(centre, CROP * self.radius / camera.pixel, float(np.arctan2(right, up)))


def box_cameras(view_rig: ViewRig, points: Floats) -> list[Camera]:
    """Front, left, back and right, on the faces of the box round the points once PCA has aligned them."""
    aligned = ViewRig.along(view_rig.up, points, view_rig.centre)
    sign = 0 if aligned.front @ view_rig.front > 0 else 180
    backs = [aligned.direction(sign + azimuth) for azimuth in (0, 90, 180, 270)]
    return [framing(points, back, view_rig.up, BOX_PIXEL, BOX_MARGIN) for back in backs]
