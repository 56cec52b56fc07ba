"""The folder in which a performance is worked out, so that memory stays flat and a stopped run can go on."""

import shutil
from pathlib import Path

import numpy as np

from ...core.model.arrays import Floats, Indices
from ...core.model.errors import VolPoseError
from ..archive import Arrays, pack, unpack
from ..atomic import atomic_path
from .checkpoint import Checkpoint


class WorkFolder:
    def __init__(self, path: Path, key: str) -> None:
        """What was left there under another key is removed."""
        self.path, self._checkpoint = path, Checkpoint(path / "state.npz", lambda _: key)
        self.state = dict(self._checkpoint.load_or_discard() or {})
        if not self.state:
            remove_work(path)
        path.mkdir(parents=True, exist_ok=True)
        self._offsets = path / "offsets"
        self._offsets.touch()

    def save(self, state: Arrays) -> None:
        self.state |= state
        self._checkpoint.save(self.state)

    def write_offsets(self, row: int, offsets: Floats) -> None:
        with self._offsets.open("r+b") as stream:
            stream.seek(4 * offsets.size * row)
            stream.write(np.ascontiguousarray(offsets, "<f4").data)

    def read_offsets(self, count: int, rows: Indices) -> Floats:
        """(rows, count, 3)"""
        offsets = np.empty((len(rows), count, 3), "<f4")
        with self._offsets.open("rb") as stream:
            for row, own in zip(rows.tolist(), offsets, strict=True):
                stream.seek(own.nbytes * row)
                if stream.readinto(own.data) != own.nbytes:
                    raise VolPoseError(f"{self.path} is damaged; delete it, and capture the performance again.")
        return offsets

    def write_arrays(self, name: str, arrays: Arrays) -> None:
        with atomic_path(self.path / f"{name}.npz") as temporary:
            temporary.write_bytes(pack({}, arrays))

    def read_arrays(self, prefix: str) -> list[Arrays]:
        return [unpack(file.read_bytes(), str(file))[1] for file in sorted(self.path.glob(f"{prefix}*.npz"))]


def remove_work(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
