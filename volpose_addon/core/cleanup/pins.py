"""An artist's pins on a take, met by inverse kinematics and faded out over the neighbouring frames."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..body_model.joint_limits import AXES, SPREAD
from ..body_model.template import JOINT
from ..geometry.transforms import moved
from ..model.arrays import Floats
from ..model.corrections import Pins
from ..model.kinematics import ancestor_matrix
from ..model.motion import Motion

REACH = 0.35  # seconds each way over which a pin fades
FADED_WEIGHT = 0.05  # of a pin on its neighbouring frames, where it gives way to their own pins
ROOT_TURN, ROOT_SHIFT = 0.05, 0.01  # radians and metres: the pelvis gives way about as readily as the spine
SLACK = 0.002  # metres: the damping of each step, which keeps a straight limb from snapping
LONGEST_STEP = 0.05  # metres
ITERATIONS = 25


def moved_pins(pins: Pins, matrix: Floats) -> Pins:
    return {
        number: {joint: moved(matrix, np.array(place, float)).tolist() for joint, place in places.items()}
        for number, places in pins.items()
    }


def hold_pins(motion: Motion, pins: Pins) -> Motion:
    """All pins are solved for together, so that none undoes another."""
    joints = sorted({motion.names.index(joint) for places in pins.values() for joint in places})
    if not joints:
        return motion
    shifts, weights = np.split(np.stack([_faded(motion, pins, joint) for joint in joints], axis=1), [3], axis=2)
    near = np.flatnonzero(weights.any(axis=(1, 2)))
    part = motion.with_rows({name: rows[near] for name, rows in motion.by_frame.items()})
    targets = part.positions[:, joints] + shifts[near]
    for _ in range(ITERATIONS):
        part = _damped_least_squares_step(part, joints, targets, weights[near])
    root, rotations = motion.root.copy(), motion.rotations.copy()
    root[near], rotations[near] = part.root, part.rotations
    return replace(motion, root=root, rotations=rotations)


def _faded(motion: Motion, pins: Pins, joint: int) -> Floats:
    """(frames, 4): how far a joint is to move, and how firmly. A pin has faded away by that joint's next one."""
    name, reach = motion.names[joint], REACH * motion.fps
    numbers = sorted(number for number, places in pins.items() if name in places and number in motion.frames)
    gaps = np.minimum(np.diff([-np.inf, *numbers, np.inf]), reach)
    table = np.zeros((len(motion.frames), 4))
    for number, before, after in zip(numbers, gaps, gaps[1:], strict=False):
        away = np.abs(motion.frames - number) / np.where(motion.frames < number, before, after)
        shift = pins[number][name] - motion.positions[away.argmin(), joint]
        table += np.where(away < 1, np.cos(away * np.pi / 2) ** 2, 0)[:, None] * np.append(shift, 1)
    table[~np.isin(motion.frames, numbers), 3] *= FADED_WEIGHT
    return table


def _damped_least_squares_step(motion: Motion, joints: list[int], targets: Floats, weights: Floats) -> Motion:
    """Each joint turns about its own axes as freely as a body's does, so that an elbow stays a hinge."""
    rows, parents, at = [JOINT.get(name, 0) for name in motion.names], np.maximum(motion.parents, 0), motion.positions
    spread = np.vstack([np.full(3, ROOT_TURN), SPREAD[rows][1:]])
    # A bone twists about itself, and bends and leans in its parent's frame.
    carriers = np.stack([motion.rotations, *[motion.rotations[:, parents]] * 2], axis=2)
    axes = np.einsum("fbkxy,bky->fbkx", carriers, AXES[rows]) * spread[..., None]
    levers = (at[:, joints, None] - at[:, None]) * ancestor_matrix(motion.parents)[joints][..., None]
    turning = np.cross(axes[:, None], levers[:, :, :, None]).reshape(len(at), len(joints), -1, 3).swapaxes(2, 3)
    shifting = np.broadcast_to(ROOT_SHIFT * np.eye(3), (*turning.shape[:2], 3, 3))
    jacobian = (np.concatenate([shifting, turning], axis=3) * weights[..., None]).reshape(len(at), 3 * len(joints), -1)
    residuals = targets - at[:, joints]
    residuals *= weights * LONGEST_STEP / np.maximum(np.linalg.norm(residuals, axis=2, keepdims=True), LONGEST_STEP)
    normal = jacobian @ jacobian.swapaxes(1, 2) + SLACK**2 * np.eye(3 * len(joints))
    steps = (jacobian.swapaxes(1, 2) @ np.linalg.solve(normal, residuals.reshape(len(at), -1, 1)))[..., 0]
    turns = ancestor_matrix(motion.parents) @ np.einsum("fbk,fbkx->fbx", steps[:, 3:].reshape(len(at), -1, 3), axes)
    rotations = Rotation.from_rotvec(turns.reshape(-1, 3)).as_matrix().reshape(motion.rotations.shape)
    return replace(motion, root=motion.root + ROOT_SHIFT * steps[:, :3], rotations=rotations @ motion.rotations)
