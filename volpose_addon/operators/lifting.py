"""The Video panel's button."""

from typing import Any

import bpy

from ..core.model.errors import VolPoseError
from ..scene import characters, rigs
from .job import CallOperator, lifting
from .paths import needed_path


class VOLPOSE_OT_lift(CallOperator):
    """Find the person's motion in the footage, and add it as a take with a camera that shows the footage"""

    bl_idname = "volpose.lift"
    bl_label = "Find Motion"
    function = "workflows.lift.lift_file"
    runner = lifting

    def arguments(self, context: bpy.types.Context) -> dict[str, Any]:
        from ..core.lifting.keypoints import Person
        from ..formats.video.bone_lengths import read_bone_lengths
        from ..scene.sequence.take_motion import skeleton_of

        video = context.scene.volpose_video
        path, person, self._actor = needed_path(video, "footage"), Person(), None
        if video.size_from == "ACTOR":
            actor = characters.character_of(video.actor)
            if actor is None or actor.name not in context.view_layer.objects:
                raise VolPoseError("Character is empty; choose a character in this scene, or another Size.")
            person, self._actor = Person(skeleton_of(actor)), actor.session_uid
        elif video.size_from == "BONES":
            person = Person(bones=read_bone_lengths(needed_path(video, "bones_file")))
        elif video.size_from == "HEIGHT":
            person = Person(height=video.height)
        given = {"path": path, "person": person, "method": video.method, "as_series": any(map(str.isdigit, path.stem))}
        return given | {
            "camera": _camera(context, given),
            "span": (video.first, video.last) if video.use_range else None,
        }

    def finish(self, context: bpy.types.Context, given: dict[str, Any], value: Any) -> list[str]:
        from ..scene.builders.shot import add_shot, look_through
        from ..scene.sequence import takes
        from ..scene.sequence.sound import add_sound
        from ..scene.viewport import show_camera

        video, path = context.scene.volpose_video, given["path"]
        actor = self._actor and rigs.find_object(self._actor)
        if self._actor and not actor:
            raise VolPoseError("The character was removed meanwhile; bring it back, and find the motion again.")
        settings = rigs.read_settings(context.scene.volpose.settings)
        in_the_scene = getattr(given["camera"], "to_camera", None) is not None
        character, camera = add_shot(path.stem, value, actor, settings, in_the_scene)
        if video.fit_scene:
            look_through(context.scene, camera, value)
            show_camera([context.screen] if context.screen else [])
        audio = value.footage and value.footage.audio
        return [*value.lines, *add_sound(audio, filter(None, [takes.playing(character)]), video.fit_scene)]


def _camera(context: bpy.types.Context, given: dict[str, Any]) -> object:
    """A file for the worker to read, or what a Blender camera says."""
    from ..formats.video.video import open_footage
    from ..scene.video.cameras import viewpoint_of

    video, render, path = context.scene.volpose_video, context.scene.render, given["path"]
    if video.lens_from == "FILE":
        return needed_path(video, "camera_file")
    if video.camera is None:
        raise VolPoseError("Camera is empty; choose one with the real camera's focal length, or use a camera file.")
    if path.suffix.lower() == ".npz":
        return viewpoint_of(video.camera, (render.resolution_x, render.resolution_y), video.is_placed)
    footage = open_footage(path, as_series=given["as_series"])
    return viewpoint_of(video.camera, (footage.width, footage.height), video.is_placed)
