"""Weights that unposing does not fold.

Raising a lowered arm slides the top of its shoulder towards the neck, each point as far as its share in the arm says.
Where that share changes within a shorter way than the slide, the skin runs over itself.
"""

import numpy as np

from ..model.arrays import Floats
from ..model.kinematics import ancestor_matrix
from ..model.skeleton import Joints
from .surface_graph import SurfaceGraph

SQUEEZE = 0.6  # the most of its length that the surface may lose
WIDEST = 0.18  # metres on an adult: a wider blend would draw the back along with the arm
SHEAR = 0.3  # the cosine between a link and its slide, past which it is stretched, and cannot fold
AROUND = 0.2  # metres on an adult, from the joint
ROUNDS, SETTLED = 150, 0.003  # the second is a share of a point's weight


def limit_slope(table: Floats, patches: SurfaceGraph, joints: Joints, joint: int) -> None:
    """Spread the blend between a joint's limb and the rest, in (patches, bones) weights, just where it is too steep."""
    parent, offsets = joints.parents[joint], patches.centres - joints.positions[joint]
    near = patches.with_links((np.linalg.norm(offsets, axis=1) < AROUND)[patches.links].all(axis=1))
    (first, second), spans = near.links.T, near.spans
    turn = joints.rotations[parent] @ joints.rotations[joint].T - np.eye(3)
    # Halfway through the turn, a point slides square to its offset from the joint.
    slides = offsets[near.links].mean(axis=1) @ (turn - turn.T).T / 2
    reach = np.linalg.norm(offsets[near.links].mean(axis=1) @ turn.T, axis=1) + 1e-6
    lengths = np.linalg.norm(spans, axis=1) + 1e-6
    along = np.einsum("nc,nc->n", spans, slides) / (lengths * np.linalg.norm(slides, axis=1) + 1e-12)
    most, least = SQUEEZE * lengths / reach, lengths / WIDEST
    highest, lowest = np.where(along < SHEAR, most, 9), np.where(along > -SHEAR, -most, -9)
    limb = ancestor_matrix(joints.parents)[:, joint] > 0
    before = table[:, limb].sum(axis=1)
    shares, count = before.astype(float), len(before)
    for _ in range(ROUNDS):
        steps, middles = shares[second] - shares[first], (shares[second] + shares[first]) / 2
        kept = 1 + middles * (1 - middles) * np.trace(turn)  # of its volume by a blend, which unposing undoes
        excess = steps - np.clip(steps, np.minimum(kept * lowest, -least), np.maximum(kept * highest, least))
        if np.abs(excess).max(initial=0) < SETTLED:
            break
        crowds = np.bincount(near.links[excess != 0].ravel(), minlength=count) + 1
        shares += (np.bincount(first, excess, count) - np.bincount(second, excess, count)) / crowds
    rows = np.flatnonzero(np.abs(shares - before) > 1e-4)
    own = table[rows]
    own[:, [joint, parent]] += 1e-4
    for bones, share in (limb, shares[rows, None]), (~limb, 1 - shares[rows, None]):
        own[:, bones] *= share.clip(0, 1) / own[:, bones].sum(axis=1, keepdims=True)
    table[rows] = own
