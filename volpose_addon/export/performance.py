"""The command line's performance, between making the character and writing it."""

import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import bpy

from ..core.model.settings import Settings
from ..formats.atomic import atomic_path
from ..formats.video.audio import Audio
from ..scene import characters
from ..scene.animated_objects import frame_kept
from ..scene.builders.character import rebind
from ..scene.builders.performance import add_performance, check_editable, frames_of, timing_of
from ..scene.character.storage import stored_settings
from ..scene.sequence import playback, takes
from ..scene.sequence.performance_skin import skin_of
from ..scene.sequence.performances import VIDEO
from ..workflows.perform import perform
from .document import Performing


def capture_performance(take: bpy.types.Action, settings: Settings, audio: Audio | None, how: Performing) -> list[str]:
    """Notes are returned."""
    character = take.volpose_take.character
    check_editable(take)
    if not all(skin.data.polygons for skin in characters.skins_of(character)):
        rebind(character, replace(stored_settings(character), mesh_clouds=True))
    (skin, numbers), source = skin_of(take), replace(frames_of(take), audio=audio)
    signature = takes.record_of(take).runs[0].signature
    with frame_kept(), how.progress() as progress:
        made = perform(skin, source, timing_of(take, numbers), settings, how.folder, signature, progress)
    if made.video:
        with atomic_path(how.video) as temporary:
            shutil.copyfile(made.video, temporary)
    said = add_performance(take, made, made.video and how.video)
    playback.display(take, capture=False)
    return [said + f", with its colour in {how.video}" * bool(made.video)]


def make_videos_relative(blend: Path) -> None:
    """Saving takes such paths from the open file to the new one, and leaves them as they are if none is open."""
    home = Path(bpy.data.filepath or blend).absolute().parent
    for image in [image for image in bpy.data.images if VIDEO in image and not image.filepath.startswith("//")]:
        with suppress(ValueError):  # on another drive
            image.filepath_raw = "//" + os.path.relpath(image.filepath, home)
