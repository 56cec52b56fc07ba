"""What Capture Performance asks of the worker: first whatever the take still lacks, and then the performance."""

import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import bpy

from ...core.model.errors import VolPoseError
from ...core.model.settings import Settings
from ...core.performance.skin import Skin
from ...formats.atomic import atomic_path
from ...formats.takes.performance_work import remove_work
from ...scene import characters, rigs
from ...scene.builders.character import rebinding
from ...scene.builders.performance import add_performance, check_editable, frames_of, timing_of
from ...scene.character.skin_build import Steps
from ...scene.character.storage import stored_settings
from ...scene.sequence import captures, playback, takes
from ...scene.sequence.performance_skin import skin_of
from ...worker.requests import Perform
from ...workflows.perform import Performance
from ..continuation import Continuation
from ..job import Job
from .take_jobs import CHECKPOINT_LIFE, finder, frames_path, resume

STOPPED = "Stopped; click Capture Performance again to go on"


def performing(take: bpy.types.Action | None, track: Callable[[], Job], settings: Settings) -> Iterator[Job]:
    """One job after another. Without a take, `track` makes one for each person."""
    if take is None:
        before = {action.session_uid for action in bpy.data.actions}
        yield track()
        uids = [each.session_uid for each in bpy.data.actions if takes.is_take(each) and each.session_uid not in before]
    else:
        uids = [take.session_uid]
        if take.volpose_take.is_unfinished:
            yield resume(take)
    stopped: list[bool] = []
    for uid in uids:
        if (take := _found(uid)) is None or take.volpose_take.is_unfinished or stopped:
            return
        check_editable(take)
        character = take.volpose_take.character
        if not all(skin.data.polygons for skin in characters.skins_of(character)):
            yield _meshing(character.session_uid, character.name)
        if take := _found(uid):
            yield _performance(take, settings, stopped)


def _found(uid: int) -> bpy.types.Action | None:
    return next((each for each in bpy.data.actions if each.session_uid == uid and each.volpose_take.character), None)


def _meshing(uid: int, name: str) -> Job:
    def steps() -> Steps[list[str]]:
        if (character := rigs.find_object(uid)) is None:
            raise VolPoseError("The character was removed meanwhile; bring it back.")
        yield from rebinding(character, replace(stored_settings(character), mesh_clouds=True))
        (characters.linked(character, "rig") or character).volpose.settings["mesh_clouds"] = True
        return [f"The cloud of {character.name} is now a mesh"]

    return Job(name, None, lambda _: Continuation(steps))


def _performance(take: bpy.types.Action, settings: Settings, stopped: list[bool]) -> Job:
    source, scans, (skin, numbers) = frames_of(take), takes.scans_of(take), skin_of(take)
    checkpoints = Path(bpy.utils.user_resource("DATAFILES", path="volpose_checkpoints"))
    for old in checkpoints.glob("performance-*"):
        if time.time() - old.stat().st_mtime > CHECKPOINT_LIFE:
            remove_work(old)
    path, digest, refind = frames_path(scans, source), _digest(skin), finder(take)
    folder, to_rig = checkpoints / f"performance-{digest:08x}", takes.record_of(take).to_rig
    frames = (path, captures.reads_times(scans[0]), to_rig) if path else (source.signature(), source.audio)
    request = Perform(skin, timing_of(take, numbers), settings, folder, frames)
    homes = [Path(bpy.data.filepath).parent] * bool(bpy.data.filepath)
    homes += [captures.path_of(scan).parent for scan in scans[:1] if captures.is_capture(scan)]

    def finish(answer: list[Performance | None]) -> list[str]:
        if (performance := answer[0]) is None:
            stopped.append(True)
            return [STOPPED]
        check_editable(take := refind())
        if _digest(skin_of(take)[0]) != digest:
            raise VolPoseError(f"The skin or the clean-up of '{take.name}' changed meanwhile; try again.")
        video = performance.video and _kept_video(performance.video, source.name, homes)
        said = add_performance(take, performance, video)
        if takes.playing(take.volpose_take.character) == take:
            playback.display(take, capture=False)
        remove_work(folder)
        return [said, *([f"Its video is {video}"] if video else [])]

    return Job(source.name, request, finish, None if path else source.read)


def _digest(skin: Skin) -> int:
    mesh = skin.mesh
    return zlib.crc32(b"".join(each.tobytes() for each in (mesh.points, mesh.faces, mesh.weights.data, mesh.moves)))


def _kept_video(video: Path, name: str, homes: list[Path]) -> Path:
    """Under a free name, since undo or another file may play an older one."""
    homes, stem = [*homes, Path(bpy.utils.user_resource("DATAFILES", path="volpose_videos"))], bpy.path.clean_name(name)
    for home in homes:
        with suppress(OSError):
            home.mkdir(exist_ok=True)
            paths = (home / f"{stem}_performance{f'_{number}' * (number > 1)}.mp4" for number in count(1))
            with atomic_path(path := next(path for path in paths if not path.exists())) as temporary:
                shutil.copyfile(video, temporary)
            return path
    raise VolPoseError(f"The video cannot be written in {homes[0]}; make room, or save the .blend elsewhere.")
