"""Run in a checkout of the first release, this writes each kind of file that it stored: python write.py FOLDER"""

import json
import os
import signal
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from volpose_addon.core.capture.lens import Lens
from volpose_addon.core.sample import sample_figure, sample_pose
from volpose_addon.core.scan.cloud import sample
from volpose_addon.formats.camera_rig import write_camera_rig
from volpose_addon.formats.ply_writing import write_cloud

from volpose_addon import cli
from volpose_addon.core.capture.camera_rig import CameraRig, RigCamera, Room
from volpose_addon.core.surface import Surface

os.chdir(sys.argv[1])
facts = {}
for folder in ("walk", "pair"):
    Path(folder).mkdir()
for index in range(6):
    one = sample(
        sample_figure(replace(sample_pose(), place=sample_pose().place + np.array([0.01 * index, 0, 0]))), 20_000
    )
    write_cloud(Path(f"walk/{round(index * 1000 / 30):04}.ply"), one)  # times, which that release took for numbers
    if index < 2:
        both = Surface(np.vstack([one.points, one.points + np.array([2, 0, 0])]), np.tile(one.colours, (2, 1)))
        write_cloud(Path(f"pair/f{index}.ply"), both)
for index in range(6):
    Path("steps").mkdir(exist_ok=True)
    Path(f"steps/f{index}.ply").write_bytes(Path(f"walk/{round(index * 1000 / 30):04}.ply").read_bytes())
write_cloud(Path("scan.ply"), one)
assert cli.main(["rig", "scan.ply", "walk", "pair", "--out", "rigs", "--jobs", "1"]) == 0


@contextmanager
def stopping(_label):
    yield lambda share, _text: 0.3 < share < 0.7 and not facts and facts.update(stop=signal.raise_signal(signal.SIGINT))


cli.progress_bar = stopping
assert cli.main(["rig", "steps", "--out", "stopped", "--format", "json"]) == 130

lens = Lens(640, 576, np.array([[500.0, 0, 320], [0, 500, 288], [0, 0, 1]]), np.zeros(8))
room = Room(np.array([[-1.0, -1, 0], [1, 1, 2]]), True, np.empty((0, 4)))
write_camera_rig(Path("rig.json"), CameraRig((RigCamera("left", "17", lens, np.eye(4)),), room))

bpy.ops.wm.open_mainfile(filepath=str(Path("rigs/walk.blend").absolute()))
scene, wrist = bpy.context.scene, bpy.context.object.pose.bones["mixamorig:LeftHand"]
scene.frame_set(67)
scene.cursor.location = np.add(wrist.head, (0, -0.02, 0))
bpy.ops.volpose.pin_frame(joint="left_wrist")
bpy.ops.wm.save_as_mainfile(filepath=str(Path("take.blend").absolute()))
scene.frame_set(67)
facts["wrist"] = wrist.head[:]

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
bpy.context.scene.volpose.settings.slab = 0.04
bpy.ops.volpose.save_settings(filepath=str(Path("settings.json").absolute()))
bpy.ops.volpose.add_sample()
bpy.ops.volpose.rig()
bpy.ops.volpose.move_joints()
knee = bpy.context.object.data.edit_bones["left_knee"]
knee.head.z += 0.03
facts["knee"] = knee.head[:]
bpy.ops.volpose.rebind()
bpy.data.objects["Sample Skin"].vertex_groups["mixamorig:Head"].lock_weight = True
bpy.ops.wm.save_as_mainfile(filepath=str(Path("scan.blend").absolute()))
Path("facts.json").write_text(json.dumps(facts))
os._exit(0)
