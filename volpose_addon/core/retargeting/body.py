"""What a clip is put on: a VolPose skeleton, or any humanoid armature seen as one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry.transforms import rigid
from ..model.arrays import Floats
from ..model.motion import Motion
from ..model.rotations import turn
from ..model.skeleton import ALL_JOINTS, FRONT, HUMAN, LEFT, NEXT, SIDES, UP, Joints
from .bone_map import Bones
from .clip import Clip, Poses
from .ground import ANKLE_HEIGHT, FOOT
from .reference_pose import Figure, is_symmetric, t_pose_turns

TOES = 0.07  # leg lengths
SKULL = np.array([[-0.09, -0.12, 0], [0.09, 0.11, 0.2]])  # likewise, where there is no skin to measure
STANDING = 0.7  # the cosine between the world's up and a figure that stands along it


@dataclass(frozen=True)
class Body:
    skeleton: Motion  # with the limbs and the toes, and any of the other human joints
    floor: float  # under the feet of its T-pose, whose pelvis is at the origin
    skull: Floats | None = None  # (2, 3): the corners of the head's box in a T-pose, from its joint

    @classmethod
    def of(cls, joints: Joints, ankle_height: float | None = None) -> "Body":
        """From any pose of it. The height is that of a standing ankle over the floor."""
        body = cls(Motion.still(joints).only(tuple(name for name in joints.names if name in HUMAN.names)), 0)
        if ankle_height is None or not 0 <= ankle_height < body.figure.leg:
            ankle_height = ANKLE_HEIGHT * body.figure.leg
        return replace(body, floor=float(body.figure.between("ankle")[0, 2] - ankle_height))

    def with_skin(self, points: Floats, rest: Joints) -> "Body":
        """From the (n, 3) points of a skin that stands in `rest`, with its hands no higher than its shoulders."""
        if "head" not in rest.names:
            return self
        joint = rest.names.index("head")
        own = (points[:: len(points) // 20_000 + 1] - rest.positions[joint]) @ rest.rotations[joint]
        top = np.quantile(own[:, 2], 0.999) if len(own) else 0
        own = own[own[:, 2] > top / 5]  # clear of the arms, on a figure with no neck
        if top <= 0 or len(own) < 20:
            return self
        return replace(self, skull=np.column_stack([np.quantile(own[:, :2], [0.01, 0.99], axis=0), [0, top]]))

    @property
    def head(self) -> tuple[Floats, Floats]:
        """The centre and the radii of its ellipsoid."""
        low, high = SKULL * self.figure.leg if self.skull is None else self.skull
        return (low + high) / 2, (high - low) / 2

    @cached_property
    def figure(self) -> Figure:
        rest = self.skeleton.rest[None]
        bones = {joint: index for index, joint in enumerate(self.skeleton.names)}
        return Figure.of(Poses(rest, np.broadcast_to(np.eye(3), (*rest.shape, 3))), bones)


def body_of(armature: Clip, bones: Bones, up: Floats) -> tuple[Body, Joints, Floats]:
    """An armature as a body, its rest pose in that body's space, and the 4x4 into that space.

    There it stands over the origin and faces -Y. `up` is the world's, in the armature's own space.
    """
    figure = Figure.of(armature.rests[:1], bones)
    own = figure.axes()[0] @ UP
    rotation = turn((up if up @ own > STANDING else own, figure.across("hip")[0]), (UP, LEFT))
    figure = replace(figure.turned(rotation), up=UP)
    turns, at = t_pose_turns(figure, figure if is_symmetric(figure) else None), dict(figure.positions)
    for side in SIDES:
        ankle, toe = f"{side}_ankle", f"{side}_toe"
        turns[toe] = turns[ankle]
        at.setdefault(toe, at[ankle] + turns[ankle] @ FOOT * figure.leg)
    names = [joint for joint in ALL_JOINTS if joint in at]
    skeleton, positions = HUMAN.only(names), np.array([at[joint][0] for joint in names])
    rotations = np.array([turns[joint if joint in turns else f"{joint.partition('_')[0]}_wrist"][0] for joint in names])
    tails = positions + 0.5 * (positions - positions[np.maximum(skeleton.parents, 0)])
    for index, joint in enumerate(names):
        if joint.endswith("toe"):
            tails[index] = positions[index] + rotations[index] @ FRONT * TOES * figure.leg
        elif joint in NEXT and NEXT[joint] in at:
            tails[index] = at[NEXT[joint]][0]
    ankles = figure.between("ankle")[0]
    rest = Joints(skeleton, positions, tails, rotations, np.ones(len(names)))
    body = Body.of(rest, ankles[2])
    origin = np.append(positions[0, :2], ankles[2] - body.figure.between("ankle")[0, 2] + body.floor)
    return body, replace(rest, positions=positions - origin, tails=tails - origin), rigid(rotation, -origin)
