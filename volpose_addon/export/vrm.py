"""What makes a GLB a VRM 1.0 avatar: a T-pose, the humanoid map and the licence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import bpy

from ..core.model.arrays import Floats
from ..core.model.motion import Motion
from ..core.model.settings import Settings
from ..core.model.skeleton import ALL_JOINTS
from ..core.skinning.presets import PRESETS
from ..core.skinning.rest_pose import absent_soles, rest_pose
from ..core.skinning.twist import TWISTS, with_twists
from ..scene import characters
from ..scene.character import keyframes
from ..scene.character.bones import add_absent_bones
from ..scene.character.storage import stored_bound, stored_rest, stored_settings
from ..scene.mesh_extraction import world_points
from . import export_scene
from .gltf_animation import Bones
from .sampling import Clip

LICENCE = "https://vrm.dev/licenses/1.0/"  # the only one that the format allows; the fields set its terms
_TERMS = {
    "avatarPermission": {"author": "onlyAuthor", "licensed": "onlySeparatelyLicensedPerson", "everyone": "everyone"},
    "commercialUsage": {"none": "personalNonProfit", "personal": "personalProfit", "companies": "corporation"},
    "modification": {"none": "prohibited", "private": "allowModification", "shared": "allowModificationRedistribution"},
}


def lacks_bones(character: bpy.types.Object) -> bool:
    return not set(stored_bound(character).joints.skeleton.absent) <= characters.joint_bones(character).keys()


def make_whole(character: bpy.types.Object, armature: bpy.types.Object, clips: Sequence[Clip]) -> list[Clip]:
    """A humanoid needs every limb's bones, but no skin on them. The absent ones move with those next to them."""
    rest = stored_rest(character)
    add_absent_bones(armature, rest, PRESETS[stored_settings(character).preset])
    names = [characters.joint_bones(armature)[joint].name for joint in rest.names]
    heirs = {name: names[heir] for name, heir in zip(names, rest.skeleton.heirs, strict=True)}
    return [
        replace(clip, moves={name: clip.moves[heir] for name, heir in heirs.items()} | dict(clip.moves))
        for clip in clips
    ]


def t_pose(
    character: bpy.types.Object, armature: bpy.types.Object, skins: Sequence[bpy.types.Object]
) -> dict[str, Floats]:
    """The moves, by bone, that stand the export's copies on the ground in a T-pose, whatever their rest pose."""
    rest, bones = stored_rest(character), characters.joint_bones(armature)
    upright = rest_pose(stored_bound(character).joints, "t")
    pose = Motion.still(with_twists(upright, rest))
    by_joint = keyframes.moves_of(replace(pose, root=rest.positions[:1]), with_twists(rest, rest))
    moves = {bones[joint].name: move for joint, move in by_joint.items() if joint in bones}
    with export_scene.posed(armature, moves):
        lowest = min(world_points(skins)[:, 2].min(), absent_soles(upright) + rest.positions[0, 2])
    for move in moves.values():
        move[:, 2, 3] -= lowest
    return moves


def make_avatar(
    bones: Bones, character: bpy.types.Object, armature: bpy.types.Object, settings: Settings, left_out: Sequence[str]
) -> None:
    """`left_out` names the nodes that are no part of an avatar."""
    glb, own = bones.glb, characters.joint_bones(armature)
    nodes = {joint: bones.numbers[bone.name] for joint, bone in own.items() if bone.name in bones.numbers}
    humanoid = {PRESETS["vrm"].name(joint): {"node": nodes[joint]} for joint in ALL_JOINTS if joint in nodes}
    meta = _meta(characters.record_of(character)["name"], settings)
    glb.extend(glb.json, "VRMC_vrm", {"specVersion": "1.0", "meta": meta, "humanoid": {"humanBones": humanoid}})
    # An application drives only the humanoid's bones. No constraint can turn a bone back, so such a one stays rigid.
    for name, twist in TWISTS.items():
        if name in nodes and twist.share > 0:
            follow = {"source": nodes[twist.source], "weight": twist.share}
            constraint = {"rotation": follow} if twist.swings else {"roll": follow | {"rollAxis": "Y"}}
            extension = {"specVersion": "1.0", "constraint": constraint}
            glb.extend(glb.json["nodes"][nodes[name]], "VRMC_node_constraint", extension)
    glb.detach([number for number, node in enumerate(glb.json["nodes"]) if node["name"] in left_out])


def _meta(name: str, settings: Settings) -> Mapping[str, Any]:
    chosen = settings.vrm_performers, settings.vrm_commercial_use, settings.vrm_modification
    texts = {
        "copyrightInformation": settings.vrm_copyright,
        "contactInformation": settings.vrm_contact,
        "otherLicenseUrl": settings.vrm_other_terms,
    }
    return {
        "name": settings.vrm_title.strip() or name,
        "authors": [each.strip() for each in settings.vrm_authors.split(";") if each.strip()] or ["Unknown"],
        "licenseUrl": LICENCE,
        **{field: text.strip() for field, text in texts.items() if text.strip()},
        **{field: terms[choice] for (field, terms), choice in zip(_TERMS.items(), chosen, strict=True)},
        "creditNotation": "required" if settings.vrm_credit else "unnecessary",
        "allowRedistribution": settings.vrm_redistribution,
        "allowExcessivelyViolentUsage": settings.vrm_violent_use,
        "allowExcessivelySexualUsage": settings.vrm_sexual_use,
        "allowPoliticalOrReligiousUsage": settings.vrm_political_use,
        "allowAntisocialOrHateUsage": settings.vrm_antisocial_use,
    }
