"""What a .blend and the preferences store of the Capture panel."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from collections.abc import Mapping
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ...workflows.record_options import COLOUR_MODES, DEPTH_MODES, LONGEST, RATES, RecordOptions
from ..properties import choice_items
from ..versions import PATH_OPTIONS


def _path(name: str, description: str, subtype: str) -> Any:
    return StringProperty(name=name, description=description, subtype=subtype, options=PATH_OPTIONS)


def _choice(name: str, labels: Mapping[str, str], default: str) -> Any:
    return EnumProperty(name=name, items=choice_items(labels), default=default, options=set())


class VolPosePreferences(bpy.types.AddonPreferences):
    bl_idname = __name__.partition(".scene.capture.")[0]

    # Not in the .blend: it belongs to the machine, and a file from elsewhere must not choose a program to run.
    python: StringProperty(
        name="Python", description="For recording: the program of a Python that has pyk4a", subtype="FILE_PATH"
    )

    def draw(self, _context: bpy.types.Context) -> None:
        self.layout.prop(self, "python", text="Python for Recording")


def preferences(context: bpy.types.Context) -> VolPosePreferences | None:
    """None where a script has registered VolPose without enabling it."""
    addon = context.preferences.addons.get(VolPosePreferences.bl_idname)
    return addon.preferences if addon else None


class VolPoseCapture(bpy.types.PropertyGroup):
    board: _path("Board File", "The .toml file that describes the board. Empty means the standard board", "FILE_PATH")
    board_take: _path("Board Take", "The folder with each camera's recording of the board", "DIR_PATH")
    rig: _path("Rig File", "The .json file that says where the cameras stand. Calibrate writes it", "FILE_PATH")
    take: _path("Take", "The folder with each camera's recording of the performance", "DIR_PATH")
    clouds: _path("Clouds", "The folder for the PLY frames. Empty means a folder beside the take", "DIR_PATH")
    library: _path("Folder", "Each recording gets a numbered folder in this one", "DIR_PATH")
    overwrite: BoolProperty(name="Overwrite Files", description="Replace a rig file or frames", options=set())
    keep_room: BoolProperty(name="Keep Room", description="Keep the floor and all outside the volume", options=set())
    frame: IntProperty(name="Frame", description="The frame to preview", default=1, min=1, options=set())
    seconds: FloatProperty(name="Seconds", default=RecordOptions.seconds, min=0.1, max=LONGEST, options=set())
    depth: _choice("Depth", DEPTH_MODES, RecordOptions.depth)
    colour: _choice("Colour", COLOUR_MODES, RecordOptions.colour)
    fps: _choice("Rate", {str(rate): f"{rate} fps" for rate in RATES}, str(RecordOptions.fps))
    master: StringProperty(
        name="Master",
        description="The leading camera's serial number, for cameras that do not report their sync cables",
        options=set(),
    )
    collection: PointerProperty(type=bpy.types.Collection)
    volume: PointerProperty(
        type=bpy.types.Object, name="Volume", description="The box to capture. Move and scale it; empty means the rig's"
    )
