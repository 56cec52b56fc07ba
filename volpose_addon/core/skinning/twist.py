"""Twist bones. Each turns half as far as a joint, so that linear blend skinning never blends over more than that.

A blend of two bones that are 90 degrees apart keeps 71% of a limb's girth, and one over 45 degrees keeps 92%.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats, Mask
from ..model.kinematics import ancestor_matrix
from ..model.rotations import unit
from ..model.skeleton import SIDES, Joints, Role

SHARE = 0.5  # of a joint's turn


@dataclass(frozen=True)
class Twist:
    """Places along the limb are shares of its length."""

    limb: str  # the joint whose bone it lies on, and takes its weights from
    source: str  # the joint whose turn it follows
    parent: str
    span: tuple[float, float]  # its head and tail
    fade: tuple[float, float] | None  # where it takes none and all of the limb's weight

    @property
    def swings(self) -> bool:
        """Whether it follows the joint's whole turn, and not only its roll."""
        return self.fade is None

    @property
    def share(self) -> float:
        """A bone that hangs from the joint that it follows has to turn back."""
        return SHARE - 1 if self.parent == self.source else SHARE


TWISTS = {
    f"{side}_{name}": Twist(f"{side}_{limb}", f"{side}_{source}", f"{side}_{parent}", span, fade)
    for side in SIDES
    for name, limb, source, parent, span, fade in (
        ("shoulder_half", "shoulder", "shoulder", "clavicle", (0, 0.2), None),
        ("shoulder_twist", "shoulder", "shoulder", "shoulder", (0.2, 0.5), (0.85, 0.25)),
        ("elbow_twist", "elbow", "elbow", "elbow", (0.2, 0.5), (0.5, 0.1)),
        ("wrist_twist", "elbow", "wrist", "elbow", (0.6, 0.9), (0.5, 0.9)),
        ("hip_twist", "hip", "hip", "hip", (0.2, 0.5), (0.85, 0.25)),
    )
}


def with_twists(pose: Joints, rest: Joints) -> Joints:
    """The pose with TWISTS after its own bones, turned as their constraints would for bones that lie at `rest`."""
    turns, axes = pose.rotations @ rest.rotations.swapaxes(1, 2), unit(rest.tails - rest.positions)
    skeleton, limbs, rotations = pose.skeleton, [], []
    for name, twist in TWISTS.items():
        limb, source, parent = map(pose.names.index, (twist.limb, twist.source, twist.parent))
        local = Rotation.from_matrix(turns[pose.parents[source]].T @ turns[source])
        x, y, z, w = local.as_quat(canonical=True)
        vector = local.as_rotvec() if twist.swings else 2 * np.arctan2(axes[source] @ (x, y, z), w) * axes[limb]
        rotations.append(turns[parent] @ Rotation.from_rotvec(twist.share * vector).as_matrix() @ rest.rotations[limb])
        skeleton = skeleton.with_bone(name, twist.parent, Role.TWIST)
        limbs.append(limb)
    spans = np.array([twist.span for twist in TWISTS.values()])
    heads = pose.positions[limbs] + spans[:, :1] * (pose.tails - pose.positions)[limbs]
    lengths = np.diff(spans) * np.einsum("jba,jb->ja", pose.rotations, pose.tails - pose.positions)[limbs]
    added = heads, heads + np.einsum("jab,jb->ja", rotations, lengths), np.array(rotations), pose.confidence[limbs]
    own = pose.positions, pose.tails, pose.rotations, pose.confidence
    return Joints(skeleton, *(np.concatenate(pair) for pair in zip(own, added, strict=True)))


def shared_with_twists(table: Floats, points: Floats, rest: Joints, takers: Mask | None = None) -> Floats:
    """(n, joints + TWISTS) weights from (n, joints), for points at rest. Only the `takers` among TWISTS get any."""
    count = len(rest.names)
    shared = np.hstack([table, np.zeros((len(table), len(TWISTS)), table.dtype)])
    for column, twist in enumerate(TWISTS.values(), count):
        if takers is not None and not takers[column - count]:
            continue
        limb = rest.names.index(twist.limb)
        rows = np.flatnonzero(shared[:, limb])
        if twist.fade is None:
            # What the limb and the trunk have in common goes to the bone that is halfway between them.
            is_limb = ancestor_matrix(rest.parents)[:, limb] > 0
            trunk = np.ix_(rows, np.flatnonzero(~is_limb))
            others = shared[trunk].sum(axis=1)
            taken = np.minimum(shared[rows, limb], others)
            shared[trunk] *= (1 - taken / np.maximum(others, 1e-9))[:, None]
            shared[rows, column] = 2 * taken
        else:
            bone, (none, whole) = rest.tails[limb] - rest.positions[limb], twist.fade
            along = (points[rows] - rest.positions[limb]) @ bone / (bone @ bone + 1e-12)
            taken = shared[rows, column] = shared[rows, limb] * np.clip((along - none) / (whole - none), 0, 1)
        shared[rows, limb] -= taken
    return shared
