"""Where the cameras stand, and the part of the room that they capture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.intrinsics import Lens
from ..model.arrays import Floats
from ..model.errors import VolPoseError
from .recording import Recording

FARTHEST = 50.0  # metres from the origin, for cameras and the volume


@dataclass(frozen=True)
class RigCamera:
    name: str
    serial: str
    lens: Lens
    pose: Floats  # (4, 4), from the camera to the world
    views: int = 0  # of the board, shared with another camera
    residual_px: float | None = None  # root mean square, of the board's corners in the colour picture
    residual_mm: float | None = None  # mean distance of its corners, lifted by depth, from where all cameras put them


@dataclass(frozen=True)
class Room:
    volume: Floats  # (2, 3): the capture volume's lowest and highest corner
    has_floor: bool  # at z = 0
    walls: Floats  # (walls, 4): each one's inward normal and offset

    @property
    def bounds(self) -> Floats:
        """(6, 4): the volume's sides, in the form of the walls."""
        return np.column_stack([np.vstack([np.eye(3), -np.eye(3)]), np.append(-self.volume[0], self.volume[1])])

    def resized(self, volume: Sequence[float]) -> "Room":
        """With a volume between two corners, given as six numbers."""
        corners = np.sort(np.reshape(volume, (2, 3)), axis=0).astype(float)
        if not ((corners[0] < corners[1]).all() and np.abs(corners).max() <= FARTHEST):
            raise VolPoseError(f"The capture volume is flat or reaches past {FARTHEST:g} m; give its size in metres.")
        return replace(self, volume=corners)


@dataclass(frozen=True)
class CameraRig:
    cameras: tuple[RigCamera, ...]
    room: Room

    def poses_of(self, recordings: Sequence[Recording]) -> list[Floats]:
        poses = {camera.serial: camera.pose for camera in self.cameras}
        if strangers := [f"{r.name} (serial number {r.serial})" for r in recordings if r.serial not in poses]:
            raise VolPoseError(
                f"The rig has no camera for {', '.join(strangers)}, only {', '.join(poses)}; "
                "choose the rig file of these cameras, or calibrate them."
            )
        return [poses[recording.serial] for recording in recordings]
