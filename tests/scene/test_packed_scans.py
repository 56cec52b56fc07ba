"""Scans that must be unpacked before Blender's importers can read them."""

import json
import struct
import zipfile

import cv2
import meshopt
import numpy as np
import pytest


def write_glb(path, surface, is_packed):
    """Standing on Y."""
    points, faces = (surface.points[:, [0, 2, 1]] * [1, 1, -1]).astype("<f4", order="C"), surface.faces.astype("<u4")
    views, data, plain = [], b"", 0
    for values, mode, stride in ((points, "ATTRIBUTES", 12), (faces.ravel(), "TRIANGLES", 4)):
        content = meshopt.encode_gltf_buffer(values, mode) if is_packed else values.tobytes()
        view = {"buffer": 0, "byteOffset": len(data), "byteLength": len(content)}
        if is_packed:
            packed = view | {"mode": mode, "byteStride": stride, "count": len(values)}
            view = {"buffer": 1, "byteOffset": plain, "byteLength": values.nbytes}
            view["extensions"] = {"EXT_meshopt_compression": packed}
        views.append(view)
        data, plain = data + content + bytes(-len(content) % 4), plain + values.nbytes
    document = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": len(data)}, {"byteLength": plain}][: 1 + is_packed],
        "bufferViews": views,
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": len(points), "type": "VEC3"},
            {"bufferView": 1, "componentType": 5125, "count": faces.size, "type": "SCALAR"},
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
        "extensionsUsed": ["EXT_meshopt_compression" if is_packed else "VRMC_vrm"],
        "extensionsRequired": ["EXT_meshopt_compression"] * is_packed,
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + len(data), len(text), b"JSON")
    path.write_bytes(header + text + struct.pack("<I4s", len(data), b"BIN\0") + data)
    return str(path)


@pytest.mark.parametrize("name", ["packed.glb", "avatar.vrm"])
def test_a_meshopt_glb_and_a_vrm_are_meshes(bpy, sample, tmp_path, name):
    from volpose_addon.scene.mesh_extraction import read_surface

    assert bpy.ops.volpose.import_scan(filepath=write_glb(tmp_path / name, sample, name == "packed.glb")) == {
        "FINISHED"
    }
    found = read_surface([bpy.context.object])
    assert found.points[found.faces].mean(axis=1) == pytest.approx(sample.points[sample.faces].mean(axis=1), abs=1e-5)


def test_a_zipped_obj_keeps_its_texture(bpy, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))  # after which pictures get relative paths
    with zipfile.ZipFile(tmp_path / "scan.zip", "w") as archive:
        archive.writestr("s/a.obj", "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 0 1.7\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n")
        archive.writestr("s/a.mtl", "newmtl m\nmap_Kd maps/a.png\n")
        archive.writestr("s/maps/a.png", cv2.imencode(".png", np.zeros((2, 2, 3), np.uint8))[1].tobytes())
    assert bpy.ops.volpose.import_scan(filepath=str(tmp_path / "scan.zip")) == {"FINISHED"}
    assert bpy.data.images["a.png"].packed_file
