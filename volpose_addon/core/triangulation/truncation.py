"""Which joints a scan that is cut short does not show. Lengths are in metres on an adult.

Neither method leaves such a joint out: the views and the fit both squeeze a whole body into what there is. So the
signs are a limb that ends in no foot or hand, a neck with no head, and a joint against the plane of a cut.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from ..model.arrays import Floats, Mask
from ..model.kinematics import ancestor_matrix
from ..model.rotations import unit
from ..model.skeleton import HUMAN, PAPER_JOINTS, PAPER_SKELETON, SIDES, UP, opposite
from ..scan.outer_surface import OuterSurface

UNSEEN = 0.2  # the most confidence that such a joint has
FACETS, MOST_CUTS = 60, 3  # of the convex hull, the largest first
FACET_TURN = 0.02  # radians between facets that are one
RIM_DEPTH, RIM_SLOPE = 0.025, 0.55  # a rim's points are this near its plane, with normals under this cosine to it
GRAZING, CAPPED = 0.85, 0.99  # that cosine where a limb touches the plane, and on the flat lid of a watertight cut
RIM_POINTS, LONG_RIM = 24, 45  # of an outer surface: about once round a leg, and round a trunk
RIM_REACH = 0.14  # from a joint to the rim of a cut that could have taken it
AT_A_CUT, NEAR_A_CUT = 0.055, 0.1
# How far the surface reaches on from a joint, at most, where the part beyond is missing. A blunt foot may be either.
NO_HEAD, NO_HAND, NO_FOOT, BLUNT_FOOT = 0.15, 0.065, 0.135, 0.175
SHORT_LEG = 1.35  # trunks; most people's are 1.5 to 1.7
ONE_LEG = 0.055  # between two ankles that were both put in the only leg there is
SHORT_ARM = 0.7  # of the other arm
_IN_TRUNK = np.isin(PAPER_JOINTS, ("pelvis", "neck", "left_hip", "right_hip"))
_ANCESTORS = ancestor_matrix(PAPER_SKELETON.parents) > 0


@dataclass(frozen=True)
class Cut:
    plane: Floats  # (4,): the outward normal and offset
    rim: Floats  # (n, 3): where the surface runs into the plane
    grazing: Floats  # (n, 3): where it comes as near but curves away

    def depth_of(self, joint: Floats) -> float:
        """How far inside the plane a place lies; infinite where the rim is far from it."""
        beside = np.sum(np.linalg.norm(self.rim - joint, axis=1) < RIM_REACH) >= RIM_POINTS / 4
        depth = -float(joint @ self.plane[:3] + self.plane[3])
        return depth if beside or depth < 0 else np.inf

    def is_open_at(self, joint: Floats) -> bool:
        """Whether more of the surface beside a place ends at the plane than grazes it, as a limb by a chair does."""
        ending, grazing = (np.sum(np.linalg.norm(p - joint, axis=1) < RIM_REACH) for p in (self.rim, self.grazing))
        return bool(ending > grazing)


def find_cuts(outer: OuterSurface) -> list[Cut]:
    """The planes that the surface runs squarely into and ends at. A whole body only grazes the planes round it."""
    hull = ConvexHull(outer.points, qhull_options="QJ")
    corners = outer.points[hull.simplices]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    # A flat lid breaks into many small facets, which count as one.
    _, first, face = np.unique(np.rint(hull.equations[:, :3] / FACET_TURN) @ [1, 1e3, 1e6], True, True)
    planes = hull.equations[first[np.argsort(-np.bincount(face, areas))[:FACETS]]].astype(np.float32)
    if outer.seen_from is not None:
        planes = planes[planes[:, :3] @ outer.seen_from > -0.6]  # the open back of a scan from one side
    near = planes[:, :3] @ outer.points.T + planes[:, 3:] > -RIM_DEPTH
    cosines = np.abs(planes[:, :3] @ outer.normals.T)
    rims = near & (cosines < RIM_SLOPE)
    cuts: list[Cut] = []
    for index in np.argsort(-rims.sum(axis=1)):
        if rims[index].sum() < RIM_POINTS or len(cuts) == MOST_CUTS:
            break
        if all(cut.plane[:3] @ planes[index, :3] < 0.9 for cut in cuts):
            grazing = near[index] & (cosines[index] > GRAZING) & (cosines[index] < CAPPED)
            cuts.append(Cut(planes[index], outer.points[rims[index]], outer.points[grazing]))
    return cuts


def unseen_joints(positions: Floats, outer: OuterSurface) -> Mask:
    """Which of the (15, 3) PAPER_JOINTS the surface does not reach."""
    at, cuts = dict(zip(PAPER_JOINTS, positions, strict=True)), find_cuts(outer)
    unseen = {name for side in SIDES for name in _unseen_leg(side, at, outer, cuts)}
    spine = unit(at["neck"] - at["pelvis"])
    head = (np.linalg.norm(outer.points - at["head"], axis=1) < 0.25) & ((outer.points - at["neck"]) @ spine > 0.03)
    if _reach(outer.points[head], at["neck"]) < NO_HEAD:
        unseen |= {"neck", "head"}
    unseen |= {name for side in SIDES for name in _unseen_arm(side, at, outer)}
    # Whatever rests on the ground has a rim there, so only legs are judged by a cut that faces down.
    for cut in (cut for cut in cuts if cut.plane[:3] @ UP > -0.8 and len(cut.rim) >= LONG_RIM):
        depths = np.array([cut.depth_of(place) for place in positions])
        if not any(cut.is_open_at(place) for place in positions[depths < AT_A_CUT]):
            continue
        cut_off = depths < np.where(_IN_TRUNK, NEAR_A_CUT, AT_A_CUT)
        cut_off[3:] = _ANCESTORS[3:, 3:] @ cut_off[3:]
        unseen |= set(np.array(PAPER_JOINTS)[cut_off])
    return np.isin(PAPER_JOINTS, list(unseen))


def _length(at: dict[str, Floats], limb: list[str]) -> float:
    return float(np.linalg.norm(np.diff([at[name] for name in limb], axis=0), axis=1).sum())


def _unseen_arm(side: str, at: dict[str, Floats], outer: OuterSurface) -> list[str]:
    arm = _, elbow, wrist = [f"{side}_{joint}" for joint in ("shoulder", "elbow", "wrist")]
    if _length(at, arm) < SHORT_ARM * _length(at, [opposite(name) for name in arm]):
        return [elbow, wrist]
    return [wrist] if _end_reach(at, elbow, wrist, outer) < NO_HAND else []


def _unseen_leg(side: str, at: dict[str, Floats], outer: OuterSurface, cuts: list[Cut]) -> list[str]:
    leg = hip, knee, ankle = [f"{side}_{joint}" for joint in ("hip", "knee", "ankle")]
    depth = {name: min((cut.depth_of(at[name]) for cut in cuts), default=np.inf) for name in leg}
    short = _length(at, leg) < SHORT_LEG * _length(at, ["pelvis", "neck"])
    foot = _end_reach(at, knee, ankle, outer)
    # From one side, a whole foot can hide behind its own leg.
    no_foot = foot < NO_FOOT and (outer.seen_from is None or depth[ankle] < AT_A_CUT)
    blunt = foot < BLUNT_FOOT and depth[ankle] < (NEAR_A_CUT if short else AT_A_CUT)
    spine = unit(at["neck"] - at["pelvis"])
    if any(cut.plane[:3] @ spine < -0.8 and cut.depth_of(at[hip]) < AT_A_CUT for cut in cuts):
        return ["pelvis", *leg]
    if np.linalg.norm(at[ankle] - at[opposite(ankle)]) < ONE_LEG:
        return [knee, ankle]
    if not (no_foot or blunt or (short and min(depth.values()) < AT_A_CUT)):
        return []
    return leg[0 if depth[hip] < NEAR_A_CUT else 1 if short else 2 :]


def _end_reach(at: dict[str, Floats], before: str, end: str, outer: OuterSurface) -> float:
    """How far the surface goes on from a limb's last joint, ahead or to any side."""
    offsets = outer.points - at[end]
    distances = np.linalg.norm(offsets, axis=1)
    own = distances < np.minimum(np.linalg.norm(outer.points - at[opposite(end)], axis=1) + 0.02, 0.26)
    return _reach(outer.points[own & (offsets @ unit(at[end] - at[before]) > -0.02)], at[end])


def _reach(points: Floats, joint: Floats) -> float:
    """Of the third furthest point, as one or two may be strays."""
    return float(np.sort(np.append(np.linalg.norm(points - joint, axis=1), [0, 0, 0]))[-3])


def doubt_unseen(confidence: Floats, names: tuple[str, ...], positions: Floats, outer: OuterSurface) -> Floats:
    """The confidence of a skeleton's joints, lowered for those that are not shown and the lesser joints on them."""
    main = [names.index(name) for name in PAPER_JOINTS]
    unseen = np.zeros(len(names), bool)
    unseen[main] = unseen_joints(positions[main], outer)
    for index, parent in enumerate(HUMAN.only(names).parents):
        if index not in main and parent > 0:
            unseen[index] = unseen[parent]
    return np.where(unseen, np.minimum(confidence, UNSEEN), confidence)
