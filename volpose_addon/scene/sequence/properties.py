"""What a .blend stores of sequences: on a capture where its frames are, and on an action its take."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty

from ..properties import VolPoseScan, character_property, frame_property, setting_property
from ..versions import PATH_OPTIONS
from . import playback
from .takes import CLEANING


def _relocated(capture: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    playback.reload(capture.id_data)


class VolPoseImage(bpy.types.PropertyGroup):
    image: PointerProperty(type=bpy.types.Image)
    spare: PointerProperty(type=bpy.types.Image)


class VolPoseStream(bpy.types.PropertyGroup):
    """A single scan of Gaussian splats has a path too, since only its file holds all their attributes."""

    format_version: IntProperty(description="Zero unless this object streams frames")
    path: StringProperty(
        name="Frames",
        description="The take's folder, or any one of its frames",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
        update=_relocated,
    )
    relative: StringProperty(description="The same path, from where the .blend was last saved")
    to_object: StringProperty(description="From the files' coordinates: a matrix as JSON, for double precision")
    images: CollectionProperty(type=VolPoseImage)
    is_alone: BoolProperty(description="The path is a single scan, not one frame of a series")
    take: PointerProperty(type=bpy.types.Action, description="While the frames are bent: the take that they follow")


def _cleaned(stored: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    if stored.format_version and stored.character:
        from .actions import write_keys

        write_keys(stored.id_data)


def _bent(stored: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    from .offsets import update_bend

    update_bend(stored.id_data)


class VolPoseTake(bpy.types.PropertyGroup):
    """Its "record" holds the raw motion and the tracker's state, as bytes."""

    __annotations__ = {name: setting_property(name, update=_cleaned) for name in CLEANING}
    format_version: IntProperty(description="Zero unless this action was tracked")
    character: PointerProperty(type=bpy.types.Object)
    scans: CollectionProperty(type=VolPoseScan)
    summary: StringProperty()
    marks: StringProperty(description="The stretches worth a look, as JSON", default="[]")
    faults: StringProperty(description="Why each bridged frame was bridged, as JSON", default="{}")
    pins: StringProperty(description="Each pin's frame and joint, as JSON")
    is_unfinished: BoolProperty()
    offsets: PointerProperty(type=bpy.types.Action, description="The artist's keys that bend the capture")
    is_bent: BoolProperty(
        name="Bend",
        description="Bend the captured frames by the offsets, in the viewport, in renders and in a PLY export",
        options=set(),
        update=_bent,
    )
    saved_edits: PointerProperty(type=bpy.types.Action, description="The keys as the artist last edited them")


class VolPoseTracking(bpy.types.PropertyGroup):
    use_range: BoolProperty(name="Only a Range", description="Track only some of the take's frames", options=set())
    first: frame_property("First", 1)
    last: frame_property("Last", 250)
    actor: character_property(
        "Actor", "A VolPose character to solve the take onto, as a new action. Leave it empty for a new one"
    )


CLASSES = (VolPoseImage, VolPoseStream, VolPoseTake, VolPoseTracking)
