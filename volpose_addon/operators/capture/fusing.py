"""From recordings to clouds, takes and separate people."""

from typing import Any

import bpy

from ...core.model.errors import VolPoseError
from ...core.model.settings import USUAL_FPS, Settings
from ...scene import rigs
from ...scene.capture.rig import from_metres, volume_of
from ...scene.context import all_or_nothing, set_mode, show_object
from ...scene.sequence import captures
from ...scene.viewport import present
from ..job import CallOperator
from ..paths import chosen_path, needed_path


def take_arguments(context: bpy.types.Context) -> dict[str, Any]:
    rig = chosen_path(context.scene.volpose_capture, "rig")
    return {
        "paths": [needed_path(context.scene.volpose_capture, "take")],
        "rig_file": rig,
        "volume": rig and volume_of(context.scene),
    }


class VOLPOSE_OT_preview_capture(CallOperator):
    """Fuse one frame and add it to the scene, to check the cameras and the volume"""

    bl_idname = "volpose.preview_capture"
    bl_label = "Preview"
    function = "workflows.fuse.preview_frame"

    def arguments(self, context: bpy.types.Context) -> dict[str, Any]:
        return take_arguments(context) | {"number": context.scene.volpose_capture.frame}

    def finish(self, context: bpy.types.Context, given: dict[str, Any], value: Any) -> list[str]:
        from ...scene.objects import add_scan

        with all_or_nothing():
            set_mode("OBJECT")
            cloud = add_scan(f"{given['paths'][0].name} {given['number']}", value)
            cloud.matrix_world = from_metres(context.scene)
        present([cloud], [cloud])
        return [f"{cloud.name}: {len(value.points):,} points"]


class VOLPOSE_OT_fuse(CallOperator):
    """Merge the take's recordings into one PLY cloud for each frame"""

    bl_idname = "volpose.fuse"
    bl_label = "Fuse to PLY"
    bl_options: set[str] = set()
    function = "workflows.fuse.fuse_recordings"

    def arguments(self, context: bpy.types.Context) -> dict[str, Any]:
        capture = context.scene.volpose_capture
        take = needed_path(capture, "take")
        out = chosen_path(capture, "clouds") or take.parent / f"{take.name}_clouds"
        return take_arguments(context) | {"out": out, "keep_room": capture.keep_room, "overwrite": capture.overwrite}


class VOLPOSE_OT_add_capture_take(CallOperator):
    """Play the take straight from its recordings, as one object for each person, ready to track"""

    bl_idname = "volpose.add_capture_take"
    bl_label = "Add Take to Scene"
    function = "workflows.track.takes_for_scene"

    def arguments(self, context: bpy.types.Context) -> dict[str, Any]:
        return take_arguments(context)

    def finish(self, context: bpy.types.Context, given: dict[str, Any], value: Any) -> list[str]:
        from ...scene.animated_objects import fit_scene
        from ...scene.sequence.importing import import_sequence

        paths, notes = value
        with all_or_nothing():
            scans = [import_sequence(path, Settings(), None, fit=False)[0][0] for path in paths]
            sources = [captures.source_of(scan) for scan in scans]
        span = min(source.numbers[0] for source in sources), max(source.numbers[-1] for source in sources)
        fit_scene(context.scene, span, sources[0].fps or USUAL_FPS)
        present(scans, scans[:1])  # one alone, since several would be rigged as one person
        return [*notes, f"Added {', '.join(scan.name for scan in scans)}. Select one and choose Track Take."]


class VOLPOSE_OT_separate_people(CallOperator):
    """Make an object for each person in the selected scan or sequence, and hide the original"""

    bl_idname = "volpose.separate_people"
    bl_label = "Separate People"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Select a scan or an imported sequence")
        return super().poll(context) and bool(rigs.selected_scans(context))

    def arguments(self, context: bpy.types.Context) -> dict[str, Any]:
        from ...scene.mesh_extraction import read_surface

        scans = rigs.selected_scans(context)
        self._uids = [scan.session_uid for scan in scans]
        if captures.is_capture(scans[0]) and not scans[0].volpose_stream.is_alone:
            self._uids, self.function = self._uids[:1], "workflows.track.takes_for_scene"
            return {"paths": [captures.path_of(scans[0])], "rig_file": None, "volume": None}
        self.function = "core.capture.person_tracking.people_in"
        return {"scan": read_surface(scans)}

    def finish(self, context: bpy.types.Context, given: dict[str, Any], value: Any) -> list[str]:
        from ...formats.takes.virtual_take import open_source
        from ...scene.objects import add_scan
        from ...scene.sequence.playback import add_capture

        parts, scans = (
            value if "scan" in given else value[0],
            [scan for uid in self._uids if (scan := rigs.find_object(uid))],
        )
        if not scans:
            raise VolPoseError("The scan was removed meanwhile; bring it back.")
        if len(parts) < 2:
            raise VolPoseError(f"{scans[0].name} does not show several people who stand apart, so it stays as it is.")
        with all_or_nothing():
            set_mode("OBJECT")
            if "scan" in given:
                people = [add_scan(f"{scans[0].name}_{number}", part) for number, part in enumerate(parts, 1)]
            else:
                people = [add_capture(path, open_source(path), captures.to_object(scans[0])) for path in parts]
                for person in people:
                    person.matrix_world = scans[0].matrix_world
        for scan in scans:
            show_object(scan, False)
        present(people, people[:1])
        return [f"Added {', '.join(person.name for person in people)}. Select each in turn to rig it."]


CLASSES = (VOLPOSE_OT_preview_capture, VOLPOSE_OT_fuse, VOLPOSE_OT_add_capture_take, VOLPOSE_OT_separate_people)
