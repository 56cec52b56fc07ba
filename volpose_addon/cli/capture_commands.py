"""The arguments of `volpose board`, `record`, `calibrate` and `fuse`. Nothing heavy is imported until one runs."""

import argparse
from pathlib import Path
from typing import Any

from ..core.model.progress import Progress
from ..workflows.record_options import COLOUR_MODES, DEPTH_MODES, RATES, RecordOptions

COMMANDS = ("board", "record", "calibrate", "fuse")


def add_commands(commands: Any) -> None:
    def command(name: str, summary: str, out: str, meaning: str) -> argparse.ArgumentParser:
        parser: argparse.ArgumentParser = commands.add_parser(
            name, help=summary, description=f"{summary.capitalize()}."
        )
        parser.add_argument("--out", type=Path, required=True, metavar=out, help=meaning)
        parser.add_argument("--overwrite", action="store_true", help="replace files that already exist")
        parser.add_argument("--verbose", action="store_true", help="show tracebacks")
        return parser

    board = command("board", "make a calibration board to print", "BOARD.pdf", "the page")
    record = command("record", "record from connected cameras", "DIR", "the folder for the take")
    calibrate = command("calibrate", "find where the cameras stand", "RIG.json", "the rig file")
    fuse = command("fuse", "merge recordings into one cloud a frame", "DIR", "the folder for the PLY frames")
    for parser in (board, calibrate):
        parser.add_argument("--board", type=Path, metavar="BOARD.toml", help="default: the standard board")
    for parser in (calibrate, fuse):
        kinds = "an .mkv file, a folder of pictures, or a folder of either for each camera"
        parser.add_argument("inputs", nargs="+", type=Path, metavar="RECORDING", help=kinds)
        parser.add_argument("--intrinsics", type=Path, metavar="FILE", help="default: the one beside the pictures")
    add_rig_arguments(fuse)
    fuse.add_argument("--keep-room", action="store_true", help="keep the floor and all outside the volume")
    fuse.add_argument("--frames", type=frame_span, metavar="A-B", help="only these frames, counted from 1")
    usual, hint = RecordOptions(), "default: %(default)s"
    record.add_argument("--seconds", type=float, default=usual.seconds, help=f"Ctrl+C ends it sooner; {hint}")
    record.add_argument("--depth", type=str.lower, choices=DEPTH_MODES, default=usual.depth, help=hint)
    record.add_argument("--colour", "--color", type=str.lower, choices=COLOUR_MODES, default=usual.colour, help=hint)
    record.add_argument("--fps", type=int, choices=RATES, default=usual.fps, help=hint)
    record.add_argument("--master", default="", metavar="SERIAL", help="the leading camera (default: by the cables)")
    record.add_argument("--python", metavar="PROGRAM", help="a Python that has pyk4a (default: this one)")


def frame_span(text: str) -> tuple[int, int]:
    first, _, last = text.partition("-")
    if not (first + last).isdecimal() or not first or int(first) > int(last or first):
        raise argparse.ArgumentTypeError(f"give the first and last frame, as in 1-90, not {text!r}")
    return int(first), int(last or first)


def add_rig_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rig", type=Path, metavar="RIG.json", help="where the cameras of recordings stand")
    corners = ("X0", "Y0", "Z0", "X1", "Y1", "Z1")
    hint = "two corners of the capture volume, in metres (default: the rig's)"
    parser.add_argument("--volume", type=float, nargs=6, metavar=corners, help=hint)


def run_command(given: argparse.Namespace, progress: Progress) -> list[str]:
    if given.command == "record":
        from ..workflows.record import record

        options = RecordOptions(given.seconds, given.depth, given.colour, given.fps, given.master)
        if given.python:
            return _record_with(given.python, given.out, options, given.overwrite, progress)
        return record(given.out, options, given.overwrite, progress)
    if given.command == "fuse":
        from ..workflows.fuse import fuse_recordings

        names = ("intrinsics", "volume", "keep_room", "overwrite")
        choices = {name: getattr(given, name) for name in names}
        return fuse_recordings(given.inputs, given.rig, given.out, span=given.frames, progress=progress, **choices)
    from ..workflows.calibrate import calibrate_recordings, print_board

    if given.command == "board":
        return print_board(given.out, given.board, given.overwrite)
    return calibrate_recordings(given.inputs, given.board, given.out, given.intrinsics, given.overwrite, progress)


def _record_with(python: str, out: Path, options: RecordOptions, overwrite: bool, progress: Progress) -> list[str]:
    from ..worker.client import Worker
    from ..worker.protocol import Call

    worker = Worker(python)
    try:
        # As text, since Pythons differ in how they pickle a Path.
        worker.request(Call("workflows.record.record", {"out": str(out), "options": options, "overwrite": overwrite}))
        try:
            lines = worker.wait(progress)
        except KeyboardInterrupt:
            worker.interrupt()
            lines = worker.wait()
    finally:
        worker.stop()
    if lines is None:
        raise KeyboardInterrupt
    return list(lines)
