"""From recordings of a board to a camera rig."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...geometry.transforms import moved
from ...model.arrays import Floats, Indices
from ...model.errors import VolPoseError
from ...model.parallel import one_blas_thread, parallel_map
from ...model.progress import Progress
from ..board import Board
from ..camera_rig import CameraRig, RigCamera
from ..recording import MISSING, Recording, pair_frames, spread
from ..room import find_room
from .board_observation import BoardObservation, observe_board
from .bundle_adjustment import Adjusted, adjust
from .icp_refinement import REACH, SmoothedDepthMap, refine_by_icp
from .pose_graph import SyncedFrame, link_cameras

MOST_FRAMES = 150
FEW_VIEWS = 4
STYLE_FRAMES = 7
SURFACE_FRAMES = 4
WORST_RESIDUAL = 3.0  # median pixels in a thousand of focal length
MISPRINT = 0.015  # of the board's size
LONE_DISTANCE = 3.0  # metres ahead of a lone camera: the middle of its capture volume


def calibrate(recordings: Sequence[Recording], board: Board, progress: Progress) -> tuple[CameraRig, list[str]]:
    """The rig, and sentences for whatever the artist should know of it."""
    if blind := [recording.name for recording in recordings if recording.colour_lens is None]:
        raise VolPoseError(f"{', '.join(blind)} cannot show the board without colour; record it with colour on.")
    table = pair_frames(recordings)
    board, frames = _observe(recordings, table, board, progress)
    progress(0.75, "Placing the cameras")
    with one_blas_thread():
        adjusted = _place(recordings, frames, board)
    poses = [pose @ recording.to_colour for pose, recording in zip(adjusted.cameras, recordings, strict=True)]
    progress(0.85, "Matching the surfaces")
    depth_maps = _depth_maps(recordings, table)
    poses = refine_by_icp(depth_maps, poses)
    middle = np.median([moved(pose, board.corners.mean(axis=0)) for pose in adjusted.boards], axis=0)
    to_world, room = find_room(_scene(depth_maps, poses), poses, middle)
    cameras = tuple(
        RigCamera(
            recording.name,
            recording.serial,
            recording.lens,
            to_world @ poses[index],
            sum(index in frame for frame in frames),
            float(np.sqrt(np.mean(adjusted.pixel_errors[index] ** 2))),
            float(1000 * np.mean(errors)) if len(errors := adjusted.depth_errors[index]) else None,
        )
        for index, recording in enumerate(recordings)
    )
    notes = []
    if abs(adjusted.scale - 1) > MISPRINT:
        sizes = f"{1000 * board.square * adjusted.scale:.1f} mm, not {1000 * board.square:g} mm"
        notes.append(f"By depth the board's squares measure {sizes}; the measured size was used.")
    if weak := [camera.name for camera in cameras if camera.views < FEW_VIEWS]:
        notes.append(f"{', '.join(weak)} shared few views of the board, so may be off; show it to them for longer.")
    if not room.has_floor:
        notes.append("No floor was seen, so Z is the cameras' own up, and the origin is where the board was held.")
    return CameraRig(cameras, room), notes


def lone_rig(recording: Recording) -> CameraRig:
    """One depth camera, levelled by the floor that it sees."""
    poses = [np.eye(4)]
    scene = _scene(_depth_maps([recording], pair_frames([recording])), poses)
    to_world, room = find_room(scene, poses, np.array([0, 0, LONE_DISTANCE]))
    return CameraRig((RigCamera(recording.name, recording.serial, recording.lens, to_world),), room)


def _observe(
    recordings: Sequence[Recording], table: Mapping[int, Indices], board: Board, progress: Progress
) -> tuple[Board, list[SyncedFrame]]:
    def observe(camera: int, index: int) -> BoardObservation | None:
        with suppress(VolPoseError):  # one damaged frame is one view fewer
            return None if index == MISSING else observe_board(board, recordings[camera], index)
        return None

    numbers, frames = spread(list(table), MOST_FRAMES), []
    board = _as_printed(recordings, board)
    for done, number in enumerate(numbers):
        progress(0.75 * done / len(numbers), "Finding the board")
        observations = parallel_map(lambda item: observe(*item), enumerate(table[number]))
        frames.append({camera: observation for camera, observation in enumerate(observations) if observation})
    if not any(frames):
        raise VolPoseError(
            f"No board of {board.columns} by {board.rows} squares with {board.dictionary} markers is in the "
            "recordings; check the board file, and that the board is sharp and large in the picture."
        )
    return board, [frame for frame in frames if len(frame) >= min(2, len(recordings))]


def _as_printed(recordings: Sequence[Recording], board: Board) -> Board:
    """The board as stated if any camera finds most of it so; else whichever variant is found best."""
    pictures = []
    for recording in recordings[:4]:
        for index in spread(range(len(recording.times)), STYLE_FRAMES):
            with suppress(VolPoseError):
                if (picture := recording.colour(index)) is not None:
                    if len(board.find(picture)[0]) > 0.7 * len(board.corners):
                        return board
                    pictures.append(picture)
    return board.as_seen_in(pictures)


def _place(recordings: Sequence[Recording], frames: list[SyncedFrame], board: Board) -> Adjusted:
    with_depth = [(seen.lifted, seen.ids) for frame in frames for seen in frame.values() if seen.lifted is not None]
    sizes = [np.sqrt(lifted.var(axis=0).sum() / board.corners[ids].var(axis=0).sum()) for lifted, ids in with_depth]
    # Printers scale what they print, and it is the depths that must agree in the end.
    scale = float(np.median(sizes)) if sizes else 1.0
    frames = [{camera: observation.scaled(scale) for camera, observation in frame.items()} for frame in frames]
    poses = link_cameras(frames, board.corners * scale, len(recordings))
    if lost := [recording.name for index, recording in enumerate(recordings) if index not in poses]:
        raise VolPoseError(
            f"{', '.join(lost)} cannot be linked to {', '.join(recordings[index].name for index in sorted(poses))}; "
            "record again, holding the board still where neighbouring cameras see it together."
        )
    lenses = [recording.colour_lens or recording.lens for recording in recordings]
    adjusted = adjust(frames, board.corners * scale, lenses, [poses[index] for index in sorted(poses)], bool(sizes))
    residuals = [np.median(own) * 1e3 / lens.focal for own, lens in zip(adjusted.pixel_errors, lenses, strict=True)]
    if not max(residuals) < WORST_RESIDUAL:
        raise VolPoseError(
            f"{recordings[int(np.argmax(residuals))].name} disagrees with the other cameras about where the board "
            "was; check that the cameras are synchronised and stood still, and move the board slowly."
        )
    return replace(adjusted, scale=scale * adjusted.scale)


def _depth_maps(recordings: Sequence[Recording], table: Mapping[int, Indices]) -> list[dict[int, SmoothedDepthMap]]:
    frames: list[dict[int, SmoothedDepthMap]] = []
    for number in spread(list(table), SURFACE_FRAMES):
        frames.append({})
        for camera, (recording, index) in enumerate(zip(recordings, table[number], strict=True)):
            if recording.depth and index != MISSING:
                with suppress(VolPoseError):
                    frames[-1][camera] = SmoothedDepthMap.of(recording.lens, recording.depth(index))
    return frames


def _scene(depth_maps: Sequence[Mapping[int, SmoothedDepthMap]], poses: Sequence[Floats]) -> Floats:
    """(n, 3): a thinned cloud of the room, from each camera's last picture."""
    clouds = [np.empty((0, 3), np.float32)]
    for camera, depth_map in ChainMap(*map(dict, depth_maps[::-1])).items():
        points = (depth_map.lens.grid[::3, ::3] * depth_map.depth[::3, ::3, None]).reshape(-1, 3)
        clouds.append(moved(poses[camera], points[(points[:, 2] > 0) & (points[:, 2] < REACH)]))
    return np.vstack(clouds)
