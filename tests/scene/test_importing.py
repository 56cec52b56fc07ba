import numpy as np
import pytest

from volpose_addon.core.model.settings import Settings
from volpose_addon.formats.inputs import ALL_SUFFIXES, BLENDER_SUFFIXES, Convention, with_convention
from volpose_addon.formats.scans.readers import SUFFIXES

Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
# The exporter, its options, and what takes Blender's coordinates to the ones that it writes.
EXPORTS = {
    "scan.obj": ("wm.obj_export", {"global_scale": 1000}, 1000 * Y_UP),
    "SCAN É.STL": ("wm.stl_export", {}, np.eye(3)),
    "scan.glb": ("export_scene.gltf", {}, Y_UP),
    "centimetres.fbx": ("export_scene.fbx", {}, 100 * Y_UP),
    "metres.fbx": (
        "export_scene.fbx",
        {"apply_scale_options": "FBX_SCALE_ALL", "axis_up": "Z", "axis_forward": "Y"},
        np.eye(3),
    ),
}


def box(points):
    return np.array([points.min(axis=0), points.max(axis=0)])


@pytest.fixture
def exported(bpy, sample, tmp_path, request):
    from volpose_addon.scene.objects import add_scan

    operator, options, linear = EXPORTS[request.param]
    scan, path = add_scan("scan", sample), tmp_path / request.param
    group, name = operator.split(".")
    getattr(getattr(bpy.ops, group), name)(filepath=str(path), **options)
    bpy.data.objects.remove(scan)
    return path, linear


@pytest.mark.parametrize("scene_scale", [1, 0.01])
@pytest.mark.parametrize("exported", EXPORTS, indirect=True)
def test_blenders_importers_give_the_files_own_coordinates(bpy, sample, exported, scene_scale):
    from volpose_addon.scene.importing import import_with_blender

    path, linear = exported
    bpy.context.scene.unit_settings.scale_length = scene_scale
    bpy.context.scene.render.fps = 50
    surface = import_with_blender(path).surface()
    assert np.allclose(box(surface.points @ np.linalg.inv(linear).T), box(sample.points), atol=1e-4)
    assert bpy.context.scene.render.fps == 50


@pytest.mark.parametrize("exported", EXPORTS, indirect=True)
def test_the_operator_stands_each_format_upright_in_metres(bpy, sample, exported):
    from volpose_addon.scene.mesh_extraction import read_surface

    assert bpy.ops.volpose.import_scan(filepath=str(exported[0])) == {"FINISHED"}
    assert np.allclose(box(read_surface(bpy.context.selected_objects).points), box(sample.points), atol=1e-4)


def test_a_cloud_far_from_the_origin_keeps_its_shape(bpy, sample, write_cloud, tmp_path):
    from volpose_addon.scene.mesh_extraction import read_surface

    bpy.ops.volpose.import_scan(filepath=str(write_cloud(tmp_path / "site.ply", shift=np.array([4e6, 5e5, 0]))))
    surface = read_surface([bpy.context.object])
    assert np.allclose(np.ptp(surface.points, axis=0), np.ptp(sample.points, axis=0), atol=0.01)
    assert surface.colours is not None


def test_an_obj_of_coloured_points_shows_as_a_cloud(bpy, sample, tmp_path):
    from volpose_addon.scene.mesh_extraction import read_surface

    np.savetxt(tmp_path / "cloud.obj", np.c_[sample.points, sample.colours / 255], fmt="v" + " %f" * 6)
    bpy.ops.volpose.import_scan(filepath=str(tmp_path / "cloud.obj"))
    assert "POINTCLOUD" in [seen.object.type for seen in bpy.context.evaluated_depsgraph_get().object_instances]
    assert np.allclose(read_surface([bpy.context.object]).colours, sample.colours, atol=1)


def test_unit_and_up_axis_can_be_overridden(bpy, sample, write_cloud, tmp_path):
    from volpose_addon.scene.mesh_extraction import world_points

    bpy.ops.volpose.import_scan(filepath=str(write_cloud(tmp_path / "scan.ply")), unit="cm", up="-z")
    assert world_points([bpy.context.object])[:, 2].min() == pytest.approx(-sample.points[:, 2].max() / 100, abs=1e-3)
    assert (bpy.context.object.volpose.unit, bpy.context.object.volpose.up) == ("cm", "-z")


@pytest.mark.parametrize("suffix", [*ALL_SUFFIXES, ".zip", ".doc"])
@pytest.mark.parametrize("content", [b"", b"glTF\x02\x00 cut short"])
def test_a_bad_file_is_named_and_leaves_nothing(bpy, census, tmp_path, suffix, content):
    path, before = tmp_path / f"bad{suffix}", census()
    path.write_bytes(content)
    with pytest.raises(RuntimeError, match=rf"^Error: bad\{suffix}[^\n]*\.\n$"):
        bpy.ops.volpose.import_scan(filepath=str(path))
    assert census() == before


def test_the_file_browser_offers_every_format():
    assert set(ALL_SUFFIXES) == {*SUFFIXES, *BLENDER_SUFFIXES}


@pytest.mark.parametrize(
    ("low", "high", "unit", "up"),
    [
        ((-0.3, 0, -0.9), (0.3, 0.3, 0.9), "m", "y"),  # lying on the format's ground
        ((-0.3, -0.2, 0), (0.3, 0.2, 1.8), "m", "auto"),  # standing on Z
        ((0, 0, 0), (600, 400, 1800), "auto", "auto"),  # in a voxel grid
        ((-300, 0, -200), (300, 1800, 200), "auto", "y"),
    ],
)
def test_a_formats_convention_holds_only_where_the_points_agree(low, high, unit, up):
    settings = with_convention(Settings(), np.array([low, high], float), Convention("m", "y"))
    assert (settings.unit, settings.up) == (unit, up)


def test_an_objs_one_material_keeps_its_texture_under_another_name(bpy, tmp_path):
    import cv2

    from volpose_addon.scene.importing import import_with_blender

    cv2.imwrite(str(tmp_path / "a.png"), np.full((2, 2, 3), (10, 20, 200), np.uint8))
    (tmp_path / "a.mtl").write_text("newmtl skin.006\nmap_Kd a.png\n")
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl skin\nf 1/1 2/1 3/1\n")
    surface = import_with_blender(tmp_path / "a.obj").surface()
    assert surface.textures.images[0][0, 0].tolist() == [200, 20, 10] and surface.points[1].tolist() == [1, 0, 0]
    assert len(bpy.data.objects) == 1 and all(material.users for material in bpy.data.materials)
