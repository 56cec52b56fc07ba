"""The paper's refinement: cut the limb at a joint, cluster the cut, and take the centre of its ring."""

from dataclasses import dataclass

import numpy as np

from ..geometry.dbscan import dbscan
from ..model.arrays import Floats
from ..model.rotations import plane_across, unit
from ..model.settings import Settings
from ..model.skeleton import PAPER_JOINTS, SIDES
from ..scan.outer_surface import OuterSurface

# A joint, the joints that its two bones lead to, and the widest that its ring can be on an adult, in metres.
# The trunk's joints, shoulders and hips have no ring of their own.
RINGS = {
    f"{side}_{joint}": (f"{side}_{before}", after and f"{side}_{after}", widest)
    for side in SIDES
    for joint, before, after, widest in (
        ("elbow", "shoulder", "wrist", 0.075),
        ("wrist", "elbow", None, 0.055),
        ("knee", "hip", "ankle", 0.095),
        ("ankle", "knee", None, 0.085),
    )
}
NARROWEST = 0.012  # metres
REACH = 2.0  # widest radii from the joint, past which points cannot belong to its ring
LARGEST_GAP = np.radians(130)  # a ring that is more open than this is partial
ROUGHEST = 0.3  # of the radius: points that stray further from their circle are several parts merged
SPHERE_SLIDE = 0.01  # metres that a sphere's centre may leave the plane, as a thin slab hardly fixes it
CLOTH_SAG = 0.2  # of a ring's radius: how far its centre may be from the limb's
RAY_ERROR = 0.018  # metres: the same for the rays' crossing
SKIN = 0.012  # metres that a joint lies under the surface at least


@dataclass(frozen=True)
class Section:
    """A limb cut through at one joint."""

    cluster: Floats  # (n, 3)
    centre: Floats  # (3,), of the fitted circle or sphere
    normal: Floats  # (3,), of the cutting plane
    radius: float
    used: bool  # False where the ring is partial or merges with another part


@dataclass(frozen=True)
class Circle:
    centre: Floats
    radius: float


def fit_round(points: Floats) -> Circle:
    """The least-squares circle through (n, 2) points, or sphere through (n, 3)."""
    design = np.column_stack([2 * points, np.ones(len(points))])
    solution = np.linalg.lstsq(design, np.square(points).sum(axis=1), rcond=None)[0]
    centre = solution[:-1]
    return Circle(centre, float(np.sqrt(max(solution[-1] + centre @ centre, 0))))


def bisector_normal(before: Floats, joint: Floats, after: Floats | None) -> Floats:
    """Of the plane that halves the angle between a joint's bones, or lies across its only one."""
    return unit(unit(joint - before) + (0 if after is None else unit(after - joint)))


def cut(
    points: Floats, joint: Floats, normal: Floats, widest: float, settings: Settings, size: float
) -> Section | None:
    """The cross-section at one joint. `size` turns the settings' metres into an adult's."""
    axes = np.vstack([plane_across(normal), normal])
    slab = points[np.abs(points @ normal.astype(points.dtype) - joint @ normal) < settings.slab / size]
    local = (slab - joint) @ axes.T
    local = local[np.linalg.norm(local[:, :2], axis=1) < REACH * widest]
    if len(local) < 8:
        return None
    labels = dbscan(local, settings.cluster_radius / size, settings.cluster_points)
    clusters = [local[labels == label] for label in np.flatnonzero(np.bincount(labels + 1)[1:] >= 8)]
    if not clusters:
        return None
    cluster = min(clusters, key=lambda c: np.linalg.norm(c[:, :2].mean(axis=0)) + 0.3 / len(c))
    if settings.section == "sphere":
        ring = fit_round(cluster)
        centre = np.append(ring.centre[:2], np.clip(ring.centre[2], -SPHERE_SLIDE, SPHERE_SLIDE))
    else:
        ring = fit_round(cluster[:, :2])
        centre = np.append(ring.centre, 0)
    used = NARROWEST < ring.radius < widest and _is_whole(cluster[:, :2] - centre[:2])
    return Section(cluster @ axes + joint, centre @ axes + joint, normal, ring.radius, used)


def _is_whole(spokes: Floats) -> bool:
    angles = np.sort(np.arctan2(spokes[:, 1], spokes[:, 0]))
    lengths = np.linalg.norm(spokes, axis=1)
    gap = np.diff(angles, append=angles[0] + 2 * np.pi).max()
    return bool(gap < LARGEST_GAP and lengths.std() < ROUGHEST * lengths.mean())


def refine(
    positions: Floats, points: Floats, outer: OuterSurface, settings: Settings, size: float
) -> tuple[Floats, dict[str, Section]]:
    """The (15, 3) joints centred in their limbs and inside the body, and the sections that show why."""
    at = dict(zip(PAPER_JOINTS, positions, strict=True))
    sections = {}
    for name, (before, after, widest) in RINGS.items():
        normal = bisector_normal(at[before], at[name], at[after] if after else None)
        if section := cut(points, at[name], normal, widest, settings, size):
            sections[name] = section
    at |= {name: _centred(at[name], section) for name, section in sections.items() if section.used}
    return push_inside(np.array(list(at.values())), outer), sections


def _centred(joint: Floats, section: Section) -> Floats:
    """Between the rays' crossing and the ring's centre, nearer to whichever is surer.

    A wide or lumpy ring is cloth that hangs off the limb, and its centre is not the limb's.
    """
    spokes = np.linalg.norm(np.cross(section.cluster - section.centre, section.normal), axis=1)
    ring_error = CLOTH_SAG * section.radius + spokes.std()
    return joint + (section.centre - joint) * RAY_ERROR**2 / (RAY_ERROR**2 + ring_error**2)


def push_inside(positions: Floats, outer: OuterSurface) -> Floats:
    """Joints that lie outside the surface or on it, moved to the nearest place under it."""
    positions = positions.copy()
    for index in np.flatnonzero(outer.depth_of(positions) < SKIN):
        nearest = outer.tree.query(positions[index], 40)[1]
        candidates = outer.points[nearest] - 1.5 * SKIN * outer.normals[nearest]
        shallowness = np.maximum(SKIN - outer.depth_of(candidates), 0)
        positions[index] = candidates[
            np.argmin(np.linalg.norm(candidates - positions[index], axis=1) + 5 * shallowness)
        ]
    return positions
