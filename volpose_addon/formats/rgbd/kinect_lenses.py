"""An Azure Kinect's factory calibration, as the lenses of one depth mode and colour resolution."""

import json

import numpy as np

from ...core.geometry.intrinsics import Lens
from ...core.geometry.transforms import rigid
from ...core.model.arrays import Floats
from ..errors import UnreadableError

# By picture size: the side of the binned sensor, and the column and row at which the picture starts on it.
DEPTH_MODES = {
    (320, 288): (512, 96, 90),
    (640, 576): (1024, 192, 180),
    (512, 512): (512, 0, 0),
    (1024, 1024): (1024, 0, 0),
}
Size = tuple[int, int]


def factory_lenses(calibration: bytes, depth_size: Size, colour_size: Size | None) -> tuple[Lens, Lens | None, Floats]:
    """The depth lens, the colour lens, and the transform from the first to the second."""
    if depth_size not in DEPTH_MODES:
        raise UnreadableError("has a depth size that no Azure Kinect records", "use the original recording")
    try:
        cameras = json.loads(calibration.rstrip(b"\0"))["CalibrationInformation"]["Cameras"]
        by_place = {camera["Location"].removeprefix("CALIBRATION_CameraLocation"): camera for camera in cameras}
        depth, colour = by_place["D0"], by_place["PV0"]
        side, left, top = DEPTH_MODES[depth_size]
        depth_lens, colour_lens = _lens(depth, depth_size, (side, side), (left, top)), None
        if colour_size:
            # Every colour mode spans the sensor's width, and is cropped evenly above and below.
            width, height = colour_size
            full = width * colour["SensorHeight"] / colour["SensorWidth"]
            colour_lens = _lens(colour, colour_size, (width, full), (0, (full - height) / 2))
        first, second = (
            rigid(np.reshape(c["Rt"]["Rotation"], (3, 3)), c["Rt"]["Translation"]) for c in (depth, colour)
        )
        return depth_lens, colour_lens, second @ np.linalg.inv(first)
    except (ValueError, LookupError, TypeError, ZeroDivisionError) as error:
        raise UnreadableError("has a damaged factory calibration", "copy or record it again") from error


def _lens(camera: dict, size: Size, sensor: tuple[float, float], corner: tuple[float, float]) -> Lens:
    if not camera["Intrinsics"]["ModelType"].endswith("BrownConrady"):
        raise UnreadableError("comes from a prototype whose lens model is not supported", "use a retail camera")
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = camera["Intrinsics"]["ModelParameters"][:14]
    # The factory measures from the sensor's corner, in shares of its size.
    matrix = [
        [fx * sensor[0], 0, cx * sensor[0] - corner[0] - 0.5],
        [0, fy * sensor[1], cy * sensor[1] - corner[1] - 0.5],
        [0, 0, 1],
    ]
    return Lens(*size, np.array(matrix, float), np.array([k1, k2, p1, p2, k3, k4, k5, k6], float))
