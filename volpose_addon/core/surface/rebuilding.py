"""A scan as an asset: within a budget of triangles, with UVs of its own and baked maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..geometry.decimation import Decimated, decimate
from ..geometry.graphs import weld_vertices
from ..geometry.half_edges import compacted, shared_corners
from ..geometry.point_cloud import face_areas
from ..model.arrays import Bytes, Floats, Indices
from ..model.memory import release_memory
from ..model.skeleton import Joints
from ..model.surface import Surface, Textures
from ..skinning.proxy_body import body_size
from .atlas import character_uvs
from .baking import CloudColours, bake
from .detail import at_hinges, closeness, foci
from .poisson import mesh_cloud

CLOSE_DETAIL = 3.0  # how many times an error counts on the face and hands
HINGE_DETAIL = 10.0  # and how many times again where a limb or a finger bends
FEWEST_TO_BIND = 50_000  # triangles: a cloud's mesh keeps so many until it is whole, whatever the budget
SIDES = (900, 4096)  # texels along a baked map, at least and at most
SMOOTH = 1.5  # times the budget: a mesh with fewer triangles loses too little to need a normal map
TEXELS_A_SAMPLE = 3.0  # of a map, gutters included, for each point, vertex or texel that it is baked from


@dataclass(frozen=True)
class Maps:
    uvs: Floats  # (faces, 3, 2)
    colour: bytes | None  # a JPEG file
    normal: bytes | None  # a PNG file


def surface_of_cloud(cloud: Surface, joints: Joints, triangles: int) -> Surface:
    """A closed, coloured mesh that is finest at the face and hands."""
    dense = mesh_cloud(cloud, body_size(joints), foci(joints))
    assert dense.faces is not None
    faces = decimate(dense.points, dense.faces, max(triangles, FEWEST_TO_BIND), _detail(dense.points, joints)).faces
    used, faces = compacted(faces, len(dense.points))
    return Surface(dense.points[used], None if dense.colours is None else dense.colours[used], faces)


def reduced(
    points: Floats, faces: Indices, joints: Joints, budgets: Sequence[int], looks: Sequence[np.ndarray]
) -> list[Decimated]:
    """Within each of some falling budgets. The mesh stands as the joints do.

    Of the points in one place, the first stands for all. `looks` each have a row for every corner, and seams where
    those differ are kept. A wedge of the result is the number of a corner that had that point and those rows.
    """
    faces, detail = weld_vertices(points).astype(np.int32)[faces], _detail(points, joints)
    levels = [Decimated(faces, shared_corners(faces.ravel(), looks).reshape(-1, 3), np.arange(len(faces)))]
    for most in budgets:
        level = decimate(points, levels[-1].faces, most, detail, levels[-1].wedges)
        levels.append(replace(level, origins=levels[-1].origins[level.origins]))
    return levels[1:]


def _detail(points: Floats, joints: Joints) -> Floats:
    close, bending = (CLOSE_DETAIL - 1) * closeness(points, joints), (HINGE_DETAIL - 1) * at_hinges(points, joints)
    return np.multiply(1 + close, 1 + bending, dtype=np.float32)


def baked_maps(
    full: Surface, faces: Indices, joints: Joints, bumps: Textures | None = None, cloud: CloudColours | None = None
) -> Maps:
    """For `faces` of the full mesh's points. The cloud's arrays are of those points too."""
    assert full.faces is not None
    full = replace(full, faces=weld_vertices(full.points).astype(np.int32)[full.faces])
    assert full.faces is not None
    with_normals = bumps is not None or len(full.faces) > SMOOTH * len(faces)
    samples = max(len(cloud.cloud.points) if cloud else 0, _texel_count(full.textures), _texel_count(bumps))
    side = int(np.clip(np.sqrt(TEXELS_A_SAMPLE * max(samples, len(full.faces))), *SIDES))
    stored = 2 ** int(np.ceil(np.log2(side) - 0.2))  # engines want a power of two
    side = min(side, stored) if cloud else stored  # a cloud's points are slow to search, and blur no more if enlarged
    release_memory()
    uvs = character_uvs(full.points, faces, joints, side)
    has_colour = full.colours is not None or full.textures is not None
    if not has_colour and not with_normals:
        return Maps(uvs, None, None)
    colour, normal = bake(full, faces, uvs, side, with_normals, bumps, cloud)
    colour_file = _file(colour, stored, ".jpg") if has_colour else None
    return Maps(uvs, colour_file, None if normal is None else _file(normal, stored, ".png"))


def _texel_count(textures: Textures | None) -> float:
    """How many the faces cover."""
    if textures is None:
        return 0
    step = len(textures.uvs) // 100_000 + 1
    sizes = np.array([*(image.shape[0] * image.shape[1] for image in textures.images), 0])
    areas = face_areas(np.pad(np.nan_to_num(textures.uvs[::step]), ((0, 0), (0, 0), (0, 1))))
    return float(step * areas @ sizes[textures.face_image[::step]])


def _file(image: Bytes, side: int, suffix: str) -> bytes:
    fine = [cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    pixels = cv2.cvtColor(np.ascontiguousarray(image[::-1]), cv2.COLOR_RGB2BGR)
    pixels = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_CUBIC)
    return cv2.imencode(suffix, pixels, fine if suffix == ".jpg" else [])[1].tobytes()
