"""A character's UVs, cut like a sewing pattern: a front and a back for each part of the body, and the face whole."""

import numpy as np

from ..geometry.unwrapping import Unwrapper
from ..model.arrays import Floats, Indices
from ..model.skeleton import FRONT, LEFT, UP, Joints, kind_of
from ..skinning.proxy_body import body_size
from .detail import closeness

GUTTER = 4  # texels between charts, at least
CLOSE_DENSITY = 1.6  # times the body's texels along a length, on the face and hands
SEAM_SMOOTHING = 24  # steps from face to face
_FRONT_AND_BACK, _TOP_AND_BOTTOM = np.array([FRONT, -FRONT]), np.array([UP, -UP])
_HEAD = np.array([1.6 * FRONT + 0.2 * -UP, -FRONT, LEFT, -LEFT, UP])
# The bones that stand for a part: their radius in metres on an adult, and the ways that its charts face in a T-pose.
_PARTS = {
    "pelvis": (0.11, _FRONT_AND_BACK),
    "head": (0.09, _HEAD),
    "shoulder": (0.04, _FRONT_AND_BACK),
    "elbow": (0.04, _FRONT_AND_BACK),
    "wrist": (0.04, _TOP_AND_BOTTOM),
    "hip": (0.08, _FRONT_AND_BACK),
    "knee": (0.07, _FRONT_AND_BACK),
    "toe": (0.09, _TOP_AND_BOTTOM),
}


def character_uvs(points: Floats, faces: Indices, joints: Joints, side: int) -> Floats:
    """(faces, 3, 2), for a texture of that many texels a side. The mesh stands as the joints do."""
    mesh, size = Unwrapper(points, faces), body_size(joints)
    middles = mesh.corners.mean(axis=1).astype(np.float32)
    bones = [index for index, name in enumerate(joints.names) if kind_of(name) in _PARTS]
    gaps = []
    for bone in bones:
        head = joints.positions[bone]
        span = (joints.positions[joints.names.index("neck")] if bone == 0 else joints.tails[bone]) - head
        offsets, span = middles - head.astype(np.float32), span.astype(np.float32)
        offsets -= np.clip(offsets @ span / (span @ span + 1e-12), 0, 1)[:, None] * span
        gaps.append(np.linalg.norm(offsets, axis=1) - size * _PARTS[kind_of(joints.names[bone])][0])
    parts, normals = np.argmin(gaps, axis=0), mesh.smoothed(mesh.normals, SEAM_SMOOTHING)
    labels = np.zeros(len(faces), int)
    for part, bone in enumerate(bones):
        ways = _PARTS[kind_of(joints.names[bone])][1] @ joints.rotations[bone].T
        labels[parts == part] = len(_HEAD) * part + (normals[parts == part] @ ways.T).argmax(axis=1)
    return mesh.unwrap(labels, 1 + (CLOSE_DENSITY - 1) * closeness(middles, joints), min(side // GUTTER, 512))
