"""Making a character, and binding it again."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.model.arrays import Floats
from ...core.model.errors import VolPoseError
from ...core.model.motion import Motion
from ...core.model.settings import Settings
from ...core.model.skeleton import BODY_JOINTS, Joints
from ...core.model.surface import Surface
from ...core.skinning.known_props import KnownProp
from ...core.skinning.presets import PRESETS
from ...core.skinning.proxy_body import ProxyBody, body_size, capsule_proxy
from ...core.skinning.rest_pose import nudged, rest_pose, with_whole_body
from .. import characters, rigs
from ..character.bones import moved_by, place_bones
from ..character.replacing import superseded, transplant
from ..character.rollback import restorable
from ..character.skin_build import SkinBuild, Steps, run_here
from ..character.skin_mesh import copy_scan
from ..character.skinning import keep_sculpting, scanned_surface
from ..character.storage import Bound, boned, store_bound, store_motion, stored_bound, stored_rest, stored_settings
from ..character.untouched import DIGEST, has_own_weights, is_as_signed, sign_parts
from ..character.vertex_groups import group_names, save_painted
from ..characters import RECORD
from ..context import all_or_nothing, dormant, set_mode
from ..sequence.performance_skin import hold_performances, restore_performances
from .animation import write_actions
from .rigify import add_rigify, check_regenerable
from .skin_stages import build_skin

FAR = 0.05  # metres on an adult
MADE_FOR = "made_for"  # in the record: where the body's joints were when the skin was made from the scan
_BODY = len(BODY_JOINTS)


def building(
    name: str,
    scans: Sequence[bpy.types.Object],
    motion: Motion,
    bind: int,
    proxy: ProxyBody | None,
    settings: Settings,
    to_metres: Floats | None = None,
    rig: bpy.types.Object | None = None,
    other_frames: Sequence[tuple[Surface, Joints]] = (),
    known_props: Sequence[KnownProp] = (),
) -> Steps[bpy.types.Object]:
    """A skinned copy of the scans on a new armature, with the motion as its action. It is left selected.

    The scans and the proxy body stand in the pose of `motion.frames[bind]`. Without one, the skin comes from the
    bones alone. `to_metres` is the 4x4 from the scene to the motion's space, where those differ. `rig` is the
    armature of joints on the scans, which is then hidden with them.
    """
    to_metres, motion = np.eye(4) if to_metres is None else to_metres, with_whole_body(motion)
    bound = Bound(motion.at(bind), proxy)
    with all_or_nothing():
        set_mode("OBJECT")
        notes: list[str] = []
        skins = _copies(scans, to_metres, rig is not None, notes)
        character = bpy.data.objects.new(f"{name} Character", bpy.data.armatures.new(f"{name} Character"))
        character.matrix_world, character.show_in_front = Matrix(np.linalg.inv(to_metres)), True
        character[RECORD] = {"format_version": characters.FORMAT_VERSION, "name": name, "take": name, "rig": rig}
        rigs.write_settings(character.volpose.settings, settings)
        homes = (
            c for c in scans[0].users_collection if c.is_editable and not c.override_library and not c.hide_viewport
        )
        characters.move_to(character, next(homes, bpy.context.collection))
        bpy.context.view_layer.update()
        store_motion(character, motion)
        with dormant(skins):
            notes += yield from _bind(character, skins, bound, settings, True, None, other_frames, known_props)
        character[RECORD]["notes"] = notes
        if rig:
            character[RECORD][MADE_FOR] = bound.joints.positions[:_BODY].ravel().tolist()
            sign_parts(character)
        if settings.rigify:
            add_rigify(character)
        characters.show(character)
    return character


def _copies(
    scans: Sequence[bpy.types.Object], to_metres: Floats, is_still: bool, notes: list[str]
) -> list[bpy.types.Object]:
    copies = {scan.name: copy for scan in scans if (copy := copy_scan(scan, to_metres, is_still, notes))}
    for source, copy in copies.items():
        copy[characters.SOURCE] = source
    if not copies:
        raise VolPoseError("The scan has no points; choose a mesh or point cloud of a person.")
    return list(copies.values())


def build_character(*arguments: Any, **options: Any) -> bpy.types.Object:
    return run_here(building(*arguments, **options))


def rebind(*arguments: Any, **options: Any) -> None:
    run_here(rebinding(*arguments, **options))


def rebinding(
    character: bpy.types.Object,
    settings: Settings,
    motion: Motion | None = None,
    bind: int = 0,
    proxy: ProxyBody | None = None,
    scans: tuple[Sequence[bpy.types.Object], Floats] | None = None,
) -> Steps[None]:
    """Weight the skin again, for the bones as the artist has moved them, and for a new motion if one is given.

    Locked vertex groups, sculpting, the artist's own bones and the artist's own keys all stay. What was cut and rebuilt
    depends on the joints, so where the motion's differ much, an untouched skin is made afresh from the `scans`, which
    come with their 4x4 into the motion's space.
    """
    set_mode("OBJECT")  # which brings moved bones out of Edit Mode
    record, old, used = characters.record_of(character), stored_bound(character), stored_settings(character)
    skins, old_rest, names = characters.skins_of(character), stored_rest(character), old.joints.names
    if not skins:
        raise VolPoseError(f"'{character.name}' has no skin any more; undo its removal, or rig the scan again.")
    if not all(part.is_editable and part.data.is_editable for part in (character, *skins)):
        raise VolPoseError(f"'{character.name}' is linked from another file; make it local first.")
    check_regenerable(character)
    motion, is_untouched = motion and with_whole_body(motion), DIGEST in record and is_as_signed(character)
    is_outdated = (
        is_untouched and motion and settings.mesh_clouds == used.mesh_clouds and _is_far(record, motion.at(bind))
    )
    scans = scans if is_outdated and has_own_weights(character, names) else None
    with superseded(character) if scans else nullcontext(), restorable(character, skins), all_or_nothing():
        shifts = np.einsum(
            "jba,jb->ja", old_rest.rotations[np.maximum(old_rest.parents, 0)], moved_by(character, old.joints.skeleton)
        )
        earlier = record.get("nudges", {})
        totals = {name: shift + np.array(earlier.get(name, 0)) for name, shift in zip(names, shifts, strict=True)}
        start, groups = old, group_names(character, names)
        if motion is not None:
            start, shifts = Bound(motion.at(bind), proxy), np.array([totals.get(n, np.zeros(3)) for n in motion.names])
        joints = nudged(start.joints, shifts)
        for skin in () if scans else skins:
            keep_sculpting(skin, old.joints, old_rest, groups)
            save_painted(skin, groups)
            for name, group in zip(names, groups, strict=True):
                is_kept = name in joints.skeleton.present or (name in joints.names and settings.whole_skeleton)
                if not is_kept and group in skin.vertex_groups:
                    skin.vertex_groups.remove(skin.vertex_groups[group])
        record["nudges"] = {name: shift.tolist() for name, shift in totals.items() if shift.any()}
        if motion is not None:
            store_motion(character, motion)
        bound = Bound(joints, start.proxy and start.proxy.slid(start.joints, joints))
        with dormant(skins):
            restyle = (settings.preset, settings.rest) != (used.preset, used.rest)
            if scans:
                yield from _make_afresh(character, skins, scans, bound, settings, restyle)
                record[MADE_FOR] = start.joints.positions[:_BODY].ravel().tolist()
            else:
                yield from _bind(character, skins, bound, settings, restyle, (old.joints, old_rest))
            if characters.linked(character, "controls"):
                add_rigify(character)
    if is_untouched:
        sign_parts(character)
    characters.show(character)


def _is_far(record: Any, joints: Joints) -> bool:
    """Whether a joint of the body is far from where it was when the skin was made."""
    shifts = joints.positions[:_BODY] - np.reshape(record[MADE_FOR], (-1, 3))
    return bool(np.linalg.norm(shifts, axis=1).max() > FAR * body_size(joints))


def _make_afresh(
    character: bpy.types.Object,
    old: list[bpy.types.Object],
    scans: tuple[Sequence[bpy.types.Object], Floats],
    bound: Bound,
    settings: Settings,
    restyle: bool,
) -> Steps[None]:
    notes: list[str] = []
    skins = _copies(*scans, True, notes)
    character[RECORD].pop(characters.FURNITURE, None)
    with dormant(skins):
        notes += yield from _bind(character, skins, bound, settings, restyle, None)
    character[RECORD]["notes"] = notes
    bpy.context.view_layer.update()
    transplant(old, [skin for skin in characters.skins_of(character) if skin not in old])


def proxy_for(bound: Bound, skins: Sequence[bpy.types.Object]) -> ProxyBody:
    return bound.proxy or capsule_proxy(scanned_surface(skins), bound.joints)


def _bind(
    character: bpy.types.Object,
    skins: list[bpy.types.Object],
    bound: Bound,
    settings: Settings,
    restyle: bool,
    before: tuple[Joints, Joints] | None,
    other_frames: Sequence[tuple[Surface, Joints]] = (),
    known_props: Sequence[KnownProp] = (),
) -> Steps[list[str]]:
    """Notes for the artist are returned."""
    joints, preset, record = bound.joints, PRESETS[settings.preset], character[RECORD]
    rest, proxy = rest_pose(joints, settings.rest), proxy_for(bound, skins)
    held = hold_performances(character) if before else []
    # First for their names, which the groups take.
    place_bones(character, boned(rest, settings), preset, restyle, settings.twist_bones)
    groups, own = group_names(character, joints.names), _own_groups(character, joints.names) if before else {}
    build = SkinBuild(character, record["name"], skins, joints, proxy, rest, groups, settings, own, before)
    build.other_frames.extend(other_frames)
    build.known_props.extend(known_props)
    if held:  # whose videos fit no other UVs
        build.settings = replace(settings, decimate=False)
    yield from build_skin(build)
    place_bones(character, boned(build.rest, settings), preset, False, settings.twist_bones)
    for skin in (skin for skin in build.skins if skin.find_armature() is None):
        skin.pop(characters.SOURCE, None)
        if skin.name.partition(".")[0] == "Skin":
            skin.name = skin.data.name = f"{build.name} Skin"
        characters.move_to(skin, character.users_collection[0])
        characters.attach(skin, characters.deformer(character))
    _remove([skin for skin in build.skins if not skin.data.vertices])
    store_bound(character, bound, settings, build.rest)
    if rig := characters.linked(character, "rig"):
        record["joints_digest"] = characters.joints_digest(rig)
    yield from restore_performances(character, held)
    write_actions(character)
    return build.notes


def _own_groups(character: bpy.types.Object, joints: tuple[str, ...]) -> dict[str, int]:
    """The artist's own deforming bones, each with the joint that carries it."""
    ours = {
        bone.name: joints.index(joint) for joint, bone in characters.joint_bones(character).items() if joint in joints
    }
    theirs = [bone for bone in character.data.bones if bone.use_deform and bone.name not in ours]
    return {bone.name: next((ours[b.name] for b in bone.parent_recursive if b.name in ours), 0) for bone in theirs}


def _remove(skins: Sequence[bpy.types.Object]) -> None:
    bpy.data.batch_remove([*skins, *(skin.data for skin in skins)])
