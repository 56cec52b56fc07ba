"""Fixtures for the tests that run in real Blender. Tests that use none of them never import bpy."""

import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import volpose_addon
from volpose_addon.cli.terminal import keep_exit_status

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "_addon" in item.fixturenames:
            item.add_marker("blender")


def pytest_sessionfinish(exitstatus):
    keep_exit_status(int(exitstatus))


@pytest.fixture(scope="session")
def real_scans():
    if not (DATA / "scans").is_dir():
        pytest.skip("the real scans in ../shared/data are absent")
    return DATA / "scans"


@pytest.fixture(scope="session")
def in_browser():
    """Makes the calls that browser/run.cjs knows, on the files in a folder. Pictures come back as BGRA arrays."""
    import cv2

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    modules = Path(os.environ.get("NODE_PATH", Path(__file__).parents[1] / "node_modules"))
    if not (chromium and (modules / "playwright-core").is_dir()):
        pytest.skip("needs Chromium, and what .ci/setup gets from npm")

    def decoded(state):
        if "picture" in state:
            data = np.frombuffer(base64.b64decode(state["picture"]), np.uint8)
            state["picture"] = cv2.imdecode(data, cv2.IMREAD_UNCHANGED).astype(int)
        return state

    def run(folder, *calls):
        command = ["node", Path(__file__).parent / "browser/run.cjs", chromium, folder]
        given = {"input": json.dumps(calls).encode(), "env": os.environ | {"NODE_PATH": str(modules)}}
        done = subprocess.run(command, capture_output=True, **given)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout, object_hook=decoded)

    return run


@pytest.fixture(scope="session")
def sample():
    from volpose_addon.core.body_model.sample import sample_figure

    return sample_figure()


@pytest.fixture(scope="session")
def sample_joints(sample):
    """Where the pipeline itself, with no file or scene in between, puts the sample's joints."""
    from volpose_addon.core.model.settings import Settings
    from volpose_addon.core.pipeline import Session

    estimate = Session(sample).solve(Settings(renderer="points"))
    return dict(zip(estimate.joints.names, estimate.placement.to_scan(estimate.joints.positions), strict=True))


@pytest.fixture(scope="session")
def write_cloud(sample):
    """Writes points on the sample as a PLY, moved by a 3x3 matrix and a shift."""
    from volpose_addon.core.geometry.point_cloud import sample as spread

    cloud = spread(sample, 60_000)

    def write(path, linear=None, shift=0.0, points=None):
        points = cloud.points @ (np.eye(3) if linear is None else linear).T + shift if points is None else points
        rows = np.zeros(len(points), [("xyz", "<f8", 3), ("rgb", "u1", 3)])
        rows["xyz"], rows["rgb"] = points, cloud.colours[: len(points)]
        fields = [f"property double {n}" for n in "xyz"] + [f"property uchar {n}" for n in ("red", "green", "blue")]
        header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}", *fields, "end_header\n"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("\n".join(header).encode() + rows.tobytes())
        return path

    return write


@pytest.fixture(scope="session")
def _addon():
    from volpose_addon import registration

    if not registration.is_registered():
        volpose_addon.register()
    yield
    volpose_addon.unregister()


@pytest.fixture
def bpy(_addon):
    """Blender with the add-on and an empty scene. No file is loaded, since that would restart the worker."""
    import bpy

    from volpose_addon.scene.context import set_mode

    set_mode("OBJECT")
    kinds = ("objects", "meshes", "armatures", "cameras", "materials", "images", "node_groups", "collections")
    bpy.data.batch_remove([block for kind in kinds for block in getattr(bpy.data, kind)])
    bpy.context.scene.property_unset("volpose")
    bpy.context.scene.unit_settings.scale_length = 1
    bpy.context.view_layer.update()
    return bpy


@pytest.fixture
def census(bpy):
    """Lists everything in the file, to show that something left no trace."""
    kinds = [p.identifier for p in bpy.data.bl_rna.properties if p.type == "COLLECTION" and p.identifier != "all_ids"]
    return lambda: {(kind, block.name) for kind in kinds for block in getattr(bpy.data, kind)}


@pytest.fixture(scope="session")
def fuse():
    """Makes one closed skin round a coloured cloud, as a scanner does."""
    from scipy import ndimage
    from scipy.spatial import KDTree

    from volpose_addon.core.geometry.surface_nets import surface_nets, well_composed
    from volpose_addon.core.model.surface import Surface

    def skin(points, colours, step=0.008):
        corner = points.min(axis=0) - 6 * step
        cells = np.rint((points - corner) / step).astype(int)
        solid = np.zeros(cells.max(axis=0) + 7, bool)
        solid[tuple(cells.T)] = True
        solid = ndimage.binary_fill_holes(ndimage.binary_dilation(solid, iterations=2))
        solid = ndimage.binary_erosion(solid, iterations=2)
        well_composed(field := 0.55 - ndimage.gaussian_filter(solid.astype(np.float32), 0.8))
        places, faces = surface_nets(field)
        places = corner + step * places
        return Surface(places, colours[KDTree(points).query(places)[1]], faces)

    return skin


@pytest.fixture(scope="session")
def fused(fuse):
    """The sample with its arms at its sides and its hands on its thighs, in one skin."""
    from dataclasses import replace
    from types import SimpleNamespace

    from volpose_addon.core.body_model.sample import sample_figure, sample_pose
    from volpose_addon.core.body_model.template import JOINT, template
    from volpose_addon.core.geometry.point_cloud import sample as spread
    from volpose_addon.core.model.skeleton import HUMAN, SIDES, Joints
    from volpose_addon.core.skinning.proxy_body import template_proxy

    angles = sample_pose().angles.copy()
    for side in SIDES:
        for joint, degrees in {"shoulder": (0, 0, 84), "elbow": (0, 8, 0), "hip": 0, "knee": 0, "ankle": 0}.items():
            angles[JOINT[f"{side}_{joint}"]] = np.radians(degrees)
    pose = replace(sample_pose(), angles=angles)
    cloud = spread(sample_figure(pose), 150_000)
    surface = fuse(cloud.points, cloud.colours)
    joints = Joints(HUMAN, pose.joints, pose.skinned(template().tails), pose.rotations, np.ones(52))
    return SimpleNamespace(surface=surface, pose=pose, joints=joints, proxy=template_proxy(pose))


@pytest.fixture(scope="session")
def lacking(sample):
    """Makes the sample with only a share of some bones, and open where it ends."""
    from dataclasses import replace
    from types import SimpleNamespace

    from volpose_addon.core.body_model.sample import sample_pose
    from volpose_addon.core.body_model.template import template, template_mesh
    from volpose_addon.core.geometry.half_edges import compacted
    from volpose_addon.core.model.skeleton import HUMAN, Joints, Role
    from volpose_addon.core.model.surface import Surface
    from volpose_addon.core.skinning.proxy_body import template_proxy, within_extents

    def make(**shares):
        pose, extents = sample_pose(), []
        for name, parent, role in zip(HUMAN.names, HUMAN.parents, HUMAN.roles, strict=True):
            extents.append(shares.get(name, float(role == Role.TRUNK or extents[parent] == 1)))
        skeleton, tails = replace(HUMAN, extents=tuple(extents)), pose.skinned(template().tails)
        joints = Joints(skeleton, pose.joints, tails, pose.rotations, np.sign(extents))
        kept = within_extents(sample.points, template_mesh()[0].bones, joints)
        used, faces = compacted(sample.faces[kept[sample.faces].all(axis=1)], len(kept))
        surface = Surface(sample.points[used], sample.colours[used], faces)
        return SimpleNamespace(surface=surface, joints=joints, proxy=template_proxy(pose))

    return make


@pytest.fixture(scope="session")
def amputee(lacking):
    return lacking(right_elbow=0.5, left_hip=0.6)
