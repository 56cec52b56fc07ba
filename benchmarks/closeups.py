"""A contact sheet of a character in the poses that show a skin's faults. The backs of faces, so holes, are magenta.

python -m benchmarks.closeups CHARACTER.glb SHEET.jpg [--clay] [--size PIXELS] [--poses t,overhead,squat,fist]

The character needs Mixamo's bone names and a T-pose at rest, which are the defaults.
"""

import argparse
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import bpy
import cv2
import numpy as np
from mathutils import Matrix
from scipy.spatial.transform import Rotation

from volpose_addon.core.geometry.graphs import totals, weld_vertices
from volpose_addon.core.model.rotations import unit
from volpose_addon.core.model.surface import Surface
from volpose_addon.scene import stored_data
from volpose_addon.scene.mesh_extraction import read_surface

from .cases.depth_rig import embree_scene

_FIST = {f"Hand{finger}{n}": (0, 70, 0) for finger in ("Index", "Middle", "Ring", "Pinky") for n in (1, 2, 3)}
# Each left bone's turn in degrees, as a rotation vector on the T-pose's axes. The right side mirrors it.
POSES: dict[str, dict[str, tuple[float, float, float]]] = {
    "t": {},
    "overhead": {"Shoulder": (0, -20, 0), "Arm": (0, -55, 0)},
    "squat": {"UpLeg": (-85, -20, 20), "Leg": (105, 0, 0), "Foot": (-20, 0, 0), "Arm": (0, 0, -65)},
    "fist": _FIST | {"HandThumb2": (0, 25, 25), "HandThumb3": (0, 25, 25)},
}
# The bone that is looked at, the direction that it is seen from, and the picture's width as a share of the arms' span.
VIEWS: dict[str, list[tuple[str, tuple[float, ...], float]]] = {
    "t": [
        ("Hips", (0, -1, 0), 1.45),
        ("Hips", (0.3, 1, -0.3), 1.45),
        ("LeftArm", (0.7, -0.8, -0.6), 0.6),
        ("RightArm", (-0.7, 0.8, -0.6), 0.6),
        ("LeftHandMiddle1", (0, -0.3, -1), 0.22),
        ("RightHandMiddle1", (0, -0.3, 1), 0.22),
    ],
    "overhead": [("Spine1", (1, -0.6, 0), 0.85), ("Spine1", (-1, -0.6, 0), 0.85)],
    "squat": [("Hips", (0.2, -1, -0.3), 0.9), ("Hips", (-0.7, 1, -0.5), 0.9)],
    "fist": [("LeftHandMiddle1", (0.3, -1, -0.4), 0.2), ("RightHandMiddle1", (-0.3, -1, -0.4), 0.2)],
}
COLUMNS = 4
BACKGROUND, BACK_FACE, CLAY = (120, 130, 140), (255, 0, 255), (215, 210, 200)


def import_character(path: Path) -> bpy.types.Object:
    """The armature of a GLB, alone in the scene."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    stored_data.register()
    with redirect_stdout(StringIO()):
        bpy.ops.import_scene.gltf(filepath=str(path), loglevel=40, disable_bone_shape=True)
    return next(each for each in bpy.data.objects if each.type == "ARMATURE")


def skin_of(armature: bpy.types.Object) -> Surface:
    """As it is posed."""
    bpy.context.view_layer.update()
    return read_surface([each for each in bpy.data.objects if each.find_armature() == armature])


def colours_at(surface: Surface, faces: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(n, 3) sRGB, at barycentric places on faces."""
    assert surface.faces is not None
    colours = np.tile(np.array(CLAY, float), (len(faces), 1))
    if surface.colours is not None:
        colours = np.einsum("nk,nkc->nc", shares, surface.colours[surface.faces[faces]])
    if (textures := surface.textures) is not None:
        uvs = np.einsum("nk,nkc->nc", shares, textures.uvs[faces]) % 1
        for index, image in enumerate(textures.images):
            own = textures.face_image[faces] == index
            rows, columns = (uvs[own, ::-1] * image.shape[:2]).astype(int).T
            colours[own] = image[rows % image.shape[0], columns % image.shape[1]]
    return colours


def render(surface: Surface, views: Sequence[tuple], size: int, clay: bool = False) -> list[np.ndarray]:
    """An orthographic picture for each (target, direction to the camera, width in metres)."""
    points, faces, pictures = surface.points, surface.faces, []
    assert faces is not None
    scene, twins = embree_scene(points, faces), weld_vertices(points)[faces]
    crosses = np.cross(points[faces[:, 1]] - points[faces[:, 0]], points[faces[:, 2]] - points[faces[:, 0]])
    normals = unit(totals(twins.ravel(), np.repeat(crosses, 3, axis=0), len(points)))
    for target, direction, width in views:
        back = unit(np.array(direction, float))
        right = unit(np.cross([0, 0, 1], back))
        up = np.cross(back, right)
        across, down = (width * (steps.reshape(-1, 1) / size - 0.5) for steps in np.indices((size, size))[::-1])
        origins = target + 3 * back + across * right - down * up
        hits = scene.run(origins.astype("f4"), np.tile(-back, (size * size, 1)).astype("f4"), output=1)
        seen = hits["primID"] >= 0
        face, u, v = (hits[name][seen] for name in ("primID", "u", "v"))
        shares = np.column_stack([1 - u - v, u, v])
        light = np.abs(unit(np.einsum("nk,nkc->nc", shares, normals[twins[face]])) @ unit(back + 0.4 * (up + right)))
        colours = np.multiply(CLAY, light[:, None]) if clay else colours_at(surface, face, shares)
        colours = colours * (0.45 + 0.55 * light[:, None]) + 20 * light[:, None] ** 4
        picture = np.tile(np.array(BACKGROUND, np.uint8), (size * size, 1))
        picture[seen] = np.where((crosses[face] @ back < 0)[:, None], BACK_FACE, colours.clip(0, 255))
        pictures.append(picture.reshape(size, size, 3))
    return pictures


def write_sheet(path: Path, pictures: list[np.ndarray], columns: int = COLUMNS) -> None:
    pictures = pictures + [0 * pictures[0]] * (-len(pictures) % columns)
    rows = [np.hstack(pictures[start : start + columns]) for start in range(0, len(pictures), columns)]
    cv2.imwrite(str(path), np.vstack(rows)[..., ::-1])


def closeups(path: Path, poses: Sequence[str], size: int, clay: bool) -> list[np.ndarray]:
    armature, pictures = import_character(path), []
    armature.animation_data_clear()
    bones = {bone.name.removeprefix("mixamorig:"): bone for bone in armature.pose.bones}
    span = (bones["LeftHand"].bone.head_local - bones["RightHand"].bone.head_local).length
    for pose in poses:
        for name, bone in bones.items():
            turn = np.radians(POSES[pose].get(name.removeprefix("Left").removeprefix("Right"), (0, 0, 0)))
            turn *= (1, -1, -1) if name.startswith("Right") else 1
            axes = np.array((armature.matrix_world @ bone.bone.matrix_local).to_quaternion().to_matrix())
            bone.matrix_basis = Matrix(Rotation.from_rotvec(turn @ axes).as_matrix()).to_4x4()
        skin = skin_of(armature)
        heads = {name: np.array(armature.matrix_world @ bone.head) for name, bone in bones.items()}
        views = [(heads.get(n, heads.get(n.removesuffix("Middle1"))), way, w * span) for n, way, w in VIEWS[pose]]
        pictures += render(skin, views, size, clay)
    return pictures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("character", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--clay", action="store_true", help="without colour")
    parser.add_argument("--size", type=int, default=400, help="of each picture, in pixels")
    parser.add_argument("--poses", default=",".join(POSES))
    options = parser.parse_args()
    write_sheet(options.sheet, closeups(options.character, options.poses.split(","), options.size, options.clay))
