import json

import numpy as np
import pytest

from volpose_addon import api
from volpose_addon.formats.glb import Glb
from volpose_addon.formats.scans.readers import read_scan
from volpose_addon.formats.video.audio import audio_start
from volpose_addon.formats.video.video_writing import read_pictures, video_facts


def red_share(picture):
    return np.mean((picture[..., 1] < 25) & (picture[..., 0] > 60))


def reds(video):
    return [red_share(picture) > 0.02 for picture in read_pictures(video, range(video_facts(video)[0]))]


def test_the_glb_and_its_video_follow_the_capture(bpy, results, shape, belly):
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1
    bpy.ops.import_scene.gltf(filepath=str(results / "swell.glb"), disable_bone_shape=True)
    assert max(belly(shape(number - 3), number) for number in (3, 6, 11)) < 0.003
    assert video_facts(results / "swell.mp4") == (9, 30) and audio_start(results / "swell.mp4") is not None
    assert reds(results / "swell.mp4") == [False] * 5 + [True] * 4
    gltf = Glb(results / "swell.glb").json
    assert len(gltf["images"]) == len(gltf["meshes"][0]["primitives"]) == 1 and "extensionsRequired" not in gltf
    first, last = (read_scan(results / f"swell_ply/swell_{number:04}.ply") for number in (3, 11))
    assert belly(last.points, 11) < 0.003 and red_share(first.colours) < 0.01 < red_share(last.colours)


def test_a_stopped_command_goes_on_and_leaves_only_results(results, stops):
    counts = [[said.count(stage) for said in stops] for stage in ("Tracking the surface", "Baking the colour")]
    assert counts == [[3, 4, 0], [0, 3, 4]]
    assert [file.name for file in (results / ".volpose").iterdir()] == ["swell.receipt"]
    assert "swell.mp4" in json.loads((results / ".volpose/swell.receipt").read_text())["files"]
    assert not list(results.glob("*.npz"))


def test_the_video_plays_in_a_render_and_the_slider_fades_all(bpy, take, shape, belly, tmp_path):
    scene, character = bpy.context.scene, take.volpose_take.character
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location, scene.camera.rotation_euler = (0, -0.6, 1.55), (np.pi / 2, 0, 0)
    scene.collection.objects.link(scene.camera)
    scene.world = bpy.data.worlds.new("White")
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 32, 32
    scene.cycles.samples, scene.cycles.use_denoising, scene.view_settings.view_transform = 1, False, "Standard"
    scene.collection.objects.link(sun := bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN")))
    sun.rotation_euler, sun.data.energy = (np.pi / 2, 0, 0), 3

    def is_red(number):
        import cv2

        scene.frame_set(number)
        scene.render.filepath = str(tmp_path / "view.png")
        bpy.ops.render.render(write_still=True)
        return red_share(cv2.imread(scene.render.filepath)[..., ::-1]) > 0.02

    assert [is_red(number) for number in (3, 11, 7, 8)] == [False, True, False, True]
    shapes = []
    for character["Performance"] in (1.0, 0.5, 0.0):
        character.update_tag()
        shapes.append(shape(11))
    assert not is_red(11) and belly(shapes[0], 11) < 0.003 < 0.015 < belly(shapes[2], 11)
    assert np.allclose(shapes[1], (shapes[0] + shapes[2]) / 2, atol=1e-5)


def test_retiming_and_posing_keep_the_performance(bpy, take, shape, tmp_path):
    from volpose_addon.scene.characters import joint_bones
    from volpose_addon.scene.versions import curves_of

    before, character = shape(11), take.volpose_take.character
    for curve in curves_of(take):
        for key in curve.keyframe_points:
            key.co.x = 3 + 2 * (key.co.x - 3)
    assert np.allclose(shape(19), before, atol=1e-5)
    with pytest.raises(RuntimeError, match="in use"):
        bpy.ops.volpose.export(filepath=str(tmp_path / "moved/rigs/swell.glb"))
    bpy.ops.volpose.export(filepath=str(tmp_path / "slow.fbx"))
    assert reds(tmp_path / "slow.mp4") == [False] * 9 + [True] * 8
    limit = character.pose.bones[joint_bones(character)["head"].name].constraints.new("LIMIT_ROTATION")
    limit.use_limit_y, limit.min_y, limit.max_y, limit.owner_space = True, 1, 1, "LOCAL"
    moved = np.linalg.norm(shape(19) - before, axis=1)
    assert moved.max() > 0.05 and moved[before[:, 2] < 1.3].max() < 1e-5
    bpy.data.batch_remove([each for each in bpy.data.objects if each.type == "MESH"])
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "slow.fbx"), anim_offset=0)
    assert np.allclose(shape(16), before, atol=1e-3)


def test_clean_up_rebind_and_rigify_keep_it(bpy, take, shape, belly):
    character, before = take.volpose_take.character, shape(11)
    take.volpose_take.smoothing, take.volpose_take.key_tolerance = 0.2, 0.001
    assert belly(shape(11), 11) < 0.005
    take.volpose_take.smoothing, take.volpose_take.key_tolerance = 0.14, 0
    settings = character.volpose.settings
    settings.rest, settings.preset, settings.twist_bones = "a", "unreal", True
    settings.decimate, settings.triangles = True, 2000
    for press in (bpy.ops.volpose.rebind, bpy.ops.volpose.rigify):
        assert press() == {"FINISHED"}
        assert np.linalg.norm(shape(11) - before, axis=1).mean() < 0.001
    assert belly(shape(3), 3) < 0.003 and belly(shape(11), 11) < 0.003 and not take.volpose_take.saved_edits


def test_the_button_tracks_and_captures_a_second_take_on_the_same_skin(bpy, take, shape, belly, tmp_path):
    from volpose_addon.scene.sequence import performances, takes

    character, before = take.volpose_take.character, shape(11)
    bpy.ops.volpose.import_sequence(filepath=str(tmp_path / "moved/swell"))
    wanted = bpy.context.scene.volpose_tracking
    wanted.actor, wanted.use_range, wanted.first, wanted.last = character, True, 4, 6
    assert bpy.ops.volpose.perform() == {"FINISHED"}
    second = takes.playing(character)
    assert second != take and belly(shape(6), 6) < 0.003 and belly(shape(11), 6) < 0.003
    assert video_facts(tmp_path / "moved/rigs/swell_001_performance.mp4")[0] == 3
    character.volpose.settings.all_takes = True
    bpy.ops.volpose.export(filepath=str(tmp_path / "both.glb"))
    assert [video_facts(tmp_path / name)[0] for name in ("both.mp4", "both_swell.mp4")] == [3, 9]
    assert bpy.ops.volpose.remove_performance() == {"FINISHED"} and not performances.has_performance(second)
    bpy.ops.volpose.play_take(take=take.name)
    assert np.allclose(shape(11), before, atol=1e-5)
    bpy.ops.volpose.remove_performance()
    assert not any(each.type == "MESH" and each.data.shape_keys for each in bpy.data.objects)
    assert not [name for name in character.keys() if name.startswith(("VolPose ", "Performance"))]  # noqa: SIM118


def test_arrays_in_millimetres_give_the_same(capture, belly, tmp_path):
    frames = {number: api.scan(1000 * capture[number].points, None, capture[number].faces) for number in (5, 6, 8)}
    settings = api.Settings(performance=True, method="geometric", decimate=True, triangles=8000)
    made = api.track(frames, settings, video=tmp_path / "none.mp4").performance
    assert made.frames.tolist() == [5, 6, 8] and len(made.faces) <= 8000 and made.video is made.texture is None
    assert max(belly(made.points(number) / 1000, number) for number in frames) < 0.004
    with pytest.raises(api.VolPoseError, match="no frame 7"):
        made.points(7)


def test_the_report_plays_the_bones_and_the_video_from_a_disk(results, in_browser):
    ((last, first),) = in_browser(results, ("report", "swell.html", [11, 3]))
    shown = [state["picture"][..., 3] > 0 for state in (first, last)]
    assert 0.02 < shown[0].mean() < 0.3 and 0.01 < np.sum(shown[0] != shown[1]) / shown[0].sum() < 0.3
    top = np.flatnonzero(shown[0].any(axis=1))[0]
    greens = [
        state["picture"][top : top + 40, :, 1][own[top : top + 40]]
        for state, own in zip((first, last), shown, strict=True)
    ]
    assert greens[0].mean() > 60 and greens[1].mean() < 20
