"""The paper's three steps: body dimensions, absolute position, and each joint on its ray at its bone's length."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..geometry.rays import nearest_to_line, on_plane, on_sphere
from ..geometry.smoothing import smooth
from ..model.arrays import Floats, Mask
from ..model.keypoints import MIDPOINT_OF
from ..model.rotations import unit
from ..model.skeleton import PAPER_JOINTS, PAPER_SKELETON, SIDES, opposite
from .keypoints import Ground, Observations, centred

ANKLE_HEIGHT = 0.095  # metres, of an adult in shoes
FOOT_RISE = 0.04  # metres by which an ankle may be above its usual height and still bear weight
STEADY = 0.5  # seconds: quicker wobbles in the distance from the camera are noise
FLICKER = 0.2  # seconds: and so are quicker changes in whether a bone points towards the camera or away
# The paper hangs the shoulders from the neck.
PARENTS = np.where([name.endswith("shoulder") for name in PAPER_JOINTS], 1, PAPER_SKELETON.parents)
_OPPOSITE = [PAPER_JOINTS.index(opposite(name)) for name in PAPER_JOINTS]
_ANKLES = [PAPER_JOINTS.index(f"{side}_ankle") for side in SIDES]
_SLIDES = np.linspace(-0.025, 0.025, 21)  # shares of the distance from the camera
_RAY_ERROR, _STRAY = 0.004, 0.035  # metres that count alike: off a ray, and in depth from the pose model's joint


def paper_joints(observed: Observations, fallback: Floats) -> Observations:
    """As PAPER_JOINTS. One that is lacking is the middle of a pair, or is taken unseen from (frames, 15, 3) places."""
    mixing = np.zeros((len(PAPER_JOINTS), len(observed.names)))
    for row, name in zip(mixing, PAPER_JOINTS, strict=True):
        pair = observed.columns(*(f"{side}_{MIDPOINT_OF.get(name)}" for side in SIDES))
        if sources := observed.columns(name) or pair * (len(pair) == 2):
            row[sources] = 1 / len(sources)
    lacking = ~mixing.any(axis=1)
    relative, rays = mixing @ observed.relative, mixing @ observed.rays
    relative[:, lacking] = (fallback - fallback[:, :1] + relative[:, :1])[:, lacking]
    rays[:, lacking] = rays[:, :1]
    seen, placed = (
        (weights @ mixing.T) * ((weights == 0) @ mixing.T == 0)
        for weights in (observed.ray_weights, observed.relative_weights)
    )
    relative = relative - relative[:, :1]
    return replace(
        observed, names=PAPER_JOINTS, rays=rays, relative=relative, ray_weights=seen, relative_weights=placed
    )


def bone_lengths(joints: Floats) -> Floats:
    """(frames, 15): of the bone that ends at each joint."""
    return np.linalg.norm(joints - joints[:, np.maximum(PARENTS, 0)], axis=2)


def even(lengths: Floats) -> Floats:
    """(15,): one length for the whole take and for both sides."""
    return np.median(np.vstack([lengths, lengths[:, _OPPOSITE]]), axis=0)


def supporting_foot(observed: Observations, ground: Ground, ankle_height: float) -> tuple[Floats, Floats, Mask]:
    """For each frame: which keypoint is the lower ankle, where its ray meets the ground, and whether it stands."""
    ankles, rows = np.array(observed.columns("left_ankle", "right_ankle")), np.arange(len(observed.times))
    if not len(ankles):
        return rows * 0, np.full((len(rows), 3), np.nan), rows < 0
    lower = ankles[(observed.to_first_camera(observed.relative[:, ankles]) @ ground.up).argmin(axis=1)]
    up = observed.to_own_camera(np.tile(ground.up, (len(rows), 1)))
    feet = on_plane(unit(observed.rays[rows, lower]), up, ground.drop - ankle_height)
    usable = np.isfinite(feet[:, 0]) & (observed.ray_weights[rows, lower] > 0.25)
    if not usable.any():
        return lower, feet, usable
    # A foot in the air has a ray that lands too far off, which would make the body seem larger than usual.
    reach = (hip_depths(observed)[:, None] + (observed.relative - observed.middle("hip"))[..., 2])[rows, lower]
    sizes = np.where(usable, feet[:, 2] / reach, np.inf)
    rise = (1 - np.quantile(sizes[usable], 0.25) / sizes) * (ground.drop - ankle_height)
    return lower, feet, usable & (np.abs(rise) <= FOOT_RISE + np.abs(rise[usable]).min())


def body_dimensions(joints: Observations, ground: Ground) -> Floats | None:
    """Step 1, (15,) lengths: from a foot on the ground, each joint is where its bone's line meets its ray."""
    lower, feet, standing = supporting_foot(joints, ground, ANKLE_HEIGHT)
    found = []
    for ankle in _ANKLES:
        chosen = standing & (lower == ankle)
        part, places = joints[chosen], np.zeros((chosen.sum(), len(PAPER_JOINTS), 3))
        places[:, ankle] = feet[chosen]
        leg = [ankle, ankle - 1, ankle - 2, 0]
        others = [(PARENTS[joint], joint) for joint in range(len(PAPER_JOINTS)) if joint not in leg]
        for start, end in [*pairwise(leg), *others]:
            bone, ray = part.relative[:, end] - part.relative[:, start], unit(part.rays[:, end])
            # A bone that points along its ray meets it nowhere in particular.
            clear = (np.abs(np.sum(unit(bone) * ray, axis=1)) < 0.9) & (part.ray_weights[:, end] > 0)
            met = nearest_to_line(ray, places[:, start], unit(bone))
            places[:, end] = np.where(clear[:, None], met, places[:, start] + bone)
        found.append(bone_lengths(places))
    return even(np.vstack(found)) if standing.any() else None


def hip_depths(observed: Observations) -> Floats:
    """(frames,): how far ahead the hips must be for the relative pose to fall on its rays."""
    weights = (observed.ray_weights * observed.relative_weights)[..., None]
    offsets, rays = observed.relative - observed.middle("hip"), observed.rays
    spread, aside = centred(rays, weights), centred(offsets - rays * offsets[..., 2:], weights)
    depths = np.sum(weights * spread * aside, axis=(1, 2)) / (np.sum(weights * spread**2, axis=(1, 2)) + 1e-12)
    return np.maximum(depths, 0.3)


def absolute_pose(joints: Observations) -> Floats:
    """Step 2, (frames, 15, 3): the skeleton slid along the hip's ray to where it best matches the picture.

    The frame before steadies the distance, and so does the frame after, which keeps it from lagging.
    """
    depths = hip_depths(joints) - joints.middle("hip")[:, 0, 2]
    places = joints.rays[:, 0] * smooth(depths, joints.times, STEADY)[:, None]
    weights = joints.ray_weights[..., None]
    on_rays = joints.rays * (places[:, None, 2:] + joints.relative[..., 2:]) - joints.relative
    unseen = joints.ray_weights[:, 0] == 0
    places[unseen] = (np.sum(weights * on_rays, axis=1) / (weights.sum(axis=1) + 1e-12))[unseen]
    return places[:, None] + joints.relative


def refined_joints(joints: Observations, placed: Floats, steady: Floats, lengths: Floats) -> Floats:
    """Step 3: outwards from the hip, each joint goes where its ray meets the sphere of its bone's length.

    Of the two such places, it takes the one nearer to `steady`, which is the pose about the pelvis without its noise.
    """
    refined = placed.copy()
    for joint, parent in list(enumerate(PARENTS))[1:]:
        centres, likely = refined[:, parent], placed[:, 0] + steady[:, joint]
        met = on_sphere(np.zeros(3), unit(joints.rays[:, joint]), centres, lengths[joint], likely)
        carried = centres + lengths[joint] * unit(placed[:, joint] - placed[:, parent])
        refined[:, joint] = np.where(joints.ray_weights[:, joint, None] > 0, met, carried)
    return refined


def paper_steps(joints: Observations, lengths: Floats) -> Floats:
    """(frames, 15, 3), for known or estimated lengths.

    The pose is resized as a whole, since a short bone's direction is mostly noise. Then the slide is finished on the
    refined skeleton: a bone that lies across the view turns a centimetre of wrong distance into several of depth.
    """
    size = lengths.sum() / even(bone_lengths(joints.relative)).sum()
    placed = absolute_pose(replace(joints, relative=size * joints.relative))
    steady, costs = smooth(size * joints.relative, joints.times, FLICKER), []
    for slide in _SLIDES:
        moved = placed + slide * placed[:, :1]
        refined = refined_joints(joints, moved, steady, lengths)
        residuals = np.linalg.norm(refined - joints.rays * refined[..., 2:], axis=2) * joints.ray_weights / _RAY_ERROR
        strays = (refined - moved)[..., 2] / _STRAY
        costs.append(np.minimum(np.square([residuals, strays]), 9).sum(axis=(0, 2)))
    best = _SLIDES[gaussian_filter1d(costs, 1.5, axis=1).argmin(axis=0)]
    return refined_joints(joints, placed + best[:, None, None] * placed[:, :1], steady, lengths)
