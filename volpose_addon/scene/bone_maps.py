"""What a .blend stores of retargeting: the two bone maps, and what was last asked for."""

# Blender declares properties as calls in annotations.
# mypy: disable-error-code="valid-type"

from collections.abc import Mapping, Sequence

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, PointerProperty, StringProperty

from ..core.model.skeleton import ALL_JOINTS
from ..core.retargeting.bone_names import loosely, shared_prefix

MAPS = (("source_map", "Clip", "The bones of the clip"), ("target_map", "Armature", "The bones of your own armature"))


def _chosen(entry: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    entry.is_chosen = True


class VolPoseMappedJoint(bpy.types.PropertyGroup):
    """It is named for its joint."""

    bone: StringProperty(name="Bone", description="The bone that is this joint, if any", update=_chosen)
    is_chosen: BoolProperty(description="By the artist, and not recognised")


class VolPoseOfferedBone(bpy.types.PropertyGroup):
    """Its name lacks what all the bones' names start with, which would fill the panel's narrow fields."""

    whole: StringProperty()


class VolPoseBoneMap(bpy.types.PropertyGroup):
    joints: CollectionProperty(type=VolPoseMappedJoint)
    bones: CollectionProperty(type=VolPoseOfferedBone, description="Those of the skeleton that it is for")
    summary: StringProperty()
    is_loaded: BoolProperty(description="From a file, so that it is for any skeleton that has its bones")

    def names(self) -> dict[str, str]:
        """By joint, each bone's whole name."""
        whole = {bone.name: bone.whole for bone in self.bones}
        return {entry.name: whole.get(entry.bone, entry.bone) for entry in self.joints}

    def choices(self, bones: Sequence[str]) -> dict[str, str] | None:
        """What the artist has chosen, if that was for this skeleton."""
        chosen = {joint: name for joint, name in self.names().items() if self.joints[joint].is_chosen}
        present = {loosely(name) for name in bones}
        if self.is_loaded:
            fits = all(loosely(name) in present for name in chosen.values() if name)
        else:
            fits = present == {loosely(bone.whole) for bone in self.bones}
        return chosen if chosen and fits else None

    def show(self, names: Mapping[str, str], chosen: Mapping[str, str] | None, summary: str) -> None:
        short = {bone.whole: bone.name for bone in self.bones}
        self.joints.clear()
        self.summary, self.is_loaded = summary, self.is_loaded and bool(chosen)
        for joint in ALL_JOINTS:
            entry = self.joints.add()
            entry.name, entry.bone = joint, short.get(name := names.get(joint, ""), name)
            entry.is_chosen = joint in (chosen or ())

    def offer(self, bones: Sequence[str]) -> None:
        self.bones.clear()
        prefix = shared_prefix(bones)
        for whole in bones:
            bone, short = self.bones.add(), whole.removeprefix(prefix)
            bone.name, bone.whole = short if short and short not in bones else whole, whole


class VolPoseRetargeting(bpy.types.PropertyGroup):
    source: PointerProperty(
        name="From",
        description="An animated armature, or another character with the take that it plays",
        type=bpy.types.Object,
        poll=lambda _, candidate: candidate.type == "ARMATURE",
    )
    source_map: PointerProperty(type=VolPoseBoneMap)
    target_map: PointerProperty(type=VolPoseBoneMap)
    shown_map: EnumProperty(name="Map", items=MAPS, options=set())
    show_fingers: BoolProperty(name="Fingers", description="Show the fingers' bones too", options=set())
    last: StringProperty(description="What was last retargeted and the actions that it made, as JSON")


CLASSES = (VolPoseMappedJoint, VolPoseOfferedBone, VolPoseBoneMap, VolPoseRetargeting)
