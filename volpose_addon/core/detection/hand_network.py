"""MediaPipe's hand landmark network."""

from functools import cache

import numpy as np

from ..model.arrays import Bytes
from ..views.roi import Roi
from .detector import Detection
from .network import Network

SIDE = 224  # pixels


class HandNetwork:
    """Its 21 points are the wrist, then the three joints and the tip of each finger from the thumb on."""

    def __init__(self) -> None:
        self._network = Network("hand_landmark_full.tflite")

    def detect(self, picture: Bytes, region: Roi) -> Detection:
        """The hand that points upwards in `region`."""
        table, presence = self._network(region.crop(picture, SIDE), outputs=(0, 1))
        points = region.to_picture(table.reshape(-1, 3)[:, :2], SIDE)
        return Detection(points, np.ones(len(points)), float(presence[0]))


@cache
def shared_hand_network() -> HandNetwork:
    return HandNetwork()
