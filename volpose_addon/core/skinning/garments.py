"""Cloth and hair that the nearest limb must not take with it. Lengths are in metres on an adult."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from ..geometry.graphs import connected_components, totals
from ..geometry.vertex_colours import vertex_colours
from ..model.arrays import Floats, Indices, Mask
from ..model.rotations import plane_across, unit
from ..model.skeleton import SIDES, Joints
from ..model.surface import Surface
from .props_and_scenery import surrounds
from .surface_graph import SurfaceGraph

DRAPED = 0.022  # what joins the legs further than this from both of them is a skirt
SEAM_REACH = 0.1  # to each side of where it passes from one leg to the other
FLARE = 0.4  # the least width over which it passes, as a share of the distance from the pelvis
BARE = 0.015  # off a leg
LEG = 0.06  # a skirt passes at least this far before or behind the bones
GROOVE, SEAT = 0.095, 0.45  # trousers pass nearer than this, once past that share of the thighs
SKIRT = 0.006  # square metres of such a seam, under which it is only a fold of trousers
SOLE = 0.8  # the mean cosine between a piece's normals and the way down
LOOSE, HANGING = 0.03, 0.045  # off the trunk or the head, and off an arm
LAYER = 0.012  # over another surface
DRAPE = 0.015  # square metres that must hang free, for hair or a cape
ARMPIT = 0.35  # of the upper arm
NAPE = 0.18  # from the top of the neck
MANE = 0.8  # of the width between the shoulder joints
BRIDGE = 4  # patches of an arm, beside the trunk
CONTRAST = 50  # levels of colour
SECTORS, SLEEVE = 12, 7  # round an arm, and how many of them a sleeve covers


def find_skirt(patches: SurfaceGraph, labels: np.ndarray, heights: Floats, joints: Joints) -> tuple[Mask, bool]:
    """The patches that run from one leg to the other and must stretch, and whether they are a whole skirt."""
    on_foot = np.char.endswith(labels, "foot")
    on_leg = np.char.endswith(labels, "thigh") | np.char.endswith(labels, "shin") | (on_foot & (heights > LOOSE))
    is_left = np.char.startswith(labels, "left")[patches.links]
    seam = np.unique(patches.links[on_leg[patches.links].all(axis=1) & (is_left[:, 0] != is_left[:, 1])])
    around = KDTree(patches.centres[seam]).query_pairs(0.15, output_type="ndarray")
    start, end = np.vstack([around, around[:, ::-1]]).T
    draped = totals(start, heights[seam][end] - DRAPED, len(seam)) > 0
    depths = np.linalg.norm(patches.centres - joints.positions[0], axis=1)
    off_legs = _off_legs(patches.centres[seam], joints)
    # The fitted thighs may have swollen to fill a narrow skirt, which then lies on them but has no groove between them.
    ungrooved = (off_legs > GROOVE) & (_down_thighs(patches.centres[seam], joints) > SEAT)
    is_round = patches.areas[seam[ungrooved]].sum() > SKIRT
    draped |= ungrooved & is_round
    hanging = seam[draped & (off_legs > LEG)]
    is_skirt, hem = patches.areas[hanging].sum() > SKIRT, np.inf
    if is_skirt:  # which may be stretched tight in front and hang free behind, and ends where the legs come out
        hem = np.quantile(depths[hanging], 0.97) + DRAPED
        draped = depths[seam] < hem
    gaps = KDTree(patches.centres[seam[draped]]).query(patches.centres, distance_upper_bound=SEAM_REACH)[0]
    cloth = np.isfinite(gaps) & (on_leg | (labels == "trunk")) & (depths < hem)
    if not is_skirt:
        return cloth, False
    is_free = on_leg & (heights > np.where(depths < hem, DRAPED, HANGING))
    is_free[seam[draped]] = True
    pieces = patches.groups(is_free)
    skirt = np.isin(pieces, pieces[seam[draped]])
    # Legs that come out under it, or show through an open coat, are no part of it.
    is_snug = (on_leg | on_foot) & (heights < BARE)
    is_snug[seam] = False
    if is_round:  # no leg is that thick
        is_snug &= on_foot | (_off_legs(patches.centres, joints) < GROOVE)
    legs, links = (
        is_snug & (on_foot | (depths > hem)),
        patches.links[is_snug[patches.links].all(1) & (patches.without_folds(1) > 0.5)],
    )
    pieces = connected_components(len(legs), links)
    skirt = (cloth | skirt) & ~np.isin(pieces, pieces[legs])
    # In a gown's closed bottom, the fitted feet have only their soles.
    pieces, downwards = patches.groups(~skirt), -patches.normals @ joints.rotations[0][:, 2]
    is_sole = np.bincount(pieces, patches.areas * (downwards - SOLE)) > 0
    return skirt | is_sole[pieces] & np.isin(pieces, pieces[patches.links[skirt[patches.links].any(axis=1)]]), True


def _legs(joints: Joints) -> list[Floats]:
    """For each side, points along its bones from the hip to the ankle."""
    ends = [joints.positions[[joints.names.index(f"{s}_{j}") for j in ("hip", "knee", "ankle")]] for s in SIDES]
    return [np.linspace(each[:-1], each[1:], 20, axis=1).reshape(-1, 3) for each in ends]


def _off_legs(places: Floats, joints: Joints) -> Floats:
    """How far each lies from the ruled surface between the two legs' bones, where trousers that touch are fused."""
    left, right = _legs(joints)
    return KDTree(np.linspace(left, right, 20).reshape(-1, 3)).query(places)[0]


def _down_thighs(places: Floats, joints: Joints) -> Floats:
    """From 0 level with the hips to 1 with the knees."""
    hips, knees = (joints.positions[[joints.names.index(f"{s}_{j}") for s in SIDES]].mean(0) for j in ("hip", "knee"))
    return (places - hips) @ (knees - hips) / np.sum(np.square(knees - hips))


def share_between_legs(table: Floats, places: Floats, joints: Joints) -> Floats:
    """A skirt's (n, bones) weights, passing evenly from one leg to the other so that all of its width stretches."""
    left, right = _legs(joints)
    levels = np.minimum(*(np.linalg.norm(places[:, None] - leg, axis=2) for leg in (left, right))).argmin(axis=1)
    middles, across = (left + right)[levels] / 2, (left - right)[levels]
    widths = np.maximum(np.linalg.norm(across, axis=1), FLARE * np.linalg.norm(middles - joints.positions[0], axis=1))
    shares = np.clip(0.5 + np.einsum("nc,nc->n", places - middles, unit(across)) / (widths + 1e-9), 0, 1)
    table = table.copy()
    for kinds in ("hip",), ("knee", "ankle", "toe"):  # no cloth follows a foot
        columns = [[joints.names.index(f"{side}_{kind}") for kind in kinds] for side in SIDES]
        total = table[:, columns].sum(axis=(1, 2))
        table[:, columns] = 0
        table[:, columns[0][0]], table[:, columns[1][0]] = shares * total, (1 - shares) * total
    return table


def find_drapes(patches: SurfaceGraph, labels: np.ndarray, heights: Floats, nearest: Indices, joints: Joints) -> Mask:
    """(patches, SIDES): hair, capes and packs, which hang from the head or trunk and only lie against that arm.

    `nearest` numbers the place on the body under each patch.
    """
    on_arm = np.char.endswith(labels, "arm") | np.char.endswith(labels, "hand")
    on_trunk = (labels == "trunk") | (labels == "head")
    lowest = np.full(nearest.max() + 1, np.inf)
    np.minimum.at(lowest, nearest, heights)
    outer = (heights > np.where(on_arm, HANGING, LOOSE)) | (heights > np.maximum(lowest[nearest], -LAYER) + LAYER)
    outer &= on_arm | on_trunk
    islands = patches.groups()
    outer |= (np.bincount(islands, patches.areas * outer) > 0.5 * np.bincount(islands, patches.areas))[islands]
    # A sleeve or a hand that is fused to the trunk meets it in a crease.
    is_smooth = (patches.without_folds(1.0) > 0.3) | (on_arm[patches.links].sum(axis=1) != 1)
    pieces = patches.with_links(is_smooth).groups(outer)
    is_high = (patches.centres - joints.positions[0]) @ joints.rotations[0][:, 2] > 0.15
    hanging = np.bincount(pieces, patches.areas * (on_trunk & is_high & (heights > HANGING)))
    drapes = np.zeros((len(labels), len(SIDES)), bool)
    for piece in np.flatnonzero(hanging > DRAPE):
        for column, side in enumerate(SIDES):
            if not _is_sleeve(patches.centres, pieces == piece, labels, joints, side):
                drapes[pieces == piece, column] = True
    for column, side in enumerate(SIDES):
        drapes[:, column] |= _flaps(patches, labels, heights, joints, side)
    return drapes


def _flaps(patches: SurfaceGraph, labels: np.ndarray, heights: Floats, joints: Joints, side: str) -> Mask:
    """What reaches over an arm from the trunk, and is not joined to the arm's own surface."""
    arm = np.char.startswith(labels, side) & (np.char.endswith(labels, "arm") | np.char.endswith(labels, "hand"))
    arm &= _along(patches.centres, joints, f"{side}_shoulder") > ARMPIT
    pieces, links = patches.groups(arm), patches.links
    areas = np.bincount(pieces, patches.areas * arm)
    is_loose = np.bincount(pieces, patches.areas * (heights - LAYER)) > 0
    on_trunk = np.bincount(pieces[links[(labels == "trunk")[links].any(axis=1)]].ravel(), minlength=len(areas)) > 1
    flaps = arm & (is_loose & on_trunk & (areas < 0.25 * areas.max()))[pieces]
    return flaps & (not _is_sleeve(patches.centres, flaps, labels, joints, side))


def _along(centres: Floats, joints: Joints, joint: str) -> Floats:
    """As a share of the joint's bone."""
    bone = joints.names.index(joint)
    span = joints.tails[bone] - joints.positions[bone]
    return (centres - joints.positions[bone]) @ span / (span @ span)


def find_sheets(surface: Surface, patches: SurfaceGraph, labels: np.ndarray, heights: Floats, joints: Joints) -> Mask:
    """(patches, SIDES): hair or a cape that runs from the trunk across one side of an arm, and is fused to both.

    The fitted body swells to meet such a sheet, so it is told by its colour, which the arm's other side lacks.
    """
    sheets, links, count = np.zeros((len(labels), len(SIDES)), bool), patches.links, len(labels)
    if surface.colours is None and surface.textures is None:
        return sheets
    is_trunk = labels == "trunk"

    @cache
    def patch_colours() -> Floats:
        sums = totals(patches.of_point, vertex_colours(surface).astype(np.float32), count)
        return sums / np.maximum(np.bincount(patches.of_point, minlength=count), 1)[:, None]

    hair = _long_hair(patches, patch_colours, labels, heights, joints)
    for column, side in enumerate(SIDES):
        sheets[:, column] = hair & (not _is_sleeve(patches.centres, hair, labels, joints, side, ARMPIT / 2))
        along = _along(patches.centres, joints, f"{side}_shoulder")
        arm = (labels == f"{side}_arm") & (along > ARMPIT)
        bridge = np.unique(links[arm[links].any(axis=1) & is_trunk[links].any(axis=1)])
        loose = KDTree(patches.centres[(arm | is_trunk) & (heights > LOOSE)])
        bridge = bridge[np.isfinite(loose.query(patches.centres[bridge], distance_upper_bound=HANGING)[0])]
        if len(bridge := bridge[arm[bridge]]) < BRIDGE:
            continue
        colours = patch_colours()
        low, high = np.quantile(along[bridge], [0.1, 0.9])
        sleeve = np.median(colours[arm & (along > low - 0.1) & (along < high + 0.1)], axis=0)
        if len(bridge := bridge[np.linalg.norm(colours[bridge] - sleeve, axis=1) > CONTRAST]) < BRIDGE:
            continue
        own = np.median(colours[bridge], axis=0)
        is_alike = np.linalg.norm(colours - own, axis=1) < np.minimum(
            np.linalg.norm(colours - sleeve, axis=1), CONTRAST
        )
        pieces = patches.groups(is_alike)
        sheet = np.isin(pieces, pieces[bridge]) & (np.bincount(pieces, patches.areas * is_trunk) > DRAPE)[pieces]
        # A shirt with short sleeves goes round the arm.
        if not _is_sleeve(patches.centres, sheet, labels, joints, side, ARMPIT / 2):
            sheets[:, column] |= sheet
    return sheets


def _over_nape(patches: SurfaceGraph, heights: Floats, joints: Joints) -> Mask:
    """What stands off the neck, if it is enough for long hair or a hood."""
    gaps = np.linalg.norm(patches.centres - joints.tails[joints.names.index("neck")], axis=1)
    nape = (gaps < NAPE) & (heights > LOOSE)
    return nape & (patches.areas[nape].sum() > DRAPE / 2)


def find_mane(patches: SurfaceGraph, labels: np.ndarray, heights: Floats, joints: Joints) -> Mask:
    """The back between the shoulders, if long hair is fused to it. Without colour, nothing tells where that ends."""
    neck, shoulders = joints.names.index("neck"), [joints.names.index(f"{side}_shoulder") for side in SIDES]
    across, behind, _ = ((patches.centres - joints.positions[neck]) @ joints.rotations[joints.parents[neck]]).T
    width = np.linalg.norm(np.subtract(*joints.positions[shoulders]))
    on_back = (labels == "trunk") & (behind > 0) & (np.abs(across) < MANE * width / 2)
    return on_back & (_over_nape(patches, heights, joints) & (behind > 0)).any()


def _long_hair(
    patches: SurfaceGraph, colours: Callable[[], Floats], labels: np.ndarray, heights: Floats, joints: Joints
) -> Mask:
    """What stands off the nape, and runs on in one colour from the head down the trunk without going round it."""
    chest, nape = joints.names.index("chest"), _over_nape(patches, heights, joints)
    if not nape.any():
        return nape
    pieces = patches.groups(np.linalg.norm(colours() - np.median(colours()[nape], axis=0), axis=1) < CONTRAST)
    on_head, on_trunk = (np.bincount(pieces, patches.areas * (labels == part)) > DRAPE for part in ("head", "trunk"))
    hair, offsets = (on_head & on_trunk)[pieces], (patches.centres - joints.positions[chest]) @ joints.rotations[chest]
    return hair & (not surrounds(offsets[hair & (labels == "trunk") & (offsets[:, 2] < LOOSE)], 9))


def _is_sleeve(centres: Floats, own: Mask, labels: np.ndarray, joints: Joints, side: str, top: float = ARMPIT) -> bool:
    """Whether a piece goes round an arm, anywhere below a share of the upper one."""
    for joint, part, start in ("shoulder", "arm", top), ("elbow", "forearm", 0.1):
        bone = joints.names.index(f"{side}_{joint}")
        span, offsets = joints.tails[bone] - joints.positions[bone], centres - joints.positions[bone]
        across = offsets[own & (labels == f"{side}_{part}") & (offsets @ span > start * span @ span)]
        angles = np.arctan2(*(across @ plane_across(unit(span)).T).T)
        if len(np.unique(np.floor(angles * SECTORS / (2 * np.pi)))) >= SLEEVE:
            return True
    return False
