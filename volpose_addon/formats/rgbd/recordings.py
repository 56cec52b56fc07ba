"""The recordings of a take, from the files and folders that a user names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...core.capture.calibration.pipeline import lone_rig
from ...core.capture.fusion import FusedFrames
from ...core.capture.recording import Recording
from ...core.model.errors import VolPoseError
from ...core.model.parallel import parallel_map
from ..config import reading
from ..errors import UnreadableError
from ..intrinsics import find_intrinsics
from ..video.container import open_container
from .board_video import read_board_video
from .camera_rig import read_camera_rig
from .kinect import is_kinect, read_kinect
from .places import children, depth_recordings_in
from .rgbd_folder import read_picture_folder

VIDEOS = (".mkv", ".mp4", ".mov", ".avi")
MAX_CAMERAS = 64


def recordings_in(path: Path) -> list[Path]:
    """Videos count only where there is no depth."""
    if not path.is_dir():
        return [path]
    return depth_recordings_in(path) or [child for child in children(path) if child.suffix.lower() in VIDEOS]


def open_recordings(paths: Sequence[Path], intrinsics: Path | None = None) -> list[Recording]:
    found = list({file.resolve(): file for path in paths for file in recordings_in(path)}.values())
    if not found:
        raise VolPoseError(f"{paths[0]} holds no recordings; choose a folder with an .mkv file for each camera.")
    if len(found) > MAX_CAMERAS:
        raise VolPoseError(f"{len(found)} recordings are over the limit of {MAX_CAMERAS}; choose those of one take.")
    recordings = parallel_map(lambda path: _open(path, intrinsics), found)
    by_serial: dict[str, Recording] = {}
    for recording in recordings:
        if (twin := by_serial.setdefault(recording.serial, recording)) is not recording:
            raise VolPoseError(
                f"{twin.name} and {recording.name} are both from camera {twin.serial}; "
                "keep each take in a folder of its own."
            )
    return recordings


def recording_notes(recordings: Sequence[Recording]) -> list[str]:
    notes = [note for recording in recordings for note in recording.notes]
    if len(recordings) > 1 and (loose := [recording.name for recording in recordings if not recording.synchronised]):
        notes.append(f"{', '.join(loose)} ran without a sync cable, so the recordings are taken to start together.")
    return notes


def _open(path: Path, intrinsics: Path | None) -> Recording:
    import av

    with reading(path):
        if path.is_dir():
            path = path.resolve() if path.name in ("", "..") else path
            return read_picture_folder(path, _intrinsics(path, intrinsics))
        path.stat()
        try:
            with open_container(path) as container:
                if is_kinect(container):
                    return read_kinect(path, container)
                if not container.streams.video:
                    raise UnreadableError("holds no pictures", "choose a camera's recording")
                return read_board_video(path, container, _intrinsics(path, intrinsics))
        except av.FFmpegError as error:
            raise UnreadableError(f"is not a readable recording ({error.strerror})", "copy it again") from error


def _intrinsics(path: Path, given: Path | None) -> Path:
    if found := given or find_intrinsics(path):
        return found
    place = "in it" if path.is_dir() else "beside it"
    raise UnreadableError("is no Azure Kinect recording, so it needs intrinsics", f"put an intrinsics.json {place}")


def open_take(
    paths: Sequence[Path],
    rig_file: Path | None,
    *,
    intrinsics: Path | None = None,
    volume: Sequence[float] | None = None,
    keep_room: bool = False,
) -> tuple[FusedFrames, list[str]]:
    """The fused frames, and notes on the recordings.

    `volume` replaces the rig's. A lone camera with no rig is levelled by the floor that it sees, unless that is kept.
    """
    rig = read_camera_rig(rig_file) if rig_file else None
    recordings = open_recordings(paths, intrinsics)
    notes = recording_notes(recordings)
    if rig is None and not keep_room and len(recordings) == 1:
        rig = lone_rig(recordings[0])
    if volume is not None:
        if rig is None:
            raise VolPoseError("A capture volume is placed by a rig file; give one, or leave the volume out.")
        rig = replace(rig, room=rig.room.resized(volume))
    frames = FusedFrames(recordings, rig, keep_room)
    present = {recording.serial for recording in recordings}
    if absent := [camera.name for camera in (rig.cameras if rig else ()) if camera.serial not in present]:
        notes.append(f"The take has no recording from the rig's {', '.join(absent)}.")
    return frames, notes
