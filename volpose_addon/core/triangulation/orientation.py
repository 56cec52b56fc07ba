"""Which way up the person is, and which way they face: tried until the views and the surface agree."""

from dataclasses import dataclass

import numpy as np

from ..detection.multiview_detection import Subject
from ..geometry.planes import principal_axes
from ..model.arrays import Floats
from ..model.errors import NoPersonError
from ..scan.outer_surface import OuterSurface
from ..views.camera_placement import ViewRig
from .coverage import coverage
from .robust_triangulation import Consensus, Rays, find_consensus

# Azimuths and elevations in degrees. No two are parallel, and the first set suits either sign of the front.
BLIND_VIEWS = ((0, 0), (105, 10), (190, 0), (305, -10))
AIMED_VIEWS = ((0, 0), (50, 10), (-60, -10), (150, 0))
CONVINCING = 0.48  # a score at which the search ends
PROMISING = 0.12  # a score that is worth better aimed views at once
NO_PERSON = 0.12
NOTHING_SEEN = 0.02  # a support so low that the keypoints cannot even aim the next views
MOST_HYPOTHESES = 20


@dataclass(frozen=True)
class PoseHypothesis:
    keypoints: Floats  # (KEYPOINTS, 3)
    support: float  # the rays' mean weight and agreement
    score: float  # the same, less for a stick figure that does not cover the surface

    @classmethod
    def of(cls, consensus: Consensus, outer: OuterSurface) -> "PoseHypothesis":
        support, covered = float(consensus.support.mean()), max(coverage(consensus.points, outer), 0)
        return cls(consensus.points, support, support * (0.15 + 0.85 * covered))


def detect_and_triangulate(subject: Subject, outer: OuterSurface, view_rig: ViewRig, aimed: bool) -> PoseHypothesis:
    """`aimed` views stand round an earlier hypothesis, and the others round a guess."""
    cameras = view_rig.cameras(AIMED_VIEWS if aimed else BLIND_VIEWS, outer.seen_from)
    return PoseHypothesis.of(find_consensus(Rays.back_project(subject.see(view_rig, cameras))), outer)


def find_orientation(subject: Subject, outer: OuterSurface, likely_up: Floats) -> list[PoseHypothesis]:
    """Every hypothesis that was made, best first."""
    axes = principal_axes(outer.points)
    axes *= np.where(axes @ likely_up < 0, -1, 1)[:, None]
    view_rigs = [ViewRig.along(sign * axis, outer.points) for axis in axes for sign in (1, -1)]
    view_rigs[4:4] = [view_rig.without_headgear() for view_rig in view_rigs[:2]]
    guesses = [(subject, view_rig) for view_rig in view_rigs]
    if subject.cloud.colours is not None:
        # Camouflage, a dark scan or false colours can hide a person whose shape is plain.
        guesses += [(subject.in_clay(), view_rig) for view_rig in view_rigs[:2]]
    hypotheses: list[PoseHypothesis] = []
    leads: list[tuple[Subject, PoseHypothesis]] = []
    while len(hypotheses) < MOST_HYPOTHESES and (leads or guesses):
        leads.sort(key=lambda lead: lead[1].score)
        if aimed := bool(leads) and (leads[-1][1].score > PROMISING or not guesses):
            shown, lead = leads.pop()
            view_rig = ViewRig.at(lead.keypoints, outer.points)
        else:
            shown, view_rig = guesses.pop(0)
        hypotheses.append(found := detect_and_triangulate(shown, outer, view_rig, aimed))
        if aimed and max(each.score for each in hypotheses) > CONVINCING:
            break
        if found.support > NOTHING_SEEN and (not aimed or found.score > 1.2 * lead.score):
            leads.append((shown, found))
    hypotheses.sort(key=lambda hypothesis: -hypothesis.score)
    if hypotheses[0].score < NO_PERSON:
        raise NoPersonError("No person was found in the scan; check that it shows one whole body, or place markers.")
    return hypotheses
