"""The geometric method: from views to rays, and from rays to joints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..detection.multiview_detection import ViewDetection
from ..geometry.camera import Camera
from ..model.arrays import Bytes, Floats
from ..model.errors import NoPersonError
from ..model.settings import Settings
from ..model.skeleton import PAPER_JOINTS, Joints
from ..views.camera_placement import FURTHER_VIEWS, ViewRig, box_cameras
from .confidence import joint_confidence
from .corrections import facing
from .coverage import coverage
from .cross_sections import Section, refine
from .intersection import Intersection, intersect
from .keypoints_to_joints import regress_joints, stick_figure
from .normalised_scan import NormalisedScan
from .robust_triangulation import Consensus, Rays, find_consensus
from .truncation import doubt_unseen

HOPELESS = 0.2  # a confidence


@dataclass(frozen=True)
class Placed:
    consensus: Consensus
    crossing: Intersection
    keypoints: Floats  # (KEYPOINTS, 3)
    positions: Floats  # (PAPER_JOINTS, 3)
    confidence: Floats  # (PAPER_JOINTS,)
    sections: dict[str, Section]

    def joints(self, pins: Mapping[str, Floats], is_corrected: bool) -> Joints:
        """With the pinned joints exactly at their pins, and sure. An artist's correction is never refused."""
        if not is_corrected and self.confidence.max() < HOPELESS:
            raise NoPersonError(
                "The views agree on no joint of a person; check that the scan shows one, or place markers."
            )
        places = np.array([pins.get(name, place) for name, place in zip(PAPER_JOINTS, self.positions, strict=True)])
        return stick_figure(places, np.where(np.isin(PAPER_JOINTS, list(pins)), 1.0, self.confidence), self.keypoints)


def triangulate(
    scan: NormalisedScan, guess: Floats, views: int, render: Callable[[list[Camera]], Sequence[Bytes]] | None = None
) -> tuple[list[ViewDetection], Consensus]:
    """From views round a guess at the keypoints. `render` draws the first four."""
    view_rig = ViewRig.at(guess, scan.outer.points)
    cameras = (box_cameras(view_rig, scan.outer.points) + view_rig.cameras(FURTHER_VIEWS, scan.outer.seen_from))[:views]
    detections = scan.subject.see(view_rig, cameras, render(cameras[:4]) if render else ())
    return detections, find_consensus(Rays.back_project(detections), guess)


def place_joints(consensus: Consensus, scan: NormalisedScan, settings: Settings, flipped: bool = False) -> Placed:
    """The part that runs again while an artist drags a slider."""
    crossing = intersect(consensus, settings.sphere / scan.size, scan.outer)
    keypoints = facing(crossing.points, flipped)
    crossed = regress_joints(keypoints)
    positions, sections = crossed, dict[str, Section]()
    if settings.refine:
        positions, sections = refine(crossed, scan.section_points, scan.outer, settings, scan.size)
    confidence = joint_confidence(consensus, crossed, positions, scan.outer, coverage(keypoints, scan.outer))
    confidence = doubt_unseen(confidence, PAPER_JOINTS, positions, scan.outer)
    return Placed(consensus, crossing, keypoints, positions, confidence, sections)
