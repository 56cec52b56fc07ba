"""Each button, pressed in the order of an artist's work. A group yields a button's name once it has pressed it."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import bpy

from volpose_addon.operators.character import EXPORTS
from volpose_addon.scene import markers, rigs
from volpose_addon.scene.sequence import takes

from .inputs import BUDGET

Presses = Iterator[str]  # an empty name stands for work that is not to be counted


def _emptied() -> Presses:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    yield ""


def _exports(out: Path, *kinds: str) -> Presses:
    for kind in kinds:
        bpy.ops.volpose.export(filepath=str(out / f"export.{kind}"))
        yield f"Export {EXPORTS[kind][0]}"


def _character(out: Path, *kinds: str) -> Presses:
    bpy.ops.volpose.rebind()
    yield "Rebind"
    yield from _exports(out, *kinds)
    bpy.ops.volpose.rigify()
    yield "Add Rigify Controls"


def cloud(inputs: Path, out: Path) -> Presses:
    ops = bpy.ops.volpose
    ops.import_scan(filepath=str(inputs / "cloud.ply"))
    yield "Import Scan"
    ops.rig()
    yield "Rig Scan"
    ops.show_joints()
    yield "Scan and Joints"
    bpy.context.object.volpose.settings.slab = 0.02
    yield "A slider"
    for name, press in {
        "A preset": lambda: ops.preset(preset="DEFAULT"),
        "Swap Left/Right": ops.swap_sides,
        "Flip Front/Back": ops.flip_front,
        "": lambda: (ops.swap_sides(), ops.flip_front()),
        "Pin": lambda: ops.pin(joint="left_elbow"),
        "Refit": ops.refit,
        "Unpin": lambda: ops.unpin(all=True),
        "Move Joints, in and out": lambda: (ops.move_joints(), ops.move_joints()),
        "Keep Cameras": ops.keep_cameras,
        "Stand Upright in Metres": ops.stand_upright,
        "Save Settings": lambda: ops.save_settings(filepath=str(out / "settings.json")),
        "Load Settings": lambda: ops.load_settings(filepath=str(out / "settings.json")),
    }.items():
        press()
        yield name
    yield from _character(out, "glb", "fbx", "bvh", "json")


def mesh(inputs: Path, out: Path) -> Presses:
    bpy.ops.volpose.import_scan(filepath=str(inputs / "mesh.ply"))
    yield "Import Scan"
    bpy.ops.volpose.rig()
    yield "Rig Scan"
    for name, press in {
        "Rest Pose": bpy.ops.volpose.rest_pose,
        "Range of Motion": bpy.ops.volpose.range_of_motion,
    }.items():
        press(), press()
        yield f"{name}, in and out"
    yield from _character(out, *EXPORTS)
    yield from _emptied()
    bpy.ops.volpose.add_sample()
    yield "Add Sample"
    yield from _emptied()
    bpy.ops.volpose.import_scan(filepath=str(inputs / "mesh.ply"))
    markers.set_markers([bpy.context.object], json.loads((inputs / "markers.json").read_text()))
    yield ""
    bpy.ops.volpose.rig()
    yield "Rig Scan, from markers"
    settings = rigs.current_settings(bpy.context)
    settings.triangles, settings.decimate = BUDGET, True
    bpy.ops.volpose.rebind()
    yield f"Limit Triangles to {BUDGET:,}, and Rebind"
    bpy.ops.volpose.retarget(filepath=str(inputs / "clip.bvh"))
    yield "Retarget a Clip"
    bpy.ops.volpose.retarget_again()
    yield "Retarget Again"


def take(inputs: Path, out: Path) -> Presses:
    ops, scene = bpy.ops.volpose, bpy.context.scene
    ops.import_sequence(filepath=str(inputs / "take"))
    yield "Import Sequence"
    scene.volpose.settings.mesh_clouds = True
    ops.track()
    yield "Track Take"
    action = takes.take_in_hand(bpy.context)
    scene.frame_set(10)
    scene.cursor.location = bpy.context.object.pose.bones["mixamorig:LeftHand"].head
    scene.volpose_tracking.first, scene.volpose_tracking.last = 11, 20
    yield ""
    for name, press in {
        "Pin Frame": lambda: ops.pin_frame(joint="left_wrist"),
        "Re-solve Range, ten frames": ops.solve_range,
        "Next Doubtful Frame": ops.jump,
        "Play Take": lambda: ops.play_take(take=action.name),
        "Show Capture": ops.show_capture,
        "Bend with the Bones, in and out": lambda: (ops.edit_capture(), ops.edit_capture()),
    }.items():
        press()
        yield name
    takes.take_in_hand(bpy.context).volpose_take.is_bent = False
    yield ""
    yield from _character(out, "glb", "fbx", "usd", "abc", "bvh", "json")


def textured(inputs: Path, out: Path) -> Presses:
    for folder, kind in {"obj": "OBJ", "draco": "Draco"}.items():
        bpy.ops.volpose.import_sequence(filepath=str(inputs / folder))
        yield f"Import Sequence, {kind}"
        bpy.ops.volpose.track()
        yield f"Track Take, {kind}"
        yield from _emptied()
    bpy.ops.volpose.import_sequence(filepath=str(inputs / "performance"))
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "scene.blend"))  # so that the video is not written among the inputs
    yield ""
    bpy.ops.volpose.perform()
    yield "Capture Performance"
    yield from (f"{name}, with the performance" for name in _exports(out, "glb", "usd", "abc"))


def capture(inputs: Path, out: Path) -> Presses:
    ops, chosen = bpy.ops.volpose, bpy.context.scene.volpose_capture
    chosen.board, chosen.board_take = str(inputs / "board.toml"), str(inputs / "board")
    chosen.take, chosen.rig, chosen.clouds = str(inputs / "recordings"), str(out / "cameras.json"), str(out / "clouds")
    for name, press in {
        "Save Board to Print": lambda: ops.print_board(filepath=str(out / "board.pdf")),
        "Calibrate": ops.calibrate,
        "Show Cameras": ops.show_cameras,
        "Save Volume to Rig File": ops.save_volume,
        "Preview": ops.preview_capture,
        "Fuse to PLY": ops.fuse,
        "Add Take to Scene": ops.add_capture_take,
    }.items():
        press()
        yield name
    yield from _emptied()
    for place in (-1, 1):
        bpy.ops.volpose.import_scan(filepath=str(inputs / "cloud.ply"))
        bpy.context.object.location.x += place
    bpy.ops.object.select_all(action="SELECT")
    yield ""
    bpy.ops.volpose.separate_people()
    yield "Separate People, two clouds"


def video(inputs: Path, _out: Path) -> Presses:
    chosen = bpy.context.scene.volpose_video
    chosen.footage, chosen.lens_from = str(inputs / "keypoints.npz"), "FILE"
    chosen.camera_file = str(inputs / "camera.json")
    bpy.ops.volpose.lift()
    yield "Find Motion"
    stored = takes.take_in_hand(bpy.context).volpose_take
    stored.smoothing *= 2
    yield "Smoothing"
    stored.key_tolerance = 0.002
    yield "Key Tolerance"


def pressed(group: Callable[[Path, Path], Presses], inputs: Path, out: Path) -> Presses:
    """In an empty file, so that the group's first job includes the start of a worker."""
    yield from _emptied()
    yield from group(inputs, out)
