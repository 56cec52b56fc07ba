"""One texture from many frames: their median, in which no one frame's shadow or grimace is left."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..model.arrays import Bytes
from .frame_baking import Baked

FRAMES = 15
FLOW_SIDE = 512  # texels along the pictures between which the flow is found
MOST_FLOW = 0.006  # of the side: a longer flow has crossed a gutter
ROWS = 64  # at a time, which bounds the memory


def still_texture(frames: Sequence[Baked], unseen: Bytes) -> Bytes:
    """`unseen` has the colour of what no frame shows. Pictures are first warped onto the most usual, to stay sharp."""
    small = [cv2.resize(frame.over(unseen), (FLOW_SIDE, FLOW_SIDE), interpolation=cv2.INTER_AREA) for frame in frames]
    greys = np.array([cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in small])
    usual = greys[np.abs(greys - np.median(greys, axis=0).astype(np.float32)).mean(axis=(1, 2)).argmin()]
    side, finder = len(unseen), cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    grid = np.stack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2), axis=2)
    pictures, seen = [], []
    for frame, grey in zip(frames, greys, strict=True):
        flow = (finder.calc(usual, grey, None) / FLOW_SIDE).clip(-MOST_FLOW, MOST_FLOW)  # type: ignore[call-overload]
        places = grid + cv2.resize(side * flow, (side, side))
        pictures.append(cv2.remap(frame.over(unseen), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))  # type: ignore[call-overload]
        seen.append(cv2.resize(frame.trust, (side, side)) > 0.5)
    median = np.empty_like(unseen)
    for rows in (slice(start, start + ROWS) for start in range(0, side, ROWS)):
        is_seen = np.stack([each[rows] for each in seen], axis=-1)[:, :, None]
        ordered = np.sort(np.where(is_seen, np.stack([each[rows] for each in pictures], axis=-1), 255), kind="stable")
        middle = np.take_along_axis(ordered, is_seen.sum(axis=-1, keepdims=True) // 2, axis=-1)[..., 0]
        median[rows] = np.where(is_seen.any(axis=-1), middle, unseen[rows])
    return Baked(median, np.max([frame.trust for frame in frames], axis=0)).over(unseen)
