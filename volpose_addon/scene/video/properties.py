"""What a .blend stores of the Video panel."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ...core.model.placement import STATURES, TYPICAL_STATURE
from ..properties import character_property, frame_property
from ..versions import PATH_OPTIONS


class VolPoseVideo(bpy.types.PropertyGroup):
    footage: StringProperty(
        name="Footage",
        description="A video, any one of a series of numbered pictures, or an .npz of keypoints",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
    lens_from: EnumProperty(
        name="Lens",
        items=[
            ("CAMERA", "Blender Camera", "A camera with the focal length of the real one"),
            ("FILE", "Camera File", "A .json file with K, and optionally dist, R and t"),
        ],
        options=set(),
    )
    camera: PointerProperty(
        name="Camera",
        description="It is only read. Leave it empty for the lens that the footage names, or else a phone's",
        type=bpy.types.Object,
        poll=lambda _, candidate: candidate.type == "CAMERA",
    )
    is_placed: BoolProperty(
        name="Camera Is Placed",
        description="The camera has the height and tilt of the real one, over a ground at Z = 0",
        options=set(),
    )
    camera_file: StringProperty(name="Camera File", subtype="FILE_PATH", options=PATH_OPTIONS)
    size_from: EnumProperty(
        name="Size",
        items=[
            ("HEIGHT", "Height", "From how tall the person is"),
            ("ACTOR", "Character", "From a rigged scan of the person, which then gets the motion"),
            ("BONES", "Bones File", "From a .json file of bone lengths in metres"),
            ("GROUND", "Ground", "From where the feet meet the ground, which needs the camera's place"),
        ],
        options=set(),
    )
    height: FloatProperty(
        name="Height (m)",
        description="Standing",
        default=TYPICAL_STATURE,
        min=STATURES[0],
        max=STATURES[1],
        options=set(),
    )
    actor: character_property("Character", "A VolPose character, which gets the motion as a new action")
    bones_file: StringProperty(name="Bones File", subtype="FILE_PATH", options=PATH_OPTIONS)
    who: EnumProperty(
        name="Person",
        items=[
            ("LARGEST", "The Largest", "In the first frame that shows anyone"),
            ("NUMBER", "By Number", "Counted from the left, in the first frame that shows anyone"),
            ("EVERYONE", "Everyone", "A character for each. The size is that of the one on the left"),
        ],
        options=set(),
    )
    number: IntProperty(name="Number", default=1, min=1, options=set())
    method: EnumProperty(
        name="Method",
        items=[
            ("fit", "Whole Take", "Solve all frames together, with joint limits, ground contact and smoothness"),
            ("geometric", "Geometric", "Put each joint where its ray meets the sphere of its bone"),
        ],
        options=set(),
    )
    use_range: BoolProperty(name="Only a Range", description="Use only some of the footage's frames", options=set())
    first: frame_property("First", 1)
    last: frame_property("Last", 250)
    fit_scene: BoolProperty(
        name="Match Scene to Footage",
        description="Give the scene the footage's camera, resolution, frame rate and frame range",
        default=True,
        options=set(),
    )
