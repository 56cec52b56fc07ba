"""The arguments of `volpose lift`. Nothing heavy is imported until it runs."""

import argparse
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.model.messages import people_names
from ..core.model.placement import STATURES
from ..core.model.progress import Progress
from ..core.model.settings import DECLARATIONS, EVERYONE, LARGEST, USUAL_FPS, Settings, Stage
from ..export.dispatch import FROM_BLENDER, write_outputs
from ..export.document import Document
from ..formats.output_paths import claimed, writing_in
from .capture_commands import frame_span
from .results import RIGGED, Outcome
from .takes import BatchOptions, Take
from .terminal import silenced

COMMAND = "lift"
FORMATS = (*FROM_BLENDER, "json")
SETTINGS = (
    "method",
    "preset",
    "rest",
    "rigify",
    "influences",
    *(n for n, each in DECLARATIONS.items() if each.stage >= Stage.CLEAN),
)


def add_command(commands: Any, rate: Callable[[str], float]) -> argparse.ArgumentParser:
    summary = "Find a person's motion in one camera's footage, and write DIR/<take>.<format>."
    parser: argparse.ArgumentParser = commands.add_parser(COMMAND, help="find motion in a video", description=summary)
    kinds = "a video, a picture, a folder of numbered pictures, or an .npz of keypoints"
    parser.add_argument("input", type=Path, metavar="INPUT", help=kinds)
    lens = "the lens as K, and optionally dist, and R and t over a ground at z = 0 (default: from the file)"
    parser.add_argument("--camera", type=Path, metavar="CAMERA.json", help=lens)
    who = "a number, counted from the left, or all (default: the largest)"
    parser.add_argument("--person", type=_person, default=LARGEST, metavar="N", help=who)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--sequence", action="store_true", help="take a picture for one frame of a numbered series")
    own = f"frames a second (default: the input's own, or {USUAL_FPS:g})"
    parser.add_argument("--fps", type=rate, metavar="F", help=own)
    parser.add_argument("--frames", type=frame_span, metavar="A-B", help="only the frames with these numbers")
    size = parser.add_argument_group("the person's size (default: from the ground)").add_mutually_exclusive_group()
    size.add_argument("--actor", type=Path, metavar="FILE.blend", help="put the motion on the character in this file")
    size.add_argument("--bones", type=Path, metavar="BONES.json", help="bone lengths in metres")
    size.add_argument("--height", type=_height, metavar="METRES", help="how tall the person is")
    return parser


def run_command(given: argparse.Namespace, settings: Settings, progress: Progress) -> list[str]:
    from ..core.lifting.keypoints import Person
    from ..formats.video.bone_lengths import read_bone_lengths
    from ..workflows.lift import lift_file
    from .rig_take import read_actor

    started, path = time.perf_counter(), given.input
    take = Take(path.resolve().name if path.is_dir() else path.stem, path)
    inputs = frozenset(filter(None, (path, given.camera, given.bones, given.actor, given.settings)))
    options = BatchOptions(settings, given.out, given.format, given.overwrite, inputs=inputs)
    with claimed(given.out, take.name), nullcontext() if given.verbose else silenced():
        options.refuse_existing(take)
        bones = read_bone_lengths(given.bones) if given.bones else {}
        person = Person(given.actor and read_actor(given.actor), bones, given.height)
        asked = settings.method, given.fps, given.frames, given.sequence, given.person
        shots = lift_file(path, given.camera, person, *asked, progress)
        takes = [replace(take, name=name) for name in people_names(take.name, len(shots))]
        for own in takes:
            options.refuse_existing(own)
        progress(1.0, "Writing")
        with writing_in(given.out):
            for own, shot in zip(takes, shots, strict=True):
                write_outputs(options.paths(own), shot, Document(own.name, settings, actor=given.actor))
    return [
        Outcome(RIGGED, [*shot.lines, options.written(own)], time.perf_counter() - started).text(own.name)
        for own, shot in zip(takes, shots, strict=True)
    ]


def _person(text: str) -> int:
    if text.lower() != "all" and (not text.isdecimal() or int(text) < 1):
        raise argparse.ArgumentTypeError(f"give all, or a whole number from 1 up, not {text!r}")
    return EVERYONE if text.lower() == "all" else int(text)


def _height(text: str) -> float:
    with suppress(ValueError):
        if STATURES[0] <= (height := float(text.replace(",", "."))) <= STATURES[1]:
            return height
    raise argparse.ArgumentTypeError(f"give metres from {STATURES[0]:g} to {STATURES[1]:g}, such as 1.75, not {text!r}")
