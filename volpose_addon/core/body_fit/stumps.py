"""Limbs that end in a stump. Lengths are in metres on an adult, and a reach is in bones from the limb's root.

A hidden limb goes into something, or leaves surface that nothing else explains. A stump ends in the open air.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from ..body_model.pose import Pose
from ..body_model.template import JOINT, template
from ..geometry.laplacian import adjacency, edge_lengths
from ..model.arrays import Floats
from ..model.rotations import swing, unit
from ..model.skeleton import SIDES, kind_of
from ..scan.outer_surface import OuterSurface
from .fit_metrics import FitMetrics, measure_fit, metric_term
from .icp_term import body_term
from .landmarks import Landmarks3D
from .limb_proposals import LIMBS, Limb
from .multi_start import MultiStart, oddness

END_SHOWN = 0.55  # the share of a hand or foot on the scan, under which its limb is looked into
SQUEEZED = 1.47  # the same for that share plus the limb's length, as a share of what suits the trunk
ONE_LEG = 0.09  # and for two ankles that may both have been put in the only leg there is
ROOT = 0.15  # the reach of a limb that is missing altogether
LONGEST = {"shoulder": 1.95, "hip": 1.85}  # reaches; a limb that goes further may end in a fist or a foot
STANDS_OFF, LINK, AT_THE_ROOT = 0.02, 0.055, 0.17  # from the rest of the body, between neighbours, and from the joint
BAND = 0.03  # of the surface round a joint or a tip
FEWEST_POINTS = 12
AHEAD = np.array([0.03, 0.06])  # past a tip, where there must be air
IN_THE_OPEN = 0.25  # the share of directions from which such air is in sight
GAIN = 0.012  # in cost, over the body that has the limbs
NOWHERE, NOISE = (
    0.12,
    0.025,
)  # with less of a hand or foot than this on the scan, the cost may rise by two fits' scatter
LOPSIDED = 0.09  # the length of the mean normal, which is zero for a closed surface
FIRST_SLACK = 0.2  # of a reach
LEFT_OVER = 0.012  # the share of the scan that their going may leave unexplained
FAR_END = 0.3  # from a whole branch's tip, past which its limb's end was put somewhere else
LEGS = LIMBS[2:]
_TRUNK = [JOINT[f"{side}_{joint}"] for joint in ("hip", "shoulder") for side in SIDES]


@dataclass(frozen=True)
class Branch:
    """Surface that the rest of the body does not explain, and that runs on from a limb's root."""

    points: Floats
    along: Floats  # (n,): the way to each from the root

    @property
    def tip(self) -> Floats:
        return self.points[self.along > self.along.max() - BAND]


def suspect_limbs(outer: OuterSurface, pose: Pose, found: FitMetrics) -> list[Limb]:
    """A whole body's fit hides a missing limb in the rest, or squeezes it into the stump."""
    ankles, suspects = pose.joints[[limb.bones[2] for limb in LEGS]], []
    for limb in LIMBS:
        shown, length = (
            found.touching[limb.bones[2]],
            _lengths(limb, pose.joints).sum() / _due_lengths(limb, pose).sum(),
        )
        is_shared = limb in LEGS and np.linalg.norm(ankles[0] - ankles[1]) < ONE_LEG * pose.scale
        is_cut = (outer.past_the_cut(pose.joints[limb.bones]) > -BAND).any()
        if (shown < END_SHOWN or shown + length < SQUEEZED or is_shared) and not is_cut:
            suspects.append(limb)
    return suspects


def with_stumps(outer: OuterSurface, whole: Pose, suspects: Sequence[Limb]) -> MultiStart | None:
    """The fit of a body that lacks what the scan plainly lacks of the suspects; None where that is nothing."""
    suspects = [limb for limb in suspects if limb.joints[0] not in outer.covered]
    if not suspects or _lacks_a_side(outer):
        return None
    (cost, found), best = _judged(outer, whole), None
    # One limb's branch can run on into another's, so each is also given the benefit of the doubt.
    for limbs in (suspects, *([limb for limb in suspects if limb != spared] for spared in suspects)):
        if limbs and (search := _shortened(limbs, outer, whole)):
            own, left = _judged(search.outer, search.best.pose)
            ends = [limb.bones[2] for limb in limbs if limb.joints[0] in dict(search.outer.stumps)]
            gain = GAIN if found.touching[ends].max() > NOWHERE else -NOISE
            if own < cost - gain and left.unexplained < found.unexplained + LEFT_OVER:
                best = search if best is None or search.best.cost < best.best.cost else best
                if len(ends) == len(suspects):
                    break
    return best


def _lacks_a_side(outer: OuterSurface) -> bool:
    """Then any limb may go on out of sight."""
    mean = outer.normals.mean(axis=0)
    sideways = mean if outer.cut is None else np.cross(mean, outer.cut[:3])
    return outer.seen_from is not None or bool(np.linalg.norm(sideways) > LOPSIDED)


def _shortened(limbs: Sequence[Limb], outer: OuterSurface, whole: Pose) -> MultiStart | None:
    """With a stump for each limb whose branch is short, and ends in the air."""
    measured, pose = whole, _of_usual_build(whole)
    for slack in (FIRST_SLACK, 0.0):  # the first fit finds the roots and the size, from which they are measured again
        branches, reaches = _branches(limbs, outer, measured), {}
        for limb in limbs:
            laid, reach, is_free = _laid_along(limb, pose, branches.get(limb), outer)
            if (is_free or slack) and reach < LONGEST[kind_of(limb.joints[0])] + slack:
                pose, reaches[limb] = laid, reach
            elif limb in branches and np.linalg.norm(branches[limb].tip[0] - pose.joints[limb.bones[2]]) > FAR_END:
                pose = laid
        if not reaches:
            return None
        search = _fitted(reaches, outer, pose)
        search.free_limbs()
        measured = pose = search.best.pose
        limbs = list(reaches)
    return search


def _lengths(limb: Limb, joints: Floats) -> Floats:
    return np.linalg.norm(np.diff(joints[limb.bones], axis=0), axis=1)


def _trunk_size(pose: Pose) -> float:
    """As a share of the template's."""
    own, usual = ([1, 1, -1, -1] @ joints[_TRUNK] for joints in (pose.bound_joints, template().joints.points))
    return float(pose.scale * np.linalg.norm(own) / np.linalg.norm(usual))


def _due_lengths(limb: Limb, pose: Pose) -> Floats:
    """Those of the limb's two bones on a usual body with this trunk."""
    return _lengths(limb, template().joints.points) * _trunk_size(pose)


def _of_usual_build(pose: Pose) -> Pose:
    shape = pose.shape.copy()
    shape[template().modes("build", "size", "uneven")] = 0
    return replace(pose, shape=shape, scale=_trunk_size(pose))


def _fitted(reaches: Mapping[Limb, float], outer: OuterSurface, start: Pose) -> MultiStart:
    stumps = tuple((limb.joints[0], reach) for limb, reach in reaches.items())
    forgotten = [name for limb in reaches for name in (*limb.joints[1:], limb.tip, limb.tip.replace("toe", "heel"))]
    search = MultiStart(replace(outer, stumps=stumps), Landmarks3D.of(start).moved({}, forget=forgotten))
    search.attempt(search.seen, start)
    return search


def _judged(outer: OuterSurface, pose: Pose) -> tuple[float, FitMetrics]:
    term = metric_term(outer)
    return term.misfit(pose) + oddness(pose), measure_fit(pose, term)


def _branches(limbs: Sequence[Limb], outer: OuterSurface, pose: Pose) -> dict[Limb, Branch]:
    """Each point goes to the root that is nearest along the surface."""
    outer = replace(outer, stumps=tuple((limb.joints[0], ROOT) for limb in limbs))
    term, roots = body_term(outer, len(template().body), STANDS_OFF), pose.joints[[limb.bones[0] for limb in limbs]]
    points = term.points[term.match(pose.posed(term.skin))[0].distances > STANDS_OFF]
    root, near = np.nonzero(np.linalg.norm(points - roots[:, None], axis=2) < AT_THE_ROOT)
    edges = KDTree(points).query_pairs(LINK, output_type="ndarray")
    edges, places = np.vstack([edges, np.column_stack([near, len(points) + root])]), np.vstack([points, roots])
    links = adjacency(len(places), edges, edge_lengths(places, edges))
    ways = csgraph.dijkstra(links, indices=len(points) + np.arange(len(limbs)))[:, : len(points)]
    owns = np.isfinite(ways) & (ways == ways.min(axis=0))
    found = zip(limbs, ways, owns, strict=True)
    return {limb: Branch(points[own], way[own]) for limb, way, own in found if own.sum() >= FEWEST_POINTS}


def _laid_along(limb: Limb, pose: Pose, branch: Branch | None, outer: OuterSurface) -> tuple[Pose, float, bool]:
    """The body with the limb in its branch, the reach at which that ends, and whether there is air past it."""
    if branch is None:
        return pose, ROOT, True
    lengths, root, tip = _lengths(limb, pose.joints), pose.joints[limb.bones[0]], branch.tip.mean(axis=0)
    bone, head, directions = 0, root, [tip - root] * 2
    if branch.along.max() > lengths[0] + 2 * BAND:
        hinge = branch.points[np.argsort(np.abs(branch.along - lengths[0] - BAND))[:FEWEST_POINTS]].mean(axis=0)
        bone, head = 1, root + lengths[0] * unit(hinge - root)
        directions = [hinge - root, tip - head]
    for own, end, direction in zip(limb.bones, limb.bones[1:], directions, strict=False):
        pose = pose.turned_to({own: swing(pose.joints[end] - pose.joints[own], direction) @ pose.rotations[own]})
    way = unit(directions[1])
    far = float(((branch.tip - head) @ way).max())
    is_free = (outer.exposed(head + np.outer(far + AHEAD, way)) > IN_THE_OPEN).all()
    return pose.within_limits(), max(bone + far / lengths[bone], ROOT), bool(is_free)
