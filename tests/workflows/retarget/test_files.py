import base64
import json
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon import api
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.placement import IN_METRES, Placement
from volpose_addon.export.result_json import write_motion
from volpose_addon.formats.clips.bone_map import read_bone_map, write_bone_map
from volpose_addon.workflows.retarget import read_clips, retarget_clip

BVH = """HIERARCHY
ROOT Bip01 Pelvis
{
  OFFSET 9 9 9
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Arm
  {
    OFFSET 0 2.5 0
    CHANNELS 3 Yrotation Xrotation Zrotation
    End Site
    {
      OFFSET 1 0 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.033333
0 0 0 0 0 0 0 0 0
1 2 3 90 90 0 0 0 90.0
"""


def read(path):
    return read_clips(path, with_blender=None)


@pytest.mark.parametrize(
    "data",
    [
        BVH.encode(),
        BVH.replace("\n", "\r\n").encode("utf-16"),
        BVH.replace("\n", "\r").replace(".", ",").encode("utf-8-sig"),
        re.sub(r"\s+{", " {", BVH).replace("0.033333", "0.033").replace("Frames: 2", "Frames: 3").encode(),
    ],
    ids=["plain", "utf-16", "decimal commas", "loosely written"],
)
def test_a_bvh_is_read_however_it_was_saved(tmp_path, data):
    (tmp_path / "a.bvh").write_bytes(data)
    (clip,) = read(tmp_path / "a.bvh")
    assert (clip.bones, clip.fps) == (("Bip01 Pelvis", "Arm", "Arm End"), 30)
    assert clip.frames.positions[1] == pytest.approx(np.array([[1, 2, 3], [1, 2, 5.5], [1, 2, 6.5]]))


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (" 0 0 90.0", "", "cut short"),
        ("90.0", "nan", "has nan in its frames"),
        ("90.0", "x", "not a number"),
        ("0.033333", "0", "0 seconds for a frame"),
        ("Frames: 2", "Frames: 999999999", "too much"),
        ("}\nMOTION", "MOTION", "no whole HIERARCHY"),
        ("CHANNELS 3", "CHANNELS 4", "CHANNELS of Arm"),
    ],
)
def test_a_damaged_bvh_gets_a_sentence(tmp_path, old, new, says):
    (tmp_path / "a.bvh").write_text(BVH.replace(old, new))
    with pytest.raises(VolPoseError, match=f"^a.bvh .*{says}"):
        read(tmp_path / "a.bvh")


def gltf(interpolation):
    turn = Rotation.from_euler("z", [[0], [60], [120]], degrees=True).as_quat()
    values = np.stack([0 * turn, turn, 0 * turn], axis=1) if interpolation == "CUBICSPLINE" else turn
    data = np.append([0, 0.5, 1], values).astype("<f4").tobytes()
    layouts = (("SCALAR", 3, 0), ("VEC4", values.size // 4, 12))
    return {
        "nodes": [{"name": "tip", "translation": [1, 0, 0]}, {"name": "arm", "children": [0], "scale": [2, 2, 2]}],
        "buffers": [{"uri": f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"}],
        "bufferViews": [{"buffer": 0}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": t, "count": n, "byteOffset": at} for t, n, at in layouts
        ],
        "animations": [
            {
                "samplers": [{"input": 0, "output": 1, "interpolation": interpolation}],
                "channels": [{"sampler": 0, "target": {"node": 1, "path": "rotation"}}],
            }
        ],
    }


@pytest.mark.parametrize(("interpolation", "angle"), [("LINEAR", 15), ("STEP", 0), ("CUBICSPLINE", 9.1)])
def test_gltf_keys_are_interpolated_as_the_file_says(tmp_path, interpolation, angle):
    (tmp_path / "a.gltf").write_text(json.dumps(gltf(interpolation)))
    (clip,) = read(tmp_path / "a.gltf")
    x, y, _ = clip.frames.positions[3, clip.bones.index("tip")]
    assert (clip.fps, len(clip.frames), np.hypot(x, y)) == (24, 25, pytest.approx(2))
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(angle, abs=0.2)


def test_meshopt_keys_are_unpacked(tmp_path):
    import meshopt

    document = gltf("LINEAR")
    words = np.frombuffer(base64.b64decode(document["buffers"][0]["uri"].partition(",")[2]), "<f4")
    (tmp_path / "keys.bin").write_bytes(packed := meshopt.encode_gltf_buffer(words[:, None].copy(), "ATTRIBUTES"))
    how = {"buffer": 0, "byteLength": len(packed), "mode": "ATTRIBUTES", "byteStride": 4, "count": len(words)}
    (tmp_path / "a.gltf").write_text(json.dumps(document))
    document |= {"buffers": [{"uri": "keys.bin"}], "bufferViews": [{"extensions": {"EXT_meshopt_compression": how}}]}
    (tmp_path / "b.gltf").write_text(json.dumps(document))
    (plain,), (unpacked,) = read(tmp_path / "a.gltf"), read(tmp_path / "b.gltf")
    assert (unpacked.name, unpacked.frames.positions.tolist()) == ("b", plain.frames.positions.tolist())


def test_no_damage_to_a_clip_raises_anything_but_a_sentence(tmp_path, walk, write_walk, dwarf):
    write_motion(tmp_path / "a.json", walk.bridged(walk.frames[:2]), Placement("m", "z", 1, np.zeros(3)), "fit")
    (tmp_path / "a.gltf").write_text(json.dumps(gltf("LINEAR")))
    rng, refused = np.random.default_rng(0), 0
    for path in (tmp_path / "a.json", tmp_path / "a.gltf", write_walk(tmp_path / "a.bvh")):
        words = re.split(r"(\W)", path.read_text())
        for _ in range(40):
            damaged = list(words)
            damaged[rng.integers(min(len(words), 1500))] = str(rng.choice(["", "0", "1", "-1", "999999999999", "null"]))
            path.write_text("".join(damaged))
            refused += 1
            with suppress(VolPoseError):
                assert np.isfinite(retarget_clip(read(path)[0], dwarf).motion.positions).all()
                refused -= 1
    assert 40 < refused < 120


def test_a_map_is_saved_and_may_be_typed_loosely(tmp_path):
    write_bone_map(tmp_path / "map.json", {"pelvis": "Hüfte", "left_toe": ""})
    assert read_bone_map(tmp_path / "map.json") == {"pelvis": "Hüfte", "left_toe": ""}
    (tmp_path / "map.json").write_text('{"Left Hip": "Thigh.L", "neck": null}')
    assert read_bone_map(tmp_path / "map.json") == {"left_hip": "Thigh.L", "neck": ""}
    (tmp_path / "map.json").write_text('{"tail": "Tail"}')
    with pytest.raises(VolPoseError, match="'tail', which is not a joint"):
        read_bone_map(tmp_path / "map.json")


def test_a_videos_result_is_taken_out_of_its_camera(tmp_path, walk):
    turn, shift = Rotation.from_euler("xz", [115, 20], degrees=True).as_matrix(), np.array([0.2, 1, 4])
    seen = replace(walk, root=walk.root @ turn.T + shift, rotations=turn @ walk.rotations)
    write_motion(tmp_path / "shot.json", seen, IN_METRES, "fit", up="-y", R=turn.tolist(), t=shift.tolist())
    assert read(tmp_path / "shot.json")[0].frames.positions == pytest.approx(walk.positions, abs=1e-5)


def test_the_api_takes_a_file_a_result_json_or_a_result(tmp_path, sample, walk, write_walk, check_follows):
    scan = api.rig(api.scan(sample.points, sample.colours, sample.faces), api.Settings(fingers=False))
    write_motion(tmp_path / "take.json", walk, Placement("mm", "y", 0.001, np.zeros(3)), "fit")
    results = api.retarget(write_walk(tmp_path / "walk.bvh"), scan) | api.retarget(tmp_path / "take.json", scan)
    results |= api.retarget(results["walk"], scan)
    assert list(results) == ["walk", "take", "Take"]
    for result in results.values():
        check_follows({joint: result.joint(joint) for joint in result.joint_names})
        assert 0.04 < result.joint("left_ankle")[:, 2].min() < 0.12
