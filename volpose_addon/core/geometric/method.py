"""The geometric method from rays to joints: the part that re-runs while an artist drags a slider."""

from dataclasses import dataclass

from ..arrays import Floats
from ..estimate import Section
from ..settings import Settings
from ..skeleton import PAPER_JOINTS
from ..studio import Studio
from .confidence import joint_confidence
from .consensus import Consensus
from .corrections import facing
from .figure import rig_positions
from .intersection import Intersection, intersect
from .plausibility import coverage
from .refinement import refine
from .truncation import doubt_unseen


@dataclass(frozen=True)
class Placed:
    consensus: Consensus
    crossing: Intersection
    keypoints: Floats  # (KEYPOINTS, 3)
    positions: Floats  # (PAPER_JOINTS, 3)
    confidence: Floats  # (PAPER_JOINTS,)
    sections: dict[str, Section]


def place_joints(consensus: Consensus, studio: Studio, settings: Settings, flipped: bool = False) -> Placed:
    crossing = intersect(consensus, settings.sphere / studio.size, studio.shell)
    keypoints = facing(crossing.points, flipped)
    crossed = rig_positions(keypoints)
    positions, sections = crossed, dict[str, Section]()
    if settings.refine:
        positions, sections = refine(crossed, studio.section_points, studio.shell, settings, studio.size)
    confidence = joint_confidence(consensus, crossed, positions, studio.shell, coverage(keypoints, studio.shell))
    confidence = doubt_unseen(confidence, PAPER_JOINTS, positions, studio.shell)
    return Placed(consensus, crossing, keypoints, positions, confidence, sections)
