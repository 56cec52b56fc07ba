"""Everything that the add-on adds to Blender. Nothing heavy is imported on the way."""

import atexit

import bpy

from .core.detection import cpp_runtime
from .formats.zips import clear_unpacked
from .operators import character, job, lifting, retargeting
from .operators.capture import calibrating, fusing
from .operators.scan import corrections, importing, live_refit, markers, rig, settings_files
from .operators.sequence import importing as sequence_importing
from .operators.sequence import performance, review, tracking
from .panels import capture, main, overlay, scan, sequence, settings, thumbnails, video
from .panels import character as character_panel
from .panels import retargeting as retargeting_panel
from .scene import stored_data
from .scene.capture.properties import VolPosePreferences
from .worker import inference

_CLASSES = (
    VolPosePreferences,
    *importing.CLASSES,
    *rig.CLASSES,
    *corrections.CLASSES,
    markers.VOLPOSE_OT_place_markers,
    *settings_files.CLASSES,
    *character.CLASSES,
    *sequence_importing.CLASSES,
    *tracking.CLASSES,
    *review.CLASSES,
    *retargeting.CLASSES,
    *performance.CLASSES,
    *calibrating.CLASSES,
    *fusing.CLASSES,
    lifting.VOLPOSE_OT_lift,
    job.VOLPOSE_OT_stop,
    # The panels, from the top of the tab down.
    *main.CLASSES,
    *sequence.CLASSES,
    *character_panel.CLASSES,
    *retargeting_panel.CLASSES,
    *scan.CLASSES,
    *settings.CLASSES,
    video.VOLPOSE_PT_video,
    *capture.CLASSES,
)
_commands: list[object] = []


def _command(arguments: list[str]) -> int:
    from . import cli

    return cli.main(arguments)


def is_registered() -> bool:
    return bool(_commands)


def register() -> None:
    cpp_runtime.run_elsewhere = inference.infer_in_worker
    stored_data.register()
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    for part in (importing, sequence_importing):
        bpy.types.TOPBAR_MT_file_import.append(part.menu_entry)
    _commands.append(bpy.utils.register_cli_command("volpose", _command))
    live_refit.register()
    overlay.register()
    if not bpy.app.binary_path:
        atexit.register(unregister)  # the bpy module hangs on exit while classes are registered


def unregister() -> None:
    if not is_registered():
        return
    atexit.unregister(unregister)
    for module in (overlay, thumbnails, live_refit):
        module.unregister()
    inference.stop_workers()
    clear_unpacked()
    bpy.utils.unregister_cli_command(_commands.pop())
    for part in (importing, sequence_importing):
        bpy.types.TOPBAR_MT_file_import.remove(part.menu_entry)
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
    stored_data.unregister()
