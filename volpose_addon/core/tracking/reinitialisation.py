"""Finding the performer afresh in a frame where tracking is lost."""

from collections.abc import Iterator
from dataclasses import replace

from ..body_fit.landmarks import Landmarks3D
from ..body_fit.multi_start import MultiStart
from ..body_model.pose import Pose
from ..model.errors import VolPoseError
from ..triangulation.normalised_scan import NormalisedScan
from ..triangulation.orientation import find_orientation


def fresh_poses(scan: NormalisedScan, body: Pose, last: Pose) -> Iterator[Pose]:
    """Candidates for one frame, cheapest first. `body` is the fitted template and `last` the last sure pose.

    All are in metres.
    """
    start = replace(body, place=last.place, heading=last.heading, angles=last.angles)
    start = start.scaled(1 / scan.size, -scan.centre / scan.size)
    loose = Landmarks3D.of(start)
    search = MultiStart(scan.outer, replace(loose, errors=10 * loose.errors))
    search.attempt(search.seen, start)
    yield search.best.pose.scaled(scan.size, scan.centre)
    try:
        upwards = start.rotations[2][:, 2]
        hypothesis = find_orientation(scan.subject, scan.outer, upwards)[0]
    except VolPoseError:
        search.free_limbs()
    else:
        search = MultiStart(scan.outer, Landmarks3D.from_keypoints(hypothesis.keypoints))
        search.explore(())
    yield search.best.pose.scaled(scan.size, scan.centre)
