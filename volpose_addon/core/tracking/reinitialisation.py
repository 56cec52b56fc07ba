"""Finding the performer afresh in a frame where tracking has lost hold."""

from collections.abc import Iterator
from dataclasses import replace

from ..body_fit.landmarks import Landmarks3D
from ..body_fit.multi_start import MultiStart
from ..body_model.pose import Pose
from ..model.errors import VolPoseError
from ..triangulation.normalised_scan import NormalisedScan
from ..triangulation.orientation import find_orientation


def fresh_poses(studio: NormalisedScan, body: Pose, last: Pose) -> Iterator[Pose]:
    """Candidates for one frame, cheapest first. `body` is the fitted template and `last` the last sure pose.

    All are in metres.
    """
    start = replace(body, place=last.place, heading=last.heading, angles=last.angles)
    start = start.scaled(1 / studio.size, -studio.centre / studio.size)
    loose = Landmarks3D.of(start)
    search = MultiStart(studio.shell, replace(loose, errors=10 * loose.errors))
    search.attempt(search.seen, start)
    yield search.best.pose.scaled(studio.size, studio.centre)
    try:
        upwards = start.rotations[2][:, 2]
        sighting = find_orientation(studio.subject, studio.shell, studio.detector, upwards)[0]
    except VolPoseError:
        search.free_limbs()
    else:
        search = MultiStart(studio.shell, Landmarks3D.sighted(sighting.keypoints))
        search.explore(list)
    yield search.best.pose.scaled(studio.size, studio.centre)
