"""Does a scan whose limbs touch open into a whole person? Making the inputs needs scikit-image.

python -m benchmarks.unposing make OUT --data DATA [--seed N]   writes OUT/meshes, OUT/clouds and OUT/truth
volpose rig OUT/meshes/*.ply --out RESULTS --format glb
python -m benchmarks.unposing score OUT RESULTS [--inputs clouds]

Each result is turned from its scanned pose into a T-pose by the true bones' rotations, and laid on the artist's
character by a rigid ICP. Figures are means over the takes.

distance  mean millimetres between the two outer surfaces
worst     the 99th percentile of the same: webs, flaps and holes show here
colour    mean CIELAB distance from the true colour where the input shows nothing, on textured characters
seen      mean millimetres from the input to the result, in the scanned pose
noiseless the same from the true surface under a cloud, so without the cameras' noise and miscalibration
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import bpy
import cv2
import numpy as np
from mathutils import Matrix
from mathutils.bvhtree import BVHTree
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from volpose_addon.core.geometry.point_cloud import face_areas, sample
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.scans.readers import read_scan

from .cases.depth_rig import DepthRig
from .cases.joints import DRIVEN, SIDES, bones_of
from .cases.loading import load_character
from .cases.performers import Character, Motion
from .cases.writing import write_ply
from .closeups import colours_at, import_character, skin_of
from .tables import markdown

# The directions of the left upper arm and forearm, as people stand for a scanner.
HANGING, CLASPED = [[0.13, 0.03, -1], [0.1, -0.2, -1]], [[0.1, -0.2, -1], [-0.45, -0.55, -0.7]]
FOLDED, OPEN = [[0.1, -0.42, -1], [-0.85, -0.42, 0.1]], [[1, 0, 0], [1, 0, 0]]
LEG = [0, 0, -0.42]
CURL = 0.2  # radians at each finger joint
VOXEL, CLOSING = 0.006, 2  # a scanner bridges gaps under about 25 mm
SAMPLES = 1_000_000
UNSEEN = 0.012  # metres from every point of the input
MISSING = 200.0
HIPS = [DRIVEN.index(f"{side}_hip") for side in SIDES]


def fused(character: Character, vertices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The points, colours and faces of one closed skin, as a scanner makes it."""
    from skimage.measure import marching_cubes

    corners = vertices[character.faces]
    areas = face_areas(corners)
    faces, shares = rng.choice(len(areas), SAMPLES, p=areas / areas.sum()), rng.dirichlet([1, 1, 1], SAMPLES)
    points = np.einsum("nk,nkc->nc", shares, corners[faces])
    low = points.min(axis=0) - 8 * VOXEL
    cells = np.rint((points - low) / VOXEL).astype(int)
    solid = np.zeros(cells.max(axis=0) + 9, bool)
    solid[tuple(cells.T)] = True
    swollen = ndimage.binary_fill_holes(ndimage.binary_dilation(solid, iterations=CLOSING))
    field = ndimage.gaussian_filter(ndimage.binary_erosion(swollen, iterations=CLOSING).astype(np.float32), 1)
    places, triangles = marching_cubes(field, 0.68)[:2]
    places = places * VOXEL + low
    nearest = KDTree(points).query(places)[1]
    return places, character.colours_at(faces[nearest], shares[nearest]), triangles[:, ::-1]


def standing(character: Character, arms: np.ndarray) -> tuple[np.ndarray, ...]:
    """The vertices, joints and turns of DRIVEN, with arms in (side, bone, 3) directions given as for the left."""
    joints = character.rest.copy()
    for side, sign, (upper, lower) in zip(SIDES, (1, -1), arms, strict=True):
        limbs = ("shoulder", "elbow", upper), ("elbow", "wrist", lower), ("hip", "knee", LEG), ("knee", "ankle", LEG)
        for start, end, direction in limbs:
            step = np.multiply(direction, [sign, 1, 1])
            joints[DRIVEN.index(f"{side}_{end}")] = joints[DRIVEN.index(f"{side}_{start}")] + step
    turns, root = character.retarget(Motion(joints, np.tile(np.eye(3), (1, len(DRIVEN), 1, 1)), joints[:1]), 0)
    return *character.pose(turns, root, CURL)[:2], turns


def outside(surface: Surface) -> tuple[np.ndarray, np.ndarray]:
    """The points and colours that eight cameras see of a mesh."""
    assert surface.faces is not None
    return DepthRig(np.random.default_rng(0)).capture(surface.points, surface.faces, partial(colours_at, surface))


def make(out: Path, characters: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    for folder in ("meshes", "clouds", "truth"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for index, file in enumerate(sorted(characters.glob("*.glb"))):
        character = load_character(file, tuple(DRIVEN)).with_random_build(rng)
        arms = np.array([[HANGING, CLASPED, FOLDED][index % 3]] * 2) + rng.normal(0, 0.03, (2, 2, 3))
        arms[:, 1, 2] += [0.15, -0.15] if index % 3 == 2 else 0  # one forearm lies over the other
        scanned, _, turns = standing(character, arms)
        scanned -= [0, 0, scanned[:, 2].min()]
        write_ply(out / "meshes" / f"{file.stem}.ply", *fused(character, scanned, rng))
        cloud = DepthRig(np.random.default_rng([seed, index])).capture(scanned, character.faces, character.colours_at)
        write_ply(out / "clouds" / f"{file.stem}.ply", *cloud, None)
        vertices, joints, opened = standing(character, np.array([OPEN] * 2))
        both = partial(_colours_and_places, character, scanned)
        points, rows = DepthRig(np.random.default_rng(0)).capture(vertices, character.faces, both)
        np.savez(
            out / "truth" / file.stem,
            turns=opened @ turns.swapaxes(1, 2),
            hips=joints[HIPS].mean(axis=0),
            points=points,
            colours=rows[:, :3].astype(np.uint8),
            scanned=rows[:, 3:].astype(np.float32),
        )


def _colours_and_places(
    character: Character, vertices: np.ndarray, faces: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    places = np.einsum("nk,nkc->nc", shares, vertices[character.faces[faces]])
    return np.hstack([character.colours_at(faces, shares), places])


def unposed(armature: bpy.types.Object, turns: np.ndarray, hips: np.ndarray) -> Surface:
    """The skin with each of DRIVEN turned from where it stands, and its hips at a place."""
    world = armature.matrix_world
    bones = [armature.pose.bones[index] for index in bones_of(DRIVEN, [bone.name for bone in armature.pose.bones])]
    matrices = [np.array(world @ bone.matrix) for bone in bones]
    armature.animation_data_clear()
    for bone, matrix, turn in zip(bones, matrices, turns, strict=True):
        matrix[:3, :3], matrix[:3, 3] = turn @ matrix[:3, :3], world @ bone.head
        bone.matrix = world.inverted() @ Matrix(matrix.tolist())
        bpy.context.view_layer.update()
    skin = skin_of(armature)
    skin.points[:] += hips - np.mean([world @ bones[hip].head for hip in HIPS], axis=0)
    return skin


def aligned(points: np.ndarray, truth: KDTree) -> np.ndarray:
    for _ in range(15):
        some = points[::40]
        partners = truth.data[truth.query(some)[1]]
        turn = Rotation.align_vectors(partners - partners.mean(axis=0), some - some.mean(axis=0))[0]
        points = turn.apply(points - some.mean(axis=0)) + partners.mean(axis=0)
    return points


def compare(skin: Surface, truth: dict[str, np.ndarray], scan: Surface) -> dict[str, float]:
    """For a skin in the T-pose."""
    (points, colours), tree = outside(skin), KDTree(truth["points"])
    points = aligned(points, tree)
    back, nearest = KDTree(points).query(truth["points"][::10])
    gaps = 1000 * np.concatenate([tree.query(points[::10])[0], back])
    unseen = KDTree(scan.points).query(truth["scanned"][::10], distance_upper_bound=UNSEEN)[0] == np.inf
    pair = np.float32(1 / 255) * np.array([colours[nearest], truth["colours"][::10]], np.float32)
    unlike = np.linalg.norm(np.subtract(*cv2.cvtColor(pair, cv2.COLOR_RGB2Lab)), axis=1)
    colour = unlike[unseen].mean() if np.ptp(truth["colours"], axis=0).any() else np.nan
    return {"distance": gaps.mean(), "worst": np.percentile(gaps, 99), "colour": colour}


def departure(skin: Surface, scan: Surface) -> float:
    """Mean millimetres from a scan to a skin in its pose."""
    assert skin.faces is not None
    tree = BVHTree.FromPolygons(skin.points.tolist(), skin.faces.tolist())
    return 1000 * float(np.mean([tree.find_nearest(point)[3] for point in sample(scan, 10_000).points.tolist()]))


def score(out: Path, results: Path, inputs: str) -> dict[str, dict[str, float]]:
    rows = {}
    measures = ("distance", "worst", "colour", "seen", *(["noiseless"] if inputs == "clouds" else []))
    for file in sorted(out.glob("truth/*.npz")):
        truth, result = dict(np.load(file)), results / f"{file.stem}.glb"
        rows[file.stem] = dict.fromkeys(measures, MISSING)
        if result.exists():
            scan, armature = read_scan(out / inputs / f"{file.stem}.ply"), import_character(result)
            bpy.context.scene.frame_set(0)
            skin, places = skin_of(armature), truth["scanned"][::10]
            seen = {"seen": departure(skin, scan)}
            if "noiseless" in measures:
                is_shown = KDTree(scan.points).query(places, distance_upper_bound=UNSEEN / 2)[0] < np.inf
                seen["noiseless"] = departure(skin, Surface(places[is_shown]))
            rows[file.stem] = compare(unposed(armature, truth["turns"], truth["hips"]), truth, scan) | seen
    if not rows:
        sys.exit(f"There are no truth files under {out}; write them with `make`.")
    rows["mean"] = {name: float(np.nanmean([row[name] for row in rows.values()])) for name in rows[file.stem]}
    return {take: {name: round(float(value), 2) for name, value in row.items()} for take, row in rows.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    making, scoring = verbs.add_parser("make"), verbs.add_parser("score")
    for verb in (making, scoring):
        verb.add_argument("out", type=Path)
    making.add_argument("--data", type=Path, required=True, help="holds characters/people/*.glb")
    making.add_argument("--seed", type=int, default=0)
    scoring.add_argument("results", type=Path)
    scoring.add_argument("--inputs", choices=["meshes", "clouds"], default="meshes")
    options = parser.parse_args()
    if options.verb == "make":
        make(options.out, options.data / "characters/people", options.seed)
    else:
        print(markdown("take", score(options.out, options.results, options.inputs)))
