"""Places that the artist has marked on a figure, as a constraint and as first poses."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from ..body_model.caricature import PREFIX
from ..body_model.pose import Pose
from ..body_model.solver import FreeParameters, PointConstraint, step
from ..body_model.template import JOINT, Skin, template
from ..model.arrays import Floats
from ..model.errors import VolPoseError
from ..model.rotations import turn, unit
from ..model.skeleton import LEFT, SIDES, UP
from .caricature_starts import standing_in
from .landmarks import BODY

JOINT_ERROR, MIDDLE_ERROR = 0.008, 0.02  # metres
KNEES = (6, 70, 130)  # degrees
SHORTEST_TRUNK, ASTRAY = 0.1, 0.3  # metres
_ON_THE_SKIN = {"chin": (0, -0.12, 0.565), "groin": (0, -0.02, -0.13)}  # of the template


@cache
def _skin(name: str) -> Skin:
    body = template().body
    if name in JOINT:
        return template().joints[[JOINT[name]]]
    return body[[int(np.linalg.norm(body.points - _ON_THE_SKIN[name], axis=1).argmin())]]


def marker_constraint(markers: Mapping[str, Floats]) -> PointConstraint:
    first, *others = map(_skin, markers)
    errors = np.array([JOINT_ERROR if name in JOINT else MIDDLE_ERROR for name in markers])
    return PointConstraint(sum(others, first), np.array(list(markers.values())), errors)


def marked_starts(points: Floats, markers: Mapping[str, Floats]) -> Iterator[Pose]:
    """No marker says where the feet are, so the knees are bent by several amounts."""
    trunk = markers["chin"] - markers["groin"]
    if np.linalg.norm(trunk) < SHORTEST_TRUNK:
        raise VolPoseError("The chin's and the groin's markers lie together; place them again.")
    if astray := [name for name, place in markers.items() if np.linalg.norm(points - place, axis=1).min() > ASTRAY]:
        raise VolPoseError(f"The {astray[0]} marker lies far from the scan; give it in the scan's own units and axes.")
    # Wrists cross the body too often to tell its left.
    across = sum(markers[f"left_{joint}"] - markers[f"right_{joint}"] for joint in ("elbow", "knee"))
    heights, constraint = points @ unit(trunk), marker_constraint(markers)
    neck = np.clip((markers["chin"] @ unit(trunk) - heights.min()) / np.ptp(heights), 0.2, 0.92)
    standing = standing_in(points, turn((UP, LEFT), (trunk, np.asarray(across))), neck, arms=45)
    free = FreeParameters(BODY, template().modes(*(PREFIX + part for part in ("arm", "leg"))), scale=True)
    for knees, is_plain in product(KNEES, (False, True)):
        pose = replace(standing, angles=standing.angles.copy(), shape=standing.shape * (0.01 if is_plain else 1))
        pose.angles[[JOINT[f"{side}_knee"] for side in SIDES], 1] = np.radians(knees)
        for _ in range(10):
            pose = step(pose, [constraint], free).within_sizes()
        yield pose
