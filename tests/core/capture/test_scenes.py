"""One person in a room, or under a sky."""

import numpy as np
import pytest

from volpose_addon.core.body_model.sample import sample_pose
from volpose_addon.core.capture.scenes import person_in_scene
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.geometry.spheres import fibonacci_directions
from volpose_addon.core.model.surface import Surface


def box(low, high, count):
    rng = np.random.default_rng(0)
    shares = rng.random((count, 3))
    shares[np.arange(count), rng.integers(3, size=count)] = rng.integers(2, size=count)
    return low + shares * np.subtract(high, low)


ROOM = np.vstack([box((-2, -2.5, 0), (3, 2, 2.6), 90_000), box((1.2, 0, 0), (2.1, 1.9, 0.8), 12_000)])
SKY = np.vstack([60 * fibonacci_directions(20_000), box((-15, -15, 0), (15, 15, 0), 30_000)])


def scene(sample, rest):
    person = spread(sample, 50_000)
    return Surface(np.vstack([person.points, rest]), np.vstack([person.colours, np.full((len(rest), 3), 170, "u1")]))


@pytest.mark.parametrize("rest", [ROOM, SKY], ids=["room", "sky"])
def test_the_person_is_cut_out_whole_and_alone(sample, rest):
    points = person_in_scene(scene(sample, rest), "auto").points
    assert 48_000 < len(points) < 50_100


def test_an_empty_room_has_nobody():
    assert person_in_scene(Surface(ROOM), "auto") is None


def test_the_panel_rigs_the_person_and_leaves_the_room_as_it_is(bpy, sample):
    from volpose_addon.scene import characters
    from volpose_addon.scene.objects import add_scan

    scan = bpy.context.view_layer.objects.active = add_scan("room", scene(sample, ROOM))
    scan.select_set(True)
    assert bpy.ops.volpose.rig() == {"FINISHED"}
    (skin,) = characters.skins_of(character := bpy.context.object)
    knee = character.matrix_world @ character.pose.bones["mixamorig:LeftLeg"].head
    assert np.linalg.norm(sample_pose().joints - knee, axis=1).min() < 0.02
    assert len(skin.data.vertices) < 50_100 and len(scan.data.vertices) == 50_000 + len(ROOM)
