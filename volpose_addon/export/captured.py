"""The capture itself as PLY frames, in place of the character's mesh: frames that are bent, and Gaussian splats."""

from pathlib import Path

import bpy
import numpy as np

from ..core.geometry.transforms import moved, moved_frame
from ..core.model.arrays import Floats
from ..core.model.errors import VolPoseError
from ..core.model.kinematics import transform
from ..core.model.motion import Motion
from ..core.model.skeleton import Joints
from ..core.skinning.rest_pose import sharpen_weights
from ..formats.scans.splats import is_splat
from ..scene import attributes, characters
from ..scene.builders.character import proxy_for
from ..scene.character import keyframes
from ..scene.character.bones import PROPS
from ..scene.character.storage import stored_bound, stored_rest
from ..scene.sequence import captures, takes
from ..scene.sequence.capture_deform import CaptureDeformer, landmarks_of
from ..workflows.repose import LANDMARKS, Guide, bend_frames, pose_splats
from .sampling import Clip


def write_captured(path: Path, character: bpy.types.Object, clip: Clip, action: bpy.types.Action | None) -> bool:
    """False, with nothing written, if the character's own mesh is what is wanted."""
    bones, numbers = characters.joint_bones(character), range(clip.first, clip.first + clip.length)

    def moves(joints: list[str]) -> Floats:
        still = np.tile(np.eye(4), (clip.length, 1, 1))  # for an absent bone, which has no weights
        return np.stack([clip.moves[bones[joint].name] if joint in bones else still for joint in joints], axis=1)

    capture = _capture_of(action) if takes.is_take(action) else None
    if capture and (capture.volpose_stream.take == action or _splat_files(capture)):
        deformer, source = CaptureDeformer.of(capture, action), captures.source_of(capture)
        to_object = captures.to_object(capture)
        to_rig = deformer.to_rig @ to_object

        def as_shown(points: Floats) -> Floats:
            return moved(deformer.to_rig, moved_frame(to_object, points), precise=True)

        def guide_at(number: int) -> Guide:
            joints = deformer.motion.bridged(np.array([number])).at(0)
            table = np.pad(sharpen_weights(deformer.table, joints), ((0, 0), (0, 1)))
            return Guide(deformer.posed(joints), table, _moves_to(joints, deformer.rest), to_rig, as_shown)

        bend_frames(path, source, guide_at, dict(zip(numbers, moves([*deformer.rest.names]), strict=True)), clip.fps)
        return True
    if (splat := _own_splat(character)) is None:
        return False
    (file, to_rig), bound, props = splat, stored_bound(character), [name for name in PROPS if name in bones]
    proxy = proxy_for(bound, characters.skins_of(character))
    guide = _guide(character, bound.joints, props, to_rig).with_scenery(file, bound.joints, proxy)
    pose_splats(path, file, guide, numbers, moves([*bound.joints.names, *props]), clip.fps)
    return True


def _capture_of(take: bpy.types.Action) -> bpy.types.Object | None:
    return next(filter(captures.is_capture, takes.scans_of(take)), None)


def _splat_files(capture: bpy.types.Object) -> dict[int, Path]:
    source = captures.cache_of(capture).source
    return dict(source.files) if source and any(map(is_splat, list(source.files.values())[:3])) else {}


def _own_splat(character: bpy.types.Object) -> tuple[Path, Floats] | None:
    """The splat file that the character was made from, and its 4x4 into the character's space."""
    rig, joints = characters.linked(character, "rig"), stored_bound(character).joints
    for scan in (entry.object for entry in (rig.volpose.scans if rig else ()) if entry.object):
        if rig and scan.volpose_stream.path and not captures.is_capture(scan):
            if not is_splat(file := captures.path_of(scan)) or not file.is_file():
                raise VolPoseError(f"The splats of '{scan.name}' are in {file}, which is gone; put it back.")
            return file, np.array(rig.matrix_world.inverted_safe() @ scan.matrix_world) @ captures.to_object(scan)
    for take in () if rig else takes.takes_of(character):
        if (capture := _capture_of(take)) and (files := _splat_files(capture)):
            record = takes.record_of(take)
            rows = [joints.names.index(name) for name in record.motion.names if name in joints.names]
            gaps = np.square(record.motion.positions[:, : len(rows)] - joints.positions[rows]).sum(axis=(1, 2))
            if not record.runs[0].has_actor and (number := int(record.motion.frames[gaps.argmin()])) in files:
                return files[number], record.to_rig
    return None


def _guide(character: bpy.types.Object, joints: Joints, props: list[str], to_rig: Floats) -> Guide:
    """The skin, its props and its furniture, as they were scanned."""
    rest, bones = stored_rest(character), len(joints.names) + len(props)
    moves = _moves_to(joints, rest)
    moves = np.vstack([moves, moves[[joints.names.index(PROPS[name]) for name in props]]])
    points, table = landmarks_of(character, joints.names, LANDMARKS)
    table = np.pad(table, ((0, 0), (0, len(props) + 1)))
    for part in (*characters.props_of(character), *characters.furniture_of(character)):
        column = len(joints.names) + props.index(name) if (name := part[characters.PROP]) in props else bones
        own = attributes.positions(part.data)
        to_rest = np.array(character.matrix_world.inverted_safe() @ part.matrix_world)
        own = moved(to_rest, own[:: len(own) // LANDMARKS + 1])
        points, table = np.vstack([points, own]), np.vstack([table, np.eye(bones + 1, dtype="f4")[[column] * len(own)]])
    blend = (table @ np.vstack([moves, np.eye(4)[None]])[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
    return Guide(transform(blend, points), table, moves, to_rig)


def _moves_to(joints: Joints, rest: Joints) -> Floats:
    return np.array([move[0] for move in keyframes.moves_of(Motion.still(joints), rest).values()])
