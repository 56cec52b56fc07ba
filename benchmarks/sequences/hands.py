"""Fingers and props through takes.

    python -m benchmarks.sequences.hands SUITE... [--keep DIR]

Each SUITE is one of make_cases' `fingers`, `still_fingers`, `unseen_fingers`, `thrown_ball` and `thrown_stick`.
All but the last column are in millimetres.

fingers, worst   the mean distance of the 30 finger joints from the truth, and that of the worst take
wander           how far a finger's last joint strays from its mean place in the hand, less how far it truly does
jitter           the mean second difference of that place
prop, prop worst how far the prop's true centre, carried by its bone from the first frame, lies from the truth
prop degrees     the mean error in its turn from the first frame, unless it is a plain ball
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation

from volpose_addon.core.model.skeleton import FINGER_JOINTS

from ..rigging import ROOT, inputs_of, volpose_command
from ..tables import markdown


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
        "jitter": np.linalg.norm(np.diff(tips[0], 2, axis=1), axis=2).mean(),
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a folder for the results")
    parser.add_argument("--each", action="store_true", help="a row for every take")
    options, rows = parser.parse_args(), {}
    with TemporaryDirectory() as scratch:
        for suite in options.suites:
            takes = inputs_of(suite)
            for label, flags in {"": [], ", Track Fingers": ["--track-fingers"]}.items():
                out = (options.keep or Path(scratch)).resolve() / f"{suite.name}{len(flags)}"
                command = volpose_command(list(takes.values()), out, flags)
                subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
                each = {truth.stem: measure(truth, out / f"{truth.stem}.json") for truth in takes}
                columns = {
                    name: [own[name] for own in each.values() if name in own] for row in each.values() for name in row
                }
                means = {name: float((np.max if "worst" in name else np.mean)(v)) for name, v in columns.items()}
                rows[suite.name + label] = {"fingers": 0.0, "worst": max(columns["fingers"])} | means
                rows |= {f"{suite.name}{label}: {name}": row for name, row in each.items() if options.each}
    print(markdown("Suite", rows))


if __name__ == "__main__":
    main()
