"""Which way up the person is, and which way they face: tried until the views and the surface agree."""

from dataclasses import dataclass

import numpy as np

from ..detection.detector import Detector
from ..detection.multiview_detection import Subject
from ..model.arrays import Floats
from ..model.errors import VolPoseError
from ..scan.outer_surface import OuterSurface
from ..views.camera_placement import ViewRig
from .coverage import coverage
from .robust_triangulation import Consensus, Rays, find_consensus

# Azimuths and elevations in degrees. No two are parallel, and the first set suits either sign of the front.
BLIND_VIEWS = ((0, 0), (105, 10), (190, 0), (305, -10))
AIMED_VIEWS = ((0, 0), (50, 10), (-60, -10), (150, 0))
CONVINCING = 0.48  # a merit at which the search ends
PROMISING = 0.12  # a merit that is worth a better aimed look at once
NO_PERSON = 0.12
NOTHING_SEEN = 0.02  # a support so low that the keypoints cannot even aim the next look
MOST_LOOKS = 20


@dataclass(frozen=True)
class PoseHypothesis:
    keypoints: Floats  # (KEYPOINTS, 3)
    support: Floats  # (KEYPOINTS,)
    coverage: float
    aimed: bool  # seen from an earlier sighting's aim, not from a guess

    @property
    def merit(self) -> float:
        return float(self.support.mean()) * (0.15 + 0.85 * max(self.coverage, 0))


def detect_and_triangulate(
    subject: Subject, shell: OuterSurface, detector: Detector, aim: ViewRig, aimed: bool
) -> PoseHypothesis:
    cameras = aim.cameras(AIMED_VIEWS if aimed else BLIND_VIEWS, shell.seen_from)
    return sighting_of(find_consensus(Rays.back_project(subject.see(detector, aim, cameras))), shell, aimed)


def sighting_of(consensus: Consensus, shell: OuterSurface, aimed: bool) -> PoseHypothesis:
    return PoseHypothesis(consensus.points, consensus.support, coverage(consensus.points, shell), aimed)


def find_orientation(
    subject: Subject, shell: OuterSurface, detector: Detector, likely_up: Floats
) -> list[PoseHypothesis]:
    """Every sighting that was made, best first."""
    axes = np.linalg.eigh(np.cov(shell.points.T))[1].T[::-1]
    axes *= np.where(axes @ likely_up < 0, -1, 1)[:, None]
    aims = [ViewRig.along(sign * axis, shell.points) for axis in axes for sign in (1, -1)]
    aims[4:4] = [aim.without_headgear() for aim in aims[:2]]
    guesses = [(subject, aim) for aim in aims]
    if subject.cloud.colours is not None:
        # Camouflage, a dark scan or false colours can hide a person whose shape is plain.
        guesses += [(subject.in_clay(), aim) for aim in aims[:2]]
    sightings: list[PoseHypothesis] = []
    leads: list[tuple[Subject, PoseHypothesis]] = []
    while len(sightings) < MOST_LOOKS and (leads or guesses):
        leads.sort(key=lambda lead: lead[1].merit)
        if leads and (leads[-1][1].merit > PROMISING or not guesses):
            shown, lead = leads.pop()
            found = detect_and_triangulate(shown, shell, detector, ViewRig.at(lead.keypoints, shell.points), aimed=True)
            worth_following = found.merit > 1.2 * lead.merit
        else:
            shown, aim = guesses.pop(0)
            found, worth_following = detect_and_triangulate(shown, shell, detector, aim, aimed=False), True
        sightings.append(found)
        if found.aimed and max(sighting.merit for sighting in sightings) > CONVINCING:
            break
        if worth_following and found.support.mean() > NOTHING_SEEN:
            leads.append((shown, found))
    sightings.sort(key=lambda sighting: -sighting.merit)
    if sightings[0].merit < NO_PERSON:
        raise VolPoseError("No person was found in the scan; check that it shows one whole body.")
    return sightings
