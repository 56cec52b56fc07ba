"""The arguments of `volpose retarget`. Nothing heavy is imported until it runs."""

import argparse
import re
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..core.model.progress import Progress
from ..core.model.settings import DECLARATIONS, Settings, Stage
from ..formats.clips.suffixes import CLIP_SUFFIXES
from ..formats.output_paths import claimed, folder_beside, refuse_existing, spare_inputs, writing_in
from .terminal import silenced

COMMAND = "retarget"
FORMATS = ("blend", "glb", "fbx", "vrm", "bvh", "ply")
BY_CLIP = ("bvh", "ply")  # which hold one animation
SETTINGS = tuple(name for name, each in DECLARATIONS.items() if each.stage >= Stage.CLEAN and name != "all_takes")
LONGEST_NAME = 56  # bytes, which leave Blender room to number an action
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows


def add_command(commands: Any, rate: Callable[[str], float]) -> argparse.ArgumentParser:
    summary = "Put each clip on a character, and write DIR/<actor>.<format>, DIR/<clip>.bvh or DIR/<clip>_ply."
    parser: argparse.ArgumentParser = commands.add_parser(COMMAND, help="put clips on a character", description=summary)
    kinds = f"an animated humanoid, or a VolPose result ({' '.join(CLIP_SUFFIXES)})"
    parser.add_argument("inputs", nargs="+", type=Path, metavar="CLIP", help=kinds)
    parser.add_argument("--actor", type=Path, required=True, metavar="FILE.blend", help="holds the VolPose character")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--fps", type=rate, metavar="F", help="resample to this rate (default: each clip's own)")
    parser.add_argument("--map", type=Path, metavar="FILE", help="the clips' bones, where they are not recognised")
    parser.add_argument("--save-map", type=Path, metavar="FILE.json", help="write the first clip's map, to edit")
    return parser


def run_command(given: argparse.Namespace, settings: Settings, progress: Progress) -> list[str]:
    from ..export.blend_file import linked_files, open_actor
    from ..export.retargeted import write_retargeted
    from ..formats.clips.bone_map import read_bone_map, write_bone_map
    from ..formats.clips.gltf import buffer_files
    from ..scene.builders.retargeted import character_body
    from ..scene.importer_process import clips_with_blender
    from ..workflows.retarget import check_clip, named_apart, read_clips, retarget_clip

    started, files = time.perf_counter(), list({path.resolve(): path for path in given.inputs}.values())
    with claimed(given.out, given.actor.stem), nullcontext() if given.verbose else silenced():
        progress(0.0, "Reading")
        bones = read_bone_map(given.map) if given.map else None
        clips = named_apart((clip for path in files for clip in read_clips(path, clips_with_blender)), _short)
        found = [check_clip(clip, bones) for clip in clips]
        paths = {kind: given.out / f"{given.actor.stem}.{kind}" for kind in given.format if kind not in BY_CLIP}
        own_paths = [
            {kind: given.out / f"{clip.name}.{kind}" for kind in given.format if kind in BY_CLIP}
            for clip in named_apart(clips, _file_name)
        ]
        results = [*paths.values(), *(p for own in own_paths for p in own.values()), *filter(None, [given.save_map])]
        frames = (folder_beside(own["ply"]).glob("[!.]*") for own in own_paths if "ply" in own)
        targets = [*results, *(file for files in frames for file in files)]
        buffers = (file for path in files if path.suffix.lower() == ".gltf" for file in buffer_files(path))
        spare_inputs(targets, filter(None, [*files, *buffers, given.actor, given.map, given.settings]))
        refuse_existing(targets, given.overwrite)
        actor = open_actor(given.actor)
        spare_inputs(targets, linked_files())
        body, done = character_body(actor), []
        for index, clip in enumerate(clips):
            progress(0.1 + 0.3 * index / len(clips), clip.name)
            done.append(retarget_clip(clip, body, bones, given.fps))
        progress(0.4, "Writing")
        with writing_in(given.out):
            notes = write_retargeted(
                paths,
                own_paths,
                actor,
                {each.clip.name: each.motion for each in done},
                settings,
                lambda fps: {clip.name: retarget_clip(clip, body, bones, fps).motion for clip in clips},
            )
        if given.save_map:
            with writing_in(given.save_map.parent):
                write_bone_map(given.save_map, found[0].names(clips[0]))
    results = [path if path.exists() else folder_beside(path) for path in results]
    written = f"{', '.join(map(str, results))} ({time.perf_counter() - started:.1f} s)"
    return [*(each.line for each in done), *(f"  {line}" for line in (*notes, written))]


def _short(name: str) -> str:
    return name.encode(errors="replace")[:LONGEST_NAME].decode(errors="ignore").strip() or "Clip"


def _file_name(name: str) -> str:
    """A name from inside a file may hold anything, a path included."""
    safe = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name).strip(". ") or "Clip"
    return f"_{safe}" if _RESERVED.fullmatch(safe) else safe
