"""One person in a whole scene: a room with its furniture, or a splat with its sky."""

from dataclasses import replace

import numpy as np

from ..model.arrays import Floats
from ..model.surface import Surface
from ..scan.segmentation import FEWEST_POINTS, drop_nonfinite
from .person_segmentation import Space, bodies, is_person, with_loose_pieces
from .person_tracking import Layout, owners_of

HALVINGS = 7  # of a scan's radius, down to that of the person in it
LEAST_SHARE = 0.1  # of the points, in a ball that is searched
MOST_OF_IT = 0.85  # of the voxels: a body with more is no part of a scene, but the whole scan
USUAL_VOXELS = 1600  # of an adult
MOST_LOOKS = 3  # in each ball


def person_in_scene(scan: Surface, unit: str) -> Surface | None:
    """Their own part of the scan, in its coordinates."""
    scan = drop_nonfinite(scan)
    middle = np.median(scan.points, axis=0)
    distances = np.linalg.norm(scan.points - middle, axis=1)
    for reach in _reaches(distances):
        near = drop_nonfinite(replace(scan, points=np.where(distances[:, None] < reach, scan.points, np.nan)))
        space = Space.of(near, unit)
        voxels = space.voxel_centres(near).points
        candidates = bodies(voxels, space.planes) if len(voxels) else []
        for own in sorted(candidates, key=lambda own: abs(np.log(len(own) / USUAL_VOXELS)))[:MOST_LOOKS]:
            is_cut = np.linalg.norm(voxels[own] / space.scale + space.origin - middle, axis=1).max() > 0.95 * reach
            if is_cut or (len(own) > MOST_OF_IT * len(voxels) and len(space.planes) == 0 and np.isinf(reach)):
                continue
            owners = owners_of(len(voxels), [own, *(each for each in candidates if each is not own)])
            if is_person(part := Layout(voxels, with_loose_pieces(voxels, owners)).cut_out(near, space, 0)):
                return part
    return None


def _reaches(distances: Floats) -> list[float]:
    """Of balls round the middle, smallest first. Whoever is scanned stands there, and has the densest points."""
    far = float(np.quantile(distances, 0.99))
    balls = [far / 2**halvings for halvings in range(HALVINGS, 0, -1)]
    return [
        *(
            reach
            for reach in balls
            if np.mean(distances < reach) > LEAST_SHARE and np.sum(distances < reach) > FEWEST_POINTS
        ),
        np.inf,
    ]
