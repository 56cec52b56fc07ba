"""A fitted body held against the scan: what is left unexplained, and which bones touch nothing."""

from dataclasses import dataclass

import numpy as np

from ..body_model.joint_limits import ANCESTORS
from ..body_model.pose import Pose
from ..body_model.template import JOINT
from ..model.arrays import Floats, Indices, Mask
from ..model.skeleton import ALL_JOINTS
from ..scan.outer_surface import OuterSurface
from .icp_term import SurfaceTerm, body_term

METRIC_POINTS, METRIC_TOLERANCE = 1500, 0.025
TOUCHING = 0.022  # metres
OWNERSHIP = 1.8  # a bone may claim this many times less of the scan than its area is due
APART = 0.045
# Fingers and toes count with their hand or foot.
_ENDS = [index for name, index in JOINT.items() if name.endswith(("wrist", "ankle"))]
PART = np.where(ANCESTORS[:, _ENDS].any(axis=1), ANCESTORS[:, _ENDS] @ _ENDS, np.arange(len(ALL_JOINTS))).astype(int)


@dataclass(frozen=True)
class FitMetrics:
    unexplained: float  # the share of the scan that is far from the skin
    touching: Floats  # (bones,): the share of each bone's skin that lies on the scan
    buried: Floats  # (bones,): metres by which the scan near each bone stands off its skin


def metric_term(outer: OuterSurface) -> SurfaceTerm:
    return body_term(outer, METRIC_POINTS, METRIC_TOLERANCE)


def measure_fit(pose: Pose, term: SurfaceTerm) -> FitMetrics:
    to_skin, to_scan, seen = term.matches(pose)
    parts = PART[term.skin.bones]

    def means(values: Floats | Mask, owners: Indices, weights: Floats | float = 1.0, unseen: float = 0) -> Floats:
        weights = np.broadcast_to(weights, values.shape)
        sums, counts = (np.bincount(owners, each, len(ALL_JOINTS)) for each in (values * weights, weights))
        return ((sums + unseen) / (counts + 1))[PART]

    # A limb that is folded away inside the body lies near the scan, but is the nearest skin to none of it.
    claimed, due = (
        np.bincount(owners, weights, len(ALL_JOINTS))[PART]
        for owners, weights in ((parts[to_skin.partners], None), (parts, seen))
    )
    owned = OWNERSHIP * (claimed / len(to_skin.partners) * seen.sum() + 1) / (due + 1)
    return FitMetrics(
        unexplained=float(np.mean(to_skin.distances > APART)),
        touching=np.minimum(
            means((to_scan.distances < TOUCHING) & (to_scan.facing > 0.3), parts, seen, unseen=1), owned
        ),
        buried=means(to_skin.distances, parts[to_skin.partners]),
    )
