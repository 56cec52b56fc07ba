import gc
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from volpose_addon.core.geometry.camera import Camera, framing
from volpose_addon.core.geometry.point_cloud import sample as spread
from volpose_addon.core.model.surface import Surface, Textures
from volpose_addon.core.views import shading
from volpose_addon.core.views.projection import project_surface

UP = np.array([0.0, 0.0, 1.0])
ABOVE = Camera(np.array([0.5, 0.5, 1.0]), np.eye(3), 0.05, 40, 30)
SQUARE = Surface(np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float), faces=np.array([[0, 1, 2], [0, 2, 3]]))


@pytest.fixture
def render(bpy):
    from volpose_addon.scene.render import render_surface

    return render_surface


def test_no_render_engine_outlives_its_scene(bpy, render):
    render(SQUARE, [ABOVE])
    assert not any(type(kept).__name__ == "CyclesRender" and "session" in vars(kept) for kept in gc.get_objects())


def covered(picture):
    return (picture != shading.BACKGROUND).any(axis=2)


@pytest.mark.parametrize("kind", ["mesh", "clay", "cloud"])
def test_blender_and_the_point_projection_agree_to_a_pixel(render, sample, kind):
    cloud = spread(sample, 300_000)
    surface = {
        "mesh": sample,
        "clay": Surface(sample.points, faces=sample.faces),
        "cloud": Surface(cloud.points, cloud.colours),
    }[kind]
    backs = np.array([[0, -1, 0], [1, 0, 0], [-0.6, 0.6, 0.5]])
    cameras = [framing(sample.points, back, UP, 0.007, 0.05) for back in backs]
    for rendered, projected in zip(render(surface, cameras), project_surface(surface, cameras), strict=True):
        assert rendered.shape == projected.shape
        ours, theirs = covered(rendered), covered(projected)
        for one, other in ((ours, theirs), (theirs, ours)):
            astray = one & ~ndimage.binary_dilation(other, np.ones((3, 3)))
            assert astray.sum() <= 0.003 * one.sum()  # the projection closes gaps such as those between fingers
        assert np.allclose(ndimage.center_of_mass(ours), ndimage.center_of_mass(theirs), atol=1)
        assert np.median(np.abs(rendered.astype(int) - projected)[ours & theirs]) < 8


def test_a_square_covers_exactly_its_pixels_in_the_stated_light(render):
    (picture,) = render(SQUARE, [ABOVE])
    expected = np.zeros((30, 40), bool)
    expected[5:25, 10:30] = True
    assert (covered(picture) == expected).all()
    brightness = shading.AMBIENT_CLAY + (1 - shading.AMBIENT_CLAY) * shading.LIGHT[2]
    assert np.allclose(picture[15, 20], np.array(shading.CLAY) * brightness, atol=3)


def test_a_texture_appears_the_right_way_up(render):
    bottom_red_top_blue = np.array([[[255, 0, 0]]] * 8 + [[[0, 0, 255]]] * 8, np.uint8)
    textures = Textures((bottom_red_top_blue,), np.zeros(2, int), SQUARE.points[SQUARE.faces][..., :2])
    (picture,) = render(replace(SQUARE, textures=textures), [ABOVE])
    assert (picture[9, 20].argmax(), picture[20, 20].argmax()) == (2, 0)


def test_rendering_leaves_no_trace_even_when_it_fails(render, census):
    before = census()
    render(SQUARE, [ABOVE])
    with pytest.raises(ZeroDivisionError):
        render(SQUARE, [replace(ABOVE, height=0)])
    assert census() == before
