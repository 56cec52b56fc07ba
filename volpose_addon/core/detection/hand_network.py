"""MediaPipe's hand landmark network."""

import numpy as np

from ..model.arrays import Bytes
from ..views.roi import Roi
from .detector import Detection
from .network import shared_network

SIDE = 224  # pixels


def detect_hand(picture: Bytes, region: Roi) -> Detection:
    """The hand that points upwards: the wrist, then the three joints and the tip of each finger from the thumb on."""
    table, presence = shared_network("hand_landmark_full.tflite")(region.crop(picture, SIDE), outputs=(0, 1))
    points = region.to_picture(table.reshape(-1, 3)[:, :2], SIDE)
    return Detection(points, np.ones(len(points)), float(presence[0]))
