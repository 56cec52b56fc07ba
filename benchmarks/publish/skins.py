"""Characters: how their skins deform, and how whole they are."""

import json
from collections import defaultdict
from dataclasses import replace

import bpy
import numpy as np

from volpose_addon.core.model.placement import Placement
from volpose_addon.formats.scans.readers import read_scan
from volpose_addon.scene import characters, stored_data

from .. import deformation as deforming
from .. import range_of_motion as posing
from .. import unposing as opening
from ..closeups import import_character, skin_of
from ..rigging import inputs_of
from ..tables import Rows, markdown
from .bench import REAL_SCANS, Bench

DEFORMED = 8  # takes of each suite, which hold every motion
WHOLE = 35  # millimetres: a take whose worst is over this has a visible flaw


def deformation(bench: Bench) -> str:
    labels = {"volpose": "VolPose", "automatic": "Blender's automatic weights", "welded": "The same, seams welded"}
    labels |= {"true weights": "The artist's weights on VolPose's joints"}
    labels |= {"true joints": "VolPose's weights on the artist's joints"}
    groups = defaultdict(list)
    for name in bench.some(("mesh", "clay")):
        takes = inputs_of(bench.suite(name, DEFORMED))
        out = bench.rigged(name, list(takes.values()), "--format", "blend,json")
        for file in takes:
            scores = deforming.errors(out / f"{file.stem}.blend", dict(np.load(file)), bench.data)
            groups[f"`{name}`, {'T-pose' if 'rest' in file.stem else 'posed'}"].append(scores)
    rows = Rows()
    for group, own in groups.items():
        rows[group] = {"Takes": len(own)} | {labels[key]: np.mean([row[key] for row in own]) for key in labels}
        rows[group]["Takes that automatic weights win"] = sum(
            int(min(row["automatic"], row["welded"]) < row["volpose"]) for row in own
        )
    return markdown("Scans", rows)


def range_of_motion(bench: Bench) -> str:
    labels = {"wrist": "Girth, with the wrist rolled 90°", "elbow": "The elbow", "arm": "The upper arm"}
    labels["shoulder"] = "The shoulder's volume, with the upper arm alone raised 80°"
    scans = [bench.real_scan(name) for name in bench.some(("dress", "liam", "dancer"))]
    stored_data.register()
    rows: Rows = {label: {} for label in labels.values()}
    for column, flags in {"Without twist bones": (), "With them": ("--twist-bones",)}.items():
        out, found = bench.rigged("real", scans, "--format", "blend", *flags), []
        for scan in scans:
            bpy.ops.wm.open_mainfile(filepath=str(out / f"{scan.stem}.blend"))
            found.append(posing.measures(next(each for each in bpy.data.objects if characters.is_character(each))))
        for key, label in labels.items():
            values = sorted(round(own[key]) for own in found)
            rows[label][column] = " to ".join(map(str, sorted({values[0], values[-1]})))
    return markdown("Percent that is kept", rows)


def _unposed(bench: Bench, inputs: str) -> dict[str, float]:
    suite = bench.first(bench.cases.unposing())
    scans = [suite / inputs / f"{truth.stem}.ply" for truth in sorted(suite.glob("truth/*.npz"))]
    scores = opening.score(suite, bench.rigged(f"unposing_{inputs}", scans, "--format", "glb"), inputs)
    mean, worsts = scores.pop("mean"), [row["worst"] for row in scores.values()]
    row = {"Distance, mm": mean["distance"], "Worst, mm": mean["worst"], "Highest worst, mm": max(worsts)}
    row |= {f"Takes over {WHOLE} mm": sum(worst > WHOLE for worst in worsts), "Colour": mean["colour"]}
    return row | {"Seen, mm": mean["seen"], "Noiseless, mm": mean.get("noiseless", np.nan)}


def unposing(bench: Bench) -> str:
    return markdown("Input", {inputs.title(): _unposed(bench, inputs) for inputs in ("meshes", "clouds")})


def seen(bench: Bench) -> str:
    rows = Rows()
    for name in bench.some(list(REAL_SCANS)):
        path = bench.real_scan(name)
        out = bench.rigged(name, [path], "--format", "glb,json")
        scan = read_scan(path)
        result = json.loads((out / f"{path.stem}.json").read_text())
        placement = Placement(result["unit"], result["up"], result["metres_per_unit"], np.zeros(3))
        armature = import_character(out / f"{path.stem}.glb")
        bpy.context.scene.frame_set(0)
        distance = opening.departure(skin_of(armature), replace(scan, points=placement.to_metres(scan.points)))
        size = f"{len(scan.points):,} points" if scan.faces is None else f"{len(scan.faces):,} triangles"
        rows[f"`{name}`"] = {"Size": size, "Seen, mm": distance}
    return markdown("Scan", rows, 2)
