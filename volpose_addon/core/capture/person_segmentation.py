"""One frame's separate bodies, and which of them are people."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from ..detection.pose_network import detect_pose
from ..geometry.graphs import connected_components
from ..geometry.planes import heights_over, principal_axes
from ..geometry.point_cloud import Cloud, sample, thin
from ..model.arrays import Floats, Indices, Mask
from ..model.errors import VolPoseError
from ..model.placement import METRES_PER_UNIT
from ..model.settings import Settings
from ..model.surface import Surface
from ..scan.segmentation import drop_nonfinite
from ..triangulation.normalised_scan import RoughScan
from .room import bounding_planes

NOBODY = -1
PROBES = 40_000
VOXEL = 0.04  # metres: the side of the voxels that stand for a frame
TOUCHING = 0.065  # metres between the voxels of one body
OFF_THE_ROOM = 0.04  # metres
SCENES = (0.6, 25.0)  # metres across
BODY_LENGTHS = (0.55, 2.8)  # metres
FEWEST_VOXELS = 200  # a child seen from one side
SMALLEST_SHARE = 0.2  # of the largest body's voxels
MOST_PEOPLE = 12
HEAD_ROOM, HEAD_RISE = 0.2, 0.85  # metres clear round a head; its least share of the tallest head's height
TRUNK_REACH = 0.35  # metres from under a head
TRUNKS_APART = 0.32  # metres; the two halves of one trunk are closer
PERSON_SCORE = 0.25
LIMB_REACH = 0.5  # metres from a person within which a loose piece is theirs


@dataclass(frozen=True)
class Space:
    """What all frames of a take share: their scale and their room."""

    origin: Floats  # (3,), in the frames' coordinates
    scale: float  # to metres, roughly
    planes: Floats  # (planes, 4), in metres about the origin

    @classmethod
    def of(cls, surface: Surface, unit: str) -> "Space":
        points = _probes(surface, 0.0, 1.0, 5000).points
        low, high = np.quantile(points, [0.01, 0.99], axis=0)
        size, origin = float(np.linalg.norm(high - low)) or 1.0, np.median(points, axis=0).astype(float)
        likely = (scale for scale in sorted(METRES_PER_UNIT.values()) if SCENES[0] < size * scale < SCENES[1])
        scale = METRES_PER_UNIT.get(unit) or next(likely, 3 / size)
        return cls(origin, scale, bounding_planes(_probes(surface, origin, scale, PROBES).points))

    def clear(self, points: Floats, margin: float) -> Mask:
        """Which points, in metres, lie that far inside the room."""
        return np.asarray((heights_over(self.planes.astype(points.dtype), points) > margin).all(axis=1))

    def voxel_centres(self, surface: Surface) -> Cloud:
        cloud = _probes(surface, self.origin, self.scale, PROBES)
        cloud = cloud.where(self.clear(cloud.points, OFF_THE_ROOM))
        return thin(cloud, VOXEL) if len(cloud.points) else cloud


def _probes(surface: Surface, origin: Floats | float, scale: float, most: int) -> Cloud:
    return sample(drop_nonfinite(surface), most, origin, scale)


def pieces(voxels: Floats) -> Indices:
    """A label for each voxel, the same for those that touch."""
    return connected_components(len(voxels), KDTree(voxels).query_pairs(TOUCHING, output_type="ndarray"))


def bodies(voxels: Floats, planes: Floats) -> list[Indices]:
    """The voxels of each thing that is a person's size, largest first."""
    labels = pieces(voxels)
    found: list[Indices] = [
        np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) >= FEWEST_VOXELS)
    ]
    found = [own[part] for own in found for part in _by_heads(voxels[own], planes)]
    found = [own for own in found if BODY_LENGTHS[0] < _length(voxels[own]) < BODY_LENGTHS[1]]
    found.sort(key=len, reverse=True)
    return [own for own in found if len(own) >= SMALLEST_SHARE * len(found[0])][: 2 * MOST_PEOPLE]


def _length(voxels: Floats) -> float:
    return float(np.ptp(voxels @ principal_axes(voxels)[0]))


def _by_heads(voxels: Floats, planes: Floats) -> list[Indices]:
    """People who brush shoulders on a floor, parted under their heads. A raised hand has no body beneath it."""
    whole: list[Indices] = [np.arange(len(voxels))]
    heights = heights_over(planes, voxels)
    underfoot = np.flatnonzero(heights.min(axis=0) < 4 * OFF_THE_ROOM)
    if len(underfoot) == 0:
        return whole
    floor = underfoot[heights[:, underfoot].max(axis=0).argmax()]
    height = heights[:, floor]
    ground = voxels - np.outer(height, planes[floor, :3])
    top = np.flatnonzero(height > HEAD_RISE * height.max())
    near = KDTree(ground[top]).query_ball_point(ground[top], HEAD_ROOM)
    heads = [voxel for voxel, around in zip(top, near, strict=True) if height[voxel] == height[top[around]].max()]
    distances, owners = KDTree(ground[heads]).query(ground)
    trunk = (distances < TRUNK_REACH) & (np.abs(height / height.max() - 0.6) < 0.15)
    trunks = np.bincount(owners[trunk], minlength=len(heads))
    heads = [head for head, count in zip(heads, trunks, strict=True) if count > max(trunks.max() / 2, 30)]
    if len(heads) < 2:
        return whole
    from scipy.cluster.vq import kmeans2, vq  # slow to import, and most scans show one person

    middles = kmeans2(ground[trunk], ground[heads], minit="matrix")[0]
    if pdist(middles).min() < TRUNKS_APART:
        return whole
    owners = vq(ground, middles)[0]
    return [np.flatnonzero(owners == index) for index in range(len(heads))]


def is_person(surface: Surface) -> bool:
    """Size alone cannot tell a child from a chair, or two people from one whose belt gave no depth."""
    try:
        return RoughScan.of(surface, detect_pose).oriented(Settings()).hypotheses[0].score > PERSON_SCORE
    except VolPoseError:
        return False


def with_loose_pieces(voxels: Floats, owners: Indices) -> Indices:
    """The owners, with each small piece that is nobody's given to a person whom it lies beside."""
    owned, loose = np.flatnonzero(owners != NOBODY), np.flatnonzero(owners == NOBODY)
    if len(owned) == 0 or len(loose) == 0:
        return owners
    distances, nearest = KDTree(voxels[owned]).query(voxels[loose])
    owners, labels, sizes = owners.copy(), pieces(voxels[loose]), np.bincount(owners[owned])
    for label in np.unique(labels[distances < LIMB_REACH]):
        piece = np.flatnonzero(labels == label)
        owner = owners[owned[nearest[piece[distances[piece].argmin()]]]]
        if len(piece) < sizes[owner] and distances[piece].max() < 2 * LIMB_REACH:
            owners[loose[piece]] = owner
    return owners
