"""A user's own 2D pose model, as a Detector."""

from collections.abc import Callable
from threading import Lock

import numpy as np
from numpy.typing import ArrayLike

from ..model.arrays import Bytes
from ..model.errors import VolPoseError
from ..model.keypoint_layouts import ORDERS
from ..model.keypoints import KEYPOINTS
from ..model.skeleton import SIDES
from ..views.roi import Roi
from .detector import Detection

PoseModel = Callable[[Bytes], ArrayLike | None]
LAYOUTS = {len(ORDERS[name]): ORDERS[name] for name in ("COCO-17", "BODY_25")}
SIDE = 256  # pixels
KNUCKLES = 0.3  # of the forearm, past the wrist


class CustomDetector:
    """`model` takes an upright RGB picture, and gives a column, a row and a score for each keypoint, or None."""

    def __init__(self, model: PoseModel) -> None:
        self._model, self._turn = model, Lock()

    def __call__(self, picture: Bytes, region: Roi) -> Detection:
        crop = np.rint(region.crop(picture, SIDE)[0] * 255).astype(np.uint8)
        with self._turn:
            answer = self._model(crop)
        if answer is None:
            return Detection(np.tile(region.centre, (len(KEYPOINTS), 1)), np.zeros(len(KEYPOINTS)), 0.0)
        table = np.array(answer, float)
        if table.ndim != 2 or table.shape[1] != 3 or len(table) not in LAYOUTS:
            raise VolPoseError(f"The detector gave shape {table.shape}, not (17, 3) for COCO or (25, 3) for BODY_25.")
        table[~np.isfinite(table).all(axis=1)] = SIDE / 2, SIDE / 2, 0
        at = dict(zip(LAYOUTS[len(table)], table, strict=True))
        for side in SIDES:
            elbow, wrist, ankle = (at[f"{side}_{name}"] for name in ("elbow", "wrist", "ankle"))
            at[f"{side}_knuckles"] = wrist + np.array([KNUCKLES, KNUCKLES, 0]) * (wrist - elbow)
            at[f"{side}_toe"], at[f"{side}_heel"] = at.get(f"{side}_toe_tip", ankle), at.get(f"{side}_heel", ankle)
        rows = np.array([at[name] for name in KEYPOINTS])
        return Detection(region.to_picture(rows[:, :2], SIDE), rows[:, 2].clip(0, 1), float(rows[:, 2].any()))
