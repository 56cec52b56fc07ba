"""The exports in programs that are not Blender: three.js and three-vrm, in Chromium."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from volpose_addon.core.model.skeleton import ALL_JOINTS
from volpose_addon.core.model.surface import Textures
from volpose_addon.core.skinning.presets import PRESETS


@pytest.fixture
def textured(sample):
    rows, columns = np.indices((64, 64))
    image = np.dstack([4 * rows, 128 + 120 * np.sin(columns), 0 * rows + 90]).astype(np.uint8)
    uvs = (sample.points[sample.faces][..., ::2] + np.array([1, 0.1])) / 2
    return replace(sample, colours=None, textures=Textures((image,), np.zeros(len(uvs), int), uvs))


@pytest.mark.parametrize("preset", ["mixamo", "unreal5"])
def test_three_js_plays_every_take_of_the_glb_and_the_fbx_alike(
    bpy, make, add_takes, in_browser, textured, tmp_path, preset
):
    motions = add_takes(make(textured, preset=preset, all_takes=True))
    for kind in ("glb", "fbx"):
        bpy.ops.volpose.export(filepath=str(tmp_path / f"a.{kind}"))
    bones = list(map(PRESETS[preset].name, ALL_JOINTS))
    times = {name: ((each.frames - each.frames[0]) / each.fps).tolist() for name, each in motions.items()}
    glb, fbx = in_browser(tmp_path, *(("play", f"a.{kind}", bones, times) for kind in ("glb", "fbx")))
    assert glb.keys() == fbx.keys() == motions.keys()
    for name, motion in motions.items():
        for positions, *states in zip(motion.positions, glb[name], fbx[name], strict=True):
            assert max(np.linalg.norm(state["joints"] - positions, axis=1).max() for state in states) < 0.001
            first, second = (state["picture"] for state in states)
            shown = (first[..., 3] > 0) | (second[..., 3] > 0)
            assert shown.mean() > 0.03 and first[shown, :3].std(axis=0).max() > 30
            assert np.abs(first - second)[shown].mean() < 3


@pytest.mark.parametrize("rest", ["a", "scanned"])
def test_three_vrm_finds_a_t_pose_on_the_ground_and_poses_the_humanoid(bpy, make, in_browser, tmp_path, rest):
    make(rest=rest, twist_bones=True, vrm_authors="Zoë")
    bpy.ops.volpose.export(filepath=str(tmp_path / "a.vrm"))
    (avatar,) = in_browser(tmp_path, ("pose", "a.vrm", {"leftUpperArm": [0, 0, np.pi / 2], "rightHand": [1, 0, 0]}))
    before, after = ({k: np.array(v) for k, v in avatar[when]["joints"].items()} for when in ("before", "after"))
    assert avatar["meta"]["metaVersion"] == "1" and avatar["meta"]["authors"] == ["Zoë"] and len(before) == 52
    arm = before["leftHand"] - before["leftUpperArm"]
    assert arm[0] > 0.999 * np.linalg.norm(arm) and before["leftToes"][1] < before["leftFoot"][1]
    assert after["leftHand"] - after["leftUpperArm"] == pytest.approx([0, 0, arm[0]], abs=0.01)
    rows = [np.flatnonzero(avatar[when]["picture"][..., 3].any(axis=1)) for when in ("before", "after")]
    assert 2.1 - 2.2 * (rows[0][-1] + 1) / 256 == pytest.approx(0, abs=0.01) and rows[1][0] < rows[0][0] - 20
    for bone, angle in {"mixamorigLeftArmHalf": np.pi / 4, "mixamorigRightForeArmRoll": 0.5}.items():
        first, second = (Rotation.from_quat(avatar[when]["turns"][bone]) for when in ("before", "after"))
        assert (first.inv() * second).magnitude() == pytest.approx(angle, abs=0.02)
