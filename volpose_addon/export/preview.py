"""Skeletons drawn over pictures of the scan."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..core.estimate import Estimate, View
from ..core.model.arrays import Bytes, Floats
from ..core.model.messages import joint_labels
from ..core.model.skeleton import FINGER_JOINTS, FRONT, HUMAN, PAPER_JOINTS, UP, Joints
from ..core.model.surface import Surface
from ..core.views import shading
from ..formats.atomic import atomic_path

SIDE_COLOURS = {"left": (70, 160, 255), "right": (90, 230, 110)}
TRUNK_COLOUR = (255, 255, 255)
DOUBT_COLOUR = (255, 60, 230)
OUTLINE = (20, 20, 20)
THUMBNAIL = 256  # pixels
HEIGHT = 900  # pixels
MARGIN = 0.22  # metres round the joints
_CAPTION = 34  # pixels


def view_picture(view: View) -> Bytes:
    """A view as a square, with the 2D skeleton that the network found in it."""
    size = np.array(view.picture.shape[1::-1])
    scale = THUMBNAIL / size.max()
    shift = (THUMBNAIL - scale * size) / 2
    square = cv2.warpAffine(
        np.ascontiguousarray(view.picture),
        np.column_stack([scale * np.eye(2), shift]),
        (THUMBNAIL, THUMBNAIL),
        borderValue=shading.BACKGROUND,
    ).astype(np.uint8)
    ends = view.keypoints * scale + shift
    _draw_bones(square, PAPER_JOINTS, ends, ends[_links(PAPER_JOINTS)])
    return square


def write_preview(path: Path, surface: Surface, estimate: Estimate, at_rest: Surface | None) -> None:
    picture = preview_picture(surface, estimate, at_rest)
    with atomic_path(path) as temporary:
        temporary.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())


def preview_picture(surface: Surface, estimate: Estimate, at_rest: Surface | None = None) -> Bytes:
    """The skeleton over the scan, from the front and from the person's left. Doubtful joints are ringed.

    The character `at_rest` stands beside them.
    """
    from ..core.geometry.camera import framing
    from ..core.scan.segmentation import drop_nonfinite
    from ..core.views.projection import project_surface

    joints, front, surface = estimate.joints.without_absent(), facing(estimate.joints), drop_nonfinite(surface)
    ends = np.concatenate([joints.positions, joints.tails])
    pixel = (np.ptp(ends, axis=0).max() + 2 * MARGIN) / HEIGHT
    backs = (front, np.cross([0, 0, 1], front))
    cameras = [framing(ends, back, np.array([0.0, 0.0, 1.0]), pixel, MARGIN) for back in backs]
    # Stepping back lets in whatever stands out in front of the joints, such as a skirt or a pack.
    middle = ends.mean(axis=0)
    cameras = [replace(camera, position=camera.position - camera.direction - middle) for camera in cameras]
    placed = replace(surface, points=estimate.placement.to_metres(surface.points) - middle)
    pictures = project_surface(placed, cameras)
    for picture, camera in zip(pictures, cameras, strict=True):
        _draw_skeleton(picture, joints, camera.project(ends - middle)[:, :2])
    if at_rest is not None:
        corners = np.array([at_rest.points.min(axis=0), at_rest.points.max(axis=0)])
        rows, span = len(pictures[0]), np.ptp(corners, axis=0).max() + MARGIN
        camera = framing(corners, FRONT, UP, span / HEIGHT, MARGIN / 2)
        (picture,) = project_surface(at_rest, [camera])
        size = round(picture.shape[1] * rows / len(picture)), rows
        pictures.append(np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8))
    return _captioned(np.hstack(pictures), joints.doubtful)


def facing(joints: Joints) -> Floats:
    """The level direction from which a person's left and right are best told apart."""
    at = dict(zip(joints.names, joints.positions, strict=True))
    leftwards = at["left_hip"] + at["left_shoulder"] - at["right_hip"] - at["right_shoulder"]
    front = np.cross(leftwards, [0, 0, 1])
    if np.linalg.norm(front) < 0.5 * np.linalg.norm(leftwards):  # lying on one side
        front = np.cross(leftwards, at["neck"] - at["pelvis"]) * [1, 1, 0]
    return front / np.linalg.norm(front)


def _links(names: tuple[str, ...]) -> list[int]:
    """The joint that each is drawn to: its parent, but the neck for a shoulder that has only the pelvis."""
    pairs = zip(names, HUMAN.only(names).parents, strict=True)
    return [names.index("neck") if "shoulder" in name and parent == 0 else max(parent, 0) for name, parent in pairs]


def _draw_skeleton(picture: Bytes, joints: Joints, ends: Floats) -> None:
    heads, tails = np.split(ends, 2)
    _draw_bones(picture, joints.names * 2, np.tile(heads, (2, 1)), np.r_[heads[_links(joints.names)], tails])
    for name in joints.doubtful:
        radius = 4 if name in FINGER_JOINTS else 12
        cv2.circle(picture, _pixel(heads[joints.names.index(name)]), radius, DOUBT_COLOUR, radius // 4, cv2.LINE_AA)


def _draw_bones(picture: Bytes, names: Sequence[str], joints: Floats, others: Floats) -> None:
    for outlined in (True, False):
        for name, joint, other in zip(names, joints, others, strict=True):
            colour = OUTLINE if outlined else SIDE_COLOURS.get(name.partition("_")[0], TRUNK_COLOUR)
            width = (1 if name in FINGER_JOINTS else 2) + outlined
            cv2.line(picture, _pixel(joint), _pixel(other), colour, width, cv2.LINE_AA)
            cv2.circle(picture, _pixel(joint), 2 * width - outlined, colour, -1, cv2.LINE_AA)


def _captioned(picture: Bytes, doubtful: Sequence[str]) -> Bytes:
    picture = np.pad(picture, ((0, _CAPTION), (0, 0), (0, 0)))
    words = [*SIDE_COLOURS.items(), (f"doubtful: {', '.join(joint_labels(doubtful)) or 'none'}", DOUBT_COLOUR)]
    for column, (text, colour) in zip((10, 50, 105), words, strict=True):
        cv2.putText(picture, text, (column, len(picture) - 12), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
    return picture


def _pixel(point: Floats) -> tuple[int, int]:
    column, row = np.nan_to_num(point).clip(-1e4, 1e4)
    return int(column), int(row)
