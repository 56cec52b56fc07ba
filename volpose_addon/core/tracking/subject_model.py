"""The performer's own surface, bound to the skeleton in a T-pose: what every frame is matched against."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.spatial import KDTree

from ..body_fit.fit_metrics import PART
from ..body_model.joint_limits import ANCESTORS, HIERARCHY, PARENTS
from ..body_model.pose import Pose
from ..body_model.template import JOINT, BindPose, Skin, template
from ..geometry.point_cloud import Cloud
from ..model.arrays import Floats
from ..model.kinematics import forward_kinematics, rotate
from ..model.motion import Motion
from ..model.rotations import unit
from ..model.skeleton import ALL_JOINTS, BODY_JOINTS, kind_of, opposite
from ..triangulation.normalised_scan import NormalisedScan
from .colour_edges import GRADIENT, find_edges, no_edges

HAND_POINTS = 250
GAP = 0.025  # metres: template skin this far from any scanned point fills a hole in the scan
FILLED_RIGIDITY = 0.2
FAR_CLOTH = 0.06  # metres off the body, at which a point has half the weight
# Metres by which motion may show a joint's centre to be elsewhere than its shape suggested.
CENTRE_SPREAD = {"shoulder": 0.024, "elbow": 0.016, "wrist": 0.008, "hip": 0.02, "knee": 0.024, "ankle": 0.016}
CENTRE_SPREAD |= {"clavicle": 0.03, "spine": 0.01, "chest": 0.01, "upper_chest": 0.01, "neck": 0.012, "head": 0.012}
UNDER_A_SKIRT = {"hip": 0.002, "knee": 0.002}  # which swings about other centres than the legs do
_STORED_AS = {"rigidity": "trust"}  # in checkpoints and .blend files
_BONES = len(ALL_JOINTS)
_CLAVICLES = [JOINT["left_clavicle"], JOINT["right_clavicle"]]
_INFORMATION = np.array(
    [{"shoulder": 9, "elbow": 9, "hip": 3, "knee": 3}.get(kind_of(n), 1.5) for n in ALL_JOINTS], "f4"
)
_IN_HAND = ANCESTORS[:, [JOINT["left_wrist"], JOINT["right_wrist"]]].any(axis=1)


@dataclass(frozen=True)
class SubjectModel:
    """In metres, with the pelvis at the origin."""

    rest: Floats  # (bones, 3)
    rest_tails: Floats  # (bones, 3)
    points: Floats  # (n, 3), in no order
    normals: Floats  # (n, 3)
    weights: Floats  # (n, bones)
    rigidity: Floats  # (n,), from 0 to 1: how rigidly each point follows its bones
    edges: Floats  # (n, 5): see `find_edges`

    @cached_property
    def skin(self) -> Skin:
        return Skin(self.points, self.normals, self.weights, np.zeros((len(self.points), 3, 0), np.float32))

    @cached_property
    def point_information(self) -> Floats:
        """(n,): how much each point says about where its bones are, whatever the take.

        Skin that several bones share says least, since its weights are a guess. A slender bone has few points,
        and each of them says more.
        """
        parts = self.weights @ np.eye(_BONES, dtype=np.float32)[PART]
        shared = parts.max(axis=1) ** 2 + 0.05
        shrugged = 1 - 0.7 * np.minimum(4 * self.weights[:, _CLAVICLES].sum(axis=1), 1)
        return shared * shrugged * (self.weights @ _INFORMATION)

    @cached_property
    def leading(self) -> Callable[[int], Skin]:
        """The first so many points of the skin."""
        return cache(lambda count: self.skin[:count])

    @cached_property
    def bind_pose(self) -> BindPose:
        return bind_pose_of(self.rest, self.rest_tails)

    def posed_like(self, pose: Pose) -> Pose:
        return Pose(pose.place, pose.heading, pose.angles, bind_pose=self.bind_pose)

    def arrays(self) -> dict[str, Floats]:
        return {_STORED_AS.get(name, name): getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> "SubjectModel":
        arrays = {"edges": no_edges(len(arrays["points"])), **arrays}  # which the first release did not store
        return cls(**{name: arrays[_STORED_AS.get(name, name)] for name in cls.__dataclass_fields__})


def bind_pose_of(rest: Floats, tails: Floats) -> BindPose:
    """A skeleton that is bound in its T-pose."""
    return BindPose(_on_bones(rest), _on_bones(tails), np.tile(np.eye(3), (_BONES, 1, 1)))


def _on_bones(points: Floats, modes: Floats | None = None) -> Skin:
    modes = np.zeros((_BONES, 3, 0)) if modes is None else modes
    return Skin(*(a.astype(np.float32) for a in (points, np.zeros_like(points), np.eye(_BONES), modes)))


def bind(scan: NormalisedScan, frame: Cloud, body: Pose, skeleton: Motion, pose: Pose) -> SubjectModel:
    """The scan with the weights of the fitted `body`, taken from `pose` to the T-pose of `skeleton`.

    `frame` is the scan in metres, with the colours that the other frames will be read with.
    """
    skin = template().body + template().hands["left"][:HAND_POINTS] + template().hands["right"][:HAND_POINTS]
    fitted = body.posed(skin)
    places, facing = fitted.points, fitted.normals()
    points, normals = scan.to_metres(scan.outer.points), scan.outer.normals
    turn = 0.03 * scan.size
    keys = np.hstack([places, turn * facing]), np.hstack([points, turn * normals])
    distances, nearest = KDTree(keys[0]).query(keys[1], 4)
    shares = (distances[:, :1] / (distances + 1e-9)) ** 4
    weights = np.einsum("nk,nkb->nb", shares / shares.sum(axis=1, keepdims=True), skin.weights[nearest])
    # The scan's points are too far apart to show both sides of a hand, and the fitted hands do.
    kept = weights[:, _IN_HAND].sum(axis=1) < 0.7
    points, normals, weights, distances = points[kept], normals[kept], weights[kept], distances[kept]
    hands = skin.weights[:, _IN_HAND].sum(axis=1) >= 0.7
    holes = hands | (KDTree(keys[1][kept]).query(keys[0])[0] > GAP * scan.size)
    rigidity = np.append(
        1 / (1 + (distances[:, 0] / (FAR_CLOTH * scan.size)) ** 4), np.where(hands, 1, FILLED_RIGIDITY)[holes]
    )
    order = np.random.default_rng(0).permutation(len(rigidity))
    scanned, filled = (points, normals, weights), (places, facing, skin.weights)
    points, normals, weights = (
        np.concatenate([a, b[holes]])[order].astype(np.float32) for a, b in zip(scanned, filled, strict=True)
    )
    edges = find_edges(points, normals, frame, scan.size)
    posed = SubjectModel(
        skeleton.rest, skeleton.rest_tails, points, normals, weights, rigidity[order].astype(np.float32), edges
    )
    blend = posed.posed_like(pose).blend(posed.skin)
    undo = _inverses(blend)
    edges[:, GRADIENT] = rotate(undo, edges[:, GRADIENT])
    return replace(posed, points=rotate(undo, points - blend[..., 3]), normals=unit(rotate(undo, normals)))


def _inverses(blend: Floats) -> Floats:
    """A blend of opposed bones is nearly flat, and its plain inverse would fling a point away."""
    linear = blend[..., :3]
    square = linear.swapaxes(1, 2) @ linear + np.float32(1e-3) * np.eye(3, dtype=np.float32)
    return np.linalg.solve(square, linear.swapaxes(1, 2)) * np.float32(1.001)


def with_loose_joints(
    model: SubjectModel, bound: Pose, size: float, symmetric: bool, is_skirted: bool
) -> tuple[BindPose, Skin]:
    """A rig whose modes move its joints' centres, and a skin that stays where it is in the `bound` pose."""
    spreads = CENTRE_SPREAD | (UNDER_A_SKIRT if is_skirted else {})
    modes = []
    for name in BODY_JOINTS:
        twin = opposite(name)
        if kind_of(name) in CENTRE_SPREAD and not (symmetric and name.startswith("right")):
            for axis in np.eye(3)[1 if twin == name else 0 :]:
                mode = np.zeros((_BONES, 3))
                mode[JOINT[twin]] = axis * [-1, 1, 1] * symmetric
                mode[JOINT[name]] = axis
                modes.append(mode * spreads[kind_of(name)] * size)
    moves = np.stack(modes, axis=-1)
    ends = np.linalg.norm(model.rest_tails[:, None] - model.rest, axis=2) < 1e-4
    ends[np.arange(_BONES)[:, None] != PARENTS] = False
    shifts = (forward_kinematics(HIERARCHY, bound.rotations, moves) - bound.rotations @ moves).reshape(_BONES, -1)
    drift = (model.weights @ shifts.astype(np.float32)).reshape(len(model.points), 3, -1)
    skin = replace(model.skin, modes=-_inverses(bound.blend(model.skin)) @ drift)
    joints, tails = _on_bones(model.rest, moves), _on_bones(model.rest_tails, np.tensordot(ends, moves, 1))
    return replace(model.bind_pose, joints=joints, tails=tails), skin
