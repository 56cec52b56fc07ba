import json

import numpy as np
import pytest

from volpose_addon.core.capture.camera_rig import CameraRig, RigCamera, Room
from volpose_addon.core.geometry.intrinsics import Lens
from volpose_addon.core.geometry.transforms import se3_increment
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.formats.rgbd.camera_rig import read_camera_rig, write_camera_rig

LENS = Lens(640, 576, np.array([[504.0, 0, 333], [0, 504, 349], [0, 0, 1]]), np.linspace(0, 0.07, 8))
CAMERAS = tuple(RigCamera(f"é{n}", f"00{n}", LENS, se3_increment(np.arange(6.0) - n), 9, 0.2, None) for n in (1, 2))
RIG = CameraRig(CAMERAS, Room(np.array([[-1.0, -2, 0], [1, 2, 2.5]]), True, np.array([[1.0, 0, 0, 3]])))


def test_a_rig_survives_its_file(tmp_path):
    write_camera_rig(tmp_path / "rig.json", RIG)
    rig = read_camera_rig(tmp_path / "rig.json")
    assert np.array_equal(rig.room.volume, RIG.room.volume) and np.array_equal(rig.room.walls, RIG.room.walls)
    for read, written in zip(rig.cameras, CAMERAS, strict=True):
        assert np.allclose(read.pose, written.pose) and np.array_equal(read.lens.distortion, LENS.distortion)
        assert (read.name, read.serial, read.residual_px, read.residual_mm) == (written.name, written.serial, 0.2, None)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rig: rig.update(format_version=2, cameras=None), "newer VolPose"),
        (lambda rig: rig.pop("format_version"), "not a rig file"),
        (lambda rig: rig["volume"].update(max=[1000, 2000, 2500]), "in metres"),
        (lambda rig: rig["cameras"][0].update(R=np.diag([1, 1, -1]).tolist()), "not a rotation"),
        (lambda rig: rig["cameras"][0].update(t=[0, None, 1]), "for t; write 3 numbers"),
        (lambda rig: rig["cameras"][0].update(serial="002"), "twice"),
    ],
)
def test_a_spoilt_rig_file_names_its_fault(tmp_path, edit, message):
    write_camera_rig(path := tmp_path / "rig.json", RIG)
    edit(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    with pytest.raises(VolPoseError, match=f"rig.json .*{message}"):
        read_camera_rig(path)
