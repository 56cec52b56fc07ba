"""Other places for a limb: along whatever part of the scan the rest of the body leaves unexplained."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..body_model.joint_limits import ANCESTORS
from ..body_model.pose import Pose
from ..body_model.template import JOINT, template
from ..model.arrays import Floats
from ..model.rotations import turn, unit
from ..model.skeleton import LEFT, SIDES, UP
from ..scan.outer_surface import OuterSurface
from ..triangulation.coverage import distances_to_sticks
from .landmarks import LANDMARK, Landmarks3D

EXPLAINED = 0.03  # metres from the skin
SLACK = 0.2  # of a bone's length
CANDIDATES = 160  # places tried for each joint
DISTINCT = 0.12  # metres between two proposals' joints
DRAWN_UP = 0.6  # metres from the pelvis to each ankle
# Degrees of twist, bend and lean at the hip, the knee and the ankle.
_CROSSED_OVER, _CROSSED_UNDER = ((100, -82, 45), (0, 122, 0), (0, 30, 0)), ((100, -72, 55), (0, 140, 0), (0, 30, 0))
_ON_HEELS, _KNEES_UP = ((0, -65, 3), (0, 155, 0), (0, 60, 0)), ((0, -135, 3), (0, 125, 0), (0, 20, 0))
_KNEES_HIGH = (0, -148, 3), (0, 140, 0), (0, 20, 0)
_LEG_BONES = [JOINT[f"{side}_{joint}"] for side in SIDES for joint in ("hip", "knee", "ankle")]
SEAT = 0.12  # metres from the ground to a seated pelvis
SEATED = ((_CROSSED_OVER, _CROSSED_UNDER), (_CROSSED_UNDER, _CROSSED_OVER), (_ON_HEELS,) * 2, (_KNEES_UP,) * 2)


@dataclass(frozen=True)
class Limb:
    joints: tuple[str, str, str]  # root, hinge and end
    tip: str  # the landmark at the far end of the hand or foot
    radius: float  # metres

    @property
    def bones(self) -> list[int]:
        return [JOINT[name] for name in self.joints]


LIMBS = tuple(
    Limb((f"{side}_{root}", f"{side}_{hinge}", f"{side}_{end}"), f"{side}_{tip}", radius)
    for root, hinge, end, tip, radius in (
        ("shoulder", "elbow", "wrist", "knuckles", 0.04),
        ("hip", "knee", "ankle", "toe", 0.06),
    )
    for side in SIDES
)


def proposals(limb: Limb, pose: Pose, outer: OuterSurface, count: int) -> list[Landmarks3D]:
    """Landmarks for the body as it is, but for the limb, which takes the `count` best different paths."""
    skin = template().body[:2000]
    others = pose.skinned(skin)[ANCESTORS[skin.bones, limb.bones[0]] == 0]
    left = np.flatnonzero(KDTree(others).query(outer.points[:3000])[0] > EXPLAINED)[:600]
    if len(left) < 20:
        return []
    points = outer.points[left]
    inside = (points - limb.radius * outer.normals[left])[:CANDIDATES]
    root, hinge, end = pose.joints[limb.bones]
    upper, lower = np.linalg.norm(hinge - root), np.linalg.norm(end - hinge)
    hinges = _at_length(root, inside, upper)[:16]
    paths = np.array([(hinge, end) for hinge in hinges for end in _at_length(hinge, inside, lower)[:12]])
    if limb.joints[1] in outer.covered:  # only the foot shows
        paths = np.array([((root + end) / 2, end) for end in _at_length(root, inside, upper + lower)])
    if not len(paths):
        return []
    hinges, ends = paths.swapaxes(0, 1)
    reach = np.minimum(
        distances_to_sticks(points, np.broadcast_to(root, hinges.shape), hinges),
        distances_to_sticks(points, hinges, ends),
    )
    covered = reach < 1.9 * limb.radius
    beyond = ~covered & (np.linalg.norm(points[:, None] - ends, axis=2) < 0.2)
    along = np.concatenate([(root + hinges) / 2, hinges, (hinges + ends) / 2, ends])
    astray = np.clip(-outer.depth_of(along) / 0.04, 0, 1).reshape(4, -1).sum(axis=0)
    scores = np.mean(covered + 0.7 * beyond, axis=0) - 0.15 * astray
    found: list[Landmarks3D] = []
    landmarks = Landmarks3D.of(pose)
    while len(found) < count and np.isfinite(scores.max()):
        best = int(scores.argmax())
        onwards = points[beyond[:, best]].sum(axis=0) - beyond[:, best].sum() * ends[best]
        tip = ends[best] + 0.12 * unit(onwards + 0.3 * (ends[best] - hinges[best]))
        places = {limb.joints[1]: hinges[best], limb.joints[2]: ends[best], limb.tip: tip}
        heel = limb.tip.replace("toe", "heel")
        if heel != limb.tip:
            places[heel] = ends[best] + 0.07 * unit(ends[best] - hinges[best])
        moved = landmarks.moved(places)
        moved.errors[[LANDMARK[name] for name in places]] *= 2.5
        found.append(moved)
        scores[np.linalg.norm(paths - paths[best], axis=2).max(axis=1) < DISTINCT] = -np.inf
    return found


def is_drawn_up(pose: Pose) -> bool:
    ankles = pose.joints[[JOINT[f"{side}_ankle"] for side in SIDES]]
    return bool(np.linalg.norm(ankles - pose.place, axis=1).max() < DRAWN_UP * pose.scale)


def seated_poses(pose: Pose) -> Iterator[Pose]:
    """Someone whose legs are drawn up, in each way of sitting on the ground. There the views mistake the legs."""
    if not is_drawn_up(pose):
        return
    for left, right in SEATED:
        angles = pose.angles.copy()
        angles[_LEG_BONES] = np.radians([*left, *right])
        yield replace(pose, angles=angles, shape=0 * pose.shape)


def hugging_knees(pose: Pose, ground: float) -> Pose:
    """Seated at that height, with the knees up under the chin, where the arms hide them."""
    angles, trunk = pose.angles.copy(), pose.joints[JOINT["neck"]] - pose.place
    angles[1 : JOINT["neck"]], angles[_LEG_BONES] = 0, np.radians(_KNEES_HIGH * 2)
    heading, place = (
        turn((UP, LEFT), (trunk, pose.heading @ LEFT)),
        np.append(pose.place[:2], ground + SEAT * pose.scale),
    )
    return replace(pose, place=place, heading=heading, angles=angles, shape=0 * pose.shape)


def _at_length(start: Floats, places: Floats, length: float | np.floating) -> Floats:
    """Those of the places that a bone from `start` can about reach, moved to where it exactly does."""
    near = np.abs(np.linalg.norm(places - start, axis=1) - length) < SLACK * length
    return start + length * unit(places[near] - start)
