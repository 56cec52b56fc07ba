"""Fit the two tables that lead to where rigs have their joints, and print each beside the one in the code.

    python -m tools.fit_offsets CASES --suite mesh cloud clay

CASES is from `benchmarks.make_cases --seed 0`. OFFSETS, in core/model/keypoints.py, starts at the network's keypoints.
JOINT_OFFSETS, in bake_body.py, starts at MakeHuman's joints; it shapes the fit, so bake and fit again until it stays.
Its shoulder is the mean over every character of `--suite people cloud clay`, which the last table checks by family.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from volpose_addon.core.body_model.joint_limits import PARENTS
from volpose_addon.core.body_model.template import JOINT, template
from volpose_addon.core.model.arrays import Floats
from volpose_addon.core.model.keypoints import OFFSETS, side_axes
from volpose_addon.core.model.skeleton import PAPER_JOINTS, kind_of
from volpose_addon.core.triangulation.keypoints_to_joints import JOINT_REGRESSOR, offset_axes

from .solved_cases import Solved, by_kind, compare, solved_cases

SUMERIAN = ("cristine", "grace", "jay", "maya", "wes")  # the other families share the start of their names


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


def fit_tables(cases: Sequence[Solved]) -> None:
    baked = {kind_of(name): from_bare_joint(name, template().joints.points[joint]) for name, joint in JOINT.items()}
    for title, present, samples in (("OFFSETS", OFFSETS, keypoint_offsets), ("JOINT_OFFSETS", baked, joint_offsets)):
        pools = by_kind(sample for case in cases for sample in samples(case))
        # A joint on the body's middle has no outwards.
        fitted = {kind: np.median(pool, axis=0) * [kind not in JOINT, 1, 1] for kind, pool in pools.items()}
        compare(title, present, fitted)


def check_shoulder(cases: Sequence[Solved]) -> None:
    """Each rig family's distance from the mean of all characters, and from the mean of the other families'."""
    found = defaultdict(list)
    for case in cases:
        found[case.character] += [offset for name, offset in joint_offsets(case) if kind_of(name) == "shoulder"]
    offsets = np.array([np.mean(own, axis=0) for own in found.values()])
    families = np.array(["sumerian" if name in SUMERIAN else name.split("_")[0] for name in found])
    print(f"\nThe shoulder, over {len(found)} characters: {np.round(offsets.mean(axis=0), 3).tolist()}")
    print(f"{'millimetres':22}{'fitted to all':16}left out")
    for family in np.unique(families):
        own = families == family
        means = offsets.mean(axis=0), offsets[~own | own.all()].mean(axis=0)
        inside, outside = (1000 * np.linalg.norm(offsets[own] - mean, axis=1).mean() for mean in means)
        print(f"{family:22}{inside:<16.1f}{outside:.1f}")


if __name__ == "__main__":
    solved = list(solved_cases(__doc__))
    fit_tables(solved)
    check_shoulder(solved)
