"""Fit the two tables that lead to where rigs have their joints, and print each beside the one in the code.

    python -m tools.fit_offsets CASES --suite people mesh

CASES is from `benchmarks.make_cases --seed 0`. OFFSETS, in core/model/keypoints.py, starts at the network's keypoints.
JOINT_OFFSETS, in bake_body.py, starts at MakeHuman's joints; it shapes the fit, so bake and fit again until it stays.
Every family of rigs counts alike, and the last table shows how far each lies from the others.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.families import family_named
from volpose_addon.core.body_model.joint_limits import PARENTS
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.model.arrays import Floats
from volpose_addon.core.model.keypoints import OFFSETS, side_axes
from volpose_addon.core.model.skeleton import PAPER_JOINTS, kind_of
from volpose_addon.core.triangulation.keypoints_to_joints import JOINT_REGRESSOR, offset_axes

from .solved_cases import Solved, by_kind, compare, solved_cases

Samples = Callable[[Solved], Iterator[tuple[str, Floats]]]


def keypoint_offsets(case: Solved) -> Iterator[tuple[str, Floats]]:
    keypoints = case.placed.keypoints
    for name, place, axes in zip(PAPER_JOINTS, JOINT_REGRESSOR @ keypoints, offset_axes(keypoints), strict=True):
        if name in case.truth:
            yield name, axes @ (case.truth[name] - place)


def from_bare_joint(name: str, place: Floats) -> Floats:
    """A place on the template, as an offset from MakeHuman's joint."""
    body, joint = template(), JOINT[name]
    return side_axes(name) @ body.to_t_pose[joint] @ (place - body.bare_joints.points[joint])


def joint_offsets(case: Solved) -> Iterator[tuple[str, Floats]]:
    pose = case.fit.pose
    for name, place in case.truth.items():
        joint = JOINT[name]
        unposed = np.linalg.solve(pose.linear[max(PARENTS[joint], 0)], place - pose.joints[joint])
        yield name, from_bare_joint(name, template().joints.points[joint] + unposed)


def by_family(cases: Sequence[Solved], samples: Samples) -> dict[str, dict[str, Floats]]:
    """Each kind of joint's median offset in each family."""
    medians: dict[str, dict[str, Floats]] = defaultdict(dict)
    for family in sorted({family_named(case.character) for case in cases}):
        own = (sample for case in cases if family_named(case.character) == family for sample in samples(case))
        for kind, pool in by_kind(own).items():
            medians[kind][family] = np.median(pool, axis=0) * [kind not in JOINT, 1, 1]  # the middle has no outwards
    return medians


def fit_tables(cases: Sequence[Solved]) -> None:
    baked = {kind_of(name): from_bare_joint(name, template().joints.points[joint]) for name, joint in JOINT.items()}
    for title, present, samples in (("OFFSETS", OFFSETS, keypoint_offsets), ("JOINT_OFFSETS", baked, joint_offsets)):
        medians = by_family(cases, samples)
        compare(title, present, {kind: np.mean(list(each.values()), axis=0) for kind, each in medians.items()})
    print(f"\n{'millimetres':22}{'family':12}from the mean of the others")
    for kind in dict.fromkeys(map(kind_of, PAPER_JOINTS)):
        for family, own in medians[kind].items():
            others = [each for name, each in medians[kind].items() if name != family] or [own]
            print(f"{kind:22}{family:12}{np.rint(1000 * (own - np.mean(others, axis=0))).astype(int).tolist()}")


if __name__ == "__main__":
    fit_tables(list(solved_cases(__doc__)))
