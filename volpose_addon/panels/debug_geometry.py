"""An estimate's rays and cross-sections as points and pairs of line ends, in its own metres."""

from collections.abc import Collection, Iterable

import numpy as np

from ..core.estimate import Estimate
from ..core.model.arrays import Floats
from ..core.model.rotations import plane_across
from ..core.model.skeleton import PAPER_JOINTS
from ..core.triangulation.cross_sections import Section

RAY_REACH = 0.12  # metres each way from a joint; whole rays would hide one another
FEW_JOINTS = 3  # up to this many, rays are drawn from their cameras
_TURN = np.linspace(0, 2 * np.pi, 33).repeat(2)[1:-1]


def rays(estimate: Estimate, joints: Collection[str], kept: bool) -> Floats:
    found = estimate.rays
    directions = found.directions[:, None]
    nearest = found.origins + directions * np.sum((found.crossings - found.origins) * directions, -1, keepdims=True)
    starts = found.origins if len(joints) <= FEW_JOINTS else nearest - RAY_REACH * directions
    chosen = (found.kept == kept) & np.isin(PAPER_JOINTS, list(joints))
    return _joined([np.stack([starts, nearest + RAY_REACH * directions], axis=2)[chosen].reshape(-1, 3)])


def clusters(estimate: Estimate, joints: Collection[str], used: bool) -> Floats:
    return _joined(section.cluster for section in _sections(estimate, joints, used))


def circles(estimate: Estimate, joints: Collection[str], used: bool) -> Floats:
    def ring(section: Section) -> Floats:
        plane = plane_across(section.normal)
        return section.centre + section.radius * np.column_stack([np.cos(_TURN), np.sin(_TURN)]) @ plane

    return _joined(map(ring, _sections(estimate, joints, used)))


def _sections(estimate: Estimate, joints: Collection[str], used: bool) -> list[Section]:
    return [section for joint, section in estimate.sections.items() if joint in joints and section.used == used]


def _joined(parts: Iterable[Floats]) -> Floats:
    return np.ascontiguousarray(np.concatenate([np.empty((0, 3)), *parts]), np.float32)
