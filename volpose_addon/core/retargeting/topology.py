"""A humanoid's limbs and fingers from the shape of its hierarchy alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..model.rotations import unit
from ..model.skeleton import FINGERS
from .clip import Clip

MIRROR_TOLERANCE = 0.15  # of a segment's length, between left and right
COINCIDENT = 0.08  # of a limb's segment: joints nearer than this are at one place
STRAIGHT, BENT = 0.02, 0.05  # sines of the angle at a joint
UNUSUAL = 0.6  # the worth of a limb that passes through twist bones, or starts at an unusual joint
MOST_LIMBS = 150  # candidates that are paired


@dataclass(frozen=True)
class Limb:
    joints: tuple[int, int, int]
    lengths: tuple[float, float]
    worth: float


@dataclass(frozen=True)
class Pair:
    limbs: tuple[Limb, Limb]
    fork: int
    lead: int  # segments of some length between the fork and each limb

    def worth(self, *usual_leads: int) -> float:
        return min(limb.worth for limb in self.limbs) * (1 if self.lead in usual_leads else UNUSUAL)


def find_limbs(clip: Clip) -> dict[str, int]:
    """Legs and arms are the two longest pairs of two-segment chains, and the legs fork nearer the root.

    Which side is the left is still open. Without two such pairs, nothing is returned.
    """
    limbs = sorted(_limbs(clip), key=lambda limb: -limb.worth)[:MOST_LIMBS]
    pairs = [pair for first, second in combinations(limbs, 2) if (pair := _paired(clip, first, second))]
    options = [(legs, arms) for legs in pairs for arms in pairs if _hangs_together(clip, legs, arms)]
    if not options:
        return {}
    legs, arms = max(options, key=lambda both: both[0].worth(1) * both[1].worth(2))
    found: dict[str, int] = {}
    for pair, kinds in ((legs, ("hip", "knee", "ankle")), (arms, ("shoulder", "elbow", "wrist"))):
        for side, limb in zip(("left", "right"), pair.limbs, strict=True):
            found |= {f"{side}_{kind}": bone for kind, bone in zip(kinds, limb.joints, strict=True)}
    return found


def _limbs(clip: Clip) -> Iterator[Limb]:
    for end, path in enumerate(clip.lineages):
        for middle in _starts(clip, path):
            for start in _starts(clip, clip.lineages[middle]):
                lengths = clip.distance(start, middle), clip.distance(middle, end)
                passes = len(path) - len(clip.lineages[start]) > 2
                if min(lengths) > 0.3 * max(lengths) and (not passes or _bend(clip, start, middle, end) > BENT):
                    yield Limb((start, middle, end), lengths, min(lengths) * (UNUSUAL if passes else 1))


def _starts(clip: Clip, path: Sequence[int]) -> Iterator[int]:
    """Where a segment that ends with a path may start: at the parent, or above twist bones that lie along it."""
    yield from path[-2:-1]
    for count in (1, 2):
        if len(path) >= count + 2:
            start, *between, end = path[-count - 2 :]
            whole = clip.distance(start, end)
            inside = (0.3 * whole < clip.distance(start, bone) < 0.7 * whole for bone in between)
            if all(inside) and all(_bend(clip, start, bone, end) < STRAIGHT for bone in between):
                yield start


def _bend(clip: Clip, start: int, middle: int, end: int) -> float:
    first, second = (unit(clip.samples[:, b] - clip.samples[:, a]) for a, b in ((start, middle), (middle, end)))
    return float(np.linalg.norm(np.cross(first, second), axis=1).max())


def _paired(clip: Clip, first: Limb, second: Limb) -> Pair | None:
    if any(abs(a - b) > MIRROR_TOLERANCE * max(a, b) for a, b in zip(first.lengths, second.lengths, strict=True)):
        return None
    starts, fork = (first.joints[0], second.joints[0]), clip.fork(first.joints[0], second.joints[0])
    if fork < 0 or fork in starts or len(clip.lineages[starts[0]]) != len(clip.lineages[starts[1]]):
        return None
    if clip.distance(*starts) < COINCIDENT * first.lengths[0]:
        return None
    path = clip.lineages[starts[0]][len(clip.lineages[fork]) :]
    leads = sum(clip.distance(clip.parents[bone], bone) > COINCIDENT * first.lengths[0] for bone in path[1:])
    return Pair((first, second), fork, 1 + leads) if len(path) < 5 else None


def _hangs_together(clip: Clip, legs: Pair, arms: Pair) -> bool:
    leg_starts, arm_start = {limb.joints[0] for limb in legs.limbs}, arms.limbs[0].joints[0]
    if leg_starts & set(clip.lineages[arm_start]) or clip.fork(legs.fork, arms.fork) < 0:
        return False
    return len(clip.lineages[legs.fork]) < len(clip.lineages[arms.fork]) and not any(
        clip.fork(leg, arm_start) != clip.fork(legs.fork, arms.fork) for leg in leg_starts
    )


def longest_chain(clip: Clip, bone: int) -> list[int]:
    """From a bone down its deepest branch."""
    paths = (path[path.index(bone) :] for path in clip.lineages[bone:] if bone in path)
    return max(paths, key=len)


def find_fingers(clip: Clip, wrist: int) -> dict[str, list[int]]:
    """Each finger's chain. The thumb's knuckle is the nearest to the wrist, and the others follow from it in turn."""
    palm = wrist
    while len(clip.children[palm]) == 1:
        palm = clip.children[palm][0]
    chains = []
    waiting = list(clip.children[palm])
    while waiting:
        bone = waiting.pop()
        branches = [child for child in clip.children[bone] if clip.children[child]]
        if len(branches) > 1:
            waiting += branches
        elif len(chain := phalanges(clip, wrist, longest_chain(clip, bone))) > 1:
            chains.append(chain)
    if not 2 <= len(chains) <= len(FINGERS):
        return {}
    thumb = min(chains, key=lambda chain: clip.distance(wrist, chain[0]))
    others = [chain for chain in chains if chain is not thumb]
    ends = max(combinations(others, 2), key=lambda two: clip.distance(two[0][0], two[1][0]), default=others)
    index = min(ends, key=lambda chain: clip.distance(thumb[0], chain[0]))
    others.sort(key=lambda chain: clip.distance(index[0], chain[0]))
    return dict(zip(FINGERS, [thumb, *others], strict=False))


def phalanges(clip: Clip, wrist: int, chain: list[int], is_thumb: bool = False) -> list[int]:
    """A finger's bones from its knuckle on, without a metacarpal, which is longer than its way from the wrist."""
    while len(chain) > 1 and clip.distance(wrist, chain[0]) < COINCIDENT * clip.distance(*chain[:2]):
        chain = chain[1:]
    if len(chain) > 3 and not is_thumb:
        first, second = clip.distance(*chain[:2]), clip.distance(*chain[1:3])
        if first > clip.distance(wrist, chain[0]) and (first > 1.25 * second or len(chain) > 4):
            return chain[1:]
    return chain
