"""The working space: the person alone, round the origin, Z up, and as tall as a typical adult.

Every threshold in the later stages is in metres on that adult, so that they hold for a child,
a giant and a scan with no true scale alike.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..detection.detector import Detector
from ..detection.multiview_detection import Subject
from ..geometry.point_cloud import Cloud, thin
from ..model.arrays import Floats
from ..model.placement import TYPICAL_STATURE, Placement, find_placement
from ..model.settings import Settings
from ..model.surface import Surface
from ..scan.outer_surface import OuterSurface, find_outer_surface
from ..scan.segmentation import find_person, solid
from .coverage import headwards, stature
from .orientation import PoseHypothesis, find_orientation

ROUGH_VOXEL, OUTER_VOXEL, SECTION_VOXEL = 0.035, 0.02, 0.01  # metres
NEAR_THE_PERSON = 0.05  # metres


@dataclass(frozen=True)
class NormalisedScan:
    placement: Placement
    centre: Floats  # (3,): the working space's origin, in metres with Z up
    size: float  # true metres to one of the working space's
    cloud: Cloud  # at the scan's own density
    subject: Subject
    outer: OuterSurface
    hypotheses: list[PoseHypothesis]  # best first
    floor: Floats | None  # (4,): the normal and offset of a floor that was left out, in metres with Z up

    def to_metres(self, points: Floats) -> Floats:
        return points * self.size + self.centre

    def from_scan(self, points: Floats) -> Floats:
        return (self.placement.to_metres(points) - self.centre) / self.size

    @cached_property
    def section_points(self) -> Floats:
        return thin(Cloud(self.subject.cloud.points, None), SECTION_VOXEL).points

    def showing(self, points: Cloud, voxel: float = OUTER_VOXEL) -> "NormalisedScan":
        """The same working space, moved to another frame of the same person, given in metres with Z up."""
        centre = np.median(points.points[::16], axis=0)
        cloud = replace(points, points=((points.points - centre) / self.size).astype(np.float32))
        cloud = cloud.where(solid(cloud.points))
        subject = Subject.of(cloud, self.subject.detector)
        outer = find_outer_surface(subject.cloud.points, subject.spacing, voxel)
        return replace(self, centre=centre, cloud=cloud, subject=subject, outer=outer, hypotheses=[])

    def person_only(self, surface: Surface) -> Surface:
        """The scan in metres with Z up, without the floor or stray points that would hide the person."""
        if surface.faces is None:
            return Surface(self.to_metres(self.subject.cloud.points), self.subject.cloud.colours)
        upright = replace(surface, points=self.placement.to_metres(surface.points))
        if self.floor is None:
            return upright
        distances = self.outer.tree.query(self.from_scan(surface.points), distance_upper_bound=NEAR_THE_PERSON)[0]
        return upright.with_faces(np.isfinite(distances)[surface.faces].all(axis=1))


def normalise(surface: Surface, detector: Detector, settings: Settings) -> NormalisedScan:
    """Find the person in a scan, and from them its unit and up axis."""
    person = find_person(surface)
    rough = Subject.of(person.cloud, detector)
    outer = find_outer_surface(rough.cloud.points, rough.spacing, ROUGH_VOXEL)
    likely_up = find_placement(surface.points, settings.unit, settings.up).rotation[2]
    hypotheses = find_orientation(rough, outer, likely_up)
    keypoints = hypotheses[0].keypoints
    height = stature(keypoints)
    rise = headwards(keypoints) if person.floor is None else person.floor[0]
    on_floor = person.floor is not None
    placement = find_placement(surface.points, settings.unit, settings.up, rise * height / person.scale, on_floor)
    factor = TYPICAL_STATURE / height
    linear, size = placement.rotation * factor, placement.metres_per_unit / person.scale / factor
    subject = Subject(rough.cloud.mapped(linear), rough.spacing * factor, detector)
    outer = find_outer_surface(subject.cloud.points, subject.spacing, OUTER_VOXEL)
    hypotheses = [replace(each, keypoints=each.keypoints @ linear.T) for each in hypotheses]
    floor = None
    if person.floor is not None:
        normal = placement.rotation @ person.floor[0]
        floor = np.append(normal, -normal @ placement.to_metres(person.floor[1]))
    centre = placement.to_metres(person.origin)
    return NormalisedScan(placement, centre, size, person.cloud.mapped(linear), subject, outer, hypotheses, floor)
