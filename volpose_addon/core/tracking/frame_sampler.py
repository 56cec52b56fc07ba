"""A take's frames as the tracker wants them: a few thousand points each, in metres with Z up."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..geometry.point_cloud import Cloud, crop, sample
from ..model.arrays import Floats
from ..model.errors import VolPoseError
from ..model.frames import Frames, shape_only
from ..model.surface import Surface
from ..scan.segmentation import FEWEST_POINTS, FLOOR_THICKNESS, drop_nonfinite
from ..triangulation.normalised_scan import NormalisedScan

SAMPLE_POINTS = 6000
REMEMBERED = 3600  # frames' samples, at 90 kB each; past that, a frame is read again for the second pass
DENSE_POINTS, CLOSE_UP_POINTS = 30_000, 60_000
DENSEST = 150_000  # points of a cloud in which props are looked for
SMALLEST_EXTENT = 0.05  # metres across


class FrameSampler:
    def __init__(self, frames: Frames, scan: NormalisedScan) -> None:
        self.frames, self.scan = frames, scan
        self.sample = lru_cache(REMEMBERED)(self._sample)
        self._read = lru_cache(2)(self._frame)

    def surface(self, number: int) -> Surface:
        """Without colour, and a cloud thinned."""
        surface = self._read(number, False)
        points = surface.points[:: len(surface.points) // DENSEST + 1] if surface.faces is None else surface.points
        return Surface(self.scan.placement.to_metres(points), None, surface.faces)

    def points(self, number: int) -> Floats:
        return self.sample(number).points

    def _sample(self, number: int) -> Cloud:
        """In no order, so that any leading part is an even sample. A texture is too slow to read for its colours."""
        cloud = self._cloud(number, SAMPLE_POINTS, coloured=False)
        return cloud.where(np.random.default_rng(0).permutation(len(cloud.points))[:SAMPLE_POINTS])

    def dense_sample(self, number: int) -> Cloud:
        return self._cloud(number, DENSE_POINTS, coloured=False)

    def close_up(self, number: int, voxel: float) -> NormalisedScan:
        """One frame with all that the views and the body fit need."""
        return self.scan.showing(self._cloud(number, CLOSE_UP_POINTS, coloured=True), voxel)

    def around(self, number: int, centres: Floats, reach: float, spacing: float, coloured: bool = False) -> list[Cloud]:
        """The surface within `reach` of each of some (n, 3) places, about `spacing` apart if it is that dense."""
        surface, placement = self._read(number, coloured), self.scan.placement
        surface = surface if coloured else replace(surface, colours=None)
        places, scale = placement.to_scan(centres), placement.metres_per_unit
        crops = (crop(surface, place, reach / scale, spacing / scale) for place in places)
        to_metres = placement.rotation * scale
        return [
            replace(each, points=(each.points @ to_metres.T + centre).astype(np.float32))
            for each, centre in zip(crops, centres, strict=True)
        ]

    def _frame(self, number: int, coloured: bool) -> Surface:
        if coloured:
            return drop_nonfinite(self.frames.read(number))
        with shape_only():
            return drop_nonfinite(replace(self.frames.read(number), textures=None))

    def _cloud(self, number: int, count: int, coloured: bool) -> Cloud:
        surface, placement, floor = self._read(number, coloured), self.scan.placement, self.scan.floor
        cloud = sample(surface, count if floor is None else 4 * count, placement.origin, placement.metres_per_unit)
        cloud = cloud.mapped(placement.rotation.astype(np.float32))
        if floor is not None:
            cloud = cloud.where(cloud.points @ floor[:3] + floor[3] > FLOOR_THICKNESS * self.scan.size)
        if len(cloud.points) < FEWEST_POINTS:
            raise VolPoseError(f"Frame {number} has only {len(cloud.points)} points on the person.")
        if np.ptp(cloud.points[::8], axis=0).max() < SMALLEST_EXTENT * self.scan.size:
            raise VolPoseError(f"Frame {number} has shrunk to a speck; export it again at the size of the others.")
        return cloud
