"""What a .blend stores: settings on the scene for the next rig, and on each rig its own."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

import zlib
from collections.abc import Callable, Mapping
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..core.model.settings import DECLARATIONS, Declaration, Settings
from ..formats.errors import LAST_FRAME
from .characters import character_of
from .rigs import is_rig

# Each is called with a rig whose settings have changed.
listeners: list[Callable[[bpy.types.Object], None]] = []


def _changed(settings: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    owner = settings.id_data
    if isinstance(owner, bpy.types.Object) and is_rig(owner):
        for listener in listeners:
            listener(owner)


def choice_items(labels: Mapping[str, str]) -> list[tuple[str, str, str, int]]:
    """A file stores a choice's number, so that must not depend on the order of the choices."""
    return [(key, label, "", zlib.crc32(key.encode()) >> 8) for key, label in labels.items()]


def setting_property(name: str, **extra: Any) -> Any:
    """The Blender property for one of the declared settings."""
    declared: Declaration = DECLARATIONS[name]
    default = getattr(Settings(), name)
    common = {"name": declared.label, "description": declared.help, "default": default, "options": set(), **extra}
    if declared.choices:
        return EnumProperty(items=choice_items(declared.choices), **common)
    if isinstance(default, str):
        return StringProperty(**common)
    if isinstance(default, bool):
        return BoolProperty(**common)
    if declared.limits:
        common["min"], common["max"] = declared.limits
    if isinstance(default, int):
        return IntProperty(**common)
    if declared.unit:
        # Blender would show a distance times the scene's unit scale, but these are measured on the person.
        common["name"] = f"{declared.label} ({declared.unit})"
    return FloatProperty(step=0.1, precision=3, **common)


def frame_property(name: str, default: int) -> Any:
    return IntProperty(name=name, default=default, min=0, max=LAST_FRAME, options=set())


def character_property(name: str, description: str) -> Any:
    return PointerProperty(
        name=name,
        description=description,
        type=bpy.types.Object,
        poll=lambda _, candidate: candidate.type == "ARMATURE" and character_of(candidate) is not None,
    )


class VolPoseSettings(bpy.types.PropertyGroup):
    __annotations__ = {name: setting_property(name, update=_changed) for name in DECLARATIONS}


class VolPoseScan(bpy.types.PropertyGroup):
    object: PointerProperty(type=bpy.types.Object)


class VolPoseObject(bpy.types.PropertyGroup):
    format_version: IntProperty(description="Zero unless this is a VolPose rig")
    settings: PointerProperty(type=VolPoseSettings)
    scans: CollectionProperty(type=VolPoseScan)
    joints: StringProperty(description="The joints that were last placed")
    unit: StringProperty(description="The unit found: of a rig's scan in the scene, or of an imported scan's file")
    up: StringProperty(description="The up axis found, likewise")
    to_metres: FloatVectorProperty(description="From the scene to metres with Z up", size=(4, 4), subtype="MATRIX")


class VolPoseScene(bpy.types.PropertyGroup):
    settings: PointerProperty(type=VolPoseSettings)
    refit_on_drag: BoolProperty(
        name="Refit After Each Move",
        description="Refit the other joints as soon as one has been moved in Edit Mode",
        default=True,
        options=set(),
    )
    show_marks: BoolProperty(
        name="Doubtful and Pinned Joints",
        description="Mark doubtful joints in magenta and pinned joints in blue",
        default=True,
        options=set(),
    )
    show_rays: BoolProperty(
        name="Rays", description="Show each view's ray: green where kept, red where rejected", options=set()
    )
    show_sections: BoolProperty(
        name="Cross-Sections",
        description="Show each joint's cluster and its fitted circle: yellow where used, grey where not",
        options=set(),
    )
    only_selected: BoolProperty(
        name="Selected Joints Only",
        description="In Edit or Pose Mode, show rays and cross-sections for the selected joints alone",
        default=True,
        options=set(),
    )


CLASSES = (VolPoseSettings, VolPoseScan, VolPoseObject, VolPoseScene)
