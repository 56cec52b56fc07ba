"""`volpose calibrate` and `volpose board`."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from ..core.capture.board import Board
from ..core.capture.calibration.pipeline import calibrate
from ..core.capture.camera_rig import RigCamera
from ..core.model.errors import VolPoseError
from ..core.model.progress import Progress, no_progress
from ..formats.intrinsics import find_intrinsics
from ..formats.output_paths import claimed, refuse_existing, spare_inputs, writing_in
from ..formats.rgbd.board import page_size, read_board, write_board, write_board_page
from ..formats.rgbd.camera_rig import write_camera_rig
from ..formats.rgbd.recordings import open_recordings, recording_notes, recordings_in


def calibrate_recordings(
    paths: Sequence[Path],
    board_file: Path | None,
    out: Path,
    intrinsics: Path | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[str]:
    """Without a board file, the board is the one that `print_board` offers."""
    if out.suffix.lower() != ".json":
        raise VolPoseError(f"{out} is no name for a rig file; give one that ends in .json.")
    found = (find_intrinsics(file) for path in paths if path.exists() for file in recordings_in(path))
    spare_inputs([out], filter(None, chain((board_file, intrinsics), found)))
    refuse_existing([out], overwrite)
    board = read_board(board_file) if board_file else Board()
    progress(0.0, "Reading the recordings")
    recordings = open_recordings(paths, intrinsics)
    rig, notes = calibrate(recordings, board, progress)
    with claimed(out.parent, out.name), writing_in(out.parent):
        refuse_existing([out], overwrite)
        write_camera_rig(out, rig)
    return [*map(residual_line, rig.cameras), *recording_notes(recordings), *notes, f"Saved {out}"]


def residual_line(camera: RigCamera) -> str:
    residuals = ((camera.residual_px, "px"), (camera.residual_mm, "mm"))
    shown = [f"{residual:.2f} {unit}" for residual, unit in residuals if residual is not None]
    return f"{camera.name}: {', '.join([*shown, f'{camera.views} views'])}"


def print_board(out: Path, board_file: Path | None = None, overwrite: bool = False) -> list[str]:
    """The page for a board file; or the standard board's page, with its board file beside it."""
    if out.suffix.lower() != ".pdf":
        raise VolPoseError(f"{out} is no name for a page to print; give one that ends in .pdf.")
    board, description = read_board(board_file) if board_file else Board(), out.with_suffix(".toml")
    written = [out] if board_file else [out, description]
    refuse_existing(written, overwrite)
    with writing_in(out.parent):
        write_board_page(out, board)
        if not board_file:
            write_board(description, board)
    width, height = (round(1000 * side) for side in page_size(board))
    advice = f"Print it at actual size, {width} by {height} mm, and mount it flat."
    return [f"Saved {' and '.join(map(str, written))}", advice]
