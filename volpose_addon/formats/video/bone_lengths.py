"""A person's bone lengths, each under the name of the joint at which the bone ends."""

from pathlib import Path

import numpy as np

from ...core.lifting.kinematic_model import spans, usual_skeleton
from ...core.model.keypoint_layouts import our_names
from ...core.model.skeleton import ALL_JOINTS, BODY_JOINTS, opposite
from ..config import number, numbers, read_document, reading
from ..errors import UnreadableError

SHORTEST, LONGEST = 0.005, 1.2  # metres
LIMB_RANGE = 3.0  # the most by which an arm's or a leg's bone may be shorter or longer than an adult's


def read_bone_lengths(path: Path) -> dict[str, float]:
    """In metres. A length that is given for one side holds for the other too."""
    with reading(path):
        table, lengths = read_document(path), {}
        for key, name in zip(table, our_names(list(table)), strict=True):
            if name is None and key not in (*ALL_JOINTS, "format_version"):
                raise UnreadableError(f"has {key[:40]!r}, which is no joint", "use names such as left_knee")
            if name in BODY_JOINTS[1:]:
                if (length := float(numbers(table, key))) > LONGEST:
                    raise UnreadableError(f"has {length:g} for {key}", "give the lengths in metres")
                lengths[name] = number(table, key, SHORTEST, LONGEST)
        if not lengths:
            raise UnreadableError("holds no bone lengths", 'write them as in {"left_knee": 0.42}')
        lengths = {opposite(name): length for name, length in lengths.items()} | lengths
        usual = usual_skeleton()[0]
        for (start, end), length in spans(lengths).items():
            is_limb = BODY_JOINTS[end].endswith(("elbow", "wrist", "knee", "ankle"))
            if is_limb and not 1 / LIMB_RANGE < length / np.linalg.norm(usual[end] - usual[start]) < LIMB_RANGE:
                problem = f"has {length:g} m from {BODY_JOINTS[start]} to {BODY_JOINTS[end]}"
                raise UnreadableError(problem, "check that length")
        return lengths
