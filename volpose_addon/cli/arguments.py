"""The command line's arguments, with a flag for each setting."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from ..core.model.settings import DECLARATIONS, FOR_CLIPS, FPS_LIMITS, USUAL_FPS, Settings
from ..export.dispatch import FORMATS
from ..formats.inputs import ALL_SUFFIXES, CACHE_SUFFIXES
from . import capture_commands as capture
from . import lift_command as video
from . import retarget_command as clips


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("volpose", description="Turn a scan of a person into an armature.")
    commands = parser.add_subparsers(dest="command", required=True)
    rig = commands.add_parser("rig", help="rig scans", description="Rig each scan, and write DIR/<take>.<format>.")
    scans, caches = " ".join(ALL_SUFFIXES), " ".join(CACHE_SUFFIXES)
    kinds = f"a scan ({scans}), a folder or a zip of them, a folder of recordings, or a cache ({caches})"
    rig.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=kinds)
    rig.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    rig.add_argument(
        "--markers", type=Path, metavar="FILE", help="the chin, wrists, elbows, knees and groin of one scan"
    )
    _add_options(rig, "blend,json")
    _add_take_options(rig)
    demo = commands.add_parser("demo", help="rig a built-in sample", description="Rig a built-in sample figure.")
    demo.add_argument("--out", type=Path, default="volpose-demo", metavar="DIR", help="default: %(default)s")
    _add_options(demo, ",".join(kind for kind in FORMATS if kind not in ("html", "abc", "usd", "ply")))
    demo.set_defaults(fps=None, frames=None, actor=None, markers=None, rig=None, volume=None, jobs=1, scheduler=None)
    _add_options(video.add_command(commands, _rate), "blend,json", video.FORMATS, video.SETTINGS)
    _add_options(clips.add_command(commands, _rate), "blend", clips.FORMATS, clips.SETTINGS, FOR_CLIPS)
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
    defaults: Settings | None = None,
) -> None:
    parser.set_defaults(defaults=(defaults := defaults or Settings()))
    extras = "; png is a preview, html a report" * ("png" in allowed)
    kinds = f"any of {', '.join(allowed)}, with commas{extras} (default: {formats})"
    parser.add_argument("--format", type=partial(_formats, allowed), default=formats, metavar="LIST", help=kinds)
    parser.add_argument("--overwrite", action="store_true", help="replace results that already exist")
    parser.add_argument("--verbose", action="store_true", help="show Blender's own messages, and tracebacks")
    group = parser.add_argument_group("settings")
    group.add_argument("--settings", type=Path, metavar="FILE", help="as saved from the panel; flags override it")
    for name in settings:
        declared, default = DECLARATIONS[name], getattr(defaults, name)
        details: dict[str, Any] = {"type": type(default), "metavar": "METRES" if declared.unit == "m" else "N"}
        if declared.choices:
            details = {"type": str.lower, "choices": list(declared.choices)}
        elif isinstance(default, str):
            details = {"metavar": "TEXT"}
        elif isinstance(default, bool):
            details = {"action": argparse.BooleanOptionalAction}
        hint = f"{declared.help} (default: {_shown(default)})".replace("%", "%%")
        group.add_argument(flag(name), dest=name, default=argparse.SUPPRESS, help=hint, **details)


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _shown(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value) or "none"


def _formats(allowed: Sequence[str], text: str) -> tuple[str, ...]:
    kinds = tuple(dict.fromkeys(text.lower().replace(",", " ").split()))
    if not kinds or not set(kinds) <= set(allowed):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(allowed)}, not {text!r}")
    return kinds


def with_negative_axes(arguments: Sequence[str]) -> list[str]:
    """argparse would take the -y of `--up -y` for a flag."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--up"] and argument.lower() in ("-x", "-y", "-z"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined
