"""Families of rigs, whose riggers each put the joints in places of their own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .measures import SCORED, Take

SUMERIAN = ("cristine", "grace", "jay", "maya", "wes")  # the other families share the start of their names


def family_of(take: Take) -> str:
    return family_named(str(take.truth["character"]))


def family_named(character: str) -> str:
    return "sumerian" if character in SUMERIAN else character.split("_")[0]


def left_out(takes: Sequence[Take]) -> list[Take]:
    """Each result as it would be, had its family no share in the offsets from the template's joints to rigs'.

    Those are means over the families. Without one family, such a mean moves away from it by its own distance from the
    mean, over the number of the others. Offsets are taken in each true bone's frame.
    """
    errors = defaultdict(list)
    for take in (take for take in takes if take.result):
        errors[family_of(take)].extend(np.einsum("fjab,fja->fjb", _turns(take), take.errors(SCORED)))
    offsets = {family: np.median(own, axis=0) for family, own in errors.items()}
    mean, others = np.mean(list(offsets.values()), axis=0), max(len(offsets) - 1, 1)
    return [_shifted(take, (offsets[family_of(take)] - mean) / others) if take.result else take for take in takes]


def _turns(take: Take) -> np.ndarray:
    return take.truth["rotations"][:, take.columns(SCORED)]


def _shifted(take: Take, millimetres: np.ndarray) -> Take:
    positions, columns = np.array(take.result["positions"], float), list(map(take.result["joint_names"].index, SCORED))
    positions[:, columns] += np.einsum("fjab,jb->fja", _turns(take), millimetres) / take.truth["mm_per_unit"]
    return replace(take, result=take.result | {"positions": positions})
