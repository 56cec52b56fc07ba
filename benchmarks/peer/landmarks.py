"""Stock MediaPipe's landmarks for some pictures, with the crop that it chose for each.

python -m benchmarks.peer.landmarks PICTURES.npz OUT.json
"""

import json
import sys
from pathlib import Path

import numpy as np
from mediapipe.python.solution_base import SolutionBase
from mediapipe.python.solutions import pose


def main(pictures: Path, out: Path) -> None:
    # The graph that mediapipe's Pose(static_image_mode=True) runs; Pose itself does not give out the crop.
    still = {"model_complexity": 1, "smooth_landmarks": False, "use_prev_landmarks": False}
    still |= {"enable_segmentation": False, "smooth_segmentation": False}
    outputs = ["pose_landmarks", "pose_rect_from_detection"]
    found = {}
    with SolutionBase(binary_graph_path=pose._BINARYPB_FILE_PATH, side_inputs=still, outputs=outputs) as graph:
        for name, picture in np.load(pictures).items():
            result, (height, width) = graph.process({"image": picture}), picture.shape[:2]
            if result.pose_landmarks:
                crop, marks = result.pose_rect_from_detection, result.pose_landmarks.landmark
                found[name] = {
                    "centre": [crop.x_center * width, crop.y_center * height],
                    "size": crop.width * width,
                    "angle": crop.rotation,
                    "points": [[mark.x * width, mark.y * height] for mark in marks],
                }
    out.write_text(json.dumps(found))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
