"""Several cameras' depth and colour as one cloud a frame, without flying pixels, the floor or the room."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..geometry.transforms import moved
from ..model.arrays import Bytes, Floats, Indices, Mask
from ..model.errors import VolPoseError
from ..model.parallel import one_blas_thread, parallel_map
from ..model.surface import Surface
from .camera_rig import CameraRig, Room
from .recording import MISSING, Recording, pair_frames

STEEPEST = 6.0  # the tangent of the most oblique view that still gives a true depth
DEPTH_JITTER = 0.006  # metres between neighbours on a flat surface
OFF_THE_WALL = 0.05  # metres
SOLE = 0.008  # metres; lower points are floor even under a foot
FLOOR_RIPPLE = 0.035  # metres that a floor's depths may rise
SHOE = 0.12  # metres high
TILE = 0.02  # metres
HIDDEN_BEHIND = 0.06  # metres
BORROW_WITHIN = 0.04  # metres
UNSEEN_GREY = 150


class FusedFrames:
    """A take of recordings as numbered clouds in metres: with Z up given a rig, else as its one camera sees it."""

    def __init__(self, recordings: Sequence[Recording], rig: CameraRig | None, keep_room: bool = False) -> None:
        if flat := [recording.name for recording in recordings if recording.depth is None]:
            raise VolPoseError(f"{', '.join(flat)} cannot be fused without depth; use a depth camera's recording.")
        if rig is None and len(recordings) > 1:
            raise VolPoseError(
                f"{recordings[0].name} and the others need a rig file to be fused; calibrate the cameras first."
            )
        poses = rig.poses_of(recordings) if rig else [np.eye(4)]
        self._table = pair_frames(recordings)
        self._room = rig.room if rig and not keep_room else None
        self._views = parallel_map(lambda pair: _View.of(*pair, self._room), zip(recordings, poses, strict=True))
        self._damaged: dict[str, set[int]] = {}
        self.numbers: Sequence[int] = list(self._table)
        self.fps = max(recordings, key=lambda recording: len(recording.times)).fps

    def read(self, number: int) -> Surface:
        present = [pair for pair in zip(self._views, self._table[number], strict=True) if pair[1] != MISSING]
        with one_blas_thread():
            parts = [part for part in parallel_map(lambda pair: self._part(*pair, number), present) if part]
        if not parts:
            raise VolPoseError(f"Frame {number} is damaged in every recording; copy the recordings again.")
        points, colours, seen = (np.concatenate(column) for column in zip(*parts, strict=True))
        if self._room and self._room.has_floor:
            kept = np.flatnonzero(_off_the_floor(points, self._room))
            points, colours, seen = points.take(kept, axis=0), colours.take(kept, axis=0), seen[kept]
        if len(points) == 0:
            raise VolPoseError(f"Frame {number} has nothing inside the capture volume; enlarge or move the volume.")
        return Surface(points, _filled(points, colours, seen) if seen.any() else None)

    def drops(self) -> list[str]:
        """A sentence on the frames that cameras lack, if any do."""
        counts = self.numbers[-1] - (np.array(list(self._table.values())) != MISSING).sum(axis=0)
        lacks = [f"{count} in {view.recording.name}" for view, count in zip(self._views, counts, strict=True) if count]
        return [f"Of {self.numbers[-1]} frames, some are missing: {', '.join(lacks)}."] if lacks else []

    def damage(self) -> list[str]:
        """A sentence for each recording that has proved damaged so far."""
        return [f"{name} has damaged frames, which were left out: {len(own)}." for name, own in self._damaged.items()]

    def _part(self, view: "_View", index: int, number: int) -> tuple[Floats, Bytes, Mask] | None:
        try:
            return view.cloud(index)
        except VolPoseError:
            self._damaged.setdefault(view.recording.name, set()).add(number)
            return None


@dataclass(frozen=True)
class _View:
    """One camera. Each pixel's ray enters and leaves the room at fixed depths, so cropping is two comparisons."""

    recording: Recording
    pose: Floats
    near: Floats  # (height, width)
    far: Floats

    @classmethod
    def of(cls, recording: Recording, pose: Floats, room: Room | None) -> "_View":
        rays = recording.lens.grid
        near = np.where(np.isfinite(rays[..., 2]), np.float32(1e-3), np.float32(np.inf))
        far = np.full_like(near, np.inf)
        if room:
            floor = [[0, 0, 1, -SOLE]] if room.has_floor else np.empty((0, 4))
            planes = np.vstack([room.bounds, room.walls - [0, 0, 0, OFF_THE_WALL], floor])
            for plane in (planes @ pose).astype(np.float32):
                rise = (rays.reshape(-1, 3) @ plane[:3]).reshape(near.shape)
                with np.errstate(all="ignore"):
                    crossing = -plane[3] / rise
                np.maximum(near, crossing, out=near, where=rise >= 0)
                np.minimum(far, crossing, out=far, where=rise < 0)
        return cls(recording, pose, near, far)

    def cloud(self, index: int) -> tuple[Floats, Bytes, Mask]:
        """The points in the world, their colours, and which of them the colour camera saw."""
        recording = self.recording
        assert recording.depth is not None
        depth = recording.depth(index)
        pixels = np.flatnonzero((depth > self.near) & (depth < self.far))
        pixels = pixels[on_a_surface(depth, pixels, recording.lens.focal)]
        points = recording.lens.grid.reshape(-1, 3).take(pixels, axis=0) * depth.take(pixels)[:, None]
        colours, seen = np.zeros((len(points), 3), np.uint8), np.zeros(len(points), bool)
        if recording.colour_lens and len(points) and (picture := recording.colour(index)) is not None:
            aside = moved(recording.to_colour, points)
            places = recording.colour_lens.pixel_indices(aside)
            cell = int(np.ceil(1.5 * recording.colour_lens.focal / recording.lens.focal))
            colours = picture.reshape(-1, 3).take(places, axis=0)
            seen = (places >= 0) & _in_front(*np.divmod(places.clip(0), picture.shape[1]), aside[:, 2], cell)
        return moved(self.pose, points), colours, seen


def on_a_surface(depth: Floats, pixels: Indices, focal: float) -> Mask:
    """Which flattened pixels have a neighbour of like depth both across and down. A flying pixel hangs between."""
    own, width = depth.take(pixels), depth.shape[1]
    allowed = own * np.float32(STEEPEST / focal) + np.float32(DEPTH_JITTER)
    left, right, above, below = (
        np.abs(depth.take(pixels + offset, mode="wrap") - own) < allowed for offset in (-1, 1, -width, width)
    )
    return np.asarray((left | right) & (above | below))


def _in_front(rows: Indices, columns: Indices, depths: Floats, cell: int) -> Mask:
    """The colour camera stands aside, so a hand hides from it a strip of what the depth camera sees behind."""
    rows, columns = rows // cell, columns // cell
    nearest = np.full((rows.max() + 1, columns.max() + 1), np.inf, np.float32)
    cells = rows * nearest.shape[1] + columns
    np.minimum.at(nearest.ravel(), cells, depths)
    return np.asarray(depths < cv2.erode(nearest, np.ones((3, 3), np.uint8)).take(cells) + HIDDEN_BEHIND)


def _off_the_floor(points: Floats, room: Room) -> Mask:
    """A real floor's depths ripple by centimetres, so low points count only beneath something higher."""
    kept = points[:, 2] > FLOOR_RIPPLE
    low = np.flatnonzero(points[:, 2] < SHOE)
    shape = (np.ptp(room.volume, axis=0)[:2] / TILE).astype(int) + 2
    x, y = ((points[low, :2] - room.volume[0, :2]) / TILE).astype(int).T
    covered = np.zeros(shape, np.uint8)
    covered[x[kept[low]], y[kept[low]]] = 1
    kept[low] = cv2.dilate(covered, np.ones((5, 5), np.uint8))[x, y] > 0
    return kept


def _filled(points: Floats, colours: Bytes, seen: Mask) -> Bytes:
    """Points that their own colour camera did not see take the colour that another camera saw there."""
    if not seen.all():
        donors = np.flatnonzero(seen)
        donors = donors[:: len(donors) // 30_000 + 1]
        tree = KDTree(points[donors], balanced_tree=False, compact_nodes=False)
        nearest = tree.query(points[~seen], eps=1, distance_upper_bound=BORROW_WITHIN)[1]
        colours[~seen] = np.vstack([colours[donors], np.full((1, 3), UNSEEN_GREY, np.uint8)])[nearest]
    return colours
