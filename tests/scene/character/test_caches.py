"""Alembic, USD and numbered PLY frames."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from volpose_addon.core.model.surface import Textures
from volpose_addon.formats.scans.readers import read_scan
from volpose_addon.formats.takes.virtual_take import open_source

USD_PYTHON = os.environ.get("VOLPOSE_USD_PYTHON")


@pytest.fixture
def skin(make, sample):
    """Textured, with a shape key that swells through the take."""
    from volpose_addon.scene.characters import skins_of

    image = np.full((8, 8, 3), (200, 40, 10), np.uint8)
    textures = Textures((image,), np.zeros(len(sample.faces), int), sample.points[sample.faces][..., ::2] / 2 % 1)
    (made,) = skins_of(make(replace(sample, colours=None, textures=textures)))
    made.shape_key_add()
    key = made.shape_key_add(name="Swell")
    key.data.foreach_set("co", np.ravel([1.05 * point.co for point in key.data]))
    for frame, key.value in ((11, 0), (19, 1)):
        key.keyframe_insert("value", frame=frame)
    return made


@pytest.mark.parametrize("kind", ["abc", "usd"])
def test_a_cache_comes_back_the_same(bpy, skin, seen, apart, census, tmp_path, kind):
    shapes, before = [seen([skin], frame) for frame in (11, 14, 19)], census()
    assert bpy.ops.volpose.export(filepath=str(tmp_path / f"Zoë.{kind}")) == {"FINISHED"}
    assert census() == before
    old, render = set(bpy.data.objects), bpy.context.scene.render
    render.fps, render.fps_base = 30, 1.001
    getattr(bpy.ops.wm, "usd_import" if kind == "usd" else "alembic_import")(filepath=str(tmp_path / f"Zoë.{kind}"))
    (mesh,) = (each for each in set(bpy.data.objects) - old if each.type == "MESH")
    assert all(apart(seen([mesh], frame), shape) < 0.002 for frame, shape in zip((0, 3, 8), shapes, strict=True))
    assert mesh.data.uv_layers
    if kind == "usd":
        material = mesh.data.materials[mesh.data.polygons[0].material_index]
        (picture,) = (node.image for node in material.node_tree.nodes if node.type == "TEX_IMAGE")
        assert "Zoë_usd" in picture.filepath and np.allclose(picture.pixels[:3], (0.78, 0.16, 0.04), atol=0.02)


@pytest.mark.skipif(not USD_PYTHON, reason="set VOLPOSE_USD_PYTHON to a Python that has usd-core")
def test_pixars_usd_finds_no_fault_and_skins_it_alike(bpy, skin, seen, apart, tmp_path):
    shape = seen([skin], 19)
    bpy.ops.volpose.export(filepath=str(tmp_path / "a.usd"))
    command = [USD_PYTHON, Path(__file__).with_name("in_usd_core.py"), tmp_path / "a.usd"]
    found = json.loads(subprocess.check_output(command))
    assert found["faults"] == [] and apart(found["metres"] * np.array(found["points"]), shape) < 0.002


def test_numbered_frames_are_a_take_again(bpy, skin, seen, tmp_path):
    assert bpy.ops.volpose.export(filepath=str(tmp_path / "walk.ply")) == {"FINISHED"}
    source = open_source(tmp_path / "walk_ply")
    assert list(source.numbers) == list(range(11, 20)) and source.fps == pytest.approx(29.97, abs=0.001)
    frame = read_scan(tmp_path / "walk_ply/walk_0018.ply")
    assert np.allclose(frame.points, seen([skin], 18), atol=1e-4)
    assert np.allclose(frame.textures.images[0], (200, 40, 10), atol=3) and (frame.colours == (200, 40, 10)).all()
    with pytest.raises(RuntimeError, match="already holds files"):
        bpy.ops.volpose.export(filepath=str(tmp_path / "walk.ply"))
