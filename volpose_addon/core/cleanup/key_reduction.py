"""Which keys a motion can do without."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..model.arrays import Floats, Mask
from ..model.kinematics import ancestor_matrix
from ..model.motion import Motion

FLESH = 0.1  # metres: a bone that twists moves no joint, but it moves the skin this far out


def needed_keys(motion: Motion, tolerance: float) -> tuple[Mask, Mask]:
    """(frames,) for the root's place and (frames, joints) for the bones' turns.

    With straight lines between those keys, no end of any bone strays by more than `tolerance` metres.
    """
    parents, count = np.array(motion.parents), len(motion.frames)
    local = motion.rotations[:, parents].swapaxes(2, 3) @ motion.rotations
    local[:, 0] = motion.rotations[:, 0]
    turns = Rotation.from_matrix(local.reshape(-1, 3, 3)).as_quat().reshape(count, -1, 4)
    turns[1:] *= np.cumprod(np.where(np.sum(turns[1:] * turns[:-1], axis=2) < 0, -1, 1), axis=0)[..., None]
    # The root's place rides along as one more channel, the last.
    channels = np.concatenate([turns, np.pad(motion.root, ((0, 0), (0, 1)))[:, None]], axis=1)
    spans = np.linalg.norm(motion.rest_tails[:, None] - motion.rest, axis=2)
    reach = np.maximum((ancestor_matrix(motion.parents) * spans).max(axis=0), FLESH)
    keys = np.zeros(channels.shape[:2], bool)
    keys[[0, -1]] = True
    drawn, own, changed = np.empty_like(channels), np.empty(keys.shape), np.ones(keys.shape[1], bool)
    while True:
        # Most channels are done after a few rounds, so only those that gained a key are drawn again.
        lines = _between(channels[:, changed], keys[:, changed], motion.frames.astype(float))
        bones = lines[:, : changed[:-1].sum()]
        bones /= np.linalg.norm(bones, axis=2, keepdims=True) + 1e-12
        errors = np.linalg.norm(lines - channels[:, changed], axis=2) * np.append(2 * reach, 1)[changed]
        drawn[:, changed], own[:, changed] = lines, errors * ~keys[:, changed]
        guilty = own > tolerance
        if not guilty.any():
            guilty = _blamed(own, _strays(motion, drawn) > tolerance, motion.parents) & ~keys
        if not guilty.any():
            return keys[:, -1], keys[:, :-1]
        changed = guilty.any(axis=0)
        keys[:, changed] |= _worst_between((own * guilty)[:, changed], keys[:, changed]) & guilty[:, changed]


def _between(channels: Floats, keys: Mask, times: Floats) -> Floats:
    rows, columns = np.indices(keys.shape)
    before = np.maximum.accumulate(np.where(keys, rows, 0))
    after = np.minimum.accumulate(np.where(keys, rows, len(keys))[::-1])[::-1]
    share = (times[rows] - times[before]) / np.maximum(times[after] - times[before], 1)
    return channels[before, columns] + share[..., None] * (channels[after, columns] - channels[before, columns])


def _strays(motion: Motion, drawn: Floats) -> Floats:
    """(frames, joints): how far the worse end of each bone is from its place."""
    rotations = Rotation.from_quat(drawn[:, :-1].reshape(-1, 4)).as_matrix().reshape(motion.rotations.shape)
    for joint, parent in enumerate(motion.parents[1:], 1):
        rotations[:, joint] = rotations[:, parent] @ rotations[:, joint]
    heads = replace(motion, root=drawn[:, -1, :3], rotations=rotations).positions - motion.positions
    tails = heads + np.einsum("fjab,jb->fja", rotations - motion.rotations, motion.rest_tails - motion.rest)
    return np.maximum(np.linalg.norm(heads, axis=2), np.linalg.norm(tails, axis=2))


def _blamed(own: Floats, astray: Mask, parents: tuple[int, ...]) -> Mask:
    """For each bone that strays, the channel above it that adds the most error."""
    rows = np.arange(len(own))
    worst = np.full(own.shape, own.shape[1] - 1)
    blamed = np.zeros(own.shape, bool)
    for joint, parent in enumerate(parents):
        worst[:, joint] = np.where(own[:, joint] > own[rows, worst[:, parent]], joint, worst[:, parent])
        blamed[rows[astray[:, joint]], worst[astray[:, joint], joint]] = True
    return blamed


def _worst_between(errors: Floats, keys: Mask) -> Mask:
    flat, starts = errors.T.ravel(), keys.T.ravel()
    peaks = np.maximum.reduceat(flat, np.flatnonzero(starts))[np.cumsum(starts) - 1]
    return (flat == peaks).reshape(keys.T.shape).T
