"""A room with Azure Kinects on four stands, as in the paper, and what they record in it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from embreex import rtcore_scene
from scipy.spatial.transform import Rotation

from volpose_addon.core.capture.board import Board
from volpose_addon.core.geometry.intrinsics import Lens
from volpose_addon.core.geometry.transforms import moved, rigid, se3_increment
from volpose_addon.formats.rgbd.kinect_lenses import factory_lenses

from ..cases.depth_rig import DEPTH_NOISE, GRAZING_COSINE, STAND_DISTANCE, embree_scene
from .mkv import DEPTH_MODES, FPS, Recorder, factory_calibration

ROOM = np.array([[-2.6, -2.9, 0.0], [2.8, 2.5, 3.0]])  # metres
FACTORY_ERROR = np.repeat([np.radians(0.05), 0.0005], 3)  # an axis, between colour and depth; not in the file
DROP_SHARE = 0.04
FLYING_SHARE = 0.5  # of the pixels on a depth edge
DARK = 30  # a surface darker than this loses half of its depths
PICTURE_NOISE = 2.0
BOARD_PIXELS = 48  # a square


@dataclass(frozen=True)
class Thing:
    vertices: np.ndarray
    faces: np.ndarray
    colours_at: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of faces, and barycentric weights
    is_fine: bool = False  # whether its colour needs several rays a pixel

    @cached_property
    def scene(self) -> rtcore_scene.EmbreeScene:
        return embree_scene(self.vertices, self.faces)


def board_thing(board: Board, pose: np.ndarray) -> Thing:
    """A board with a white margin and a plain back."""
    margin = BOARD_PIXELS // 4
    picture = np.pad(board.picture(BOARD_PIXELS), margin, constant_values=0 if board.inverted else 255) * 0.8 + 20
    pixels = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * picture.shape[::-1]
    front = np.column_stack([(pixels - margin) * board.square / BOARD_PIXELS, np.zeros(4)])
    faces = np.array([[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]])

    def colours_at(face: np.ndarray, weights: np.ndarray) -> np.ndarray:
        place = np.einsum("nk,nkc->nc", weights, pixels[faces[face] % 4]).astype(int)
        column, row = np.clip(place, 0, pixels[2] - 1).T
        return np.repeat(np.where(face < 2, picture[row, column], 140)[:, None], 3, axis=1)

    return Thing(moved(pose, np.vstack([front, front + np.array([0, 0, 0.005])])), faces, colours_at, is_fine=True)


def board_poses(board: Board, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Carried once round the middle at arm's length, facing out. Its origin is its top left corner."""
    poses, middle = [], np.array([board.columns, board.rows, 0]) * board.square / 2
    for angle in np.linspace(0, 2 * np.pi, count, endpoint=False):
        out = np.array([np.cos(angle), np.sin(angle), 0])
        place = out * rng.uniform(0.4, 0.6) + [0, 0, rng.uniform(0.8, 1.35)]
        poses.append(
            _looking(place, place - out)
            @ se3_increment(rng.normal(0, [0.15] * 3 + [0] * 3))
            @ rigid(np.eye(3), -middle)
        )
    return poses


def _looking(eye: np.ndarray, target: np.ndarray) -> np.ndarray:
    return rigid(Rotation.align_vectors([target - eye, [0, 0, -1]], np.eye(3)[[2, 1]], [np.inf, 1])[0].as_matrix(), eye)


class Eye:
    """One lens in the room."""

    def __init__(self, lens: Lens, pose: np.ndarray) -> None:
        self.lens, self.pose = lens, pose
        self.rays = np.nan_to_num(lens.grid, nan=1) @ pose[:3, :3].T.astype("f4")
        with np.errstate(divide="ignore"):
            reach = (np.where(self.rays > 0, ROOM[1], ROOM[0]) - pose[:3, 3]) / self.rays
        self.room_depth = np.abs(reach).min(axis=2).astype("f4")
        tiles = np.floor((pose[:3, 3] + 0.999 * self.rays * self.room_depth[..., None]) / 0.5).sum(axis=2) % 2
        self.room_picture = (np.array([[150, 140, 125], [120, 125, 135]], "u1"))[tiles.astype(int)]

    def see(self, things: Iterable[Thing], in_colour: bool) -> tuple[np.ndarray, np.ndarray]:
        """The true depth, zero where a surface is grazed; and the picture."""
        depth, picture, grazed = self.room_depth.copy(), self.room_picture.copy(), np.zeros_like(self.room_depth, bool)
        for thing in things:
            pixels = self.lens.project(moved(np.linalg.inv(self.pose), thing.vertices))
            low, high = np.clip([pixels.min(axis=0) - 8, pixels.max(axis=0) + 8], 0, depth.shape[::-1]).astype(int)
            box, fineness = np.s_[low[1] : high[1], low[0] : high[0]], 3 if in_colour and thing.is_fine else 1
            if (high <= low).any():
                continue
            rays = cv2.resize(self.rays[box], None, fx=fineness, fy=fineness, interpolation=cv2.INTER_LINEAR)
            shape, rays = rays.shape[:2], rays.reshape(-1, 3)
            origins = np.tile(self.pose[:3, 3].astype("f4"), (len(rays), 1))
            hits = thing.scene.run(origins, rays, output=1)
            behind, shown = (a[box].repeat(fineness, 0).repeat(fineness, 1) for a in (depth, picture))
            hit = np.flatnonzero((hits["primID"] >= 0) & (hits["tfar"] < behind.ravel()))
            u, v, normals = hits["u"][hit], hits["v"][hit], hits["Ng"][hit]
            shown.reshape(-1, 3)[hit] = thing.colours_at(hits["primID"][hit], np.stack([1 - u - v, u, v], axis=1))
            behind.ravel()[hit] = hits["tfar"][hit]
            picture[box] = cv2.resize(shown, tuple(high - low), interpolation=cv2.INTER_AREA)
            depth[box] = behind[fineness // 2 :: fineness, fineness // 2 :: fineness]
            if not in_colour:
                lengths = np.linalg.norm(normals, axis=1) * np.linalg.norm(rays[hit], axis=1)
                rows, columns = np.unravel_index(hit, shape)
                grazed[box][rows, columns] = np.abs(np.sum(normals * rays[hit], axis=1)) < GRAZING_COSINE * lengths
        return np.where(grazed, 0, depth), picture


class Stage:
    """Pairs of cameras at 0.7 m and 1.5 m, each a little off its mark, on a sync cable."""

    def __init__(
        self,
        rng: np.random.Generator,
        depth_mode: str = "NFOV_UNBINNED",
        colour_size: tuple[int, int] = (1280, 720),
        heights: tuple[float, ...] = (0.7, 1.5),
    ) -> None:
        self.rng, self.depth_mode, self.colour_size = rng, depth_mode, colour_size
        self.calibrations, self.eyes = [], []
        for stand in STAND_DISTANCE * np.array([[0, -1], [1, 0], [0, 1], [-1, 0]]):
            for height in heights:
                self.calibrations.append(factory_calibration(rng))
                depth, colour, to_colour = factory_lenses(self.calibrations[-1], DEPTH_MODES[depth_mode], colour_size)
                assert colour is not None
                pose = _looking(np.append(stand, height), np.array([0, 0, 0.85])) @ se3_increment(
                    rng.normal(0, 0.02, 6)
                )
                colour_pose = pose @ np.linalg.inv(to_colour) @ se3_increment(rng.normal(0, FACTORY_ERROR))
                self.eyes.append((Eye(depth, pose), Eye(colour, colour_pose)))
        self._grain = rng.normal(0, PICTURE_NOISE, (colour_size[1] + 32, colour_size[0], 3)).round().astype("i2")

    @property
    def poses(self) -> list[np.ndarray]:
        return [depth.pose for depth, _ in self.eyes]

    def record(self, folder: Path, frames: list[list[Thing]], drop_share: float = DROP_SHARE) -> None:
        folder.mkdir(parents=True)
        for camera, (depth_eye, colour_eye) in enumerate(self.eyes):
            kept = np.flatnonzero(self.rng.random(len(frames)) >= drop_share)
            delay = 160e-6 * camera
            tags = {
                "DEVICE_SERIAL_NUMBER": f"{camera + 1:012}",
                "WIRED_SYNC_MODE": "SUBORDINATE" if camera else "MASTER",
                "SUBORDINATE_DELAY_NS": round(delay * 1e9),
                "START_OFFSET_NS": round((0.2 + kept[0] / FPS + delay) * 1e9),
            }
            path, colour = folder / f"camera_{camera + 1}.mkv", ("MJPG", self.colour_size)
            recorder = Recorder(path, self.calibrations[camera], self.depth_mode, colour, tags)
            for frame in kept:
                picture = cv2.GaussianBlur(colour_eye.see(frames[frame], in_colour=True)[1], (3, 3), 0.6)
                grain = self._grain[self.rng.integers(32) :][: len(picture)]
                depth = self._sensed(*depth_eye.see(frames[frame], in_colour=False))
                recorder.write((frame - kept[0]) / FPS, depth, cv2.add(picture, grain, dtype=cv2.CV_8U))
            recorder.close()

    def _sensed(self, depth: np.ndarray, picture: np.ndarray) -> np.ndarray:
        """Millimetres, with noise, holes on black, and pixels that fly between an edge and what is behind it."""
        chance, behind = self.rng.random(depth.shape, "f4"), cv2.dilate(depth, np.ones((3, 3), "u1"))
        flying = (behind - depth > 0.15) & (depth > 0) & (chance < FLYING_SHARE)
        sensed = np.where(flying, depth + (behind - depth) * chance / FLYING_SHARE, depth)
        sensed += DEPTH_NOISE * self.rng.standard_normal(depth.shape, "f4")
        lost = (depth == 0) | ((cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) < DARK) & (chance > 0.5))
        return np.where(lost, 0, np.rint(1000 * sensed))
