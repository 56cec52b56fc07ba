"""Everything that the add-on adds to Blender. Nothing heavy is imported on the way."""

import atexit

import bpy

from .core.detection import cpp_runtime
from .operators import character, errand, lifting, waiting
from .operators.capture import calibrating, fusing
from .operators.scan import correcting, importing, live, rigging, settings_files
from .operators.sequence import importing as sequence_importing
from .operators.sequence import reviewing, tracker, tracking
from .panels import capture, overlay, scan, sequence, settings, start, thumbnails, video
from .panels import character as character_panel
from .scene import importer_process, properties
from .scene.capture.properties import VolPoseCapture, VolPosePreferences
from .scene.sequence import playback
from .scene.sequence import properties as sequence_properties
from .scene.video.properties import VolPoseVideo
from .worker import inference

_CLASSES = (
    *properties.CLASSES,
    *sequence_properties.CLASSES,
    VolPosePreferences,
    VolPoseCapture,
    VolPoseVideo,
    *importing.CLASSES,
    *rigging.CLASSES,
    *correcting.CLASSES,
    *settings_files.CLASSES,
    *character.CLASSES,
    *sequence_importing.CLASSES,
    *tracking.CLASSES,
    *reviewing.CLASSES,
    *calibrating.CLASSES,
    *fusing.CLASSES,
    lifting.VOLPOSE_OT_lift,
    errand.VOLPOSE_OT_stop_errand,
    # The panels, from the top of the tab down.
    *start.CLASSES,
    *sequence.CLASSES,
    *character_panel.CLASSES,
    *scan.CLASSES,
    *settings.CLASSES,
    video.VOLPOSE_PT_video,
    *capture.CLASSES,
)
_commands: list[object] = []


def _command(arguments: list[str]) -> int:
    from .cli import main

    return main(arguments)


def is_registered() -> bool:
    return hasattr(bpy.types.Object, "volpose")


def register() -> None:
    cpp_runtime.run_elsewhere = inference.infer_in_worker
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.Object.volpose = bpy.props.PointerProperty(type=properties.VolPoseObject)
    bpy.types.Scene.volpose = bpy.props.PointerProperty(type=properties.VolPoseScene)
    bpy.types.Scene.volpose_capture = bpy.props.PointerProperty(type=VolPoseCapture)
    bpy.types.Scene.volpose_video = bpy.props.PointerProperty(type=VolPoseVideo)
    bpy.types.TOPBAR_MT_file_import.append(importing.menu_entry)
    _commands.append(bpy.utils.register_cli_command("volpose", _command))
    bpy.types.TOPBAR_MT_file_import.append(sequence_importing.menu_entry)
    for part in (sequence_properties, playback, tracker):
        part.register()
    live.register()
    overlay.register()
    if not bpy.app.binary_path:
        atexit.register(unregister)  # the bpy module hangs on exit while classes are registered


def unregister() -> None:
    if not is_registered():
        return
    atexit.unregister(unregister)
    overlay.unregister()
    thumbnails.unregister()
    live.unregister()
    for part in (tracker, playback, sequence_properties):
        part.unregister()
    bpy.types.TOPBAR_MT_file_import.remove(sequence_importing.menu_entry)
    waiting.unregister()
    importer_process.unregister()
    errand.status.end()
    inference.stop_workers()
    bpy.utils.unregister_cli_command(_commands.pop())
    bpy.types.TOPBAR_MT_file_import.remove(importing.menu_entry)
    del (
        bpy.types.Scene.volpose,
        bpy.types.Scene.volpose_capture,
        bpy.types.Scene.volpose_video,
        bpy.types.Object.volpose,
    )
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
