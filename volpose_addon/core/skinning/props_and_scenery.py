"""What a scan holds besides the person: scenery, and props in the hands. Lengths are in metres on an adult."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..geometry.point_cloud import sample
from ..model.arrays import Floats, Indices, Mask
from ..model.errors import VolPoseError
from ..model.skeleton import SIDES
from ..model.surface import Surface
from ..scan.segmentation import find_person
from .surface_graph import SurfaceGraph

ADRIFT = 0.12  # a piece that comes no nearer to the body is not worn or held
FLOOR_AREA = 0.1  # square metres away from the body, under which no floor is looked for
BURIED = 0.35  # of what lies on the body: no floor has more of it at or under its level
UNDERSIDE = 0.2  # of what faces down: a floor has more that faces up
FOREIGN = 0.07  # this far off the body, a surface is more than clothes
TOUCH = 0.035
SKIN = 0.02
FLAT, PARALLEL = 0.007, np.cos(np.radians(20))  # how far from a plane its patches lie, and how they face
PLANES, TRIALS = 10, 60
LABEL_REACH = 0.04
ENCLOSED = 0.004  # square metres: what an object cuts off from the person, and seems no more theirs, is its own
CRUMB = 4  # patches
HELD = 0.3  # the share of a prop's contact with the body that is with hands and forearms


@dataclass(frozen=True)
class Clearance:
    """How each patch lies to the nearest point of the body."""

    heights: Floats
    facing: Floats  # the cosine between their normals
    nearest: Floats  # (n, 3)
    bones: Indices
    parts: np.ndarray  # their names
    centre_of_mass: Floats  # (3,), the body's


def find_floor(surface: Surface, patches: SurfaceGraph, gaps: Floats) -> Mask:
    """Its patches, given each patch's distance from the body."""
    if patches.areas[gaps > ADRIFT].sum() < FLOOR_AREA:
        return np.zeros(len(gaps), bool)
    on_floor, islands = _on_floor(surface, patches.centres), patches.groups()
    if patches.areas[on_floor & (gaps < SKIN)].sum() > BURIED * patches.areas[gaps < SKIN].sum():
        return np.zeros(len(gaps), bool)  # a flat panel of a skirt, with the person behind it
    worn = on_floor & (islands == np.bincount(islands, patches.areas * (gaps < SKIN)).argmax())
    up, down = (patches.areas[worn & (way * patches.normals[:, 2] > PARALLEL)].sum() for way in (1, -1))
    if surface.faces is not None and up < UNDERSIDE * down:
        on_floor &= ~worn  # the closed bottom of a gown: a floor has a top
    return on_floor & np.isin(islands, islands[on_floor & (gaps > ADRIFT)])  # a separate shoe keeps its sole


def find_scenery(surface: Surface, patches: SurfaceGraph, gaps: Floats) -> Mask:
    """The patches of the floor and of stray pieces."""
    on_floor = find_floor(surface, patches, gaps)
    groups = patches.groups(~on_floor)
    reach = np.where(np.bincount(groups)[groups] > CRUMB, ADRIFT, SKIN)
    near = np.bincount(groups, ~on_floor & (gaps < reach))[groups] > 0
    # Pieces that touch count as one, so that a feather stays with its hat.
    touching = KDTree(patches.centres[near]).query(patches.centres[~near], distance_upper_bound=TOUCH)[0] < TOUCH
    near[~near] = np.isin(groups[~near], groups[~near][touching])
    return on_floor | ~near


def _on_floor(surface: Surface, places: Floats) -> Mask:
    try:
        person = find_person(Surface(sample(Surface(surface.points, None, surface.faces), 60_000).points))
    except VolPoseError:  # a lone part of a capture need not look like a person
        return np.zeros(len(places), bool)
    if person.floor is None:
        return np.zeros(len(places), bool)
    upwards, above = person.floor[0], person.cloud.points / person.scale + person.origin
    level = (above @ upwards).min()
    heights = places @ upwards - level
    # Soles lie in the floor too, but straight under the rest of the shoe.
    flat = np.eye(3) - np.outer(upwards, upwards)
    shoes = above[above @ upwards < level + 0.012] @ flat
    sole = KDTree(shoes).query(places @ flat, distance_upper_bound=0.008)[0] < 0.008
    return heights < np.where(sole, -0.025, 0)


def grown(patches: SurfaceGraph, seeds: Mask, person: Mask) -> Mask:
    """An object's patches, from those that are surely its own and those that seem to be the person's.

    The fitted body is drawn into what it touches, so flat faces are taken whole. Labels diffuse over the rest.
    """
    seeds = _with_planes(patches, seeds)
    confidence = 10 * seeds + 0.3 * person + 1e-6
    own = seeds | (patches.smoothed(seeds[:, None] * 1.0, confidence, patches.without_folds(LABEL_REACH))[:, 0] > 0.5)
    pieces, rim = patches.groups(~own), patches.links[own[patches.links].any(axis=1)]
    is_enclosed = np.isin(pieces, pieces[rim]) & (np.bincount(pieces, patches.areas * person) < ENCLOSED)[pieces]
    return own | is_enclosed


def _with_planes(patches: SurfaceGraph, seeds: Mask) -> Mask:
    """And the patches that continue the seeds' planes, by sequential RANSAC."""
    centres, normals, rng = patches.centres, patches.normals, np.random.default_rng(0)
    seeds, unexplained = seeds.copy(), seeds.copy()

    def inliers(origins: Floats, ups: Floats) -> Mask:
        return (np.abs(centres @ ups.T - np.sum(origins * ups, axis=-1)) < FLAT) & (np.abs(normals @ ups.T) > PARALLEL)

    for _ in range(PLANES):
        if not unexplained.any():
            break
        tried = rng.choice(np.flatnonzero(unexplained), TRIALS)
        votes = inliers(centres[tried], normals[tried])
        plane = votes[:, (patches.areas @ votes * np.sqrt(patches.areas * unexplained @ votes)).argmax()]
        for _ in range(2):
            pieces = patches.groups(plane)
            plane = plane & (np.bincount(pieces, plane & seeds)[pieces] > 0)
            if plane.sum() > CRUMB:
                middle = centres[plane].mean(axis=0)
                plane = inliers(middle, np.linalg.eigh(np.cov(centres[plane].T))[1][:, 0])
        pieces = patches.groups(plane)
        seeds |= plane & (np.bincount(pieces, plane & seeds)[pieces] > CRUMB)
        unexplained &= ~plane
    return seeds


def surrounds(places: Floats, hours: int = 6) -> bool:
    """Whether they cover more than so many hours of a clock round the upright axis, as a garment does."""
    angles = np.arctan2(*places[np.linalg.norm(places[:, :2], axis=1) < 0.7, :2].T)
    return len(np.unique(np.floor(angles * 6 / np.pi))) > hours


def find_props(patches: SurfaceGraph, heights: Floats, facing: Floats, parts: np.ndarray, scenery: Mask) -> Indices:
    """For each patch, the index in SIDES of the hand that holds it; -1 for most."""
    holders = np.full(len(heights), -1)
    foreign = (heights > FOREIGN) & ~scenery
    if not foreign.any():
        return holders
    loose = ((heights > SKIN) | (facing < 0)) & ~scenery
    islands, regions = patches.groups(), patches.groups(loose)
    # A piece of its own is taken whole. Otherwise a prop ends where the surface comes down to the body.
    snug = np.bincount(islands, patches.areas * ~loose)
    apart = snug < np.minimum(0.7 * np.bincount(islands, patches.areas), 0.25 * snug.sum())
    things = np.where(apart[islands], len(heights) + islands, regions)
    body = np.flatnonzero(~loose & ~scenery & ~apart[islands])
    tree = KDTree(patches.centres[body])
    for thing in np.unique(things[foreign]):
        members = things == thing
        if surrounds(patches.centres[members]):
            continue
        distances, nearest = tree.query(patches.centres[members], distance_upper_bound=TOUCH)
        touched = body[np.unique(nearest[distances < TOUCH])]
        areas, names = patches.areas[touched], parts[touched]
        hands, forearms = (
            np.array([areas[names == f"{s}_{part}"].sum() for s in SIDES]) for part in ("hand", "forearm")
        )
        if hands.sum() > forearms.sum() / 2 and hands.sum() + forearms.sum() > HELD * areas.sum():
            holders[members] = hands.argmax()
    return holders
