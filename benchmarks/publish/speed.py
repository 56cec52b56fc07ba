"""Rates and memory on large and real inputs, beside the peers' in the same run."""

import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from volpose_addon.core.model.settings import FOR_CLIPS, Settings
from volpose_addon.formats.takes.virtual_take import open_source

from .. import speed as single
from ..rigging import VOLPOSE, run_quietly, volpose_command
from ..sequences import formats as of_meshes
from ..sequences import speed as of_suite
from ..sequences.length import lengthened
from ..tables import Rows, markdown
from .bench import Bench
from .cases import HEAVY, RECORDED_FRAMES

POINTS = {300_000: 5, 10_000_000: 1}  # and the repeats of each
PEER_STEP = 8  # frames
CLOUD_POINTS = 200_000


def _scan(bench: Bench, count: int) -> dict[str, dict[str, float]]:
    given = count, bench.cases.peer, 1 if bench.is_trial else POINTS[count], Settings().method
    return dict(bench.shared(f"scan_{count}", lambda: single.measure(bench.new_folder(), *given)))


def _take(bench: Bench) -> dict[str, dict[str, float]]:
    return dict(bench.shared("take", lambda: of_suite.measure(bench.suite("sequence"), bench.cases.peer, PEER_STEP)))


def headline(bench: Bench) -> str:
    seconds, rates, rows = _scan(bench, min(POINTS)), _take(bench), Rows()
    whose = {"VolPose": ("VolPose", "VolPose"), "The published method": ("peer", "The peer")}
    rows[f"The skeleton of a loaded {min(POINTS):,}-point scan"] = {
        column: f"{seconds[who]['loaded']:.2f} s" for column, (who, _) in whose.items()
    }
    rows["Takes of 250,000 points a frame"] = {
        column: f"{rates[who]['Frames a second']:.1f} frames a second" for column, (_, who) in whose.items()
    }
    return markdown("", rows)


def scan(bench: Bench) -> str:
    rows = Rows()
    for count in bench.some(list(POINTS)):
        own, ratio = (_scan(bench, count)[who] for who in ("VolPose", "ratio"))
        rows[f"{count:,}"] = {
            "Once loaded, s": own["loaded"],
            "That over the peer's": ratio["loaded"],
            "Whole command, s": own["command"],
            "This over the peer's": ratio["command"],
            "Peak memory, MB": round(own["peak MB"]),
        }
    return markdown("Points", rows, 2)


def take(bench: Bench) -> str:
    return markdown("", _take(bench))


def length(bench: Bench) -> str:
    rows, source = Rows(), max((bench.cases.suite("sequence") / "inputs").glob("*dance"))
    for count in (30,) if bench.is_trial else (300, 3000):
        out = bench.new_folder()
        run = single.time_command(volpose_command([lengthened(source, count, out / "take")], out))
        rows[f"{count:,}"] = {"Seconds": run["command"], "Peak memory, MB": round(run["peak MB"])}
    return markdown("Frames", rows)


def _liam(bench: Bench) -> Path:
    take = bench.data / "takes/liam"
    return lengthened(take, 6, bench.new_folder() / "liam") if bench.is_trial else take


def _studio_takes(bench: Bench) -> dict[str, Path]:
    takes = {"`liam`, textured Draco": _liam(bench)}
    return takes if bench.is_trial else takes | {"`liam`, textured OBJ": bench.cases.frames("liam")}


def formats(bench: Bench) -> str:
    rows = {label: of_meshes.measure(take, CLOUD_POINTS, 2) for label, take in _studio_takes(bench).items()}
    return markdown("Take", rows, {"Ratio": 2, "The ratio by processor time": 2})


def playback(bench: Bench) -> str:
    import volpose_addon

    from ..sequences.playback import measure

    takes = {"`loot`, binary PLY": bench.data / "scans/loot"} | _studio_takes(bench)
    volpose_addon.register()
    rows = {label: measure(take, 10 if bench.is_trial else 180) for label, take in takes.items()}
    for row in rows.values():
        del row["MB gained"]  # which only the first take of a process shows
    return markdown("Take", rows)


def performance(bench: Bench) -> str:
    take = _liam(bench)
    run = single.time_command(volpose_command([take], bench.new_folder(), ["--performance", "--format", "glb"]))
    count = len(open_source(take).numbers)
    row = {"Frames": count, "Seconds": run["command"], "Frames a second": count / run["command"]}
    return markdown("Take", {"`liam`": row | {"Peak memory, MB": round(run["peak MB"])}})


def delivery(bench: Bench) -> str:
    from ..delivery import measure

    scans = {
        "`liam`: 53,000 textured triangles": (bench.real_scan("liam"), []),
        "The same, with `--triangles 8000`": (bench.real_scan("liam"), ["--triangles", "8000"]),
        "`loot`: 677,000 points": (bench.real_scan("loot"), []),
        f"The sample, as {HEAVY:,} coloured triangles": (bench.cases.heavy(), []),
    }
    rows = Rows()
    for label in bench.some(list(scans)):
        run = measure(scans[label][0], bench.new_folder(), scans[label][1])
        rows[label] = {"Seconds": run["command"], "Processor seconds": run["processor"]}
        rows[label] |= {"Peak memory, GB": run["peak MB"] / 1000, "Triangles": round(1000 * run["k triangles"])}
        rows[label]["GLB, MB"] = run["file MB"]
    return markdown("Scan", rows)


def binding(bench: Bench) -> str:
    import bpy

    from volpose_addon.core.body_model.sample import sample_figure
    from volpose_addon.core.geometry.point_cloud import sample
    from volpose_addon.core.model.surface import Surface

    from ..binding_speed import dense_mesh, timings

    bpy.ops.wm.read_factory_settings(use_empty=True)
    rows = {}
    for count in bench.some((50_000, 1_000_000)):
        rows[f"Mesh, {count:,} vertices"] = timings(dense_mesh(count))
        rows[f"Cloud, {count:,} points"] = timings(Surface(sample(sample_figure(), count).points))
    return markdown("Scan", rows, 2)


def retargeting(bench: Bench) -> str:
    from volpose_addon.export.blend_file import open_actor
    from volpose_addon.scene.builders.retargeted import add_takes, character_body
    from volpose_addon.scene.importer_process import clips_with_blender
    from volpose_addon.workflows.retarget import read_clips, retarget_clip

    from .retargeting import actor_file

    actor, library = actor_file(bench, bench.real_scan("liam")), bench.data / "motion/clips.glb"
    clips, character = read_clips(library, clips_with_blender), open_actor(actor)
    clip, start = replace(clips[0], frames=clips[0].frames[np.arange(1000) % len(clips[0].frames)]), time.process_time()
    motion = retarget_clip(clip, character_body(character)).motion
    seconds = {"1,000 frames, retargeted (processor time)": time.process_time() - start}
    add_takes(character, {"Clip": motion}, FOR_CLIPS)
    seconds["The same, and keyed on the character"] = time.process_time() - start
    command = [*VOLPOSE, "retarget", str(library), "--actor", str(actor), "--out", str(bench.new_folder())]
    whole = single.time_command([*command, "--format", "glb"])["command"]
    seconds[f"The command, from {len(clips)} clips to one GLB"] = whole
    return markdown("", {label: {"Seconds": value} for label, value in seconds.items()}, 2)


def fusing(bench: Bench) -> str:
    cases, rig, rows = bench.cases.recordings(), str(bench.new_folder() / "rig.json"), Rows()
    run_quietly([*VOLPOSE, "calibrate", str(cases / "board"), "--board", str(cases / "board.toml"), "--out", rig])
    fuse = [*VOLPOSE, "fuse", str(min((cases / "takes").iterdir())), "--rig", rig]
    for last in bench.some((RECORDED_FRAMES // 4, RECORDED_FRAMES)):
        run = single.time_command([*fuse, "--out", str(out := bench.new_folder()), "--frames", f"1-{last}"])
        count = len(list(out.glob("*.ply")))
        rows[str(count)] = {"Frames a second": count / run["command"], "Peak memory, MB": round(run["peak MB"])}
    return markdown("Frames", rows)


def lifting(bench: Bench) -> str:
    from volpose_addon.workflows.lift import lift_file

    rows = Rows()
    for suite, label in {"keypoints": "Keypoints", "video": "720p video"}.items():
        takes = bench.some(bench.cases.lifting(suite)[:5])
        inputs = [(next(take.glob("input.*")), take / "camera.json") for take in takes]
        lift_file(*inputs[0])
        clock, own = time.perf_counter(), time.process_time()
        frames = sum(len(lift_file(*pair)[0].lifted.motion.frames) for pair in inputs)
        rows[label] = {"Frames a second": frames / (time.perf_counter() - clock)}
        rows[label]["For each second of processor time"] = frames / (time.process_time() - own)
    return markdown("Input", rows, 0)


def enabling(_bench: Bench) -> str:
    from ..enabling import time_enabling

    modules = {"VolPose": "volpose_addon", "Blender's own Rigify": "rigify"}
    # The first run compiles the source, and the median leaves it out.
    rows = {name: {"ms": median(time_enabling(module) for _ in range(5))} for name, module in modules.items()}
    return markdown("Add-on", rows, 0)
