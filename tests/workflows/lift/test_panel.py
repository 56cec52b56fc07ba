import numpy as np
import pytest

from volpose_addon.core.model.skeleton import PAPER_JOINTS


@pytest.fixture
def video(bpy, stage, tmp_path):
    scene = bpy.context.scene
    scene.property_unset("volpose_video")
    video = scene.volpose_video
    video.footage, video.camera_file, video.bones_file = map(str, stage.write(tmp_path))
    video.lens_from, video.size_from = "FILE", "BONES"
    yield video
    scene.property_unset("volpose_video")
    # Blender leaves a camera pointing at a clip that is removed without it.
    bpy.data.batch_remove([*bpy.data.actions, *bpy.data.cameras, *bpy.data.movieclips])
    scene.timeline_markers.clear()


def seen_joints(bpy, character, frame):
    """In pixels, through the scene's camera."""
    from bpy_extras.object_utils import world_to_camera_view

    from volpose_addon.scene.characters import joint_bones

    scene = bpy.context.scene
    scene.frame_set(frame)
    heads = (character.matrix_world @ character.pose.bones[joint_bones(character)[j].name].head for j in PAPER_JOINTS)
    places = np.array([world_to_camera_view(scene, scene.camera, head) for head in heads])
    return (places[:, :2] * [1, -1] + [0, 1]) * [scene.render.resolution_x, scene.render.resolution_y] - 0.5


def undistorted(stage, frame):
    truth = stage.truth[frame - 1]
    return (truth / truth[:, 2:] @ stage.viewpoint.lens.matrix.T)[:, :2]


@pytest.mark.parametrize("unit", [1, 0.01])
def test_the_armature_lines_up_with_the_picture(bpy, stage, video, unit):
    bpy.context.scene.unit_settings.scale_length = unit
    assert bpy.ops.volpose.lift() == {"FINISHED"}
    character = bpy.context.object
    assert character.type == "ARMATURE" and bpy.context.scene.frame_end == 40
    assert np.abs(seen_joints(bpy, character, 12) - undistorted(stage, 12)).max() < 1.5
    assert bpy.context.scene.camera.location.z == pytest.approx(1.3 / unit, rel=1e-4)


def test_a_character_gets_a_second_take_from_footage_and_a_blender_camera(
    bpy, stage, video, pictures, write_video, tmp_path
):
    from volpose_addon.scene.sequence.takes import takes_of
    from volpose_addon.scene.video.cameras import viewpoint_of

    video.footage, video.size_from = str(write_video(tmp_path / "phone.mp4", pictures)), "GROUND"
    assert bpy.ops.volpose.lift() == {"FINISHED"}
    character, camera = bpy.context.object, bpy.context.scene.camera
    assert tuple(camera.data.background_images[0].clip.size) == (360, 480)
    read = viewpoint_of(camera, (360, 480), is_placed=True)
    assert np.allclose(read.to_camera, stage.viewpoint.to_camera, atol=1e-4)
    assert np.allclose(read.lens.project(stage.truth), stage.viewpoint.lens.project(stage.truth), atol=0.01)
    character.location.x = 2
    video.lens_from, video.camera, video.is_placed = "CAMERA", camera, True
    video.size_from, video.actor = "ACTOR", character
    assert bpy.ops.volpose.lift() == {"FINISHED"}
    assert len(takes_of(character)) == 2 and len(bpy.data.armatures) == 1
    assert np.allclose(bpy.context.scene.camera.matrix_world, camera.matrix_world, atol=1e-4)
    assert np.linalg.norm(seen_joints(bpy, character, 4) - undistorted(stage, 4), axis=1).mean() < 8


def test_the_camera_turns_as_the_real_one_did(bpy, stage, video, panning):
    from volpose_addon.scene.video.cameras import viewpoint_of

    video.footage, turns = str(panning[0]), panning[1]
    assert bpy.ops.volpose.lift() == {"FINISHED"}
    for frame in (1, 8):
        truth = stage.truth[frame - 1] @ turns[frame - 1].T
        pixels = (truth / truth[:, 2:] @ stage.viewpoint.lens.matrix.T)[:, :2]
        assert np.linalg.norm(seen_joints(bpy, bpy.context.object, frame) - pixels, axis=1).mean() < 8
        placed = viewpoint_of(bpy.context.scene.camera, (360, 480), is_placed=True).to_camera
        assert np.allclose(placed[:3], turns[frame - 1] @ stage.viewpoint.to_camera[:3], atol=0.01)


def test_a_failure_leaves_no_trace(bpy, video, census, tmp_path):
    before, video.footage = census(), str(tmp_path / "gone.mp4")
    with pytest.raises(RuntimeError, match="gone"):
        bpy.ops.volpose.lift()
    assert census() == before
