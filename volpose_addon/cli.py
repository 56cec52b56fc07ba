"""The command line: `volpose`, `blender -c volpose`, or the launcher."""

import argparse
import io
import signal
import sys
import time
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from .batches import outcomes
from .batches.jobs import JOB_FLAG, Progress, job_arguments, serve, spread, usual_jobs
from .batches.outcomes import Outcome
from .batches.receipts import rig_what_is_left
from .capture import command_line as capture
from .core.detection import cpp_runtime
from .core.errors import VolPoseError
from .core.settings import DECLARATIONS, Settings
from .inputs import ALL_SUFFIXES, CACHE_SUFFIXES, FPS_LIMITS, USUAL_FPS
from .reporting import unexpected
from .takes import FORMATS, Order, Take, name_takes
from .terminal import keep_exit_status, outliving_the_reader, progress_bar, silenced
from .video import command_line as video
from .wildcards import expand_wildcards, is_pattern
from .worker.client import survive_closed_pipes
from .worker.inference import infer_in_worker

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
        keep_exit_status(status)
    return status


def _command(arguments: Sequence[str]) -> int:
    parser, is_job = _parser(), [*arguments] == [JOB_FLAG]
    arguments = _with_negative_axes(job_arguments() if is_job else arguments)
    try:
        given = parser.parse_args(arguments)
        if not is_job:  # once only, so that every job counts the same takes while files come and go
            arguments = expand_wildcards(arguments, getattr(given, "inputs", []))
            given = parser.parse_args(arguments)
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
    takes = name_takes(given.inputs, given.sequence) if given.command == "rig" else [Take("sample", None)]
    order = Order(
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
        tuple(takes),
        (given.settings,),
    )
    ended: list[Outcome] = []
    try:
        if is_job:
            serve(lambda index, progress: _run(takes[index], order, progress, given.verbose))
            return DONE
        with closing(_outcomes(takes, order, given, arguments)) as coming:
            for take, outcome in zip(takes, coming, strict=True):
                ended.append(outcome)
                stream, prefix = (sys.stderr, "volpose: ") if outcome.state == outcomes.FAILED else (sys.stdout, "")
                print(prefix + outcome.text(take.name), file=stream, flush=True)
    except VolPoseError as error:
        print(f"volpose: {error}", file=sys.stderr)
        return WRONG_USAGE
    except KeyboardInterrupt:
        again = " Run the same command again to resume the sequences." * any(take.is_sequence for take in takes)
        print(f"volpose: Stopped. The takes listed above are complete.{again}", file=sys.stderr)
        return INTERRUPTED
    if len(takes) > 1:
        print(outcomes.summary_table([take.name for take in takes], ended), flush=True)
    return FAILED if any(outcome.state == outcomes.FAILED for outcome in ended) else DONE


def _settings(given: argparse.Namespace) -> Settings:
    """Flags come before the file, and the file before the defaults."""
    saved = {}
    if given.settings:
        from .formats.settings_file import read_settings_file

        saved = read_settings_file(given.settings)
    return Settings(**saved | {name: getattr(given, name) for name in DECLARATIONS if name in given})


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
        print(f"volpose: {error if isinstance(error, VolPoseError) else _unforeseen(error)}", file=sys.stderr)
        return FAILED
    print(*lines, sep="\n", flush=True)
    return DONE


def _outcomes(
    takes: list[Take], order: Order, given: argparse.Namespace, arguments: Sequence[str]
) -> Generator[Outcome, None, None]:
    if given.scheduler is not None:
        from .batches.cluster import scatter

        yield from scatter(given.scheduler, arguments, [take.name for take in takes])
        return
    if (jobs := min(given.jobs or usual_jobs(), len(takes))) > 1:
        yield from spread(arguments, dict(enumerate(take.name for take in takes)), jobs, given.verbose)
        return
    for number, take in enumerate(takes, 1):
        with progress_bar(f"{number}/{len(takes)} {take.name}") as progress:
            outcome = _run(take, order, progress, given.verbose)
        yield outcome


def _run(take: Take, order: Order, progress: Progress, verbose: bool) -> Outcome:
    if take.path and is_pattern(take.path):
        return Outcome(outcomes.FAILED, [f"No file matches {take.path}; check the path."])
    started = time.perf_counter()
    try:
        with nullcontext() if verbose else silenced():
            state, lines = rig_what_is_left(take, order, progress)
    except Exception as error:
        if verbose:
            traceback.print_exc()
        reason = error if isinstance(error, VolPoseError) else f"{take.path or take.name}: {_unforeseen(error)}"
        return Outcome(outcomes.FAILED, [str(reason)])
    return Outcome(state, lines, time.perf_counter() - started)


def _unforeseen(error: Exception) -> str:
    if isinstance(error, ImportError):  # the bpy module needs Microsoft's C++ runtime too
        try:
            cpp_runtime.has_usable_runtime()
        except VolPoseError as missing:
            return str(missing)
    return unexpected(error)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VolPoseError(f"{folder} cannot be made a folder ({error.strerror}); choose another --out.") from error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("volpose", description="Turn a scan of a person into an armature.")
    commands = parser.add_subparsers(dest="command", required=True)
    rig = commands.add_parser("rig", help="rig scans", description="Rig each scan, and write DIR/<take>.<format>.")
    kinds = (
        f"a scan ({' '.join(ALL_SUFFIXES)}), a folder of them or of recordings, or a cache ({' '.join(CACHE_SUFFIXES)})"
    )
    rig.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=kinds)
    rig.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    _add_options(rig, "blend,json")
    _add_take_options(rig)
    demo = commands.add_parser("demo", help="rig a built-in sample", description="Rig a built-in sample figure.")
    demo.add_argument("--out", type=Path, default="volpose-demo", metavar="DIR", help="default: %(default)s")
    _add_options(demo, ",".join(kind for kind in FORMATS if kind != "html"))
    demo.set_defaults(fps=None, frames=None, actor=None, rig=None, volume=None, jobs=1, scheduler=None)
    _add_options(video.add_command(commands, _rate), "blend,json", video.FORMATS, video.SETTINGS)
    capture.add_commands(commands)
    return parser


def _add_take_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=_jobs, metavar="N", help="takes to rig at once (default: one for each core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="send the takes to a Dask cluster that you trust")
    group = parser.add_argument_group("sequences")
    group.add_argument("--sequence", action="store_true", help="take each file for one frame of a numbered series")
    rate = f"frames a second, such as 29.97 (default: the take's own, or {USUAL_FPS:g})"
    group.add_argument("--fps", type=_rate, metavar="F", help=rate)
    group.add_argument("--frames", type=capture.frame_span, metavar="A-B", help="only the frames with these numbers")
    group.add_argument("--actor", type=Path, metavar="FILE.blend", help="solve onto the VolPose rig in this file")
    capture.add_rig_arguments(parser)


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)


def _rate(text: str) -> float:
    with suppress(ValueError, ZeroDivisionError):
        if FPS_LIMITS[0] <= (rate := Fraction(text.replace(",", "."))) <= FPS_LIMITS[1]:
            return float(rate)
    raise argparse.ArgumentTypeError(f"give a rate from {FPS_LIMITS[0]:g} to {FPS_LIMITS[1]:g}, not {text!r}")


def _add_options(
    parser: argparse.ArgumentParser,
    formats: str,
    allowed: Sequence[str] = FORMATS,
    settings: Sequence[str] = tuple(DECLARATIONS),
) -> None:
    extras = "; png is a preview, html a report" * ("png" in allowed)
    kinds = f"any of {', '.join(allowed)}, with commas{extras} (default: {formats})"
    parser.add_argument("--format", type=partial(_formats, allowed), default=formats, metavar="LIST", help=kinds)
    parser.add_argument("--overwrite", action="store_true", help="replace results that already exist")
    parser.add_argument("--verbose", action="store_true", help="show Blender's own messages, and tracebacks")
    group = parser.add_argument_group("settings")
    group.add_argument("--settings", type=Path, metavar="FILE", help="as saved from the panel; flags override it")
    for name in settings:
        declared, default = DECLARATIONS[name], getattr(Settings(), name)
        details: dict[str, Any] = {"type": type(default), "metavar": "METRES" if declared.unit == "m" else "N"}
        if declared.choices:
            details = {"type": str.lower, "choices": list(declared.choices)}
        elif isinstance(default, bool):
            details = {"action": argparse.BooleanOptionalAction}
        hint = f"{declared.help} (default: {_shown(default)})".replace("%", "%%")
        group.add_argument(flag(name), dest=name, default=argparse.SUPPRESS, help=hint, **details)


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _shown(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


def settings_table() -> str:
    """The manual's table of settings, in Markdown."""
    rows = ["| Flag | In the panel | Values | Default | Meaning |", "|---|---|---|---|---|"]
    for name, declared in DECLARATIONS.items():
        values = f"`{flag('no_' + name)}` turns it off" if getattr(Settings(), name) is True else ""
        if declared.choices:
            values = ", ".join(f"`{choice}`" for choice in declared.choices)
        elif declared.limits:
            values = f"{declared.limits[0]:g} to {declared.limits[1]:g} {declared.unit}".strip()
        default = _shown(getattr(Settings(), name))
        rows.append(f"| `{flag(name)}` | {declared.label} | {values} | {default} | {declared.help}. |")
    return "\n".join(rows)


def _formats(allowed: Sequence[str], text: str) -> tuple[str, ...]:
    kinds = tuple(dict.fromkeys(text.lower().replace(",", " ").split()))
    if not kinds or not set(kinds) <= set(allowed):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(allowed)}, not {text!r}")
    return kinds


def _with_negative_axes(arguments: Sequence[str]) -> list[str]:
    """argparse would take the -y of `--up -y` for a flag."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--up"] and argument.lower() in ("-x", "-y", "-z"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined
