"""Views of a drawn figure that has been warped to human proportions, in which the network does know it.

A fitted doll says how each part is stretched. Undoing that keeps the figure's own face, clothes and pose.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..body_model.doll import doll_skin, stretches
from ..body_model.pose import Pose
from ..body_model.template import Skin, template
from ..detection.multiview_detection import Subject
from ..model.arrays import Floats
from ..model.keypoints import KEYPOINTS
from ..model.kinematics import blend_bones, transform
from ..triangulation.robust_triangulation import Rays, agreement, find_consensus
from ..views.camera_placement import ViewRig
from .landmarks import Landmarks3D, landmark_skin

VIEWS = ((0, 0), (180, 0), (35, 5), (215, 5), (-35, 5), (145, 5))  # degrees; they suit either sign of the front
DOLL_POINTS = 3000
SPARSER = 1.3  # than the scan's points, where a short limb has been drawn out
AGREEING = 0.08  # metres between a keypoint and the doll's, at which it counts half


@dataclass(frozen=True)
class Recognition:
    support: float  # from 0 to 1: how plainly the views show the doll's keypoints where the doll has them
    landmarks: Landmarks3D  # where the views have them, on the figure as it was drawn


def recognise(doll: Pose, subject: Subject, seen_from: Floats | None) -> Recognition:
    human, skin = replace(doll, shape=0 * doll.shape, scale=1.0), doll_skin(doll, DOLL_POINTS)
    unstretched = human.linear @ np.linalg.inv(doll.linear @ stretches(doll))
    nearest = KDTree(doll.skinned(skin)).query(subject.cloud.points, eps=0.5)[1]
    points = transform(_warp(skin, unstretched, doll, human)[nearest], subject.cloud.points)
    warped = replace(subject, cloud=replace(subject.cloud, points=points), spacing=SPARSER * subject.spacing)
    keypoints = Landmarks3D.of(human).places[: len(KEYPOINTS)]
    view_rig = ViewRig.at(keypoints, human.skinned(template().body[:500]))
    views = warped.see(view_rig, view_rig.cameras(VIEWS, seen_from))
    misses = [view.camera.pixel * (view.camera.project(keypoints)[:, :2] - view.detection.points) for view in views]
    found = Landmarks3D.from_keypoints(find_consensus(Rays.back_project(views), keypoints).points)
    places = transform(_warp(landmark_skin(), np.linalg.inv(unstretched), human, doll), found.places)
    support = np.mean(agreement(np.linalg.norm(misses, axis=-1), AGREEING) * [view.detection.scores for view in views])
    return Recognition(float(support), replace(found, places=places))


def _warp(skin: Skin, linear: Floats, start: Pose, end: Pose) -> Floats:
    return blend_bones(skin.weights, linear, start.joints, end.joints)
