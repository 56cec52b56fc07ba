"""Editing the capture itself: each frame is weighted and taken to rest, so that the armature brings it back bent."""

from dataclasses import dataclass, replace

import bpy
import numpy as np
from mathutils import Matrix
from scipy.spatial import KDTree

from ...core.arrays import Floats
from ...core.errors import VolPoseError
from ...core.kinematics import transform
from ...core.motion import Motion
from ...core.skeleton import Joints
from ...core.skin.rest import blend_between, firmed, unposed
from ...core.skin.weights import Weights
from .. import attributes
from ..character import links
from ..character.groups import group_names
from ..character.memory import stored_rest
from ..reading import moved
from ..versions import assign_action
from . import playback, takes
from .actions import cleaned

MODIFIER = "VolPose Offsets"
LANDMARKS = 8000  # vertices of the skin that lend their weights
NEIGHBOURS = 4
INFLUENCES = 4


@dataclass(frozen=True)
class Bender:
    motion: Motion
    rest: Joints
    groups: list[str]
    to_rig: Floats  # (4, 4), from the capture's own space
    points: Floats  # (landmarks, 3), at rest
    table: Floats  # (landmarks, joints)
    weights: Weights

    @classmethod
    def of(cls, capture: bpy.types.Object) -> "Bender":
        take = capture.volpose_stream.take
        character, record = take.volpose_take.character, takes.record_of(take)
        if character is None or not (skins := links.skins_of(character)):
            raise VolPoseError(f"'{capture.name}' takes its weights from a skin that is gone; undo its removal.")
        # The frames were captured on the move, whether or not the action travels.
        motion = cleaned(character, record, replace(takes.cleaning_of(take), in_place=False))
        groups = group_names(character, motion.names)
        stride = sum(len(skin.data.vertices) for skin in skins) // LANDMARKS + 1
        points, table = (np.vstack(part) for part in zip(*(_landmarks(s, groups, stride) for s in skins), strict=True))
        to_rig = record.to_rig @ np.linalg.inv(playback.to_object(capture))
        return cls(motion, stored_rest(character), groups, to_rig, points, table, Weights.of(table, INFLUENCES))

    def at_rest(self, capture: bpy.types.Object, points: Floats, number: int) -> tuple[Floats, Weights]:
        """One frame's points, in the capture's space still, and their weights."""
        joints = self.motion.bridged(np.array([number])).at(0)
        points = moved(points, self.to_rig)
        posed = transform(blend_between(self.weights, self.rest, joints), self.points)
        gaps, nearest = KDTree(posed).query(points, NEIGHBOURS + 1, workers=-1)
        # A landmark's share falls to nothing as the next one overtakes it, so the weights have no steps.
        shares = (1 / (gaps[:, :-1] + 1e-4) - 1 / (gaps[:, -1:] + 1e-4) + 1e-6).astype(np.float32)
        shares /= shares.sum(axis=1, keepdims=True)
        table = firmed(self.table, joints)
        bones = np.argsort(-table, axis=1)[:, : INFLUENCES + 2][nearest[:, 0]]
        values = sum(shares[:, [at]] * table[nearest[:, [at]], bones] for at in range(NEIGHBOURS))
        weights = Weights.strongest(bones, np.asarray(values), table.shape[1], INFLUENCES)
        armature = links.deformer(capture.volpose_stream.take.volpose_take.character)
        to_capture: Matrix = capture.matrix_world.inverted_safe() @ armature.matrix_world
        return moved(unposed(points, weights, joints, self.rest), np.array(to_capture)), weights


def _landmarks(skin: bpy.types.Object, groups: list[str], stride: int) -> tuple[Floats, Floats]:
    columns = {skin.vertex_groups.find(name): column for column, name in enumerate(groups)}
    vertices = skin.data.vertices
    table = np.zeros((len(range(0, len(vertices), stride)), len(groups)), np.float32)
    for row, index in enumerate(range(0, len(vertices), stride)):
        for entry in vertices[index].groups:
            table[row, columns.get(entry.group, 0)] += entry.weight * (entry.group in columns)
    weighted = table.any(axis=1)
    return attributes.positions(skin.data)[::stride][weighted], table[weighted] / table[weighted].sum(1, keepdims=True)


def start_editing(take: bpy.types.Action) -> None:
    """The take goes down to an NLA track, under an action for the artist's offsets."""
    stored = take.volpose_take
    capture = next(filter(playback.is_capture, takes.scans_of(take)), None)
    if capture is None:
        raise VolPoseError("Only frames that stream from a folder can be bent; export these as numbered files first.")
    stop_editing(stored.character)
    armature = links.deformer(stored.character)
    animation = armature.animation_data
    track = animation.nla_tracks.new()
    track.name = takes.BASE_TRACK
    track.strips.new(take.name, round(take.frame_range[0]), take)
    if stored.offsets is None:
        offsets = stored.offsets = bpy.data.actions.new(f"{take.name} Offsets")
        offsets.use_fake_user = offsets.use_frame_range = True  # so that an export runs for the whole take
        offsets.frame_start, offsets.frame_end = take.frame_range
    assign_action(armature, stored.offsets)
    animation.action_blend_type = "COMBINE"
    capture.modifiers.new(MODIFIER, "ARMATURE").object = armature
    capture.modifiers.move(len(capture.modifiers) - 1, 0)  # before a cloud's dots
    capture.volpose_stream.take = take
    takes.display(take, capture=True)
    playback.reload(capture)


def stop_editing(character: bpy.types.Object) -> None:
    """The offsets are kept for the next time."""
    for capture in [each for each in bpy.data.objects if playback.is_capture(each)]:
        if (take := capture.volpose_stream.take) is None or take.volpose_take.character != character:
            continue
        capture.volpose_stream.take = None
        if modifier := capture.modifiers.get(MODIFIER):
            capture.modifiers.remove(modifier)
        playback.reload(capture)
        for armature in {character, links.deformer(character)}:
            animation = armature.animation_data
            if animation and (track := animation.nla_tracks.get(takes.BASE_TRACK)):
                animation.use_tweak_mode = False
                animation.nla_tracks.remove(track)
                animation.action_blend_type = "REPLACE"
        assign_action(links.deformer(character), take)
