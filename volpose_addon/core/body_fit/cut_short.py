"""A bust or half body: the template is fitted above the plane at which the scan ends, and goes on through it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..body_model.pose import Pose
from ..body_model.template import JOINT, TEMPLATE_HEIGHT, template
from ..detection.multiview_detection import Subject
from ..model.arrays import Floats, Mask
from ..model.keypoints import KEYPOINTS, both
from ..model.placement import likely_ups
from ..model.rotations import turn, unit
from ..model.settings import Settings
from ..model.skeleton import LEFT, SIDES, UP
from ..scan.outer_surface import OuterSurface, find_outer_surface
from ..triangulation.normalised_scan import OUTER_VOXEL, NormalisedScan, RoughScan
from ..triangulation.orientation import AIMED_VIEWS, BLIND_VIEWS, PoseHypothesis
from ..triangulation.robust_triangulation import LEGS, Consensus, Rays, find_consensus
from ..triangulation.truncation import find_cuts
from ..views.camera_placement import FURTHER_VIEWS, ViewRig
from .icp_term import body_term
from .landmarks import LANDMARK, Landmarks3D
from .loose_clothing import without_skirt
from .multi_start import MultiStart

# Lengths are in metres on an adult.
SHOWN = (0.36, 0.48, 0.68, 0.92, 1.25)  # from the cut to the crown: the guesses that the views are framed for
HIPS_TO_CROWN, VIEW_RADIUS = 0.8, 0.95
SEEN = 0.38  # the views' least support for the head and shoulders
CONVINCING = 0.5
NEAR_THE_CUT = 0.06  # within which a landmark is not believed
GUESSED_ERROR = 0.25
LID, LID_FACING = 0.02, 0.8  # how near to the plane a lid's points lie, and the cosine of their normals to it
BESIDE = (0.025, 0.09)  # from the plane: the band of surface that tells whether it is a cut
SQUARELY, ENDING = (
    0.4,
    0.35,
)  # the most cosine between the plane and a normal that runs into it, and their share of that
MATCHED = 0.7  # the share of that band, in the scan and on the fitted skin, that lies on the other
LEAD = 0.32  # of the views' support over the fit's cost: a head and trunk alone are easily found in a cartoon
RAGGED = 0.01  # the share of the surface that may hang below a cut that is no plane
PAST_THE_CUT = 0.08  # for the ankles, or the scan may only stand on a floor; in a skirt, for the knees
_UPPER = [0, *both("ear", "shoulder")]
_LOWER = [*LEGS, LANDMARK["pelvis"]]


def fit_cut_short(rough: RoughScan, settings: Settings) -> tuple[NormalisedScan, MultiStart] | None:
    """None where no head and shoulders are seen, or where the legs would reach no further than the scan does."""
    outer = find_outer_surface(rough.subject.cloud.points, rough.subject.spacing, OUTER_VOXEL)
    support, best = SEEN, None
    for plane in _planes(rough, outer, settings):
        for shown in SHOWN:
            factor = shown / -float((outer.points @ plane[:3] + plane[3]).min())
            subject = Subject(
                rough.subject.cloud.mapped(np.eye(3) * factor), rough.subject.spacing * factor, rough.subject.detector
            )
            points, up = outer.points * factor, -plane[:3].astype(float)
            middle = np.median(points, axis=0)
            hips = middle + ((points @ up).max() - HIPS_TO_CROWN - middle @ up) * up
            view_rig = replace(ViewRig.along(up, points, hips), radius=VIEW_RADIUS)
            found = _seen(subject, view_rig, BLIND_VIEWS, outer)
            if found.support[_UPPER].mean() > support:
                support, best = float(found.support[_UPPER].mean()), (plane, factor, found.points / factor)
        if support > CONVINCING:
            break
    if best is None:
        return None
    plane, factor, keypoints = best
    for views in (AIMED_VIEWS, (*BLIND_VIEWS, *FURTHER_VIEWS)):  # the first round finds the scale
        rise = -plane[:3] * TEMPLATE_HEIGHT / factor
        scan = rough.normalised(settings, [PoseHypothesis(keypoints, support, support)], rise, factor, is_upright=True)
        rotation = scan.placement.rotation
        cut = np.append(rotation @ plane[:3], plane[3] * factor)
        search = _fitted(scan, cut, views)
        keypoints = Landmarks3D.of(search.best.pose).places[: len(KEYPOINTS)] @ rotation / factor
        factor /= search.best.pose.scale
        ends = [JOINT[f"{side}_{'knee' if search.outer.covered else 'ankle'}"] for side in SIDES]
        if search.outer.past_the_cut(search.best.pose.joints[ends]).min() < PAST_THE_CUT:
            return None
    search.free_limbs()
    return (scan, search) if _goes_on(search.outer, search.best.pose) and support - search.best.cost > LEAD else None


def _planes(rough: RoughScan, outer: OuterSurface, settings: Settings) -> Iterator[Floats]:
    """The cuts that show, and then the scan's lowest level, since a phone's scan ends raggedly."""
    planes = [cut.plane for cut in find_cuts(outer)[:2]]
    for up in likely_ups(rough.points, settings.up):
        if all(plane[:3] @ up > -0.9 for plane in planes):
            planes.append(np.append(-up, np.quantile(outer.points @ up, RAGGED)))
    for plane in planes:
        beside = _beside(outer.points @ plane[:3] + plane[3])
        if beside.any() and np.mean(np.abs(outer.normals[beside] @ plane[:3]) < SQUARELY) > ENDING:
            yield plane


def _beside(past: Floats) -> Mask:
    return (past < -BESIDE[0]) & (past > -BESIDE[1])


def _goes_on(outer: OuterSurface, pose: Pose) -> bool:
    """Whether the body runs through the plane just where the scan runs into it. Feet and folded legs do not."""
    term = body_term(outer, len(template().body), LID)
    posed = pose.posed(term.skin)
    to_skin, to_scan, seen = term.match(posed)
    scanned, skin = _beside(outer.past_the_cut(term.points)), _beside(outer.past_the_cut(posed.points)) & (seen > 0)
    gaps = np.append(to_skin.distances[scanned], to_scan.distances[skin])
    return bool(np.sum(gaps < LID) > MATCHED * len(gaps))


def _seen(subject: Subject, view_rig: ViewRig, views: tuple[tuple[int, int], ...], outer: OuterSurface) -> Consensus:
    return find_consensus(Rays.back_project(subject.see(view_rig, view_rig.cameras(views, outer.seen_from))))


def _fitted(scan: NormalisedScan, cut: Floats, views: tuple[tuple[int, int], ...]) -> MultiStart:
    outer = replace(scan.outer, cut=cut)
    own = (outer.past_the_cut(outer.points) < -LID) | (outer.normals @ cut[:3] < LID_FACING)
    outer = replace(outer, points=outer.points[own], normals=outer.normals[own])
    guess = _landmarks(scan.hypotheses[0].keypoints, outer)
    view_rig = replace(ViewRig.at(guess.places[: len(KEYPOINTS)], outer.points), radius=VIEW_RADIUS)
    seen = _landmarks(_seen(scan.subject, view_rig, views, outer).points, outer)
    search = MultiStart(without_skirt(outer, seen), seen)
    search.attempt_both_ways(seen)
    search.attempt(guess)
    return search


def _landmarks(keypoints: Floats, outer: OuterSurface) -> Landmarks3D:
    """The views squeeze legs into what there is, so those that would reach the cut are taken to stand straight."""
    assert outer.cut is not None
    seen, shoulders = Landmarks3D.from_keypoints(keypoints), keypoints[both("shoulder")]
    hips = keypoints[both("hip")].mean(axis=0)
    up = unit(shoulders.mean(axis=0) - hips) - outer.cut[:3]
    standing = Landmarks3D.of(
        replace(
            Pose.usual(), heading=turn((UP, LEFT), (up, shoulders[0] - shoulders[1])), angles=0 * Pose.usual().angles
        )
    ).places
    standing += seen.places[both("shoulder")].mean(axis=0) - standing[both("shoulder")].mean(axis=0)
    is_lower = np.isin(np.arange(len(standing)), _LOWER)
    is_out = outer.past_the_cut(seen.places) > -NEAR_THE_CUT
    is_out |= is_lower & (outer.past_the_cut(standing) > -NEAR_THE_CUT)
    places = np.where((is_out & is_lower)[:, None], standing, seen.places)
    return Landmarks3D(places, np.where(is_out, GUESSED_ERROR, seen.errors))
