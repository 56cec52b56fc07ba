"""Binding beside Blender's automatic weights, on the sample figure at any density.

Seconds are processor time on all threads together, for the weights alone; VolPose's are the best of three.
"""

import time
import timeit
from functools import partial

import numpy as np

from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import template
from volpose_addon.core.model.skeleton import ALL_JOINTS, HUMAN, Joints
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.skinning.binding import bind
from volpose_addon.core.skinning.proxy_body import template_proxy
from volpose_addon.scene.context import temporary_data
from volpose_addon.scene.mesh_extraction import read_surface
from volpose_addon.scene.objects import add_scan

from .deformation import automatic_weights

PEER_LIMIT = 100_000  # vertices, past which bone heat takes minutes


def dense_mesh(vertices: int) -> Surface:
    """With a floating crumb, so that the mesh has to be edited as a real scan does."""
    figure = sample_figure()
    assert figure.faces is not None
    with temporary_data():
        scan = add_scan("dense", figure)
        remesh = scan.modifiers.new("Remesh", "REMESH")
        remesh.voxel_size = 0.005
        remesh.voxel_size *= np.sqrt(len(read_surface([scan]).points) / vertices)
        dense = read_surface([scan])
    assert dense.faces is not None
    crumb = len(dense.points) + np.arange(3)
    return Surface(np.vstack([dense.points, 1 + np.eye(3) / 100]), None, np.vstack([dense.faces, crumb]))


def timings(surface: Surface) -> dict[str, float]:
    pose = sample_pose()
    joints = Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(len(ALL_JOINTS)))
    work = partial(bind, surface, joints, template_proxy(pose))
    row = {"VolPose": min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))}
    with temporary_data():
        if surface.faces is not None and len(surface.points) < PEER_LIMIT:
            row["Automatic weights"] = timeit.timeit(
                partial(automatic_weights, surface.points, surface.faces, joints), timer=time.process_time, number=1
            )
    return row
