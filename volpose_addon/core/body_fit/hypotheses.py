"""Further detections, as hypotheses for a fit that leaves the scan unexplained."""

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

MOST_HYPOTHESES = 4
DISTINCT = 0.05  # metres between two hypotheses' keypoints, on average
CROPS = (0.95, 1.15)  # the radius of a cropped view, in legs' lengths


def orientation_hypotheses(scan: NormalisedScan) -> Iterator[Landmarks3D]:
    """The best different ones from the search for the person's orientation."""
    shown: list[Floats] = []
    for hypothesis in scan.hypotheses:
        apart = min((np.linalg.norm(hypothesis.keypoints - other, axis=1).mean() for other in shown), default=np.inf)
        if len(shown) < MOST_HYPOTHESES and hypothesis.score > scan.hypotheses[0].score / 2 and apart > DISTINCT:
            shown.append(hypothesis.keypoints)
            yield Landmarks3D.from_keypoints(hypothesis.keypoints)


def cropped_detections(scan: NormalisedScan, pose: Pose) -> Iterator[Landmarks3D]:
    """Views framed on the fitted hips and legs, which crop away the big hair or prop that misled the first."""
    keypoints = Landmarks3D.of(pose).places[: len(KEYPOINTS)]
    hips, knees, heels = (keypoints[both(name)] for name in ("hip", "knee", "heel"))
    leg = np.linalg.norm([hips - knees, knees - heels], axis=2).sum() / 2
    view_rig = ViewRig.at(keypoints, scan.outer.points)
    for crop in CROPS:
        closer = replace(view_rig, radius=min(crop * leg, crop * 0.8 * view_rig.radius))
        yield Landmarks3D.from_keypoints(detect_and_triangulate(scan.subject, scan.outer, closer, aimed=True).keypoints)
