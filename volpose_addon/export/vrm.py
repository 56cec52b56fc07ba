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
from ..core.skinning.rest_pose import rest_pose
from ..core.skinning.twist import TWISTS, with_twists
from ..scene import characters
from ..scene.character import keyframes
from ..scene.character.storage import stored_bound, stored_rest
from ..scene.mesh_extraction import world_points
from . import export_scene
from .gltf_animation import Bones

LICENCE = "https://vrm.dev/licenses/1.0/"  # the only one that the format allows; the fields set its terms
_TERMS = {
    "avatarPermission": {"author": "onlyAuthor", "licensed": "onlySeparatelyLicensedPerson", "everyone": "everyone"},
    "commercialUsage": {"none": "personalNonProfit", "personal": "personalProfit", "companies": "corporation"},
    "modification": {"none": "prohibited", "private": "allowModification", "shared": "allowModificationRedistribution"},
}


def t_pose(
    character: bpy.types.Object, armature: bpy.types.Object, skins: Sequence[bpy.types.Object]
) -> dict[str, Floats]:
    """The moves, by bone, that stand the export's copies on the ground in a T-pose, whatever their rest pose."""
    rest, bones = stored_rest(character), characters.joint_bones(character)
    pose = Motion.still(with_twists(rest_pose(stored_bound(character).joints, "t"), rest))
    by_joint = keyframes.moves_of(replace(pose, root=rest.positions[:1]), with_twists(rest, rest))
    moves = {bones[joint].name: move for joint, move in by_joint.items() if joint in bones}
    with export_scene.posed(armature, moves):
        lowest = world_points(skins)[:, 2].min()
    for move in moves.values():
        move[:, 2, 3] -= lowest
    return moves


def make_avatar(bones: Bones, character: bpy.types.Object, settings: Settings, left_out: Sequence[str]) -> None:
    """`left_out` names the nodes that are no part of an avatar."""
    glb, own = bones.glb, characters.joint_bones(character)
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
