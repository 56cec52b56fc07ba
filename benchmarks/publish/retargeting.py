"""Library clips on rigged scans, and on artists' own rigs."""

from pathlib import Path

import numpy as np

from volpose_addon.export.blend_file import open_actor
from volpose_addon.scene.builders.retargeted import character_body
from volpose_addon.scene.importer_process import clips_with_blender
from volpose_addon.workflows.retarget import read_clips

from ..retargeting import accuracy
from ..tables import Rows, markdown
from .bench import Bench


def actor_file(bench: Bench, scan: Path) -> Path:
    return bench.rigged(scan.stem, [scan], "--format", "blend", "--twist-bones") / f"{scan.stem}.blend"


def clips(bench: Bench) -> str:
    folder = bench.cases.clips()
    scans = {"`liam`": bench.real_scan("liam"), f"A child of {accuracy.CHILD[1]} m": folder / "child.obj"}
    scans["A stylised figure"] = bench.data / "characters" / accuracy.STYLISED
    bodies = {name: character_body(open_actor(actor_file(bench, scans[name]))) for name in bench.some(list(scans))}
    files, rows = bench.some(sorted((bench.data / "motion").iterdir(), reverse=True)), Rows()
    for name, pool in accuracy.pooled_scores(bodies, files, folder, bench.cases.seed).items():
        rows[name] = {
            "Arms, °": pool["arms"].max(),
            "Free legs, °": pool["free legs"].max(initial=0),
            "Locked legs, °": f"{pool['locked legs'].max():.0f}; median {np.median(pool['locked legs']):.0f}",
            "Planted feet, mm a frame": pool["slide"].max(),
            "The same without the foot lock": pool["slide, no lock"].max(),
            "Flat feet, mm off the floor": pool["off floor"].max(),
        }
    return markdown("Onto", rows, 2)


def rigs(bench: Bench) -> str:
    files = bench.some(sorted((bench.data / "characters").rglob("*.glb")))
    (dance,) = read_clips(bench.data / "motion/dance.bvh", clips_with_blender)
    alike = [accuracy.mapped_alike(path) for path in files]
    nameless = sum(own.pop("none") for own in alike)
    degrees, slide = np.max([accuracy.as_target(path, dance) for path in files], axis=0)
    found = {
        f"Mapped alike under each of {len(alike[0])} families' names": sum(all(own.values()) for own in alike),
        "Mapped alike with no names": nameless,
        "As targets of a dance: limbs at worst, °": degrees,
        "Planted feet at worst, mm a frame": slide,
    }
    return markdown(f"Of {len(files)} artists' rigs", {label: {"Result": value} for label, value in found.items()}, 2)
