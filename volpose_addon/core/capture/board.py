"""A ChArUco board: its picture, and its corners in a camera's picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np

from ..model.arrays import Bytes, Floats, Indices
from ..model.parallel import parallel_map

FEWEST_CORNERS = 6
DICTIONARIES = {name.upper(): getattr(cv2.aruco, name) for name in dir(cv2.aruco) if name.startswith("DICT_")}


@dataclass(frozen=True)
class Board:
    columns: int = 5
    rows: int = 7
    square: float = 0.08  # metres
    marker: float = 0.06  # metres
    dictionary: str = "DICT_4X4_50"
    inverted: bool = False  # white on black
    legacy: bool = False  # as OpenCV drew boards with an even number of rows before 4.6

    @property
    def corners(self) -> Floats:
        """(corners, 3) by id: X right and Y down the printed face."""
        return np.asarray(self._pattern().getChessboardCorners(), float)

    @property
    def has_enough_markers(self) -> bool:
        return len(self._markers().bytesList) >= self.columns * self.rows // 2

    def picture(self, pixels_per_square: int) -> Bytes:
        """The squares alone, in grey, with no margin."""
        drawn = self._pattern().generateImage((self.columns * pixels_per_square, self.rows * pixels_per_square))
        return np.asarray(255 - drawn if self.inverted else drawn, np.uint8)

    def find(self, picture: Bytes) -> tuple[Indices, Floats]:
        """The ids and (n, 2) pixels of the corners in an RGB picture; none unless they fix the board's pose."""
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        grey = cv2.bitwise_not(grey) if self.inverted else grey
        pixels, ids, _, _ = cv2.aruco.CharucoDetector(self._pattern()).detectBoard(grey)
        if ids is None or len(ids) < FEWEST_CORNERS or _in_a_line(self.corners[ids.ravel(), :2] / self.square):
            return np.empty(0, int), np.empty((0, 2))
        found = np.asarray(ids, int).ravel()
        return found, self._sharpened(grey, found, np.asarray(pixels, np.float32).reshape(-1, 2))

    def as_seen_in(self, pictures: Sequence[Bytes]) -> "Board":
        """The way this board was really printed: inverted or not, legacy or not, and either way round."""
        sizes = [(self.columns, self.rows), (self.rows, self.columns)]
        kinds = product([self.inverted, not self.inverted], sizes, [self.legacy, not self.legacy])
        boards = dict.fromkeys(
            replace(self, columns=columns, rows=rows, inverted=inverted, legacy=legacy and rows % 2 == 0)
            for inverted, (columns, rows), legacy in kinds
        )
        counts = parallel_map(lambda board: sum(len(board.find(picture)[0]) for picture in pictures), boards)
        return list(boards)[int(np.argmax(counts))]

    def _sharpened(self, grey: "cv2.typing.MatLike", ids: Indices, pixels: Floats) -> Floats:
        """OpenCV's releases disagree by half a pixel about these corners, so each is found again."""
        flat = self.corners[ids, :2]
        apart = [np.linalg.norm(points[:, None] - points, axis=2) + np.eye(len(ids)) for points in (pixels, flat)]
        scale = np.min(apart[0] / apart[1] + np.diag(np.full(len(ids), np.inf)))
        # The window must stop short of the markers in the squares.
        window = int(np.clip(scale * (self.square - self.marker) / 2, 2, 8))
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-3)
        return np.asarray(cv2.cornerSubPix(grey, pixels.copy(), (window, window), (-1, -1), stop), float)

    def _markers(self) -> "cv2.aruco.Dictionary":
        return cv2.aruco.getPredefinedDictionary(DICTIONARIES[self.dictionary])

    def _pattern(self) -> "cv2.aruco.CharucoBoard":
        pattern = cv2.aruco.CharucoBoard((self.columns, self.rows), self.square, self.marker, self._markers())
        pattern.setLegacyPattern(self.legacy)
        return pattern


def _in_a_line(squares: Floats) -> bool:
    return bool(np.linalg.eigvalsh(np.cov(squares.T))[0] < 0.15)
