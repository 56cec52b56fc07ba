"""Time binding beside Blender's automatic weights, on the sample figure at several densities.

python -m benchmarks.binding_speed

weights: `bind` alone. character: the copy, its weights, separation, vertex groups, rest pose, bones and action.
Seconds are processor time on all threads together, the best of three.
"""

import time
import timeit
from functools import partial

import bpy
import numpy as np

import volpose_addon
from volpose_addon.cli.terminal import keep_exit_status, silenced
from volpose_addon.core.body_model.sample import sample_figure, sample_pose
from volpose_addon.core.body_model.template import template
from volpose_addon.core.geometry.point_cloud import sample
from volpose_addon.core.model.motion import Motion
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import ALL_JOINTS, HUMAN, Joints
from volpose_addon.core.model.surface import Surface
from volpose_addon.core.skinning.binding import bind
from volpose_addon.core.skinning.proxy_body import template_proxy
from volpose_addon.scene.builders.character import build_character
from volpose_addon.scene.context import temporary_data
from volpose_addon.scene.mesh_extraction import read_surface
from volpose_addon.scene.objects import add_scan

from .deformation import automatic_weights
from .tables import markdown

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
    proxy, row = template_proxy(pose), {}
    with temporary_data():
        build = partial(build_character, "a", [add_scan("a", surface)], Motion.still(joints), 0, proxy, Settings())
        for name, work in ("weights", partial(bind, surface, joints, proxy)), ("character", build):
            row[name] = min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))
        if surface.faces is not None and len(surface.points) < PEER_LIMIT:
            row["automatic"] = timeit.timeit(
                partial(automatic_weights, surface.points, surface.faces, joints), timer=time.process_time, number=1
            )
    return row


def main() -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    volpose_addon.register()
    rows = {}
    with silenced():
        for count in (50_000, 1_000_000):
            rows[f"mesh, {count:,}"] = timings(dense_mesh(count))
            rows[f"cloud, {count:,}"] = timings(Surface(sample(sample_figure(), count).points))
    print(markdown("scan", rows, digits=2))
    keep_exit_status(0)


if __name__ == "__main__":
    main()
