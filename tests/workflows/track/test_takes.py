import numpy as np
import pytest


def keys_of(action):
    from volpose_addon.scene.versions import curves_of

    return {(c.data_path, c.array_index, *key.co) for c in curves_of(action) for key in c.keyframe_points}


def edit_a_key(action):
    from volpose_addon.scene.versions import curves_of

    curves_of(action)[5].keyframe_points[0].co.y += 0.01


def test_a_reopened_take_plays_and_is_marked(bpy, take, miss):
    scene = bpy.context.scene
    assert miss(7, 13, 16, 19) < 0.03
    assert [(marker.frame, marker.name) for marker in scene.timeline_markers] == [(16, "VolPose: interpolated")]
    assert bpy.ops.volpose.jump() == {"FINISHED"} and scene.frame_current == 16


def test_clean_up_needs_no_frames_and_keeps_edited_keys(bpy, take, joint_at, tmp_path):
    import shutil

    shutil.rmtree(tmp_path / "moved/wave")
    stored, whole, wrists = take.volpose_take, keys_of(take), [joint_at("left_wrist", n) for n in range(7, 20)]
    stored.key_tolerance = 0.003
    assert len(keys_of(take)) < len(whole) / 2
    assert np.linalg.norm(np.subtract([joint_at("left_wrist", n) for n in range(7, 20)], wrists), axis=1).max() < 0.003
    stored.key_tolerance = 0
    assert keys_of(take) == whole and stored.saved_edits is None
    edit_a_key(take)
    edited = keys_of(take)
    stored.in_place = True
    assert np.abs(joint_at("pelvis", 19)[:2]).max() < 0.03
    assert keys_of(stored.saved_edits) == edited


def test_a_range_is_solved_again_and_a_pin_reaches_its_neighbours(bpy, take, joint_at, miss, tmp_path):
    import shutil

    scene, frames = bpy.context.scene, tmp_path / "moved/wave"
    before = np.array([joint_at("left_wrist", number) for number in (9, 10, 11, 19)])
    scene.frame_set(10)
    scene.cursor.location = before[1] + (0, -0.03, 0)
    assert bpy.ops.volpose.pin_frame(joint="left_wrist") == {"FINISHED"}
    moves = before[:, 1] - [joint_at("left_wrist", number)[1] for number in (9, 10, 11, 19)]
    assert moves[1] > 0.02 and min(moves[:3]) > 0.01 and abs(moves[3]) < 0.01

    shutil.copy(frames / "f_15.ply", frames / "f_16.ply")
    with pytest.raises(RuntimeError, match="have changed"):
        bpy.ops.volpose.pin_frame(joint="left_wrist")
    edit_a_key(take)
    outside = {key for key in keys_of(take) if not 15 <= key[2] <= 17}
    scene.volpose_tracking.first, scene.volpose_tracking.last = 15, 17
    assert bpy.ops.volpose.solve_range() == {"FINISHED"}
    assert {key for key in keys_of(take) if not 15 <= key[2] <= 17} == outside
    assert [marker.name for marker in scene.timeline_markers] == ["VolPose: pinned"] and miss(15, 17) < 0.04

    start = joint_at("left_wrist", 17)
    bpy.context.object.pose.bones["mixamorig:LeftForeArm"].rotation_quaternion.x += 0.08
    assert bpy.ops.volpose.pin_frame() == {"FINISHED"}
    assert np.linalg.norm(joint_at("left_wrist", 17) - start) > 0.015


def test_an_offset_bends_the_capture_and_its_export_until_the_bend_is_turned_off(bpy, take, tmp_path):
    from volpose_addon.formats.takes.virtual_take import open_source
    from volpose_addon.scene.mesh_extraction import world_points
    from volpose_addon.scene.sequence import captures

    scene, capture, armature = bpy.context.scene, bpy.data.objects["wave"], bpy.context.object

    def points(number):
        scene.frame_set(number)
        return world_points([capture])

    bpy.ops.volpose.show_capture()
    plain = points(18)
    assert bpy.ops.volpose.edit_capture() == {"FINISHED"}
    points(8)
    assert np.abs(points(18) - plain).max() < 1e-4
    scene.frame_set(8)
    head = armature.pose.bones["mixamorig:Head"]
    head.rotation_quaternion.rotate(type(head.matrix).Rotation(0.7, 3, "Y"))
    head.keyframe_insert("rotation_quaternion")
    moves, top = np.linalg.norm(points(18) - plain, axis=1), plain[:, 2].max()
    assert moves[plain[:, 2] > top - 0.15].mean() > 0.03 and moves[plain[:, 2] < top - 0.45].max() < 1e-3
    bent = points(18)
    for step in (
        bpy.ops.volpose.edit_capture,
        bpy.ops.volpose.rebind,
        lambda: bpy.ops.volpose.play_take(take=take.name),
    ):
        assert step() == {"FINISHED"} and bpy.ops.volpose.show_capture() == {"FINISHED"}
        points(8)
        assert np.abs(points(18) - bent).max() < 0.003
    bent, scene.frame_end = points(18), 12
    assert bpy.ops.volpose.export(filepath=str(tmp_path / "bent.ply")) == {"FINISHED"}
    written, own = open_source(tmp_path / "bent_ply"), open_source(tmp_path / "moved/wave").read(18)
    assert list(written.numbers) == [7, 8, 9, 10, 11, 12, 14, 15, 17, 18, 19] and written.fps == pytest.approx(29.97)
    assert np.abs(written.moved(captures.to_object(capture)).read(18).points - bent).max() < 1e-4
    assert np.array_equal(written.read(18).colours, own.colours)
    take.volpose_take.is_bent = False
    assert np.array_equal(points(18), plain) and armature.animation_data.action == take and take.volpose_take.offsets


def test_a_take_follows_a_new_preset_and_rigify(bpy, take, joint_at):
    wrist = joint_at("left_wrist", 18)
    bpy.context.object.volpose.settings.preset, bpy.context.object.volpose.settings.rest = "unreal", "a"
    for operator in (bpy.ops.volpose.rebind, bpy.ops.volpose.rigify, bpy.ops.volpose.rebind):
        assert operator() == {"FINISHED"}
        assert bpy.context.object.animation_data.action == take and take.volpose_take.saved_edits is None
        joint_at("left_wrist", 7)
        assert np.allclose(joint_at("left_wrist", 18), wrist, atol=1e-3)


def test_a_take_follows_a_moved_bone(bpy, take, joint_at):
    from volpose_addon.scene.characters import joint_bones
    from volpose_addon.scene.context import editing

    character, before = bpy.context.object, [joint_at(joint, 18) for joint in ("left_elbow", "left_wrist")]
    with editing(character):
        joint_bones(character)["left_elbow"].head.x += 0.03
    assert bpy.ops.volpose.rebind() == {"FINISHED"}
    moves = [
        np.linalg.norm(joint_at(joint, 18) - was)
        for joint, was in zip(("left_elbow", "left_wrist"), before, strict=True)
    ]
    assert moves[0] == pytest.approx(0.03, abs=0.003) and moves[1] < 0.005
    assert character.animation_data.action == take


def test_stopping_keeps_what_is_done_and_resumes_after_reopening(bpy, scene, frames, miss, tmp_path):
    from volpose_addon.operators.job import tracking
    from volpose_addon.operators.sequence import take_jobs
    from volpose_addon.scene.rigs import read_settings
    from volpose_addon.scene.sequence import takes

    bpy.ops.volpose.import_sequence(filepath=str(frames))
    job = take_jobs.new_take([bpy.context.object], (0, 99), None, read_settings(scene.volpose.settings))
    tracking.start(job)
    tracking.stop()
    while (said := tracking.poll(patience=1.0)) is None:
        pass
    assert "can be resumed" in said[0]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert bpy.ops.volpose.resume() == {"FINISHED"}
    take = takes.take_in_hand(bpy.context)
    assert take.frame_range[:] == (7, 19) and not take.volpose_take.is_unfinished and miss(7, 12, 19) < 0.03


def test_a_take_is_skinned_in_the_worker_and_keeps_its_checkpoint_until_then(bpy, scene, frames, census, miss):
    from volpose_addon.operators.continuation import Pending
    from volpose_addon.operators.job import tracking
    from volpose_addon.operators.sequence import take_jobs
    from volpose_addon.scene.rigs import read_settings

    bpy.ops.volpose.import_sequence(filepath=str(frames))
    job = take_jobs.new_take([bpy.context.object], (7, 9), None, read_settings(scene.volpose.settings))
    tracking.warm_up().request(job.request)
    (tracked,), before, attempts = tracking.worker.wait(), census(), 0
    continuation = job.finish([tracked])
    while isinstance(outcome := continuation.attempt(), Pending):
        assert census() == before and tracked.checkpoint.exists() and (attempts := attempts + 1) < 8
        continuation.learn(outcome.work.answer(None))
    assert attempts and not tracked.checkpoint.exists() and miss(7, 9) < 0.03


def test_an_animated_object_is_solved_onto_an_actor_that_stands_elsewhere(bpy, take, joint_at, sample_joints):
    from volpose_addon.scene.sequence import takes

    scene, actor = bpy.context.scene, bpy.context.object
    actor.location.y = 2
    bpy.ops.volpose.add_sample()
    for number in (1, 3):
        bpy.context.object.location.x = 0.02 * number
        bpy.context.object.keyframe_insert("location", frame=number)
    scene.frame_start, scene.frame_end, scene.volpose_tracking.actor = 1, 3, actor
    scene.frame_set(2)
    assert bpy.ops.volpose.track() == {"FINISHED"} and scene.frame_current == 2
    assert bpy.context.object == actor and len(takes.takes_of(actor)) == 2
    assert np.allclose(joint_at("left_knee", 3), sample_joints["left_knee"] + (0.06, 0, 0), atol=0.02)
    bpy.ops.volpose.play_take(take=take.name)
    assert actor.animation_data.action == take and len(scene.timeline_markers) == 1


def test_a_bent_capture_is_not_exported_as_something_that_the_character_wears(bpy, take, monkeypatch, tmp_path):
    from volpose_addon.export import character

    sampled, shown = character.sampled_clips, []
    monkeypatch.setattr(character, "sampled_clips", lambda *given: shown.extend(given[1]) or sampled(*given))
    bpy.ops.volpose.edit_capture()
    assert bpy.ops.volpose.export(filepath=str(tmp_path / "a.bvh")) == {"FINISHED"}
    assert [mesh.name for mesh in shown] == ["wave Skin"]
