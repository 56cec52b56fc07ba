"""How closely an exported performance replays real captures."""

from pathlib import Path

from .. import performance, surfaces
from ..tables import Cell, Rows, markdown
from .bench import Bench

LABELS = {"distance": "Distance, mm", "worst": "Worst, mm", "drift": "Drift, mm"}


def _glb(bench: Bench, name: str) -> Path:
    frames = bench.cases.frames("samba.npz") if name == "samba" else bench.data / "takes" / name
    return bench.rigged(f"{name}_take", [frames], "--performance", "--format", "glb") / f"{name}.glb"


def _labelled(scores: dict[str, float]) -> dict[str, Cell]:
    return {label: scores[key] for key, label in LABELS.items() if key in scores}


def surface(bench: Bench) -> str:
    rows, peer = Rows(), bench.cases.dem_bones()
    for capture in bench.some((bench.data / "takes/liam", bench.data / "takes/samba.npz"))[::-1]:
        glb, truths, is_tracked = _glb(bench, capture.stem), surfaces.captured(capture), capture.is_file()
        results = surfaces.exported(glb, range(0, len(truths), surfaces.EVERY))
        row = rows[f"`{capture.stem}`"] = _labelled(surfaces.figures(results, truths[:: surfaces.EVERY], is_tracked))
        sizes = {"GLB, MB": glb, "Video, MB": glb.with_suffix(".mp4")}
        row |= {label: path.stat().st_size / 1e6 for label, path in sizes.items() if path.exists()}
        if not is_tracked:
            outside = performance.outside(capture, glb)
            rows[f"Only the {100 - outside['hidden %']:.1f}% that is seen from outside"] = _labelled(outside)
    rows[f"`samba` by Dem Bones, with {performance.BONES} bones and the true tracks"] = _labelled(peer)
    return markdown("Take", rows, {LABELS["distance"]: 2})


def head(bench: Bench) -> str:
    scores = performance.head(bench.data / "takes/liam", _glb(bench, "liam"), None)
    labels = {"front": "From the front", "sides": "From the sides", "worst front": "The worst frame, from the front"}
    return markdown("PSNR, dB", {"`liam`'s head": {label: scores[key] for key, label in labels.items()}})
