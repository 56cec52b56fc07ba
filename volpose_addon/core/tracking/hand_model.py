"""The performer's hands, on the subject model's skeleton, and the points of a frame that are theirs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..body_fit.hands import CUFF, HAND_SIZE, HAND_TOLERANCE, HAND_VOXEL, finger_bones
from ..body_fit.icp_term import SurfaceTerm
from ..body_model.correspondences import Correspondences
from ..body_model.joint_limits import ANCESTORS
from ..body_model.pose import Pose, PosedSkin
from ..body_model.template import JOINT, BindPose, Skin, template
from ..geometry.point_cloud import point_spacing
from ..model.arrays import Floats
from ..model.rotations import unit
from ..model.skeleton import BODY_JOINTS, SIDES
from ..scan.outer_surface import find_outer_surface
from .subject_model import SubjectModel

# Lengths are in metres on an adult.
MODES = ("size_hand", "layer_hand")
ARM = 3  # bones, which come before the fingers'
BONES = [[JOINT[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist")] + finger_bones(side) for side in SIDES]
KNUCKLES = [JOINT[f"{side}_middle_1"] for side in SIDES]
REACH, SPACING = 0.15, 0.0045  # of a close-up round a knuckle
FOREARM = 0.04  # that is kept while normals are found, so that the hand has no open end near it
BODY_SPACING, ON_THE_BODY = 0.02, 0.008
COARSEST = 0.0075  # between points, past which fingers would only be guessed
FEWEST_POINTS, MOST_POINTS = 100, 700


@dataclass(frozen=True)
class HandModel:
    subject: SubjectModel
    bind_pose: BindPose  # whose modes are those of the hands' size
    skins: tuple[Skin, ...]  # by side, in a T-pose
    shape: Floats  # (modes,)
    size: float  # the performer's height, as a share of an adult's
    seen_from: Floats | None  # (3,), for frames from one side

    @classmethod
    def of(cls, subject: SubjectModel, body: Pose, shape: Floats, size: float, seen_from: Floats | None) -> "HandModel":
        """With the hands of the fitted `body`, changed by a `shape`."""
        flat = replace(body, place=np.zeros(3), heading=np.eye(3), angles=np.zeros_like(body.angles))
        reshaped = [replace(flat, shape=flat.shape + np.eye(len(flat.shape))[m]) for m in template().modes(*MODES)]

        def modes(skin: Skin) -> Floats:
            return np.stack([each.skinned(skin) - flat.skinned(skin) for each in reshaped], axis=-1)

        shifts, skins, rig = subject.rest - flat.joints, [], subject.bind_pose
        for side in SIDES:
            # Refining the model moves the wrist's centre and leaves the skin, so the palm goes with the knuckles.
            own, posed = shifts.copy(), flat.posed(skin := template().hands[side])
            own[: len(BODY_JOINTS)] = shifts[finger_bones(side)[::3]].mean(axis=0)
            points = (posed.points + skin.weights @ own).astype(np.float32)
            skins.append(Skin(points, posed.normals(), skin.weights, modes(skin)))
        joints, tails = (replace(getattr(rig, n), modes=modes(getattr(template(), n))) for n in ("joints", "tails"))
        return cls(subject, replace(rig, joints=joints, tails=tails), tuple(skins), shape, size, seen_from)

    @cached_property
    def finger_shares(self) -> list[Floats]:
        """By side, (fingers, points): weights that average over each finger's skin beyond its middle joint."""
        ends = (np.reshape(bones[ARM:], (-1, 3))[:, 1:] for bones in BONES)
        masks = ((skin.bones == own[..., None]).any(axis=1) for skin, own in zip(self.skins, ends, strict=True))
        return [mask / mask.sum(axis=1, keepdims=True) for mask in masks]

    def posed_like(self, pose: Pose) -> Pose:
        return Pose(pose.place, pose.heading, pose.angles, shape=self.shape, bind_pose=self.bind_pose)

    def terms(self, body: Pose, guesses: Sequence[Pose], close_ups: Sequence[Floats]) -> list[SurfaceTerm | None]:
        """By side: None where a frame has too few points on that hand to show fingers."""
        posed = body.posed(self.subject.skin)
        return [self._term(side, posed, *each) for side, each in enumerate(zip(guesses, close_ups, strict=True))]

    def _term(self, side: int, body: PosedSkin, guess: Pose, points: Floats) -> SurfaceTerm | None:
        elbow, wrist, knuckle = guess.joints[[*BONES[side][1:ARM], KNUCKLES[side]]].astype(np.float32)
        outwards, size = unit(unit(knuckle - wrist) + unit(wrist - elbow)), np.float32(self.size)
        points = self._off_the_body(side, body, guess, points[(points - wrist) @ outwards > -FOREARM * size])
        points = (points - knuckle) / size
        if len(points) < FEWEST_POINTS or (spacing := point_spacing(points)) > COARSEST:
            return None
        outer = find_outer_surface(points, spacing, HAND_VOXEL)
        points = outer.points * size + knuckle
        own = np.flatnonzero((points - wrist) @ outwards > -CUFF * size)[:MOST_POINTS]
        if len(own) < FEWEST_POINTS:
            return None
        normals = outer.normals[own]
        if self.seen_from is not None:
            normals = normals * np.sign(normals @ self.seen_from)[:, None]
        apart, tolerance = 1.3 * max(HAND_VOXEL, spacing) * self.size, HAND_TOLERANCE * self.size
        return SurfaceTerm(
            self.skins[side], points[own], normals, apart, tolerance, self.seen_from, HAND_SIZE * self.size
        )

    def _off_the_body(self, side: int, body: PosedSkin, guess: Pose, points: Floats) -> Floats:
        """Without what lies on the rest of the body, which would also hide the hand."""
        offsets = body.points - guess.joints[KNUCKLES[side]].astype(np.float32)
        is_near = np.einsum("nc,nc->n", offsets, offsets) < ((REACH + BODY_SPACING) * self.size) ** 2
        others = np.flatnonzero(is_near & (ANCESTORS[body.skin.bones, BONES[side][1]] == 0))
        if not len(others) or not len(points):
            return points
        gaps, nearest = KDTree(body.points[others]).query(points, distance_upper_bound=1.5 * BODY_SPACING * self.size)
        near = np.flatnonzero(np.isfinite(gaps))
        partners = others[nearest[near]]
        offsets, spacing = body.points[partners] - points[near], BODY_SPACING * self.size
        to_body = Correspondences.of(partners, offsets, body.normals(partners), spacing).distances
        to_hand = KDTree(guess.skinned(self.skins[side])).query(points[near])[0] - HAND_VOXEL / 2 * self.size
        return np.delete(points, near[(to_body < ON_THE_BODY * self.size) & (to_body < to_hand)], axis=0)
