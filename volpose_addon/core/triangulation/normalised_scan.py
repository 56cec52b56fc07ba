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
from ..scan.segmentation import Person, find_person, solid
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


@dataclass(frozen=True)
class RoughScan:
    """The person alone and with an adult's area, but still in the scan's own axes."""

    points: Floats  # all of the scan's, in its own coordinates
    person: Person
    subject: Subject

    @classmethod
    def of(cls, surface: Surface, detector: Detector) -> "RoughScan":
        person = find_person(surface)
        return cls(surface.points, person, Subject.of(person.cloud, detector))

    def oriented(self, settings: Settings) -> NormalisedScan:
        """By what the views find."""
        outer = find_outer_surface(self.subject.cloud.points, self.subject.spacing, ROUGH_VOXEL)
        likely_up = find_placement(self.points, settings.unit, settings.up).rotation[2]
        hypotheses = find_orientation(self.subject, outer, likely_up)
        height = stature(hypotheses[0].keypoints)
        return self.normalised(
            settings, hypotheses, height * headwards(hypotheses[0].keypoints), TYPICAL_STATURE / height
        )

    def normalised(
        self,
        settings: Settings,
        hypotheses: list[PoseHypothesis],
        rise: Floats,
        factor: float,
        is_upright: bool = False,
    ) -> NormalisedScan:
        """`rise` runs towards the head, and is as long as the person is tall. `factor` scales to the working space.

        Someone who `is_upright` is not taken to lie on a ground that happens to pass by.
        """
        person, on_floor = self.person, is_upright or self.person.floor is not None
        rise = rise if person.floor is None or is_upright else person.floor[0] * np.linalg.norm(rise)
        placement = find_placement(self.points, settings.unit, settings.up, rise / person.scale, on_floor)
        linear, size = placement.rotation * factor, placement.metres_per_unit / person.scale / factor
        subject = Subject(self.subject.cloud.mapped(linear), self.subject.spacing * factor, self.subject.detector)
        outer = find_outer_surface(subject.cloud.points, subject.spacing, OUTER_VOXEL)
        hypotheses = [replace(each, keypoints=each.keypoints @ linear.T) for each in hypotheses]
        floor = None
        if person.floor is not None:
            normal = placement.rotation @ person.floor[0]
            floor = np.append(normal, -normal @ placement.to_metres(person.floor[1]))
        centre = placement.to_metres(person.origin)
        return NormalisedScan(placement, centre, size, person.cloud.mapped(linear), subject, outer, hypotheses, floor)
