"""The properties that a .blend stores, and the playback that they need. The command line registers only these."""

import atexit

import bpy

from . import bone_maps, importer_process, properties
from .capture.properties import VolPoseCapture
from .sequence import playback
from .sequence import properties as sequence
from .video.properties import VolPoseVideo

_CLASSES = (*properties.CLASSES, *sequence.CLASSES, *bone_maps.CLASSES, VolPoseCapture, VolPoseVideo)
_POINTERS = (
    (bpy.types.Object, "volpose", properties.VolPoseObject),
    (bpy.types.Object, "volpose_stream", sequence.VolPoseStream),
    (bpy.types.Action, "volpose_take", sequence.VolPoseTake),
    (bpy.types.Scene, "volpose", properties.VolPoseScene),
    (bpy.types.Scene, "volpose_tracking", sequence.VolPoseTracking),
    (bpy.types.Scene, "volpose_retargeting", bone_maps.VolPoseRetargeting),
    (bpy.types.Scene, "volpose_capture", VolPoseCapture),
    (bpy.types.Scene, "volpose_video", VolPoseVideo),
)


def register() -> None:
    if hasattr(bpy.types.Object, "volpose"):
        return
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    for owner, name, kind in _POINTERS:
        setattr(owner, name, bpy.props.PointerProperty(type=kind))
    for event, handler in playback.HANDLERS:
        event.append(handler)
    if not bpy.app.binary_path:
        atexit.register(unregister)  # the bpy module hangs on exit while classes are registered


def unregister() -> None:
    atexit.unregister(unregister)
    importer_process.unregister()
    playback.caches.clear()
    for event, handler in playback.HANDLERS:
        event.remove(handler)
    for owner, name, _ in _POINTERS:
        delattr(owner, name)
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
