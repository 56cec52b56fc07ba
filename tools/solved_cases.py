"""What the scripts that fit tables share: the benchmark's single scans, solved stage by stage, beside their truth."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.rigging import inputs_of
from benchmarks.run import chosen_suites, suite_parser
from volpose_addon.core.body_fit.fit import BodyFit, fit_body
from volpose_addon.core.body_fit.landmarks import Landmarks3D
from volpose_addon.core.detection.pose_network import detect_pose
from volpose_addon.core.model.arrays import Floats
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.settings import Settings
from volpose_addon.core.model.skeleton import kind_of
from volpose_addon.core.triangulation.normalised_scan import RoughScan
from volpose_addon.core.triangulation.pipeline import Placed, place_joints, triangulate
from volpose_addon.formats.scans.readers import read_scan


@dataclass(frozen=True)
class Solved:
    """In the working space: metres on an adult."""

    truth: dict[str, Floats]  # the joints that the scan shows
    score: float  # of the views' best hypothesis
    placed: Placed
    fit: BodyFit
    character: str


def solve(file: Path, truth_file: Path) -> Solved:
    settings = Settings()
    scan = RoughScan.of(read_scan(file), detect_pose).oriented(settings)
    placed = place_joints(triangulate(scan, scan.hypotheses[0].keypoints, settings.views)[1], scan, settings)
    fit = fit_body(scan, Landmarks3D.from_joints(placed.keypoints, placed.positions, placed.confidence), settings)
    with np.load(truth_file) as truth:
        names, places = truth["joint_names"][truth["in_view"]], truth["positions"][0, truth["in_view"]]
        character = str(truth["character"])
    shown = dict(zip(names.tolist(), scan.from_scan(places), strict=True))
    return Solved(shown, scan.hypotheses[0].score, placed, fit, character)


def solved_cases(description: str | None) -> Iterator[Solved]:
    """Those that the command line names. Takes of several frames and scans that are refused are left out."""
    options = suite_parser(description).parse_args()
    for suite in chosen_suites(options.cases, options.suite):
        for truth_file, file in inputs_of(suite).items():
            try:
                if file.is_file():
                    yield solve(file, truth_file)
            except VolPoseError as error:
                print(f"{file.name} is left out: {error}", file=sys.stderr)


def by_kind(samples: Iterable[tuple[str, ArrayLike]]) -> dict[str, Floats]:
    """Named joints' samples, with the two sides pooled."""
    pools = defaultdict(list)
    for name, sample in samples:
        pools[kind_of(name)].append(sample)
    return {kind: np.array(pool) for kind, pool in pools.items()}


def robust_spread(errors: Floats) -> float:
    """The standard deviation of errors about zero, without their outliers."""
    return 1.4826 * float(np.median(np.abs(errors)))


def compare(title: str, present: Mapping[str, ArrayLike], fitted: Mapping[str, ArrayLike]) -> None:
    print(f"\n{title}\n{'':22}{'in the code':28}fitted")
    for name, value in fitted.items():
        old, new = (str((np.round(each, 3) + 0.0).tolist()) for each in (present[name], value))
        print(f"{name:22}{old:28}{new}")
