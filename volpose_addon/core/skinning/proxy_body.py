"""What a scan takes its weights from: points on a simple body that stands in the scan's pose."""

from dataclasses import dataclass, replace

import numpy as np

from ..body_model.doll import doll_skin
from ..body_model.pose import Pose
from ..body_model.template import template
from ..geometry.point_cloud import sample
from ..model.arrays import Floats, Indices, Mask
from ..model.rotations import frame, unit
from ..model.skeleton import Joints, Role, kind_of
from ..model.surface import Surface

ADULT_LIMBS = 2.72  # metres: both arms and both legs, end to end
SPACING = 0.025  # metres between a capsule's points
DOLL_POINTS = 6000
TRUNK = ("pelvis", "spine", "chest", "upper_chest")
TRUNK_WIDTH = 1.4  # of its depth
# Metres on an adult, as a first guess.
_RADII = {"neck": 0.055, "head": 0.09, "clavicle": 0.06, "shoulder": 0.05, "elbow": 0.04, "wrist": 0.03}
_RADII |= {"hip": 0.08, "knee": 0.055, "ankle": 0.04, "toe": 0.03} | dict.fromkeys(TRUNK, 0.11)


@dataclass(frozen=True)
class ProxyBody:
    points: Floats  # (n, 3)
    normals: Floats  # (n, 3)
    weights: Floats  # (n, joints)
    is_doll: bool = False  # a caricature's, which cannot say what a figure holds, or lacks

    def slid(self, joints: Joints, moved: Joints) -> "ProxyBody":
        """With its weights carried along the surface after joints that have moved."""
        shares = _along(self.points, joints.positions, joints.tails)[..., None]
        shifts = (1 - shares) * (moved.positions - joints.positions) + shares * (moved.tails - joints.tails)
        along = unit(joints.tails - joints.positions)
        slides = self.weights * np.einsum("njc,jc->nj", shifts, along)
        return replace(self, points=self.points + slides @ along)

    def within(self, joints: Joints) -> "ProxyBody":
        """Without the parts that the body lacks."""
        if not joints.skeleton.extents:
            return self
        own = within_extents(self.points, self.weights.argmax(axis=1), joints)
        return replace(self, points=self.points[own], normals=self.normals[own], weights=self.weights[own])


def within_extents(points: Floats, bones: Indices, joints: Joints) -> Mask:
    """Which points of a whole body, each on one of its bones, lie on the parts that this one has."""
    if not joints.skeleton.extents:
        return np.ones(len(points), bool)
    shares, extents = _along(points, joints.positions, joints.tails), np.array(joints.skeleton.extents)
    shares = np.where(joints.skeleton.having(Role.TRUNK), 1 - shares, shares)[np.arange(len(points)), bones]
    return (shares <= extents[bones]) & (extents[bones] > 0)


def body_size(joints: Joints) -> float:
    """As a share of an adult's."""
    limbs = [kind_of(name) in ("shoulder", "elbow", "hip", "knee") for name in joints.names]
    return float(np.linalg.norm(joints.tails - joints.positions, axis=1)[limbs].sum() / ADULT_LIMBS)


def template_proxy(body: Pose) -> ProxyBody:
    """The fitted template."""
    whole = template()
    skin = doll_skin(body, DOLL_POINTS) if body.is_caricature else sum(whole.hands.values(), whole.body)
    centred = replace(body, place=np.zeros(3))  # far from the origin, the template's rounded weights would show
    normals = unit(np.einsum("nij,nj->ni", centred.blend(skin)[..., :3], skin.normals))
    return ProxyBody(centred.skinned(skin) + body.place, normals, skin.weights, body.is_caricature)


def capsule_proxy(surface: Surface, joints: Joints) -> ProxyBody:
    """A capsule round each bone, as thick as the surface is there."""
    size, kinds = body_size(joints), [kind_of(name) for name in joints.names]
    usual = size * np.array([_RADII.get(kind, 0.009) for kind in kinds])
    # Each bone's own space, in which the trunk is as wide as it is deep.
    squeezes = np.array([np.diag([1 / TRUNK_WIDTH if kind in TRUNK else 1, 1, 1]) for kind in kinds])
    inwards = squeezes @ joints.rotations.swapaxes(1, 2)
    spans = np.einsum("jab,jb->ja", inwards, joints.tails - joints.positions)
    # A capsule's round end would stand far out of the top of the head and the chest.
    spans *= np.array([{"head": 0.55, "upper_chest": 0.3}.get(kind, 1) for kind in kinds])[:, None]

    def distances(points: Floats) -> Floats:
        local = np.einsum("jab,njb->nja", inwards, points[:, None] - joints.positions, optimize=True)
        shares = np.clip(np.sum(local * spans, axis=2) / (np.sum(spans**2, axis=1) + 1e-12), 0, 1)
        return np.linalg.norm(local - shares[..., None] * spans, axis=2)

    reach, radii = distances(sample(surface, 4000).points), usual
    for _ in range(2):
        owners = np.abs(reach - radii).argmin(axis=1)
        found = [np.median(np.append(reach[owners == bone, bone], radii[bone])) for bone in range(len(kinds))]
        radii = np.clip(found, 0.7 * usual, 1.3 * usual)
    capsules = [_capsule(span, radius, SPACING * size) for span, radius in zip(spans, radii, strict=True)]
    owners = np.repeat(np.arange(len(kinds)), [len(points) for points, _ in capsules])
    points, normals = (np.concatenate(arrays) for arrays in zip(*capsules, strict=True))
    points = joints.positions[owners] + np.einsum("nab,nb->na", np.linalg.inv(inwards)[owners], points)
    normals = unit(np.einsum("nba,nb->na", inwards[owners], normals))
    gaps = distances(points) - radii
    family = np.eye(len(kinds), dtype=bool)
    family[np.arange(1, len(kinds)), joints.parents[1:]] = True
    family = (family | family.T)[owners]
    outer = np.where(family, gaps, 0).min(axis=1) > -0.1 * radii[owners]
    weights = family * np.exp(-np.square(gaps / (0.35 * np.minimum(radii, radii[owners, None]))))
    return ProxyBody(points[outer], normals[outer], (weights / weights.sum(axis=1, keepdims=True))[outer])


def _capsule(span: Floats, radius: float, spacing: float) -> tuple[Floats, Floats]:
    """Evenly spread points and their normals, round the line from the origin to `span`."""
    length = float(np.linalg.norm(span))
    count = int(2 * np.pi * radius * (length + 2 * radius) / spacing**2) + 8
    # Equal steps along the axis cover equal areas of a cylinder and of a sphere alike.
    heights = (np.arange(count) + 0.5) / count * (length + 2 * radius) - radius
    on_axis, angles = np.clip(heights, 0, length), np.arange(count) * np.pi * (3 - np.sqrt(5))
    rise = (heights - on_axis) / radius
    normals = np.column_stack([rise, np.sqrt(1 - rise**2) * np.cos(angles), np.sqrt(1 - rise**2) * np.sin(angles)])
    normals = normals @ frame(span + 1e-9, np.array([0.3, -0.8, 0.5])).T
    return on_axis[:, None] * unit(span) + radius * normals, normals


def _along(points: Floats, heads: Floats, tails: Floats) -> Floats:
    """(n, bones): how far along each bone each point lies, from 0 to 1."""
    spans = tails - heads
    return np.clip((points @ spans.T - np.sum(heads * spans, axis=1)) / (np.sum(spans**2, axis=1) + 1e-12), 0, 1)
