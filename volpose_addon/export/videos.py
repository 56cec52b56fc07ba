"""A performance's video beside an export, with a picture for each of the animation's frames."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np

from ..core.model.errors import VolPoseError
from ..formats.atomic import atomic_path
from ..formats.video.audio import Audio, add_audio, audio_start
from ..formats.video.video_writing import read_pictures, video_facts, video_writer
from .sampling import Clip


def planned_videos(paths: Sequence[Path], clips: Sequence[Clip]) -> dict[Path, Clip]:
    """The first clip's is named as the export is, and the others' have their own names too. Nothing is written yet."""
    endings = ["", *(f"_{bpy.path.clean_name(clip.name)}" for clip in clips[1:])]
    named = [(ending, clip) for ending, clip in zip(endings, clips, strict=True) if clip.video]
    plan = {path.with_name(f"{path.stem}{ending}.mp4"): clip for path in paths for ending, clip in named}
    played = [Path(bpy.path.abspath(image.filepath)) for image in bpy.data.images if image.source == "MOVIE"]
    for target, clip in list(plan.items()):
        assert clip.video is not None
        if video_facts(clip.video) is None:
            raise VolPoseError(f"{clip.video} is missing or damaged; put it back, or capture the performance again.")
        if not target.exists():
            continue
        if target.samefile(clip.video) and _is_whole(clip):
            del plan[target]
        elif video_facts(target) is None or any(each.exists() and target.samefile(each) for each in played):
            raise VolPoseError(f"The export's video would replace {target}, which is in use; choose another name.")
    return plan


def _is_whole(clip: Clip) -> bool:
    length, fps = (clip.video and video_facts(clip.video)) or (0, 0)
    return list(clip.pictures) == list(range(length)) and abs(fps - clip.fps) < 1e-3


def write_video(path: Path, clip: Clip) -> None:
    """A part keeps its sound. One that has been retimed is silent."""
    assert clip.video is not None
    if _is_whole(clip):
        with atomic_path(path) as temporary:
            shutil.copyfile(clip.video, temporary)
        return
    pictures = read_pictures(clip.video, clip.pictures)
    with video_writer(path, clip.fps, (first := next(pictures)).shape) as write:
        write(first)
        for picture in pictures:
            write(picture)
    fps = (video_facts(clip.video) or (0, 0))[1]
    if (np.diff(clip.pictures) == 1).all() and abs(fps - clip.fps) < 1e-3 and audio_start(clip.video) is not None:
        add_audio(path, Audio(clip.video, 0), (clip.pictures[0], clip.pictures[-1]), fps)
