"""A take's review and a player of its character, as one HTML page with nothing to fetch."""

import base64
from collections.abc import Callable, Iterator
from dataclasses import replace
from html import escape
from pathlib import Path

import cv2
import numpy as np

from ..core.model.arrays import Floats, Indices
from ..core.model.errors import VolPoseError
from ..core.model.messages import frame_runs, frames_label, joint_label, placement_label, take_summary
from ..core.model.skeleton import DOUBTFUL, PAPER_JOINTS
from ..core.model.surface import Surface
from ..core.tracking.track import Track
from ..formats.atomic import atomic_path
from .preview import facing, preview_picture

THUMBNAILS = 6
APART = 5  # frames between thumbnails, so that one bad moment does not fill them all
THUMBNAIL_HEIGHT = 480  # pixels
WIDTH, HEIGHT, LEFT, TOP = 900, 150, 44, 10  # of a plot, in pixels
PLAYER, SCRIPTS = Path(__file__).parents[1] / "assets" / "player", ("gltf.js", "viewer.js", "player.js")
PIECE = 12_000_000  # bytes of an embedded file in each element, since a browser limits a string's length
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 980px; margin: 2em auto; padding: 0 1em; color: #222 }
svg { width: 100%; font-size: 12px } polyline { fill: none; stroke: #1769c2; stroke-width: 1.5 }
line { stroke: #ddd } .doubtful { fill: #f9c9f2 } .bridged { fill: #bbb }
figure { display: inline-block; margin: 0 1em 1em 0; width: 300px; vertical-align: top } img { width: 100% }
canvas { width: 100%; height: 60vh; background: #80868e; touch-action: none; cursor: grab } .cursor { stroke: #e2590b }
#player p { display: flex; gap: 1em; margin: 0 } input { flex: 1 } button { width: 5em } output { min-width: 3em }
"""


def write_report(path: Path, track: Track, read: Callable[[int], Surface], model: Path, video: Path | None) -> None:
    """The page holds the take's GLB, and the video of its colours if there is one."""
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace") as page:
        page.write(_page(path.stem, track, read))
        page.writelines(_embedded("model", model))
        page.writelines(_embedded("video", video) if video and video.exists() else ())
        page.writelines(f"<script>\n{(PLAYER / name).read_text(encoding='utf-8')}</script>\n" for name in SCRIPTS)
        page.write("</html>\n")


def _embedded(name: str, path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        while piece := file.read(PIECE):
            yield f'<script type="text/plain" data-file="{name}">{base64.b64encode(piece).decode()}</script>\n'


def _player(track: Track) -> str:
    motion, front = track.motion, facing(track.motion.at(0))
    first, last = motion.frames[[0, -1]]
    yaw = np.degrees(np.arctan2(front[0], -front[1]))
    return f"""<section id="player" data-fps="{motion.fps}" data-yaw="{yaw:.0f}">
<canvas aria-label="The character. Drag to turn it, and scroll to come closer"></canvas>
<p><button>Play</button><input type="range" aria-label="Frame" min="{first}" max="{last}" value="{first}">
<output></output></p>
</section>"""


def _page(name: str, track: Track, read: Callable[[int], Surface]) -> str:
    motion, placement = track.motion, track.estimate.placement
    confidence = motion.confidence[:, [motion.names.index(joint) for joint in PAPER_JOINTS]]
    bands = {"doubtful": track.motion.doubtful.tolist(), "bridged": sorted(track.faults)}
    faults = "".join(f"<li>Frame {number}: {escape(why)}</li>" for number, why in sorted(track.faults.items()))
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{escape(name)}: VolPose report</title><style>{_STYLE}</style>
<h1>{escape(name)}</h1>
<p>{take_summary(motion.frames.tolist(), *bands.values())}. {motion.fps:g} frames a second;
{escape(placement_label(placement.unit, placement.up))}. The skin is bound at frame {motion.frames[track.bind]}.</p>
{_player(track)}
{_distances(motion.frames, 1000 * track.distances, bands)}
<h2>Confidence</h2>
<p>Of each frame's least certain main joint. Frames under {DOUBTFUL} are doubtful, in pink.
Interpolated frames are grey.</p>
{_plot(motion.frames, confidence.min(axis=1), 1.0, bands)}
<h2>Worst frames</h2>
{"".join(_thumbnails(track, read, confidence))}
{f"<h2>Doubtful frames</h2><p>{frames_label(bands['doubtful'], most=None)}</p>" if bands["doubtful"] else ""}
{f"<h2>Interpolated frames</h2><ul>{faults}</ul>" if faults else ""}
"""


def _distances(frames: Indices, millimetres: Floats, bands: dict[str, list[int]]) -> str:
    if np.isnan(millimetres).all():
        return ""
    return f"""<h2>Surface distance</h2>
<p>Millimetres from each frame's points to the skinned surface: {np.nanmean(millimetres):.1f} on average.</p>
{_plot(frames, millimetres, 2 * np.ceil(np.nanmax(millimetres, initial=1) / 2), bands)}"""


def _plot(frames: Indices, values: Floats, top: float, bands: dict[str, list[int]]) -> str:
    step = WIDTH / (frames[-1] - frames[0] + 1)

    def across(number: float) -> float:
        return round(float(LEFT + step * (number - frames[0] + 0.5)), 1)

    parts = [
        f'<rect class="{kind}" x="{across(first - 0.5)}" y="{TOP}" width="{max(step * (last - first + 1), 1):.1f}" '
        f'height="{HEIGHT}"/>'
        for kind, numbers in bands.items()
        for first, last in frame_runs(numbers)
    ]
    for share in (0, 0.5, 1):
        y = TOP + HEIGHT * (1 - share)
        parts.append(f'<line x1="{LEFT}" x2="{LEFT + WIDTH}" y1="{y}" y2="{y}"/>')
        parts.append(f'<text x="{LEFT - 6}" y="{y + 4}" text-anchor="end">{top * share:g}</text>')
    for number in np.unique(np.linspace(frames[0], frames[-1], 10).round().astype(int)):
        parts.append(f'<text x="{across(number)}" y="{TOP + HEIGHT + 18}" text-anchor="middle">{number}</text>')
    start = across(frames[0])
    parts.append(f'<line class="cursor" data-step="{step}" x1="{start}" x2="{start}" y1="{TOP}" y2="{TOP + HEIGHT}"/>')
    heights = TOP + HEIGHT * (1 - values / top)
    line = " ".join(f"{across(n)},{y:.1f}" for n, y in zip(frames, heights, strict=True) if np.isfinite(y))
    box = f"0 0 {LEFT + WIDTH + 24} {TOP + HEIGHT + 26}"
    return f'<svg viewBox="{box}" role="img">{"".join(parts)}<polyline points="{line}"/></svg>'


def _thumbnails(track: Track, read: Callable[[int], Surface], confidence: Floats) -> Iterator[str]:
    """Doubtful frames first, then those furthest from the skin."""
    frames, least = track.motion.frames, confidence.min(axis=1)
    shown: list[int] = []
    for index in np.lexsort((-track.distances, np.minimum(least, DOUBTFUL))):
        number = int(frames[index])
        if len(shown) == THUMBNAILS or number in track.faults or any(abs(number - other) < APART for other in shown):
            continue
        try:
            picture = preview_picture(read(number), replace(track.estimate, joints=track.motion.at(index)))
        except VolPoseError:
            continue
        shown.append(number)
        scale = THUMBNAIL_HEIGHT / len(picture)
        small = cv2.resize(picture[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        encoded = base64.b64encode(cv2.imencode(".jpg", small)[1].tobytes()).decode()
        weakest = joint_label(PAPER_JOINTS[confidence[index].argmin()])
        distance = f"{1000 * track.distances[index]:.1f} mm; " if np.isfinite(track.distances[index]) else ""
        yield (
            f'<figure><img alt="Frame {number}" src="data:image/jpeg;base64,{encoded}"><figcaption>Frame {number}: '
            f"{distance}{weakest} {least[index]:.2f}</figcaption></figure>"
        )
