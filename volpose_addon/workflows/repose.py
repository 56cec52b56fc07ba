"""The capture itself in other poses, as numbered PLY files in its own coordinates. Splats stay splats."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ..core.geometry.transforms import moved
from ..core.model.arrays import Floats
from ..core.model.errors import VolPoseError
from ..core.model.kinematics import transform
from ..core.model.motion import Motion
from ..core.model.skeleton import SIDES, Joints
from ..core.model.surface import Surface
from ..core.scan.segmentation import FEWEST_POINTS, drop_nonfinite
from ..core.skinning.binding import scenery_in
from ..core.skinning.proxy_body import ProxyBody
from ..core.skinning.reposing import Reposing, borrowed_weights
from ..core.skinning.weights import Weights
from ..formats.output_paths import folder_beside, spare_inputs
from ..formats.scans.packed_splats import Splats
from ..formats.scans.ply_frames import frame_paths, remove_other_frames, write_surface
from ..formats.scans.ply_writing import comments
from ..formats.scans.readers import read_scan
from ..formats.scans.splats import columns, deformed, is_splat, read_splats, write_splats
from ..formats.scans.tables import POSITION
from ..formats.takes.frame_source import FrameSource

LANDMARKS = 60_000  # vertices of a skin that lend a splat their weights
BLOCK = 20_000  # splats at a time, which bounds the memory
SCENERY = 0.25  # metres from the skin, past which a splat stays where it is
PROBES, TWIN = 150_000, 0.003  # points in which scenery is sought, and metres within which a landmark is one of them
CRUMBS = 0.01  # a share of the points: so little that is not on the body is no floor, and goes with it
STILL = np.eye(4)[None]


@dataclass(frozen=True)
class Guide:
    """Points of a skin, as it stands in a capture, that lend their weights to it."""

    points: Floats  # (n, 3), in metres
    table: Floats  # (n, bones + 1); the last column is for what stays where it is
    moves: Floats  # (bones, 4, 4): from rest to there
    to_metres: Floats  # (4, 4), from the capture's coordinates
    # The same move, rounded as the viewport's is. Weights come in steps, so other rounding can give another weight.
    as_shown: Callable[[Floats], Floats] | None = None

    def with_scenery(self, scan: Path, joints: Joints, proxy: ProxyBody) -> "Guide":
        """And the scan's floor, which the skin lacks, and which must not go with the feet."""
        points = drop_nonfinite(read_scan(scan)).points
        points = moved(self.to_metres, points[:: len(points) // PROBES + 1], precise=True)
        points = points[np.isfinite(KDTree(self.points).query(points, distance_upper_bound=4 * SCENERY)[0])]
        still = points[scenery_in(Surface(points), joints, proxy)] if len(points) > FEWEST_POINTS else points[:0]
        if len(still) <= CRUMBS * len(points):
            return self
        kept = np.isinf(KDTree(still).query(self.points, distance_upper_bound=TWIN)[0])
        table = np.vstack([self.table[kept], np.eye(self.table.shape[1], dtype=np.float32)[[-1] * len(still)]])
        return replace(self, points=np.vstack([self.points[kept], still]), table=table)

    def reposing(self, points: Floats, reach: float = np.inf, apart: bool = False) -> Reposing:
        places = self.as_shown(points) if self.as_shown else moved(self.to_metres, points, precise=True)
        places = np.nan_to_num(places, nan=1e6).clip(-1e6, 1e6)
        weights, gaps = borrowed_weights(self.points, self.table, places, apart)
        bones = np.where(gaps[:, None] > reach, len(self.moves), weights.bones)
        return Reposing(
            Weights(bones, weights.values, weights.bone_count), np.vstack([self.moves, STILL]), self.to_metres
        )


def moves_like(joints: Joints, positions: Floats, rotations: Floats) -> Floats:
    """(frames, bones, 4, 4) from a pose to those of another body with the same joints, starting on the same spot."""
    legs = [joints.names.index(f"{side}_{name}") for side in SIDES for name in ("hip", "knee", "ankle")]
    own, theirs = (
        np.linalg.norm(np.diff(each[legs].reshape(2, 3, 3), axis=1), axis=2).sum()
        for each in (joints.positions, positions[0])
    )
    root = joints.positions[0] + (positions[:, 0] - positions[0, 0]) * own / theirs
    played = replace(Motion.still(joints), root=root, rotations=rotations).positions
    played[..., 2] += joints.positions[legs, 2].min() - played[0, legs, 2].min()
    moves = np.tile(np.eye(4), (*rotations.shape[:2], 1, 1))
    moves[..., :3, :3] = rotations @ joints.rotations.swapaxes(1, 2)
    moves[..., :3, 3] = played - np.einsum("fjab,jb->fja", moves[..., :3, :3], joints.positions)
    return moves


def pose_splats(
    path: Path, source: Path, guide: Guide, numbers: Sequence[int], moves: Floats, fps: float
) -> list[Path]:
    """One splat file in each of (frames, bones, 4, 4) moves. The files that were written are returned."""
    splats, files = read_splats(source), _targets(path, numbers, [source])
    reposing = guide.reposing(columns(splats, POSITION, float), SCENERY, apart=True)
    for file, after in zip(files, moves, strict=True):
        write_splats(file, splats, _blocks(splats, reposing, after), comments(fps if len(files) > 1 else None, False))
    remove_other_frames(path, files)
    return files


def bend_frames(
    path: Path, source: FrameSource, guide_at: Callable[[int], Guide], moves: Mapping[int, Floats], fps: float
) -> None:
    """Each frame that has (bones, 4, 4) moves, taken to those. One that cannot be read leaves a gap."""
    numbers = [number for number in source.numbers if number in moves]
    if not numbers:
        raise VolPoseError(f"{source.name} has no frames in the action's range; play its own take, and export again.")
    written, faults = [], []
    for number, file in zip(numbers, _targets(path, numbers, source.files.values()), strict=True):
        try:
            if number in source.files and is_splat(source.files[number]):
                splats = read_splats(source.files[number])
                reposing = guide_at(number).reposing(columns(splats, POSITION, float), SCENERY)
                write_splats(file, splats, _blocks(splats, reposing, moves[number]), comments(fps, False))
            else:
                surface = drop_nonfinite(source.read(number))
                transforms = guide_at(number).reposing(surface.points).transforms(np.vstack([moves[number], STILL]))
                write_surface(path, file, replace(surface, points=transform(transforms, surface.points)), fps)
            written.append(file)
        except VolPoseError as fault:
            faults.append(fault)
    if not written:
        raise VolPoseError(f"No frame can be read. {faults[0]}")
    remove_other_frames(path, written)


def _targets(path: Path, numbers: Sequence[int], inputs: Iterable[Path]) -> list[Path]:
    """No input may be replaced, nor be taken for a frame of an earlier export and removed."""
    spare_inputs([path, *folder_beside(path).glob("*.ply")], inputs)
    return frame_paths(path, numbers)


def _blocks(splats: Splats, reposing: Reposing, after: Floats) -> Iterator[Splats]:
    for start in range(0, len(splats), BLOCK):
        own = slice(start, start + BLOCK)
        with np.errstate(all="ignore"):  # a splat that is no number stays none
            block = deformed(splats[own], reposing.transforms(np.vstack([after, STILL]), own))
        yield block
