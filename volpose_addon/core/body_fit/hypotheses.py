"""Second opinions for a fit that leaves the scan unexplained."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..body_model.pose import Pose
from ..model.arrays import Floats
from ..model.keypoints import KEYPOINTS, both
from ..triangulation.normalised_scan import NormalisedScan
from ..triangulation.orientation import detect_and_triangulate
from ..views.camera_placement import ViewRig
from .landmarks import Landmarks3D

MOST_SIGHTINGS = 4
DISTINCT = 0.05  # metres between two sightings' keypoints, on average
CROPS = (0.95, 1.15)  # the radius of a closer look, in legs' lengths


def earlier_sightings(studio: NormalisedScan) -> Iterator[Landmarks3D]:
    """The best different ones from the search for the person's orientation."""
    shown: list[Floats] = []
    for sighting in studio.sightings:
        apart = min((np.linalg.norm(sighting.keypoints - other, axis=1).mean() for other in shown), default=np.inf)
        if len(shown) < MOST_SIGHTINGS and sighting.merit > studio.sightings[0].merit / 2 and apart > DISTINCT:
            shown.append(sighting.keypoints)
            yield Landmarks3D.sighted(sighting.keypoints)


def closer_looks(studio: NormalisedScan, pose: Pose) -> Iterator[Landmarks3D]:
    """Views framed on the fitted hips and legs, which crop away the big hair or prop that misled the first."""
    keypoints = Landmarks3D.of(pose).places[: len(KEYPOINTS)]
    hips, knees, heels = (keypoints[both(name)] for name in ("hip", "knee", "heel"))
    leg = np.linalg.norm([hips - knees, knees - heels], axis=2).sum() / 2
    aim = ViewRig.at(keypoints, studio.shell.points)
    for crop in CROPS:
        closer = replace(aim, radius=min(crop * leg, crop * 0.8 * aim.radius))
        yield Landmarks3D.sighted(
            detect_and_triangulate(studio.subject, studio.shell, studio.detector, closer, aimed=True).keypoints
        )
