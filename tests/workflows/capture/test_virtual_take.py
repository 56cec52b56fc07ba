import json
import shutil

import numpy as np
import pytest

from benchmarks.capture.registration import registration
from volpose_addon.cli import main
from volpose_addon.core.geometry.transforms import moved
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.skeleton import PAPER_JOINTS
from volpose_addon.formats.rgbd.camera_rig import read_camera_rig
from volpose_addon.formats.takes.virtual_take import Origin, open_source
from volpose_addon.workflows.track import make_takes


def test_two_people_on_recordings_get_a_rig_each(studio, stage, sample, sample_joints, tmp_path):
    arguments = ["rig", str(studio / "pair"), "--rig", str(studio / "rig.json"), "--out", str(tmp_path)]
    assert main([*arguments, "--format", "json"]) == 0
    assert sorted(file.name for file in tmp_path.iterdir()) == [".volpose", "pair_1.json", "pair_2.json"]
    poses = [camera.pose for camera in read_camera_rig(studio / "rig.json").cameras]
    to_rig, joints = registration(poses, stage.poses, sample.points)[1], [sample_joints[n] for n in PAPER_JOINTS]
    for name, place in (("pair_1", [-0.5, -0.46, 0]), ("pair_2", [0.5, 0.5, 0])):
        result = json.loads((tmp_path / f"{name}.json").read_text())
        assert (result["unit"], result["up"], result["frames"]) == ("m", "z", [1, 2, 3])
        found = np.array(result["positions"])[-1, [result["joint_names"].index(n) for n in PAPER_JOINTS]]
        assert np.linalg.norm(found - moved(to_rig, np.add(joints, place)), axis=1).mean() < 0.03
    assert main([*arguments, "--format", "json", "--smoothing", "0"]) == 1


def test_a_take_file_moves_with_its_project_and_names_what_it_lacks(studio, tmp_path):
    project = tmp_path / "project"
    take, rig = shutil.copytree(studio / "take", project / "take"), shutil.copy(studio / "rig.json", project)
    (path,) = make_takes(Origin.of(take, project / rig, [-1, -1, 0, 1, 1, 2]), project / "out" / "take")
    before = open_source(path)
    points, signature = before.read(3).points, before.signature()
    with pytest.raises(VolPoseError, match="already exists"):
        make_takes(Origin.of(take, project / rig), project / "out" / "take")
    path = project.rename(tmp_path / "moved") / "out" / "take.take"
    assert np.array_equal(open_source(path).read(3).points, points) and open_source(path).signature() == signature
    (tmp_path / "moved" / "rig.json").unlink()
    with pytest.raises(VolPoseError, match=r"take\.take needs .*rig\.json"):
        open_source(path)
