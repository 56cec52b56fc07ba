"""`volpose fuse`, and recordings as the frames of a take."""

from collections.abc import Sequence
from pathlib import Path

from ..core.model.errors import VolPoseError
from ..core.model.progress import Progress, no_progress
from ..core.model.surface import Surface
from ..formats.output_paths import claimed, refuse_existing, writing_in
from ..formats.rgbd.recordings import open_take
from ..formats.scans.ply_writing import write_cloud

FRAME_NAME, FRAME_NAMES = "frame_{:06}.ply", "frame_" + "[0-9]" * 6 + ".ply"


def fuse_recordings(
    paths: Sequence[Path],
    rig_file: Path | None,
    out: Path,
    *,
    intrinsics: Path | None = None,
    volume: Sequence[float] | None = None,
    keep_room: bool = False,
    span: tuple[int, int] | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> list[str]:
    stale = set(out.glob(FRAME_NAMES))
    refuse_existing(sorted(stale), overwrite)
    progress(0.0, "Reading the recordings")
    frames, notes = open_take(paths, rig_file, intrinsics=intrinsics, volume=volume, keep_room=keep_room)
    numbers = [number for number in frames.numbers if not span or span[0] <= number <= span[1]]
    if not numbers:
        raise VolPoseError(f"The take ends at frame {frames.numbers[-1]}; choose frames within it.")
    faults = []
    with claimed(out, "frames"), writing_in(out):
        refuse_existing(sorted(out.glob(FRAME_NAMES)), overwrite)
        for done, number in enumerate(numbers):
            progress(done / len(numbers), "Fusing")
            try:
                write_cloud(
                    out / FRAME_NAME.format(number), frames.read(number), frames.fps, bool(rig_file) or not keep_room
                )
                stale.discard(out / FRAME_NAME.format(number))
            except VolPoseError as fault:
                faults.append(str(fault))
        if len(faults) == len(numbers):
            raise VolPoseError(faults[0])
        # Frames left from a longer take would pass for this one's.
        for file in () if span else stale:
            file.unlink()
    left_out = [f"Frames left out: {len(faults)}. {faults[0]}"] if faults else []
    saved = f"Frames saved in {out}: {len(numbers) - len(faults)}, at {frames.fps:g} a second"
    return [*notes, *frames.drops(), *frames.damage(), *left_out, saved]


def preview_frame(
    paths: Sequence[Path], rig_file: Path | None, number: int, volume: Sequence[float] | None, progress: Progress
) -> Surface:
    """The fused frame of that number, or the nearest that there is."""
    progress(0.0, "Reading the recordings")
    frames, _ = open_take(paths, rig_file, volume=volume)
    return frames.read(min(frames.numbers, key=lambda other: abs(other - number)))
