"""Weights for any surface: first the limb that each patch is on, then that limb's weights, evened along it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..model.arrays import Floats, Indices, Mask
from ..model.kinematics import ancestor_matrix, transform
from ..model.parallel import one_blas_thread
from ..model.rotations import unit
from ..model.skeleton import FINGER_JOINTS, SIDES, Joints, kind_of
from ..model.surface import Surface
from .folds import limit_slope
from .garments import find_drapes, find_mane, find_sheets, find_skirt, share_between_legs
from .props_and_scenery import find_floor, find_props, find_scenery
from .proxy_body import ProxyBody, body_size
from .rest_pose import SPREAD, blend_between, sharpen_weights, stance, unposed
from .surface_graph import SurfaceGraph, surface_graph
from .weights import Weights

# Lengths are in metres on an adult.
TURN = 0.03  # a proxy's point that faces a right angle away counts as 1.4 times this much further off
DOUBT = 0.012  # between two limbs whose distances differ by less, the surface around decides
LIMB_REACH, DOLL_REACH = 0.04, 0.1
SNUG = 0.035  # a patch further than this from the proxy takes its weights from its neighbours
WEIGHT_REACH, HAND_REACH, CLOTH_REACH = 0.016, 0.005, 0.06
TORN = 0.07  # two patches that part by this much as the limbs spread were only touching
SKIRT_HOLD = 0.5  # the least confidence in a skirt's weights, however loose it hangs
LEG_HOLD = 30.0  # times as much where a leg comes out of it, or its skin would stretch with the cloth
ARMPIT = (0.03, 0.1)  # down the arm, where the blend with the trunk fades out
FIST = 0.16  # the mean strain past which opening a hand would ruin it
DOLL_RADIUS = 0.3  # of the points of a stout figure that has about the area of an adult, from their middle
SPARE_BONES = 3
_PARTS = {"head": "head", "shoulder": "arm", "elbow": "forearm", "wrist": "hand", "hip": "thigh", "knee": "shin"}
_PARTS |= {"ankle": "foot", "toe": "foot"}
PARTS = (
    "trunk",
    "head",
    *(f"{side}_{p}" for side in SIDES for p in ("arm", "forearm", "hand", "thigh", "shin", "foot")),
)


@dataclass(frozen=True)
class Binding:
    weights: Weights
    scenery: Mask  # (points,): floor and strays, which follow the pelvis
    parts: Indices  # (points,): the body part that each point was given to, as an index into PARTS
    skirt: Mask | None = None  # (points,): cloth that hangs round both legs, where `bind` has found any


def bind(surface: Surface, joints: Joints, proxy: ProxyBody, influences: int = 4) -> Binding:
    """Weights for every point of a surface, which is in metres and in the same pose as the joints and the proxy."""
    surface, joints, proxy = normalised(surface, joints, proxy)
    with one_blas_thread():
        patches, scenery = _graph_and_scenery(surface, joints, proxy)
        table, parts, skirt, patches = _patch_weights(surface, patches, joints, proxy, scenery)
        weights = _interpolated(surface.points, patches, table, influences)
        own = patches.of_point
        return Binding(weights, scenery[own], parts.astype(np.int8)[own], skirt[own] if skirt.any() else None)


def scenery_in(surface: Surface, joints: Joints, proxy: ProxyBody) -> Mask:
    """What `bind` would take for scenery."""
    patches, scenery = _graph_and_scenery(*normalised(surface, joints, proxy))
    return scenery[patches.of_point]


def normalised(surface: Surface, joints: Joints, proxy: ProxyBody) -> tuple[Surface, Joints, ProxyBody]:
    """Round the pelvis, and at an adult's size. A point that is not finite becomes a stray."""
    origin, size, proxy = joints.positions[0], body_size(joints), proxy.within(joints)
    if proxy.is_doll:  # whose limbs say nothing of its bulk
        size = max(size, float(np.linalg.norm(proxy.points.std(axis=0))) / DOLL_RADIUS)

    def placed(points: Floats) -> Floats:
        return np.nan_to_num((points - origin) / size, nan=1e3).clip(-1e3, 1e3).astype(np.float32)

    joints = replace(joints, positions=placed(joints.positions), tails=placed(joints.tails))
    return replace(surface, points=placed(surface.points)), joints, replace(proxy, points=placed(proxy.points))


def _graph_and_scenery(surface: Surface, joints: Joints, proxy: ProxyBody) -> tuple[SurfaceGraph, Mask]:
    """The patches, facing outwards, and which of them are scenery."""
    patches, gaps, _ = oriented_graph(surface, joints, proxy, KDTree(proxy.points))
    scenery = (find_floor if proxy.is_doll else find_scenery)(surface, patches, gaps)
    return patches.with_links(~scenery[patches.links].any(axis=1)), scenery


def oriented_graph(
    surface: Surface, joints: Joints, proxy: ProxyBody, tree: KDTree
) -> tuple[SurfaceGraph, Floats, Indices]:
    """The patches, facing outwards, with each one's distance from the nearest of the proxy's points, and its index."""
    hands = joints.tails[[joints.names.index(f"{side}_wrist") for side in SIDES]]
    patches = surface_graph(surface.points, surface.faces, hands)
    gaps, nearest = tree.query(patches.centres)
    return _oriented(patches, proxy.normals[nearest], gaps, surface.faces is None), gaps, nearest


def _oriented(patches: SurfaceGraph, outwards: Floats, gaps: Floats, is_cloud: bool) -> SurfaceGraph:
    """A mirrored mesh is inside out, and a cloud has no sides at all."""
    votes = np.einsum("nc,nc->n", patches.normals, outwards)
    if not is_cloud:
        islands = patches.groups()
        votes = np.bincount(islands, votes * patches.areas / (gaps + SNUG))[islands]
    return replace(patches, normals=patches.normals * np.where(votes < 0, -1, 1)[:, None])


def _patch_weights(
    surface: Surface, patches: SurfaceGraph, joints: Joints, proxy: ProxyBody, scenery: Mask
) -> tuple[Floats, Indices, Mask, SurfaceGraph]:
    """(patches, bones), each patch's part, a skirt's, and the patches without links between limbs that only touch."""
    names, part_of_bone = np.array(PARTS), parts_of_bones(joints)
    shares = proxy.weights @ np.eye(len(names), dtype=np.float32)[part_of_bone]
    keys = np.hstack([patches.centres, TURN * patches.normals]).astype(np.float32)
    proxy_keys = np.hstack([proxy.points, TURN * proxy.normals]).astype(np.float32)
    distances = _distances(keys, proxy_keys, shares.argmax(axis=1), len(names))
    probabilities = _part_probabilities(patches, distances, DOLL_REACH if proxy.is_doll else LIMB_REACH)
    parts = probabilities.argmax(axis=1)
    table, correspondences = _transferred(keys, parts, proxy_keys, proxy.weights, shares)
    offsets, outwards = patches.centres - proxy.points[correspondences], proxy.normals[correspondences]
    heights = np.maximum(np.einsum("nc,nc->n", offsets, outwards), np.linalg.norm(offsets, axis=1) - 0.015)
    facing = np.einsum("nc,nc->n", patches.normals, outwards)
    confidence = np.clip(facing + 0.3, 0.05, 1) / (1 + (heights / SNUG) ** 4) + 1e-5

    labels = names[parts]
    drapes = find_drapes(patches, labels, heights, correspondences, joints)
    if surface.colours is None and surface.textures is None and not drapes.any():
        drapes |= find_mane(patches, labels, heights, joints)[:, None]
    drapes = (drapes | find_sheets(surface, patches, labels, heights, joints)) & ~scenery[:, None]
    on_arm = np.array([[name.startswith(side) and name.endswith(("arm", "hand")) for side in SIDES] for name in PARTS])
    if (moved := (drapes & on_arm[parts]).any(axis=1)).any():
        probabilities[moved] = np.eye(len(PARTS))[0]
        parts[moved], labels[moved], confidence[moved] = 0, PARTS[0], 1e-3
        table[moved] = _transferred(keys[moved], parts[moved], proxy_keys, proxy.weights, shares)[0]
    _without_arms(table, 1.0 * drapes, joints)
    for side in SIDES:
        _part_armpit(table, patches.centres, labels, joints, side)
    holders = find_props(patches, heights, facing, labels, scenery)
    rigid = scenery | (holders >= 0) & (not proxy.is_doll)
    wrists = np.array([joints.names.index(f"{side}_wrist") for side in SIDES])
    table[rigid] = np.eye(len(joints.names))[np.where(scenery, 0, wrists[holders])[rigid]]
    cloth, is_skirt = find_skirt(patches, labels, heights, joints)
    cloth &= ~rigid
    on_leg = np.char.endswith(labels, "thigh") | np.char.endswith(labels, "shin")
    if is_skirt:
        table[cloth] = share_between_legs(table[cloth], patches.centres[cloth], joints)
        confidence[cloth] = np.maximum(confidence[cloth], SKIRT_HOLD)
        beside = np.unique(patches.links[cloth[patches.links].any(axis=1)])
        confidence[beside[(on_leg & ~cloth)[beside]]] *= LEG_HOLD
    on_leg |= cloth
    in_hand = np.char.endswith(labels, "hand")
    ends = patches.links
    same_hand = in_hand[ends[:, 0]] & (parts[ends[:, 0]] == parts[ends[:, 1]])
    joined = (
        (_link_stretch(patches, table, joints) < TORN) | same_hand | on_leg[ends].all(axis=1) & cloth[ends].any(axis=1)
    )
    joined |= proxy.is_doll  # which lies too loosely in a figure to tell where its limbs only touch
    patches = _trimmed(surface.points, patches, probabilities, ends[~joined & ~rigid[ends].any(axis=1)])
    patches = patches.with_links(joined & ~rigid[ends].any(axis=1))
    reach = np.select([cloth, in_hand], [CLOTH_REACH, HAND_REACH], WEIGHT_REACH)[patches.links].mean(axis=1)
    table = patches.smoothed(table, confidence, reach)
    for side in SIDES:
        limit_slope(table, patches, joints, joints.names.index(f"{side}_shoulder"))
    if drapes.any():
        _without_arms(
            table, np.minimum(3 * patches.smoothed(1.0 * drapes, np.ones(len(table)), WEIGHT_REACH), 1), joints
        )
    for side in SIDES:
        _close_fist(table, patches, labels == f"{side}_hand", joints, side)
    return sharpen_weights(table, joints), parts, cloth & is_skirt, patches


def _transferred(
    keys: Floats, parts: Indices, proxy_keys: Floats, weights: Floats, shares: Floats
) -> tuple[Floats, Indices]:
    """Each patch's weights from the nearest of the proxy's points that have a share in its part, and that point."""
    table, correspondences = np.empty((len(keys), weights.shape[1]), np.float32), np.empty(len(keys), int)
    for part in np.unique(parts):
        mine, offered = parts == part, np.flatnonzero(shares[:, part] > 0.15)
        distances, near = KDTree(proxy_keys[offered]).query(keys[mine], np.arange(min(4, len(offered))) + 1)
        pulls = (distances + 0.003) ** -3
        table[mine] = np.einsum("nk,nkb->nb", pulls / pulls.sum(axis=1, keepdims=True), weights[offered[near]])
        correspondences[mine] = offered[near[:, 0]]
    return table, correspondences


def _without_arms(table: Floats, shares: Floats, joints: Joints) -> None:
    """The chest takes a (patches, SIDES) share of each arm's weights, the clavicle's included."""
    for side, share in zip(SIDES, shares.T, strict=True):
        clavicle, rows = joints.names.index(f"{side}_clavicle"), np.flatnonzero(share > 1e-3)
        arm = np.ix_(rows, np.flatnonzero(ancestor_matrix(joints.parents)[:, clavicle]))
        taken = table[arm] * share[rows, None]
        table[arm] -= taken
        table[rows, joints.parents[clavicle]] += taken.sum(axis=1)


def _trimmed(points: Floats, patches: SurfaceGraph, probabilities: Floats, torn: Indices) -> SurfaceGraph:
    """With the points along a tear handed to the side that they are on, or the tear would follow the patches' teeth."""
    parts, across = probabilities.argmax(axis=1), np.arange(len(probabilities))
    across[torn] = torn[:, ::-1]
    candidates = np.column_stack([parts, parts[across]])
    leads, gradients = (
        np.take_along_axis(probabilities, candidates, axis=1) @ [1, -1],
        [1, -1] @ patches.gradients(probabilities, candidates),
    )
    of_point = patches.of_point.copy()
    beside = np.flatnonzero((parts != parts[across])[of_point])
    own = of_point[beside]
    over = leads[own] + np.einsum("nc,nc->n", gradients[own], points[beside] - patches.centres[own]) < 0
    of_point[beside[over]] = across[own[over]]
    return replace(patches, of_point=of_point)


def _part_armpit(table: Floats, centres: Floats, labels: np.ndarray, joints: Joints, side: str) -> None:
    """Where a lowered arm lies against the ribs, a blend of the two would open into a wing as the arm is raised."""
    shoulder, chest = joints.names.index(f"{side}_shoulder"), joints.names.index("upper_chest")
    along = unit(joints.tails[shoulder] - joints.positions[shoulder])
    outwards = joints.rotations[chest] @ joints.rotations[shoulder].T @ along
    depths = (centres - joints.positions[shoulder]) @ along
    kept = 1 - np.interp(along @ outwards, (0.5, 0.8), (1, 0)) * np.interp(depths, ARMPIT, (0, 0.999))
    of_arm = ancestor_matrix(joints.parents)[:, shoulder] > 0
    for part, others in ("trunk", of_arm), (f"{side}_arm", ~of_arm):
        table[np.ix_(labels == part, others)] *= kept[labels == part, None]
    table /= table.sum(axis=1, keepdims=True)


def _close_fist(table: Floats, patches: SurfaceGraph, hand: Mask, joints: Joints, side: str) -> None:
    """A fist that was scanned as one lump would swell if it were opened, so it moves with the wrist alone."""
    links = patches.links[hand[patches.links].all(axis=1)]
    opened = patches.centres.copy()
    opened[hand] = unposed(opened[hand], Weights.of(table[hand], 4), joints, stance(joints, {}))
    before, after = (np.linalg.norm(np.subtract(*points[links.T]), axis=1) for points in (patches.centres, opened))
    if np.abs(after - before).sum() > FIST * before.sum():
        fingers = [name.startswith(side) and name in FINGER_JOINTS for name in joints.names]
        table[:, joints.names.index(f"{side}_wrist")] += table[:, fingers].sum(axis=1)
        table[:, fingers] = 0


def parts_of_bones(joints: Joints) -> Indices:
    """(bones,): indices into PARTS."""
    return np.array([PARTS.index(_part(name)) for name in joints.names])


def _part(joint: str) -> str:
    kind = kind_of(joint)
    part = "hand" if joint in FINGER_JOINTS else _PARTS.get(kind)
    return "trunk" if part is None else joint.removesuffix(kind) + part


def _distances(keys: Floats, proxy_keys: Floats, proxy_parts: Indices, count: int) -> Floats:
    """(patches, parts): to the nearest of each part's points. In six dimensions a product beats a tree."""
    order = np.argsort(proxy_parts)
    present, starts = np.unique(proxy_parts[order], return_index=True)
    targets = np.vstack([-2 * proxy_keys[order].T, np.sum(proxy_keys[order] ** 2, axis=1)])
    padded = np.column_stack([keys, np.ones(len(keys), np.float32)])
    blocks = [np.minimum.reduceat(padded[at : at + 64] @ targets, starts, axis=1) for at in range(0, len(keys), 64)]
    distances = np.full((len(keys), count), 1e6)
    distances[:, present] = np.sqrt(np.maximum(np.vstack(blocks) + np.sum(keys**2, axis=1, keepdims=True), 0))
    return distances


def _part_probabilities(patches: SurfaceGraph, distances: Floats, reach: float) -> Floats:
    """Labels diffuse along the surface, but hardly across the crease where two limbs meet."""
    least = distances.min(axis=1, keepdims=True)
    probabilities = np.exp((least - distances) / DOUBT)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    confidence = probabilities.max(axis=1) ** 2 / (1 + (least[:, 0] / SNUG) ** 2) + 1e-5
    return patches.smoothed(probabilities, confidence, patches.without_folds(reach))


def _link_stretch(patches: SurfaceGraph, table: Floats, joints: Joints) -> Floats:
    """(links,): how much longer each grows when the body spreads its limbs."""
    spread = transform(blend_between(Weights.of(table, 4), joints, stance(joints, SPREAD)), patches.centres)
    first, second = spread[patches.links.T]
    return np.linalg.norm(second - first, axis=1) - 1.5 * np.linalg.norm(patches.spans, axis=1)


def _interpolated(points: Floats, patches: SurfaceGraph, table: Floats, influences: int) -> Weights:
    """Each patch's weights, carried to its points along their gradients so that no step shows between patches."""
    bones = np.argsort(-table, axis=1)[:, : influences + SPARE_BONES].astype(np.int16)
    gradients = patches.gradients(table, bones).astype(np.float32)
    own = patches.of_point
    offsets = points - patches.centres.astype(np.float32)[own]
    values = np.take_along_axis(table, bones, axis=1)[own] + np.einsum("nkc,nc->nk", gradients[own], offsets)
    return Weights.strongest(bones[own], values, table.shape[1], influences)
