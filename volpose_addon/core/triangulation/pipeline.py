"""The geometric method from rays to joints: the part that re-runs while an artist drags a slider."""

from dataclasses import dataclass

from ..model.arrays import Floats
from ..model.settings import Settings
from ..model.skeleton import PAPER_JOINTS
from .confidence import joint_confidence
from .corrections import facing
from .coverage import coverage
from .cross_sections import Section, refine
from .intersection import Intersection, intersect
from .keypoints_to_joints import regress_joints
from .normalised_scan import NormalisedScan
from .robust_triangulation import Consensus
from .truncation import doubt_unseen


@dataclass(frozen=True)
class Placed:
    consensus: Consensus
    crossing: Intersection
    keypoints: Floats  # (KEYPOINTS, 3)
    positions: Floats  # (PAPER_JOINTS, 3)
    confidence: Floats  # (PAPER_JOINTS,)
    sections: dict[str, Section]


def place_joints(consensus: Consensus, scan: NormalisedScan, settings: Settings, flipped: bool = False) -> Placed:
    crossing = intersect(consensus, settings.sphere / scan.size, scan.outer)
    keypoints = facing(crossing.points, flipped)
    crossed = regress_joints(keypoints)
    positions, sections = crossed, dict[str, Section]()
    if settings.refine:
        positions, sections = refine(crossed, scan.section_points, scan.outer, settings, scan.size)
    confidence = joint_confidence(consensus, crossed, positions, scan.outer, coverage(keypoints, scan.outer))
    confidence = doubt_unseen(confidence, PAPER_JOINTS, positions, scan.outer)
    return Placed(consensus, crossing, keypoints, positions, confidence, sections)
