"""A body for a motion that comes without a scan: the template, stretched over the motion's bones."""

from dataclasses import replace

import numpy as np

from ..body_model.template import Skin, template, template_mesh
from ..model.arrays import Floats
from ..model.kinematics import blend_bones, transform
from ..model.motion import Motion
from ..model.surface import Surface
from ..skinning.proxy_body import ProxyBody
from .kinematic_model import size_of

GREY = (170, 170, 175)


def mannequin(motion: Motion) -> tuple[Surface, Motion, ProxyBody]:
    """Its mesh, the one pose that the mesh stands in, and its skin weights."""
    whole, (mesh, faces) = template(), template_mesh()
    rotations, confidence = whole.to_t_pose.swapaxes(1, 2)[None], motion.confidence.mean(axis=0, keepdims=True)
    still = replace(motion, frames=motion.frames[:1], root=np.zeros((1, 3)), rotations=rotations, confidence=confidence)
    linear = np.tile(np.eye(3) * size_of(motion.rest), (len(motion.names), 1, 1))

    def stretched(skin: Skin) -> Floats:
        return transform(blend_bones(skin.weights, linear, whole.joints.points, still.positions[0]), skin.points)

    points, body = stretched(mesh), sum(whole.hands.values(), whole.body)
    lift = np.array([0, 0, -points[:, 2].min()])
    surface = Surface(points + lift, np.tile(np.array(GREY, np.uint8), (len(points), 1)), faces)
    return surface, replace(still, root=lift[None]), ProxyBody(stretched(body) + lift, body.normals, body.weights)
