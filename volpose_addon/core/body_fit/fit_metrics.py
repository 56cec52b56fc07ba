"""A fitted body held against the scan: what is left unexplained, and which bones touch nothing."""

from dataclasses import dataclass

import numpy as np

from ..body_model.joint_limits import ANCESTORS
from ..body_model.pose import Pose
from ..body_model.template import JOINT
from ..model.arrays import Floats, Indices
from ..model.skeleton import ALL_JOINTS
from ..scan.outer_surface import OuterSurface
from .icp_term import SurfaceTerm, body_term

METRIC_POINTS = 1500
METRIC_TOLERANCE, TOUCHING, APART = 0.025, 0.022, 0.045  # metres
OWNERSHIP = 1.8  # a bone may claim this many times less of the scan than its area is due
# Fingers and toes count with their hand or foot.
_ENDS = [index for name, index in JOINT.items() if name.endswith(("wrist", "ankle"))]
PART = np.where(ANCESTORS[:, _ENDS].any(axis=1), ANCESTORS[:, _ENDS] @ _ENDS, np.arange(len(ALL_JOINTS))).astype(int)


@dataclass(frozen=True)
class FitMetrics:
    unexplained: float  # the share of the scan that is far from the skin
    touching: Floats  # (bones,): the share of each bone's skin that lies on the scan
    buried: Floats  # (bones,): metres by which the scan near each bone stands off its skin


def metric_term(outer: OuterSurface, pose: Pose | None = None) -> SurfaceTerm:
    return body_term(outer, METRIC_POINTS, METRIC_TOLERANCE, pose)


def measure_fit(pose: Pose, term: SurfaceTerm) -> FitMetrics:
    to_skin, to_scan, seen = term.match(pose.posed(term.skin))
    parts = PART[term.skin.bones]

    def by_part(owners: Indices, values: Floats | None = None) -> Floats:
        return np.bincount(owners, values, len(PART))[PART] + 0.0

    owners, touches = parts[to_skin.partners], (to_scan.distances < TOUCHING) & (to_scan.facing > 0.3)
    claimed, due = by_part(owners), by_part(parts, seen)
    # A limb that is folded away inside the body lies near the scan, but is the nearest skin to none of it.
    owned = OWNERSHIP * (claimed / len(owners) * seen.sum() + 1)
    touching = np.minimum(by_part(parts, touches * seen) + 1, owned) / (due + 1)
    buried = by_part(owners, to_skin.distances) / (claimed + 1)
    return FitMetrics(float(np.mean(to_skin.distances > APART)), touching, buried)
