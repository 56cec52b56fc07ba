"""The person's own points: a scan without its NaNs, stray points, floor, plinth and walls."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..geometry.planes import heights_over, ransac_plane
from ..geometry.point_cloud import NO_AREA, Cloud, face_areas, sample, thin, voxels
from ..model.arrays import Floats, Mask
from ..model.errors import VolPoseError
from ..model.surface import Surface
from .outer_surface import unsigned_normals
from .plinth import find_plinth

FEWEST_POINTS = 500
MOST_SAMPLES = 400_000
MESH_SAMPLES = 250_000
ADULT_AREA = 2.0  # square metres of outer surface
VOXELS_PER_AREA = 1.45  # a surface crosses this many voxels for each voxel face of its area
STRAY_DENSITY = 0.12  # of the usual number of neighbours
ON_A_SHEET = 7.5 / 27  # the share of a voxel's neighbours that a surface through it fills, at least
SMALLEST_PART = 0.01  # of the largest connected part
FLOOR_SHARE = 0.085  # of all surface; the flattest side of a person holds less
FLOOR_THICKNESS = 0.012  # metres each way
CURVING_SHARE = 0.3  # of the floor's own area
PLATFORM_DEPTH = 0.3  # metres of turntable or plinth that may lie under a floor
LEVEL = 0.98  # the cosine between a floor and a step on it
_NO_SURFACE = "The scan's points form no surface, so it cannot be a person; choose another scan."


@dataclass(frozen=True)
class Person:
    """Points round the origin, scaled so that the person is about as large as an adult in metres."""

    cloud: Cloud
    origin: Floats  # (3,), in the scan's coordinates
    scale: float  # from the scan's units
    floor: Floats | None  # (2, 3): the upward normal of a floor or plinth's top, and a point on it in the scan


def drop_nonfinite(surface: Surface) -> Surface:
    """The surface without points that are not finite, and without the faces that use them."""
    surface = _finite(surface)
    if surface.faces is not None:
        # Nearly always, a few faces settle it.
        tried = (surface.faces[:: len(surface.faces) // 50 + 1], surface.faces)
        if not any(face_areas(surface.points[faces].astype(float)).any() for faces in tried):
            raise VolPoseError(NO_AREA)
    return surface


def _finite(surface: Surface) -> Surface:
    if len(surface.points) == 0:
        raise VolPoseError("The scan has no points; choose a mesh or point cloud of a person.")
    if surface.faces is not None and len(surface.faces) == 0:
        surface = Surface(surface.points, surface.colours)
    if np.isfinite(surface.points.sum(dtype=float)):
        return surface
    finite = np.isfinite(surface.points).all(axis=1)
    if not finite.any():
        raise VolPoseError("Every point of the scan is NaN or infinite; export the scan again.")
    colours = None if surface.colours is None else surface.colours[finite]
    if surface.faces is None or not (whole := finite[surface.faces].all(axis=1)).any():
        return Surface(surface.points[finite], colours)
    faces = (np.cumsum(finite) - 1)[surface.faces]
    return Surface(surface.points[finite], colours, faces, surface.textures).with_faces(whole)


def find_person(surface: Surface) -> Person:
    """The person in a surface whose points are all finite."""
    probes = surface.points[:: len(surface.points) // 20_000 + 1].astype(float)
    origin = np.median(probes, axis=0)
    reach = float(np.quantile(np.linalg.norm(probes - origin, axis=1), 0.95))
    if surface.faces is None and len(surface.points) < FEWEST_POINTS:
        raise VolPoseError(f"The scan has only {len(surface.points)} points; a person needs {FEWEST_POINTS} or more.")
    if reach == 0:
        raise VolPoseError("The scan has no extent, so it cannot be a person; choose another scan.")
    cloud = sample(surface, MOST_SAMPLES if surface.faces is None else MESH_SAMPLES, origin, 1 / reach)
    scale, floor = 1 / reach, None
    for _ in range(4):
        cloud = cloud.where(solid(cloud.points))
        middle, factor = _middle_and_scale(cloud.points)
        cloud = replace(cloud, points=(cloud.points - middle) * np.float32(factor))
        origin, scale = origin + middle / scale, scale * factor
        fewer = Cloud(cloud.points[:: len(cloud.points) // 60_000 + 1], None)
        coarse = thin(fewer, 0.03).points
        if len(coarse) < 100:
            break
        normals, even = unsigned_normals(coarse, coarse, neighbours=9), thin(fewer, 0.01).points
        # A plinth comes first, since its sides would pass for floors.
        top = find_plinth(even, normals)
        plane = _floor(coarse, normals) if top is None else top
        if plane is None:
            break
        if floor is None or top is not None or floor[0] @ plane[:3] > LEVEL:
            floor = np.array([plane[:3], origin - plane[3] * plane[:3] / scale])
        # The larger a plinth, the smaller the person at this scale.
        size = 1.0 if top is None else np.sqrt(np.mean(heights_over(top, even) > FLOOR_THICKNESS))
        cloud = cloud.where(heights_over(plane, cloud.points) > FLOOR_THICKNESS * size)
        if len(cloud.points) < FEWEST_POINTS:
            raise VolPoseError("The scan is flat, so it cannot be a person; choose another scan.")
    return Person(cloud, origin, scale, floor)


def _middle_and_scale(points: Floats) -> tuple[Floats, float]:
    """Area, unlike height, is the same in every pose."""
    probes = points[:: len(points) // 60_000 + 1]
    low, high = probes.min(axis=0), probes.max(axis=0)
    size = float(np.linalg.norm(high - low)) / min(60, np.sqrt(len(probes)) * 0.6)
    area = len(voxels(probes, size)[1]) * size**2 / VOXELS_PER_AREA
    return (low + high) / 2, float(np.sqrt(ADULT_AREA / area))


def solid(points: Floats) -> Mask:
    """Which points lie on a surface of some size, and are not strays or crumbs."""
    low, high = np.quantile(points[:: len(points) // 20_000 + 1], [0.02, 0.98], axis=0)
    span = float(np.linalg.norm(high - low))
    if span == 0:
        raise VolPoseError(_NO_SURFACE)
    size = span / min(70, np.sqrt(len(points)) * 0.4)
    corner = (low - 0.3 * span).astype(np.float32)
    shape = ((high - low + 0.6 * span) / size).astype(int) + 2
    # Whatever lies beyond the grid lands on its border, which is then emptied.
    cells = np.ravel_multi_index(np.clip((points - corner) / np.float32(size), 0, shape - 1).astype(int).T, shape)
    counts = np.pad(np.bincount(cells, minlength=shape.prod()).reshape(shape)[1:-1, 1:-1, 1:-1], 1)
    around = ndimage.uniform_filter(counts.astype(np.float32), 3)
    # By area, not by points: a face may be scanned a hundred times as densely as a leg.
    sheet = (counts > 0) & (ndimage.uniform_filter((counts > 0).astype(np.float32), 3) > ON_A_SHEET)
    usual = np.median(around[sheet]) if sheet.any() else np.inf
    parts, _ = ndimage.label((counts > 0) & (around > STRAY_DENSITY * usual), np.ones((3, 3, 3)))
    part = parts.take(cells)
    sizes = np.bincount(part, minlength=2)
    sizes[0] = 0
    if sizes.max() < FEWEST_POINTS / 2:
        raise VolPoseError(_NO_SURFACE)
    return (sizes > SMALLEST_PART * sizes.max())[part]


def _floor(coarse: Floats, normals: Floats) -> Floats | None:
    """(4,): the normal and offset of a large flat surface with the rest of the scan above it."""
    seeds = np.random.default_rng(0).integers(len(coarse), size=120)
    reaches = FLOOR_THICKNESS, FLOOR_THICKNESS / 2, FLOOR_THICKNESS / 2
    if not (found := ransac_plane(coarse, normals, seeds, reaches, 0.97, FLOOR_SHARE * len(coarse))):
        return None
    plane, flat = found
    height = heights_over(plane, coarse)
    if height.max() < -height.min():
        plane, height = -plane, -height
    # A skirt or a coat has flat panels too, but they curve away where a floor ends.
    curving = (height > 0) & (height < 4 * FLOOR_THICKNESS) & (np.abs(normals @ plane[:3]) > 0.85) & ~flat
    is_floor = curving.sum() <= CURVING_SHARE * flat.sum() and height.min() > -PLATFORM_DEPTH
    return plane.astype(np.float32) if is_floor else None
