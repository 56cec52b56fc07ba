"""The Video panel: motion from one ordinary camera."""

import bpy

from ..operators.job import lifting
from .widgets import Tab, fields, job_report, optional_range, tall

_SIZE_FIELDS = {"HEIGHT": ("height",), "ACTOR": ("actor",), "BONES": ("bones_file",), "GROUND": ()}


class VOLPOSE_PT_video(Tab, bpy.types.Panel):
    bl_label = "Video"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, video = self.layout, context.scene.volpose_video
        fields(layout, video, "footage", "lens_from", "camera" if video.lens_from == "CAMERA" else "camera_file")
        if video.lens_from == "CAMERA":
            if video.camera:
                layout.prop(video.camera.data, "lens")
            layout.prop(video, "is_placed")
        fields(layout, video, "who", *["number"] * (video.who == "NUMBER"))
        fields(layout, video, "size_from", *_SIZE_FIELDS[video.size_from], "method")
        optional_range(layout, video)
        layout.prop(video, "fit_scene")
        tall(layout).operator("volpose.lift", icon="OUTLINER_OB_ARMATURE")
        job_report(layout, context, lifting)
