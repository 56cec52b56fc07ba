import json

import pytest

from volpose_addon.cli import commands, pool
from volpose_addon.core.model.settings import Settings


@pytest.fixture
def settings_for(monkeypatch, tmp_path):
    """The settings with which the command line would rig, or its exit status."""

    def run(*arguments):
        seen = []
        monkeypatch.setattr(pool, "rig_what_is_left", lambda _, order, __: seen.append(order.settings))
        status = commands.main(["rig", "a.ply", "--out", str(tmp_path), *map(str, arguments)])
        return vars(seen[0]) if seen else status

    return run


def test_the_panels_settings_reach_the_command_line_and_come_back(bpy, settings_for, tmp_path):
    stored, path = bpy.context.scene.volpose.settings, tmp_path / "noisy é.json"
    stored.slab, stored.preset, stored.refine, stored.views, stored.unit = 0.05, "vrm", False, 8, "m"
    assert bpy.ops.volpose.save_settings(filepath=str(path.with_suffix(""))) == {"FINISHED"}
    assert json.loads(path.read_text())["format_version"] == 1
    assert settings_for("--settings", path) == vars(Settings(slab=0.05, preset="vrm", refine=False, views=8))
    assert settings_for("--views", 12, "--settings", path, "--refine") == vars(Settings(slab=0.05, preset="vrm"))
    stored.slab, stored.preset = 0.01, "unreal"
    assert bpy.ops.volpose.load_settings(filepath=str(path)) == {"FINISHED"}
    assert (stored.slab, stored.preset, stored.unit) == (pytest.approx(0.05), "vrm", "m")


def test_a_typed_file_need_not_name_everything(settings_for, tmp_path):
    (path := tmp_path / "a.TOML").write_text(
        '\ufeffUp = "-Y"\r\nplant-feet = "No"\r\nviews = 6.0\r\n', "utf-8", newline=""
    )
    assert settings_for("--settings", path) == vars(Settings(up="-y", plant_feet=False, views=6))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"format_version": 2}', "newer VolPose"),
        ("{}", "is empty"),
        ('{"slap": 0.03}', "'slap', which is not a setting"),
        ('{"slab": 3}', "from 0.005 to 0.1"),
        ('{"views": 4.5}', "whole number"),
        ('{"preset": "unity"}', "one of mixamo"),
        ('{"refine": null}', "nothing for refine"),
    ],
)
def test_a_wrong_file_is_wrong_usage(settings_for, tmp_path, capfd, content, said):
    (path := tmp_path / "a.json").write_text(content)
    assert settings_for("--settings", path) == 2
    error = capfd.readouterr().err
    assert "a.json" in error and said in error
