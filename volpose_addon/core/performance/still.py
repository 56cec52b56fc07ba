"""One texture from many frames: their median, in which no one frame's shadow or grimace is left."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..model.arrays import Bytes, Mask
from ..model.parallel import parallel_map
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
    side = len(unseen)
    grid = np.stack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2), axis=2)

    def warped(index: int) -> tuple[Bytes, Mask]:
        """White where it is not seen, which sorts last."""
        frame, finder = frames[index], cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        flow = (finder.calc(usual, greys[index], None) / FLOW_SIDE).clip(-MOST_FLOW, MOST_FLOW)  # type: ignore[call-overload]
        places, is_seen = grid + cv2.resize(side * flow, (side, side)), cv2.resize(frame.trust, (side, side)) > 0.5
        picture = cv2.remap(frame.over(unseen), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        return cv2.copyTo(picture, is_seen.view(np.uint8), np.full_like(picture, 255)), is_seen  # type: ignore[return-value]

    pictures, seen = zip(*parallel_map(warped, range(len(frames))), strict=True)
    median = np.empty_like(unseen)
    for rows in (slice(start, start + ROWS) for start in range(0, side, ROWS)):
        counts = np.sum([each[rows] for each in seen], axis=0)[..., None]
        middle = np.take_along_axis(_sorted([each[rows] for each in pictures]), counts[None] // 2, axis=0)[0]
        median[rows] = np.where(counts > 0, middle, unseen[rows])
    return Baked(median, np.max([frame.trust for frame in frames], axis=0)).over(unseen)


def _sorted(planes: list[Bytes]) -> Bytes:
    """Along the list. For so few, exchanging whole planes is several times as fast as sorting each texel's own."""
    for end in range(1, len(planes)):
        for at in range(end, 0, -1):
            planes[at - 1], planes[at] = np.minimum(planes[at - 1], planes[at]), np.maximum(planes[at - 1], planes[at])
    return np.array(planes)
