"""What lifting starts from: a pose model's keypoints, the camera, and whatever is known of the person."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..geometry.intrinsics import Lens
from ..model.arrays import Floats, Indices, Mask
from ..model.motion import Motion
from ..model.rotations import unit


@dataclass(frozen=True)
class CameraMotion:
    rotations: Floats | None  # (frames, 3, 3), from the first frame's camera to each one's; None if it is still
    unknown: Mask  # (frames,): where it has travelled, zoomed or cut, which is not followed
    assumed: Mask | bool = False  # (frames,): where the background is too plain to tell, so it is taken to be still


@dataclass(frozen=True)
class Keypoints:
    names: tuple[str, ...]  # as in keypoint_layouts.py
    frames: Floats  # (frames,): their places on the timeline, which a varying frame rate leaves fractional
    fps: float
    points2d: Floats  # (frames, names, 2), pixels; NaN where missing
    points3d: Floats  # (frames, names, 3), metres from any one point of the body; NaN where missing
    scores: Floats  # (frames, names), from 0 to 1
    from_network: bool = False  # our own, whose noise model is known
    camera: CameraMotion | None = None  # only footage tells


@dataclass(frozen=True)
class Viewpoint:
    lens: Lens
    to_camera: Floats | None = None  # (4, 4), from a world whose ground is at z = 0


@dataclass(frozen=True)
class Person:
    """Any of these fixes the scale. With none, the ground does; and with no ground, the pose model's guess."""

    actor: Motion | None = None  # a rig's skeleton
    bones: Mapping[str, float] = field(default_factory=dict)  # metres, by the joint at which each ends
    height: float | None = None


@dataclass(frozen=True)
class Ground:
    up: Floats  # (3,)
    drop: float  # metres below the camera

    def heights(self, points: Floats) -> Floats:
        return points @ self.up + self.drop


@dataclass(frozen=True)
class Observations:
    """Keypoints without the lens, in the frames that show a person. Gaps are filled, and have no weight.

    They are in each frame's own camera, and the body is solved in the first frame's.
    """

    names: tuple[str, ...]
    times: Floats  # (frames,), seconds
    rays: Floats  # (frames, names, 3), at a depth of 1
    relative: Floats  # (frames, names, 3), metres
    ray_weights: Floats  # (frames, names), from 0 to 1
    relative_weights: Floats
    from_network: bool
    rotations: Floats | None = None  # as in CameraMotion

    def __getitem__(self, chosen: slice | Indices | Mask) -> "Observations":
        by_frame = ("times", "rays", "relative", "ray_weights", "relative_weights")
        rotations = None if self.rotations is None else self.rotations[chosen]
        return replace(self, rotations=rotations, **{name: getattr(self, name)[chosen] for name in by_frame})

    def to_own_camera(self, vectors: Floats) -> Floats:
        """(frames, ..., 3), from the first frame's camera."""
        return vectors if self.rotations is None else np.einsum("fab,f...b->f...a", self.rotations, vectors)

    def to_first_camera(self, vectors: Floats) -> Floats:
        return vectors if self.rotations is None else np.einsum("fba,f...b->f...a", self.rotations, vectors)

    def jacobian_in_own_camera(self, jacobian: Floats) -> Floats:
        """(frames, n, 3, unknowns)"""
        return jacobian if self.rotations is None else self.rotations[:, None].astype(jacobian.dtype) @ jacobian

    @property
    def steady_rays(self) -> Floats:
        """Rays that move only as the person does."""
        return self.rays if self.rotations is None else unit(self.to_first_camera(self.rays))

    def middle(self, kind: str) -> Floats:
        """(frames, 1, 3): between the left and the right of a kind of keypoint, in the relative pose."""
        return self.relative[:, self.columns(f"left_{kind}", f"right_{kind}")].mean(axis=1, keepdims=True)

    def columns(self, *names: str) -> list[int]:
        return [self.names.index(name) for name in names if name in self.names]


def resampled(values: Floats, times: Floats, at: Floats) -> Floats:
    """(frames, ...) values at other times. A NaN is bridged from the frames round it, or is zero if there is none."""
    flat = np.zeros((len(at), values[0].size))
    for column, given in zip(flat.T, values.reshape(len(times), -1).T, strict=True):
        if (known := ~np.isnan(given)).any():
            column[:] = np.interp(at, times[known], given[known])
    return flat.reshape(len(at), *values.shape[1:])


def centred(values: Floats, weights: Floats) -> Floats:
    """(frames, keypoints, n) values about each frame's weighted mean."""
    return values - np.sum(weights * values, axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
