"""First guesses at a figure that stands upright. Its symmetry gives the heading, and each guesses the neck's height."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from ..body_model.caricature import PREFIX, SPREADS, STRETCHES
from ..body_model.pose import Pose
from ..body_model.template import JOINT, template
from ..model.arrays import Floats
from ..model.rotations import nearest_rotations, plane_across, swing, turn
from ..model.skeleton import LEFT, SIDES, UP

NECKS = (0.38, 0.52, 0.68, 0.84)  # shares of the figure's height
ARMS = (5, 45, 78)  # degrees down from a T-pose
SYMMETRY_ANGLES = np.arange(0, 180, 10), np.arange(-5, 6)  # degrees: coarse, then fine
SYMMETRY_POINTS = 400
SYMMETRIC = 0.0105  # metres; points that lie 2 cm apart give 0.008 by themselves
UPPER_BODY = 0.35  # of the height: above this, walking upsets the symmetry little
_DOLL = {"head_width": 0.17, "head_depth": 0.18, "head_height": 0.18, "width": 0.3, "depth": 0.23}  # metres
_NECK_HEIGHT = 1.5  # metres, of the template's head joint


def upright_starts(points: Floats, up: Floats) -> Iterator[Pose]:
    across = _mirror_normal(points, up)
    lefts = (
        (across, -across) if is_symmetric(points, up) else (across, -across, np.cross(up, across), np.cross(across, up))
    )
    for left, neck, arms in product(lefts, NECKS, ARMS):
        yield standing_in(points, turn((UP, LEFT), (up, left)), neck, arms)


def is_symmetric(points: Floats, up: Floats) -> bool:
    """As a figure is in the pose that it was modelled in."""
    return bool(_asymmetry(points, _mirror_normal(points, up)[None])[0] < SYMMETRIC)


def _mirror_normal(points: Floats, up: Floats) -> Floats:
    """That of the upright plane across which the upper body is most nearly symmetric."""
    heights, best = points @ up, 0.0
    upper = points[heights > heights.min() + UPPER_BODY * np.ptp(heights)]
    for degrees in SYMMETRY_ANGLES:
        angles = best + np.radians(degrees)
        normals = np.column_stack([np.cos(angles), np.sin(angles)]) @ plane_across(up)
        # A body is nearly symmetric front to back too, but is wider than it is deep.
        best = angles[chosen := (_asymmetry(upper, normals) / (upper @ normals.T).std(axis=0)).argmin()]
    return np.asarray(normals[chosen])


def _asymmetry(points: Floats, normals: Floats) -> Floats:
    """For each plane through the middle: the mean distance from a point's mirror image to the nearest point."""
    offsets = (points[:SYMMETRY_POINTS] - points.mean(axis=0)) @ normals.T
    mirrored = points[:SYMMETRY_POINTS, None] - 2 * offsets[..., None] * normals
    return np.asarray(KDTree(points).query(mirrored)[0].mean(axis=0))


def standing_in(points: Floats, heading: Floats, neck: float, arms: float) -> Pose:
    local = points @ heading
    floor, height = local[:, 2].min(), np.ptp(local[:, 2])
    rise, scale = (local[:, 2] - floor) / height, neck * height / _NECK_HEIGHT
    head, belly = local[rise > neck], local[np.abs(rise / neck - 0.5) < 0.12]
    head_low, head_high = np.quantile(head, [0.04, 0.96], axis=0)
    low, high = np.quantile(belly if len(belly) else local, [0.08, 0.92], axis=0)
    depth = high[1] - low[1]
    sizes = {"head_width": min(head_high[0] - head_low[0], 1.2 * (head_high[1] - head_low[1]))}
    sizes |= {"head_depth": head_high[1] - head_low[1], "head_height": head_high[2] - head_low[2]}
    factors = {name: size / scale / _DOLL[name] for name, size in sizes.items()}
    deep, wide = depth / scale / _DOLL["depth"], min(high[0] - low[0], 1.4 * depth) / scale / _DOLL["width"]
    factors |= {f"{part}_{way}": f for part in ("hips", "chest") for way, f in (("width", wide), ("depth", deep))}
    stout = max(np.sqrt(deep * wide), 1)
    factors |= dict.fromkeys(
        (name for name in STRETCHES if "girth" in name or name in ("foot_width", "foot_height")), stout
    )
    factors |= {"leg": stout**-0.6, "trunk": 1 + 1.3 * (1 - stout**-0.6)}
    pose = Pose.usual()
    pose.shape[template().modes(PREFIX)] = (np.array([factors.get(name, 1) for name in STRETCHES]) - 1) / SPREADS
    for side in SIDES:
        pose.angles[[JOINT[f"{side}_{joint}"] for joint in ("hip", "knee", "elbow")], 1] = np.radians([-3, 6, 10])
        pose.angles[JOINT[f"{side}_shoulder"]] = np.radians([0, 0, arms])
    pose = replace(pose, scale=scale).within_sizes()
    place = np.append((low + high)[:2] / 2, floor - pose.skinned(template().body[:500])[:, 2].min())
    pose = replace(pose, place=place)
    nod = swing(UP, (head_low + head_high) / 2 - pose.joints[JOINT["neck"]])
    pose = pose.turned_to({JOINT["upper_chest"]: nearest_rotations(nod + 2 * np.eye(3)), JOINT["head"]: nod})
    return replace(pose.within_limits(), place=heading @ place, heading=heading)
