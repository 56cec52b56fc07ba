"""Fit the tables of expected error, and print each beside the one in the code.

    python -m tools.fit_confidence CASES

CASES is from `benchmarks.make_cases --seed 0`. It needs awkward suites: a sign of trouble that never shows is left out.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from volpose_addon.core.body_fit import confidence as of_the_fit
from volpose_addon.core.body_fit.fit_metrics import measure_fit, metric_term
from volpose_addon.core.body_fit.landmarks import ERRORS, LANDMARK_NAMES, Landmarks3D, landmark_skin
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.model.arrays import Floats
from volpose_addon.core.model.skeleton import PAPER_JOINTS, kind_of
from volpose_addon.core.triangulation import confidence as of_the_views

from .solved_cases import Solved, by_kind, compare, robust_spread, solved_cases


def landmark_errors(cases: Sequence[Solved]) -> None:
    """Between what the views found and the same places on the fitted body."""
    samples = []
    for case in cases:
        seen = Landmarks3D.from_joints(case.placed.keypoints, case.placed.positions, case.placed.confidence)
        samples += zip(LANDMARK_NAMES, seen.places - case.fit.pose.skinned(landmark_skin()), strict=True)
    present = dict(zip(map(kind_of, LANDMARK_NAMES), ERRORS, strict=True))
    compare("body_fit/landmarks.py", present, {kind: robust_spread(pool) for kind, pool in by_kind(samples).items()})


def geometric_errors(cases: Sequence[Solved]) -> None:
    """Of the joints that the views agree on."""
    pools = by_kind(
        (name, np.linalg.norm(place - case.truth[name]))
        for case in cases
        for name, place, sure in zip(PAPER_JOINTS, case.placed.positions, case.placed.confidence, strict=True)
        if name in case.truth and sure > 0.7
    )
    present = {kind: of_the_views.USUAL_ERROR.get(kind, of_the_views.OTHER_ERROR) for kind in pools}
    compare("triangulation/confidence.py", present, {kind: np.median(pool) for kind, pool in pools.items()})


def fit_errors(cases: Sequence[Solved]) -> None:
    """The likeliest factors, if each joint's error is exponential about the one that they predict."""
    present = of_the_fit.USUAL_ERROR | {"deep": of_the_fit.DEEP_ERROR} | of_the_fit.FACTORS
    rows, errors = [], []
    for case in cases:
        signs = of_the_fit.signs_of_error(case.fit, measure_fit(case.fit.pose, metric_term(case.fit.outer)), case.score)
        for name in case.truth.keys() & set(PAPER_JOINTS):
            row = {sign: np.broadcast_to(value, len(JOINT))[JOINT[name]] for sign, value in signs.items()}
            row[kind_of(name) if kind_of(name) in present else "deep"] = 1
            rows.append([row.get(column, 0) for column in present])
            errors.append(np.linalg.norm(case.fit.pose.joints[JOINT[name]] - case.truth[name]))
    table, start = np.array(rows, float), np.array(list(present.values()))

    def cost(gains: Floats) -> float:
        expected = np.linalg.norm(table * start * gains, axis=1)
        return float(np.mean(errors / expected + np.log(expected)))

    found = minimize(cost, np.ones(len(start)), bounds=[(0.01, None)] * len(start))
    fitted = {name: v for name, v, shows in zip(present, start * found.x, table.any(axis=0), strict=True) if shows}
    compare("body_fit/confidence.py", present, fitted)
    print(f"negative log-likelihood of a joint: {cost(np.ones(len(start))):.3f} in the code, {found.fun:.3f} fitted")


def fit_tables(cases: Sequence[Solved]) -> None:
    for fit in (landmark_errors, geometric_errors, fit_errors):
        fit(cases)


if __name__ == "__main__":
    fit_tables(list(solved_cases(__doc__)))
