"""The fit that needs no network: from the figure's shape alone, or from the artist's markers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..body_model.doll import doll_skin
from ..body_model.pose import Pose
from ..body_model.solver import PointConstraint
from ..body_model.template import template
from ..model.arrays import Floats
from ..model.corrections import UNCORRECTED, Corrections
from ..model.keypoints import KEYPOINTS
from ..model.placement import likely_ups
from ..model.settings import Settings
from ..scan.outer_surface import find_outer_surface
from ..triangulation.coverage import headwards
from ..triangulation.normalised_scan import OUTER_VOXEL, NormalisedScan, RoughScan
from ..triangulation.orientation import PoseHypothesis
from .caricature_search import FIGURE_COST, CaricatureSearch, is_figure
from .caricature_starts import is_symmetric, upright_starts
from .confidence import RECOGNISED
from .fit import BodyFit, finished
from .landmarks import Landmarks3D
from .markers import marked_starts, marker_constraint
from .multi_start import Hypothesis, MultiStart

HUMAN_COST = 0.25  # under which the human template explains a figure, and gives it a truer skin and fingers
HUMAN_SHAPE = 15.0  # standard deviations, past which it has only done so by becoming a doll itself


def fit_by_shape(
    rough: RoughScan, settings: Settings, markers: Mapping[str, Floats]
) -> tuple[NormalisedScan, BodyFit] | None:
    """None for what is no figure. The markers are in the scan's coordinates, and what has them is never refused."""
    person, cloud = rough.person, rough.subject.cloud
    outer = find_outer_surface(cloud.points, rough.subject.spacing, OUTER_VOXEL)
    marked = {name: (place - person.origin) * person.scale for name, place in markers.items()}
    if marked:
        found = CaricatureSearch(outer, cloud, (marker_constraint(marked),)).hypotheses(
            marked_starts(outer.points, marked)
        )
    else:
        ups = likely_ups(rough.points, settings.up) if person.floor is None else [person.floor[0]]
        search = CaricatureSearch(outer, cloud, is_at_rest=is_symmetric(outer.points, ups[0]), ups=ups)
        found = search.hypotheses(pose for up in ups for pose in upright_starts(outer.points, up))
        found = [hypothesis for hypothesis in found if is_figure(hypothesis, outer)]
        if not found or (found := search.seen_by(rough.subject, found))[0].cost > FIGURE_COST:
            return None
    keypoints = found[0].landmarks.places[: len(KEYPOINTS)]
    # The views have not recognised it, so only markers can make its joints sure.
    guess = PoseHypothesis(keypoints, 0.0, RECOGNISED if marked else 0.0)
    scan = rough.normalised(settings, [guess], _height(found[0].pose) * headwards(keypoints), factor=1.0)
    hypotheses = [_turned(each, scan.placement.rotation) for each in found]
    pins = (marker_constraint({name: scan.from_scan(place) for name, place in markers.items()}),) if marked else ()
    human = MultiStart(scan.outer, hypotheses[0].landmarks, pins)
    human.attempt(human.seen)
    if human.best.cost < HUMAN_COST and np.abs(human.best.pose.shape).max() < HUMAN_SHAPE:
        human.free_limbs()
        return scan, finished(human, scan, settings)
    return scan, _as_fit(scan, hypotheses)


def refit_caricature(
    fit: BodyFit, scan: NormalisedScan, corrections: Corrections, pins: Mapping[str, Floats]
) -> BodyFit:
    constraints = (PointConstraint.pinning(template().joints, pins),) if pins else ()
    start = fit.pose
    if replace(corrections, pins={}, markers={}) != UNCORRECTED:
        start = start.turned_to(fit.landmarks.corrected(corrections).bone_rotations()).within_limits()
    elif not pins:
        return fit
    return _as_fit(scan, CaricatureSearch(scan.outer, scan.subject.cloud, constraints).hypotheses([start]))


def _as_fit(scan: NormalisedScan, hypotheses: list[Hypothesis]) -> BodyFit:
    return BodyFit(hypotheses[0].pose, scan.outer, hypotheses[0].landmarks, (), tuple(hypotheses))


def _height(pose: Pose) -> float:
    """If it stood straight."""
    return float(np.ptp(replace(pose, heading=np.eye(3), angles=0 * pose.angles).skinned(doll_skin(pose, 500))[:, 2]))


def _turned(hypothesis: Hypothesis, rotation: Floats) -> Hypothesis:
    pose = replace(hypothesis.pose, place=rotation @ hypothesis.pose.place, heading=rotation @ hypothesis.pose.heading)
    return Hypothesis(pose, Landmarks3D.of(pose), hypothesis.cost)
