"""The floor and walls round a capture, and the axes and capture volume that follow from them."""

from collections.abc import Sequence

import numpy as np

from ..geometry.planes import fit_plane, heights_over, ransac_plane
from ..geometry.point_cloud import Cloud, thin
from ..geometry.transforms import moved, rigid
from ..model.arrays import Floats
from ..model.rotations import frame, unit
from ..scan.outer_surface import unsigned_normals
from .camera_rig import Room

PATCH = 0.07  # metres
THICKNESS = 0.03  # metres each way
SMALLEST_PLANE = 0.9  # square metres; the flattest side of a person is half of this
MOST_BEHIND = 0.12  # of all surface: what a doorway or a step may show behind a plane
MOST_PLANES = 7
CLEAR_OF_CAMERAS = 0.3  # metres, which leaves their stands outside the volume
HALF_WIDTHS = (0.8, 3.0)  # metres
HEIGHT = 2.6  # metres


def bounding_planes(points: Floats) -> Floats:
    """(planes, 4): the normals and offsets of large flat surfaces that have the scene on their positive side."""
    centre = np.median(points, axis=0)
    patches = thin(Cloud((points - centre).astype(np.float32), None), PATCH).points
    fewest = SMALLEST_PLANE / PATCH**2
    planes: list[Floats] = []
    if len(patches) < fewest:
        return np.empty((0, 4))
    normals, left = unsigned_normals(patches, patches, neighbours=12), np.ones(len(patches), bool)
    rng = np.random.default_rng(0)
    while len(planes) < MOST_PLANES and left.sum() >= fewest:
        seeds, reaches = rng.integers(left.sum(), size=60), [THICKNESS * times for times in (1, 2, 2, 1, 1)]
        if not (found := ransac_plane(patches[left], normals[left], seeds, reaches, 0.9, fewest)):
            break
        plane, height = found[0], heights_over(found[0], patches)
        left &= np.abs(height) > 2 * THICKNESS
        above, below = np.mean(height > 3 * THICKNESS), np.mean(height < -3 * THICKNESS)
        if min(above, below) < MOST_BEHIND * max(above, below):
            planes.append((plane - [0, 0, 0, centre @ plane[:3]]) * (1 if above > below else -1))
    return np.array([_settled(plane, points) for plane in planes]).reshape(-1, 4)


def _settled(plane: Floats, points: Floats) -> Floats:
    """Refitted to the points themselves, without the feet and skirting that tilt the patches."""
    for reach in (THICKNESS, THICKNESS / 2, THICKNESS / 3):
        near = points[np.abs(heights_over(plane, points)) < reach].astype(float)
        if len(near) > 100:
            fitted = fit_plane(near)
            plane = fitted * np.sign(fitted[:3] @ plane[:3])
    return plane


def find_room(points: Floats, cameras: Sequence[Floats], middle: Floats) -> tuple[Floats, Room]:
    """The transform that puts the floor at z = 0 under `middle`, with the first camera on -Y; and the room after it."""
    poses = np.array(cameras)
    eyes = poses[:, :3, 3]
    planes = bounding_planes(points) if len(points) else np.empty((0, 4))
    planes = planes[(heights_over(planes, eyes) > 0).all(axis=0)]
    floor = _floor(planes, poses, middle)
    up = unit(-poses[:, :3, 1].mean(axis=0) - 1e-3 * poses[0, :3, 1]) if floor is None else planes[floor, :3]
    origin = middle if floor is None else middle - up * heights_over(planes[floor], middle)
    # The camera's own up decides for one that looks straight down.
    axes = frame(up, middle - eyes[0] - 1e-3 * poses[0, :3, 1])[:, [2, 1, 0]] * [-1, 1, 1]
    to_old = rigid(axes, origin)
    to_world = np.linalg.inv(to_old)
    nearest = np.linalg.norm(moved(to_world, eyes)[:, :2], axis=1).min()
    half = round(float(np.clip(nearest - CLEAR_OF_CAMERAS, *HALF_WIDTHS)), 2)
    bottom = -HEIGHT / 2 if floor is None else 0.0
    walls = planes[np.arange(len(planes)) != floor] @ to_old
    return to_world, Room(np.array([[-half, -half, bottom], [half, half, bottom + HEIGHT]]), floor is not None, walls)


def _floor(planes: Floats, poses: Floats, middle: Floats) -> int | None:
    """The lowest plane under upright cameras; or a nearer one that a ring on its side or its head looks down at."""
    ups, aheads = -poses[:, :3, 1] @ planes[:, :3].T, poses[:, :3, 2] @ planes[:, :3].T
    is_ring = len(poses) > 1 and np.linalg.svd(poses[:, :3, 2], compute_uv=False)[1] > 0.4 * np.sqrt(len(poses))
    upright = ups.mean(axis=0) > 0.6
    looked_at = is_ring & (np.abs(aheads).max(axis=0) < 0.65) & (aheads.mean(axis=0) < 0)
    heights = heights_over(planes, middle)
    lowest = [int(np.argmax(np.where(likely, heights, -np.inf))) for likely in (upright, looked_at) if likely.any()]
    return min(lowest, key=lambda plane: heights[plane], default=None)
