"""The Video panel's button."""

from typing import Any

import bpy

from ..core.model.errors import VolPoseError
from ..core.model.messages import people_names
from ..core.model.settings import EVERYONE, LARGEST
from ..scene import characters, rigs
from ..scene.context import all_or_nothing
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
            "who": {"LARGEST": LARGEST, "EVERYONE": EVERYONE}.get(video.who, video.number),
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
        names = people_names(path.stem, len(value))
        with all_or_nothing():
            made = [add_shot(n, shot, actor, settings, in_the_scene) for n, shot in zip(names, value, strict=True)]
        if video.fit_scene:
            longest = max(range(len(value)), key=lambda index: len(value[index].lifted.motion.frames))
            look_through(context.scene, made[longest][1], value[longest])
            show_camera([context.screen] if context.screen else [])
        audio, played = value[0].footage and value[0].footage.audio, [takes.playing(each) for each, _ in made]
        return [
            *(line for shot in value for line in shot.lines),
            *add_sound(audio, filter(None, played), video.fit_scene),
        ]


def _camera(context: bpy.types.Context, given: dict[str, Any]) -> object:
    """A file for the worker to read, what a Blender camera says, or None to go by the footage."""
    from ..formats.video.video import open_footage
    from ..scene.video.cameras import viewpoint_of

    video, render, path = context.scene.volpose_video, context.scene.render, given["path"]
    if video.lens_from == "FILE":
        return needed_path(video, "camera_file")
    if video.camera is None:
        return None
    if path.suffix.lower() == ".npz":
        return viewpoint_of(video.camera, (render.resolution_x, render.resolution_y), video.is_placed)
    footage = open_footage(path, as_series=given["as_series"])
    return viewpoint_of(video.camera, (footage.width, footage.height), video.is_placed)
