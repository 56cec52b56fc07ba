"""Scan files as objects, through Blender's importers where it has them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ..core.geometry.transforms import moved
from ..core.model.arrays import Floats
from ..core.model.errors import VolPoseError, naming
from ..core.model.placement import METRES_PER_UNIT, Placement, find_placement
from ..core.model.settings import Settings
from ..core.model.surface import Surface
from ..core.scan.segmentation import drop_nonfinite
from ..formats.config import reading
from ..formats.inputs import Convention, check_input, needs_blender, scan_in, with_convention
from ..formats.scans.meshopt_gltf import unpacked_gltf
from ..formats.scans.obj import has_one_textured_material, missing_libraries, suits_blender
from ..formats.scans.ply_writing import stated_in
from ..formats.scans.readers import read_scan
from ..formats.scans.splats import is_splat
from ..formats.zips import is_unpacked
from . import images
from .context import set_mode
from .importer_process import rehearse
from .materials import linked_inputs
from .mesh_extraction import read_surface, world_points
from .objects import MISSING, add_scan, show_cloud
from .rigs import has_geometry, roots
from .units import units_per_metre
from .versions import detach_context


@dataclass(frozen=True)
class Imported:
    objects: list[bpy.types.Object]
    to_file: Floats  # (4, 4): from world space to the file's own coordinates and units
    convention: Convention

    @property
    def scans(self) -> list[bpy.types.Object]:
        return [o for o in self.objects if has_geometry(o) and o.visible_get()]

    @property
    def notes(self) -> list[str]:
        """To be read before any scan is hidden behind its skin."""
        hidden = ", ".join(f"'{o.name}'" for o in self.objects if has_geometry(o) and not o.visible_get())
        return [f"Left out, as hidden in the file: {hidden}."] if hidden else []

    def surface(self) -> Surface:
        """In the file's coordinates."""
        surface = read_surface(self.scans)
        return replace(surface, points=moved(self.to_file, surface.points, precise=True))

    def place(self, placement: Placement, scale: float = 1.0) -> None:
        """Stand the objects upright, once."""
        transform(self.objects, Matrix.Scale(scale, 4) @ Matrix(placement.matrix @ self.to_file))


def import_with_blender(path: Path) -> Imported:
    rehearse(path := scan_in(path))
    scene = bpy.context.scene
    before, rate = set(bpy.data.objects), (scene.render.fps, scene.render.fps_base)
    old_images = set(bpy.data.images)
    importer = {".obj": _obj, ".stl": _stl, ".fbx": _fbx}.get(path.suffix.lower(), _gltf)
    try:
        to_file, convention = importer(str(path.absolute()))
    # The importers are Python too, and a damaged file can raise anything in them.
    except VolPoseError:
        raise
    except Exception as error:
        kind = path.suffix[1:].upper()
        raise VolPoseError(f"Blender cannot read this as {kind}; it may be cut short, so export it again.") from error
    finally:
        scene.render.fps, scene.render.fps_base = rate  # the FBX importer sets the scene's to the file's
    objects = [o for o in bpy.data.objects if o not in before]
    for made in objects:
        if made.type == "MESH" and not made.data.polygons and not made.data.edges:
            show_cloud(made)
    bpy.context.view_layer.update()
    images.relink(new_images := set(bpy.data.images) - old_images, path.absolute().parent)
    for image in new_images:
        images.check_size(image)
        if is_unpacked(images.file_of(image)) and images.file_of(image).is_file():
            image.pack()
    if importer is _obj and (lost := missing_libraries(path)):
        for made in objects:
            made.data[MISSING] = lost
    return Imported(objects, to_file, convention)


def _obj(path: str) -> tuple[Floats, Convention]:
    to_file, before = np.eye(4), set(bpy.data.objects)
    if suits_blender(Path(path)):
        bpy.ops.wm.obj_import(filepath=path, forward_axis="Y", up_axis="Z")
        made = set(bpy.data.objects) - before
        materials = {material for each in made for material in each.data.materials if material}
        if len(materials) != 1 or any(map(linked_inputs, materials)) or not has_one_textured_material(Path(path)):
            return to_file, Convention()
        # The OBJ and its library call their one material by different names, so Blender has left the texture out.
        bpy.data.batch_remove([*made, *(each.data for each in made), *materials])
    surface = drop_nonfinite(read_scan(Path(path)))
    to_file[:3, 3] = np.median(surface.points, axis=0)
    add_scan(Path(path).stem, replace(surface, points=surface.points - to_file[:3, 3]))
    return to_file, Convention()


def _stl(path: str) -> tuple[Floats, Convention]:
    bpy.ops.wm.stl_import(filepath=path, forward_axis="Y", up_axis="Z")
    return np.eye(4), Convention()


def _gltf(path: str) -> tuple[Floats, Convention]:
    detach_context()
    with reading(Path(path)), unpacked_gltf(Path(path)) as plain:
        bpy.ops.import_scene.gltf(filepath=str(plain), disable_bone_shape=True)
    as_imported = Placement("m", "y", 1 / bpy.context.scene.unit_settings.scale_length, np.zeros(3))
    return np.linalg.inv(as_imported.matrix), Convention("m", "y")


def _fbx(path: str) -> tuple[Floats, Convention]:
    from io_scene_fbx import fbx_utils, import_fbx, parse_fbx

    header = import_fbx.elem_find_first(parse_fbx.parse(path)[0], b"GlobalSettings")
    declared = import_fbx.elem_find_first(header, b"Properties70")
    centimetres = import_fbx.elem_props_get_number(declared, b"UnitScaleFactor", 1.0)
    sign = "-" if import_fbx.elem_props_get_integer(declared, b"UpAxisSign", 1) < 0 else ""
    up = sign + "xyz"[import_fbx.elem_props_get_integer(declared, b"UpAxis", 1)]
    unit = next((name for name, metres in METRES_PER_UNIT.items() if np.isclose(100 * metres, centimetres)), None)
    # At this scale and with these axes the importer converts nothing.
    scale = fbx_utils.units_blender_to_fbx_factor(bpy.context.scene) / centimetres
    options = {"use_manual_orientation": True, "axis_forward": "Y", "axis_up": "Z", "global_scale": scale}
    bpy.ops.import_scene.fbx(filepath=path, **options)
    return np.eye(4), Convention(unit, up)


def transform(objects: Sequence[bpy.types.Object], matrix: Matrix) -> None:
    """Move whole families of objects in world space."""
    bpy.context.view_layer.update()
    for root in () if np.allclose(matrix, np.eye(4), atol=1e-6) else roots(objects):
        if root.animation_data and root.animation_data.action:
            # Its keys would move it straight back, so a parent carries the change.
            root.parent = bpy.data.objects.new(f"{root.name} Placement", None)
            root.users_collection[0].objects.link(root.parent)
            root.parent.matrix_world = matrix
        else:
            root.matrix_world = matrix @ root.matrix_world
    bpy.context.view_layer.update()


def add_upright(
    name: str, surface: Surface, placement: Placement, scale: float = 1.0, file: Path | None = None
) -> bpy.types.Object:
    """The points are moved before Blender rounds them to single precision. A `file` of splats is remembered."""
    surface = drop_nonfinite(surface)
    scan = add_scan(name, replace(surface, points=placement.to_metres(surface.points) * scale))
    if file and is_splat(file):
        to_object = np.diag([scale, scale, scale, 1]) @ placement.matrix
        scan.volpose_stream.path, scan.volpose_stream.to_object = str(file.absolute()), json.dumps(to_object.tolist())
    return scan


def import_upright(path: Path, settings: Settings) -> tuple[list[bpy.types.Object], Placement]:
    """A file's scans in the scene, upright and at their true size, and how the file had them."""
    check_input(path)
    set_mode("OBJECT")
    scale = units_per_metre(bpy.context.scene)
    if not needs_blender(path):
        surface = read_scan(path)
        with naming(path.name):
            points = drop_nonfinite(surface).points
            settings = with_convention(settings, points, stated_in(path)[1])
            placement = find_placement(points, settings.unit, settings.up)
            return [add_upright(path.stem, surface, placement, scale, path)], placement
    with naming(path.name):
        imported = import_with_blender(path)
        points = drop_nonfinite(Surface(moved(imported.to_file, world_points(imported.scans), precise=True))).points
    settings = with_convention(settings, points, imported.convention)
    placement = find_placement(points, settings.unit, settings.up)
    imported.place(placement, scale)
    return imported.scans, placement
