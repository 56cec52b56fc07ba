"""The command line: `volpose`, `blender -c volpose`, or the launcher."""

import argparse
import io
import signal
import sys
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.detection import cpp_runtime
from ..core.model.errors import VolPoseError
from ..core.model.progress import Progress
from ..core.model.settings import DECLARATIONS, Settings
from ..formats.zips import clear_unpacked
from ..worker.client import survive_closed_pipes
from ..worker.inference import infer_in_worker
from . import capture_commands as capture
from . import lift_command as video
from . import results
from . import retarget_command as clips
from .arguments import make_parser, with_negative_axes
from .pool import may_crash_blender, outcome_of, spread, unforeseen, usual_jobs
from .results import Outcome
from .takes import BatchOptions, Take, inputs_in, name_takes
from .terminal import keep_exit_status, outliving_the_reader, progress_bar
from .wildcards import expand_wildcards

DONE, FAILED, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status. Without `argv` the process is taken to be ours, and its arguments are used."""
    if argv is None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # render farms stop a job with it
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a log's encoding may lack a letter of a file's name
    cpp_runtime.run_elsewhere = infer_in_worker
    survive_closed_pipes()
    with outliving_the_reader():
        status = _command(sys.argv[1:] if argv is None else argv)
    if argv is None:
        clear_unpacked()
        keep_exit_status(status)
    return status


def _command(arguments: Sequence[str]) -> int:
    parser, arguments = make_parser(), with_negative_axes(arguments)
    try:
        given = parser.parse_args(expand_wildcards(arguments, getattr(parser.parse_args(arguments), "inputs", [])))
    except SystemExit as stop:
        return WRONG_USAGE if stop.code else DONE
    if given.command in capture.COMMANDS:
        return _single(given, partial(capture.run_command, given))
    try:
        settings = _settings(given)
        _make_folder(given.out)
    except VolPoseError as error:
        print(f"volpose: {error}", file=sys.stderr)
        return WRONG_USAGE
    if given.command == video.COMMAND:
        return _single(given, partial(video.run_command, given, settings))
    if given.command == clips.COMMAND:
        return _single(given, partial(clips.run_command, given, settings))
    takes = name_takes(given.inputs, given.sequence) if given.command == "rig" else [Take("sample", None)]
    options = BatchOptions(
        settings,
        given.out,
        given.format,
        given.overwrite,
        given.fps,
        given.frames,
        given.actor,
        given.rig,
        given.volume,
        frozenset(take.name.casefold() for take in takes),
        inputs_in(given.out, takes, (given.actor, given.rig, given.settings, given.markers)),
        given.verbose,
        markers=given.markers,
    )
    ended: list[Outcome] = []
    try:
        with closing(_outcomes(takes, options, given)) as coming:
            for take, outcome in zip(takes, coming, strict=True):
                ended.append(outcome)
                stream, prefix = (sys.stderr, "volpose: ") if outcome.state == results.FAILED else (sys.stdout, "")
                print(prefix + outcome.text(take.name), file=stream, flush=True)
    except VolPoseError as error:
        print(f"volpose: {error}", file=sys.stderr)
        return WRONG_USAGE
    except KeyboardInterrupt:
        again = " Run the same command again to resume the sequences." * any(take.is_sequence for take in takes)
        print(f"volpose: Stopped. The takes listed above are complete.{again}", file=sys.stderr)
        return INTERRUPTED
    if len(takes) > 1:
        print(results.summary_table([take.name for take in takes], ended), flush=True)
    return FAILED if any(outcome.state == results.FAILED for outcome in ended) else DONE


def _settings(given: argparse.Namespace) -> Settings:
    """Flags come before the file, and the file before the defaults."""
    saved = {}
    if given.settings:
        from ..formats.settings_file import read_settings_file

        saved = read_settings_file(given.settings)
    flags: dict[str, Any] = {name: getattr(given, name) for name in DECLARATIONS if name in given}
    if "triangles" in flags:
        flags.setdefault("decimate", True)
    return replace(given.defaults, **saved | flags)


def _single(given: argparse.Namespace, run: Callable[[Progress], list[str]]) -> int:
    try:
        with progress_bar(given.command) as progress:
            lines = run(progress)
    except KeyboardInterrupt:
        print("volpose: Stopped.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if given.verbose:
            traceback.print_exc()
        print(f"volpose: {error if isinstance(error, VolPoseError) else unforeseen(error)}", file=sys.stderr)
        return FAILED
    print(*lines, sep="\n", flush=True)
    return DONE


def _outcomes(takes: list[Take], options: BatchOptions, given: argparse.Namespace) -> Generator[Outcome, None, None]:
    jobs = min(given.jobs or usual_jobs(), len(takes))
    if given.scheduler is not None:
        from .cluster import scatter

        yield from scatter(given.scheduler, takes, options)
    elif jobs > 1 or any(take.path and may_crash_blender(take.path) for take in takes):
        yield from spread(takes, options, jobs, one_core=jobs > 1)
    else:
        for number, take in enumerate(takes, 1):
            with progress_bar(f"{number}/{len(takes)} {take.name}") as progress:
                outcome = outcome_of(take, options, progress)
            yield outcome


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VolPoseError(f"{folder} cannot be made a folder ({error.strerror}); choose another --out.") from error
