"""What a person sits, lies or leans on. Lengths are in metres on an adult, round the pelvis, with Z up.

A long skirt reaches the floor too, so furniture has to show that it carries the person, or that it stands by itself.
"""

import numpy as np

from ..model.arrays import Floats, Mask
from ..model.rotations import unit
from ..model.skeleton import FRONT, SIDES, Joints
from .props_and_scenery import FOREIGN, SKIN, Clearance, grown, surrounds
from .surface_graph import SurfaceGraph

RAISED = 0.77  # the cosine of 40 degrees: a thigh that is further from hanging straight down may be sitting
GROUNDED = 0.08  # over the lowest point of the scan
SEAT = (-0.25, -0.03)  # the heights between which a seat lies
SEAT_REACH = 0.4  # from the pelvis, along the floor
SEAT_AREA = 0.02  # square metres of level surface beside the person
BALANCED = 0.16  # how far the centre of mass may be from over the feet
FOOTPRINT = 0.2  # the least width on the floor of what stands by itself
SMALLEST = 0.03  # square metres


def find_furniture(patches: SurfaceGraph, body: Clearance, floor: Mask, joints: Joints) -> tuple[Mask, Mask]:
    """Its patches, and those whose label is beyond doubt either way."""
    centres, foreign = patches.centres, (body.heights > FOREIGN) & ~floor
    snug = _is_snug(patches, body, floor, joints)
    islands, lowest = patches.groups(~floor), centres[~floor & (np.linalg.norm(centres, axis=1) < 1.5), 2].min()
    is_apart = (np.bincount(islands, patches.areas * snug) < 0.1 * np.bincount(islands, patches.areas))[islands]
    candidates = foreign & ~_is_worn(centres, body, joints)
    pieces = np.where(is_apart, len(centres) + islands, patches.groups(candidates))
    seeds, is_seated = np.zeros(len(centres), bool), False
    for piece in np.flatnonzero(np.bincount(pieces, patches.areas * foreign) > SMALLEST / 3):
        own = (pieces == piece) & ~floor
        if _carries(patches, own, bool(is_apart[own].all()), lowest, body, joints):
            seeds, is_seated = seeds | own, True
        elif _stands_alone(patches, own, lowest, body):
            seeds |= own
    if patches.areas[seeds].sum() < SMALLEST:
        return np.zeros_like(seeds), np.ones_like(seeds)
    if is_seated:  # the person hides where a chair's back, arms and legs join its seat
        low, high = centres[seeds, :2].min(axis=0) - 0.25, centres[seeds, :2].max(axis=0) + 0.25
        beside = ((centres[:, :2] > low) & (centres[:, :2] < high)).all(axis=1) & (centres[:, 2] < 0.2)
        seeds |= np.isin(pieces, pieces[candidates & beside]) & ~floor
    is_front = np.einsum("nc,nc->n", patches.normals, (joints.rotations @ FRONT)[body.bones]) > 0.3
    is_front &= (centres[:, 2] > SEAT[1]) | (centres[:, 2] < SEAT[0])  # a seat's edge faces forwards too
    return grown(patches, seeds, snug | (foreign & ~seeds)) & ~floor, seeds | (snug & is_front)


def _is_snug(patches: SurfaceGraph, body: Clearance, floor: Mask, joints: Joints) -> Mask:
    """The far side of a thin seat or backrest lies close to the body too, but does not lead round to its front."""
    snug = (body.heights < SKIN) & (body.facing > 0.5) & ~floor
    leads_round = np.einsum("nc,nc->n", patches.normals, (joints.rotations @ FRONT)[body.bones]) > 0.2
    regions = patches.groups(snug)
    return snug & (np.bincount(regions, leads_round | (body.parts == "head"))[regions] > 0)


def _is_worn(centres: Floats, body: Clearance, joints: Joints) -> Mask:
    """Hair and hats, and what lies in the lap or hangs in front of the shins."""
    fronts = (joints.rotations @ FRONT)[body.bones]
    is_before = np.einsum("nc,nc->n", unit(centres - body.nearest), fronts) > 0.3
    in_reach, is_arm = body.heights < 0.2, np.char.endswith(body.parts, "arm") | np.char.endswith(body.parts, "hand")
    return in_reach & ((body.parts == "head") | (is_before & ~is_arm))


def _carries(patches: SurfaceGraph, own: Mask, is_apart: bool, lowest: float, body: Clearance, joints: Joints) -> bool:
    at = dict(zip(joints.names, joints.positions, strict=True))
    knees, ankles, toes = (np.array([at[f"{side}_{kind}"] for side in SIDES]) for kind in ("knee", "ankle", "toe"))
    thighs = unit(knees - [at[f"{side}_hip"] for side in SIDES])
    if lowest > SEAT[0] or -thighs[:, 2].mean() > RAISED or (knees[:, 2].min() < lowest + 0.12):
        return False
    centres, areas = patches.centres[own], patches.areas[own]
    is_near = np.linalg.norm(centres[:, :2], axis=1) < SEAT_REACH
    is_level = is_near & (centres[:, 2] > SEAT[0]) & (centres[:, 2] < SEAT[1]) & (np.abs(patches.normals[own, 2]) > 0.9)
    has_seat = areas[is_level].sum() > SEAT_AREA
    is_behind = np.linalg.norm(centres[:, :2], axis=1) < np.linalg.norm(centres[:, :2] - ankles[:, :2].mean(0), axis=1)
    is_grounded = (is_behind & (centres[:, 2] < lowest + GROUNDED)).any() and is_near.any()
    soles = np.linspace(np.linspace(ankles[0], toes[0], 3), np.linspace(ankles[1], toes[1], 3), 9).reshape(-1, 3)
    is_off_balance = np.linalg.norm(soles[:, :2] - body.centre_of_mass[:2], axis=1).min() > BALANCED
    is_carried = is_off_balance or soles[:, 2].min() > lowest + 1.5 * GROUNDED
    return bool((is_grounded and (is_carried or has_seat or is_apart)) or (is_carried and has_seat))


def _stands_alone(patches: SurfaceGraph, own: Mask, lowest: float, body: Clearance) -> bool:
    """Such as a table under a hand: it has a footprint of its own, and does not hang round the person."""
    feet = patches.centres[own & (patches.centres[:, 2] < lowest + GROUNDED), :2]
    if len(feet) < 3 or np.ptp(patches.centres[own, 2]) < 3 * GROUNDED:
        return False
    axes = np.linalg.eigh(np.cov(feet.T))[1]
    rim = np.unique(patches.links[own[patches.links].sum(axis=1) == 1])
    hangs = np.isin(body.parts[rim], ("trunk", "left_thigh", "right_thigh", "left_shin", "right_shin"))
    is_garment = patches.areas[rim[hangs]].sum() > 0.5 * SMALLEST
    return bool(
        np.ptp(feet @ axes, axis=0).min() > FOOTPRINT and not is_garment and not surrounds(patches.centres[own])
    )
