"""Fingers and props through takes. All but the last measure are in millimetres.

fingers          the mean distance of the 30 finger joints from the truth
wander           how far a finger's last joint strays from its mean place in the hand, less how far it truly does
prop, prop worst how far the prop's true centre, carried by its bone from the first frame, lies from the truth
prop degrees     the mean error in its turn from the first frame, unless it is a plain ball
"""

import json
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.model.skeleton import FINGER_JOINTS


def measure(truth_file: Path, result_file: Path) -> dict[str, float]:
    truth, result = np.load(truth_file), json.loads(result_file.read_text())
    scale, names = float(truth["mm_per_unit"]), sorted(FINGER_JOINTS)
    found, true = (
        {name: (np.array(each["positions"])[:, at] * scale, np.array(each["rotations"])[:, at]) for at, name in joints}
        for each, joints in ((result, enumerate(result["joint_names"])), (truth, enumerate(truth["joint_names"])))
    )

    def in_the_hand(joints: dict[str, tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        ends = ((joints[name][0], *joints[f"{name.partition('_')[0]}_wrist"]) for name in names if name[-1] == "3")
        return np.array([np.einsum("fab,fa->fb", turns, end - wrist) for end, wrist, turns in ends])

    tips = [in_the_hand(joints) for joints in (found, true)]
    spreads = [np.linalg.norm(each - each.mean(axis=1, keepdims=True), axis=2).mean() for each in tips]
    measures = {
        "fingers": np.mean([np.linalg.norm(found[name][0] - true[name][0], axis=1) for name in names]),
        "wander": spreads[0] - spreads[1],
    }
    if "prop_centres" not in truth:
        return measures
    if not (props := list(result.get("props", {}).values())):
        return measures | dict.fromkeys(("prop", "prop worst"), np.inf)
    centres, turns, wanted = np.array(props[0]["positions"]), np.array(props[0]["rotations"]), truth["prop_turns"]
    carried = centres + turns @ turns[0].T @ (truth["prop_centres"][0] - centres[0])
    errors = scale * np.linalg.norm(carried - truth["prop_centres"], axis=1)
    angles = Rotation.from_matrix(turns @ turns[0].T @ wanted[0] @ wanted.swapaxes(1, 2)).magnitude()
    measures |= {"prop": errors.mean(), "prop worst": errors.max()}
    return measures if truth["prop_is_plain"] else measures | {"prop degrees": np.degrees(angles.mean())}
