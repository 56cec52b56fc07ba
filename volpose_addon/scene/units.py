"""The scene's unit, and its frame rate, which Blender keeps as a whole number over a base."""

from typing import TYPE_CHECKING

import bpy

from ..core.model.messages import Rate

if TYPE_CHECKING:
    from ..formats.takes.frame_source import FrameSource


def set_rate(scene: bpy.types.Scene, fps: float) -> None:
    scene.render.fps = max(round(fps), 1)
    scene.render.fps_base = scene.render.fps / fps


def scene_fps(scene: bpy.types.Scene) -> float:
    return round(float(scene.render.fps / scene.render.fps_base), 4)


def rate_label(scene: bpy.types.Scene, source: "FrameSource") -> str:
    """Takes are tracked at the scene's rate, which may not be the frames' own."""
    if source.fps and abs(source.fps - scene_fps(scene)) < 0.002:
        return str(source.rate())
    own = f"not {source.fps:g} as in {source.fps_from}" if source.fps else "since the frames give none"
    return str(Rate(scene_fps(scene), f"from the scene, {own}"))


def units_per_metre(scene: bpy.types.Scene) -> float:
    return 1.0 if scene.unit_settings.system == "NONE" else 1 / float(scene.unit_settings.scale_length)
