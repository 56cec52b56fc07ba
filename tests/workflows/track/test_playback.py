import json
import shutil
import threading

import cv2
import numpy as np
import pytest

from volpose_addon.cli import main


def shown(bpy, number):
    """The frames are told apart by their point counts."""
    bpy.context.scene.frame_set(number)
    return len(bpy.data.objects["wave"].data.vertices) - 20_000


def test_frames_stream_upright_and_hold_through_gaps_and_damage(bpy, scene, frames, sample):
    assert bpy.ops.volpose.import_sequence(filepath=str(frames / "f_10.ply"), fps=29.97) == {"FINISHED"}
    assert (scene.frame_start, scene.frame_end) == (7, 19)
    assert scene.render.fps / scene.render.fps_base == pytest.approx(29.97)
    assert bpy.context.object.dimensions.z == pytest.approx(np.ptp(sample.points[:, 2]), abs=0.03)
    assert [shown(bpy, number) for number in (1, 9, 13, 16, 17, 99)] == [7, 9, 12, 15, 17, 19]
    assert bpy.context.object.data.color_attributes and len(bpy.data.meshes) == 1


def test_the_frame_that_is_decoded_ahead_is_shown_only_in_its_turn_and_no_thread_is_left(bpy, scene, tmp_path):
    for number in range(1, 10):
        corners = "v 0 0 0\nv 1 0 0\nv 0 0 1.7\n" + "v 0 0 0\n" * number
        (tmp_path / f"{number}.obj").write_text(f"{corners}f 1 2 3\n" * (number != 4))
    bpy.ops.volpose.import_sequence(filepath=str(tmp_path), unit="m", up="z")
    found, threads = [], threading.active_count()
    for number in (1, 2, 3, 4, 5, 7, 9, 8, 7, 8, 2):
        scene.frame_set(number)
        found.append(len(bpy.context.object.data.vertices) - 3)
        assert threading.active_count() <= threads
    assert found == [1, 2, 3, 3, 5, 7, 9, 8, 7, 8, 2]


def test_playback_survives_saving_moving_and_losing_the_frames(bpy, scene, frames, tmp_path):
    from volpose_addon.scene.sequence.playback import cache_of

    (tmp_path / "a/scenes").mkdir(parents=True)
    bpy.ops.volpose.import_sequence(filepath=shutil.move(frames, tmp_path / "a"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a/scenes/shot.blend"))
    (tmp_path / "a").rename(tmp_path / "Zoë")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "Zoë/scenes/shot.blend"))
    assert shown(bpy, 11) == 11
    shutil.move(tmp_path / "Zoë/wave", frames)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "Zoë/scenes/shot.blend"))
    assert shown(bpy, 12) == 7 and "cannot be opened" in cache_of(bpy.data.objects["wave"]).fault
    bpy.data.objects["wave"].volpose_stream.path = str(frames)
    assert shown(bpy, 12) == 12


def test_a_rendered_animation_shows_each_frames_own_shape_and_texture(bpy, scene, tmp_path):
    for number, colour in ((1, (0, 0, 255)), (2, (255, 0, 0))):
        corners = "".join(f"v {x + number - 2} 0 {z}\n" for x, z in ((0, 0), (1, 0), (1, 1.7), (0, 1.7)))
        (tmp_path / f"{number}.obj").write_text(
            f"mtllib {number}.mtl\n{corners}vt .5 .5\nusemtl m\nf 1/1 2/1 3/1 4/1\n"
        )
        (tmp_path / f"{number}.mtl").write_text(f"newmtl m\nmap_Kd {number}.png\n")
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((4, 4, 3), colour, np.uint8))
    bpy.ops.volpose.import_sequence(filepath=str(tmp_path), unit="m", up="z")
    bpy.ops.object.light_add(type="SUN", rotation=(np.pi / 2, 0, 0))
    bpy.ops.object.camera_add(location=(0, -3, 0.85), rotation=(np.pi / 2, 0, 0))
    scene.camera, scene.render.engine, scene.render.filepath = bpy.context.object, "CYCLES", str(tmp_path / "out/")
    scene.render.resolution_x = scene.render.resolution_y = 16
    scene.cycles.samples, scene.cycles.use_denoising, scene.render.film_transparent = 1, False, True
    bpy.ops.render.render(animation=True)
    first, second = (cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[8] for path in sorted(tmp_path.glob("out*")))
    assert first[4, 3] and not first[12, 3] and second[12, 3] and not second[4, 3]
    assert first[4, :3].argmax() == 2 and second[12, :3].argmax() == 0


def test_frames_for_blenders_importers_leave_the_selection_and_mode_alone(bpy, scene, census, tmp_path):
    for number in (1, 2):
        bpy.ops.mesh.primitive_cylinder_add(vertices=4 * number, depth=1.7, radius=0.2, location=(0, 0, 0.85))
        bpy.ops.export_scene.gltf(
            filepath=str(tmp_path / f"take{number}.glb"), export_normals=False, export_texcoords=False
        )
        bpy.ops.object.delete()
    bpy.ops.volpose.import_sequence(filepath=str(tmp_path))
    capture = bpy.context.object
    bpy.ops.object.armature_add()
    bpy.ops.object.mode_set(mode="POSE")
    before = census()
    bpy.context.scene.frame_set(2)
    assert len(capture.data.vertices) == 16 and census() == before
    assert bpy.context.mode == "POSE" and bpy.context.object.select_get()


def test_a_folder_without_frames_leaves_no_trace(bpy, scene, census, tmp_path):
    (tmp_path / "a_1.ply").touch()
    before = census()
    with pytest.raises(RuntimeError, match=r"a_1\.ply is empty"):
        bpy.ops.volpose.import_sequence(filepath=str(tmp_path))
    assert census() == before and bpy.context.scene.frame_end == 250


@pytest.mark.parametrize("suffix", ["abc", "usdc"])
def test_a_cache_is_tracked_in_its_own_axes_and_rate(bpy, scene, sample, sample_joints, tmp_path, suffix):
    if not (bpy.app.build_options.alembic and bpy.app.build_options.usd and bpy.app.version >= (4, 4)):
        pytest.skip("this bpy module cannot read both kinds of cache")
    bpy.ops.volpose.add_sample()
    scene.render.fps, scene.frame_start, scene.frame_end = 25, 3, 5
    for number in (3, 5):
        bpy.context.object.location.x = 0.02 * (number - 3)
        bpy.context.object.keyframe_insert("location", frame=number)
    (tmp_path / "a").mkdir()
    path = str(tmp_path / f"a/walk.{suffix}")
    if suffix == "abc":
        bpy.ops.wm.alembic_export(filepath=path)
    else:
        bpy.ops.wm.usd_export(filepath=path, export_animation=True, convert_orientation=True)
    assert main(["rig", path, "--out", str(tmp_path / "a/out")]) == 0
    result = json.loads((tmp_path / "a/out/walk.json").read_text())
    assert (result["frames"], result["fps"], result["up"]) == ([3, 4, 5], 25, "y")
    x, y, z = sample_joints["pelvis"]
    assert np.allclose(np.array(result["positions"])[[0, 2], 0], [[x, z, -y], [x + 0.04, z, -y]], atol=0.015)
    (tmp_path / "a").rename(tmp_path / "b")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "b/out/walk.blend"))
    from volpose_addon.scene.mesh_extraction import world_points
    from volpose_addon.scene.sequence import takes

    bpy.context.scene.frame_set(5)
    points = world_points(takes.scans_of(takes.take_in_hand(bpy.context)))
    assert np.allclose(points.max(axis=0), sample.points.max(axis=0) + np.array([0.04, 0, 0]), atol=1e-3)


def test_each_frame_renders_with_its_own_texture_under_persistent_data(bpy, scene, tmp_path):
    import cv2

    from volpose_addon.formats.takes.virtual_take import open_source
    from volpose_addon.scene.sequence.playback import add_capture

    for number in (1, 2, 3):
        mesh = "v -9 -9 0\nv 9 -9 0\nv 0 9 0\nvt .5 .5\nf 1/1 2/1 3/1\n"
        (tmp_path / f"f{number}.obj").write_text(f"mtllib f{number}.mtl\n{mesh}")
        (tmp_path / f"f{number}.mtl").write_text(f"newmtl m\nmap_Kd f{number}.png\n")
        cv2.imwrite(str(tmp_path / f"f{number}.png"), np.full((2, 2, 3), 255 * np.eye(3)[number - 1], np.uint8))
    add_capture(tmp_path, open_source(tmp_path), np.eye(4))
    bpy.ops.object.light_add(type="SUN")
    bpy.ops.object.camera_add(location=(0, 0, 3))
    render, scene.camera = scene.render, bpy.context.object
    render.engine, render.use_persistent_data, render.resolution_x, render.resolution_y = "CYCLES", True, 8, 8
    scene.cycles.samples, scene.cycles.use_denoising, render.filepath = 1, False, str(tmp_path / "seen.png")
    for number in (1, 3, 2, 1):
        scene.frame_set(2)
        scene.frame_set(number)
        bpy.ops.render.render(write_still=True)
        assert cv2.imread(render.filepath)[4, 4].argmax() == number - 1
    render.use_persistent_data = False


def test_a_frame_changes_while_bending_just_after_an_object_was_deleted(bpy, take, capfd):
    from volpose_addon.scene.sequence import captures, playback

    bpy.ops.volpose.edit_capture()
    bpy.ops.object.empty_add()
    bpy.data.objects.remove(bpy.context.object)
    playback.reload(capture := bpy.data.objects["wave"])
    bpy.context.scene.frame_set(9)
    assert captures.cache_of(capture).shown == 9 and "Traceback" not in capfd.readouterr().err
