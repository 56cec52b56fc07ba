"""A first pose for every camera, from the board's corners that pairs of them saw together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from ...geometry.transforms import align, moved
from ...model.arrays import Floats
from .board_observation import BoardObservation

SyncedFrame = Mapping[int, BoardObservation]  # by camera
AGREEMENT = 0.05  # metres between two cameras' ideas of a corner


def board_pose(observation: BoardObservation, corners: Floats) -> Floats:
    """By depth, or by the board's known geometry where depth is missing."""
    return observation.pose if observation.lifted is None else align(corners[observation.ids], observation.lifted)


def link_cameras(frames: Sequence[SyncedFrame], corners: Floats, cameras: int) -> dict[int, Floats]:
    """The poses of the largest group of cameras that the board joins, along their best attested links."""
    pairs = defaultdict(list)
    for frame in frames:
        seen = {camera: moved(board_pose(observation, corners), corners) for camera, observation in frame.items()}
        for one, other in permutations(seen, 2):
            pairs[one, other].append((seen[other], seen[one]))
    links = {pair: _link(np.array(matches)) for pair, matches in pairs.items()}
    return max((_grow(root, links) for root in range(cameras)), key=len)


def _link(matches: Floats) -> tuple[int, Floats]:
    """How many of the (frames, 2, corners, 3) matches agree, and the transform between their two sides."""
    source, target = matches[:, 0], matches[:, 1]
    guesses = [align(*match) for match in matches[:: len(matches) // 12 + 1]]
    errors = np.array([np.linalg.norm(moved(guess, source) - target, axis=2).mean(axis=1) for guess in guesses])
    best = errors[np.minimum(errors, AGREEMENT).sum(axis=1).argmin()]
    agreed = best <= max(AGREEMENT, best.min())
    return int(agreed.sum()), align(source[agreed].reshape(-1, 3), target[agreed].reshape(-1, 3))


def _grow(root: int, links: Mapping[tuple[int, int], tuple[int, Floats]]) -> dict[int, Floats]:
    poses = {root: np.eye(4)}
    while reachable := [pair for pair in links if pair[0] in poses and pair[1] not in poses]:
        known, new = max(reachable, key=lambda pair: links[pair][0])
        poses[new] = poses[known] @ links[known, new][1]
    return poses
