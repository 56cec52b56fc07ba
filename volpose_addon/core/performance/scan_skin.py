"""A skin made from a take's bind frame without Blender, by the same steps as a character's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..geometry.half_edges import compacted
from ..geometry.vertex_colours import vertex_colours
from ..model.arrays import Indices, Mask
from ..model.motion import Motion
from ..model.skeleton import Joints
from ..model.surface import Surface
from ..skinning.binding import scenery_in
from ..skinning.known_props import KnownProp, find_with_known
from ..skinning.proxy_body import ProxyBody
from ..skinning.rest_pose import rest_pose, unposed
from ..surface.completion.pipeline import complete
from ..surface.rebuilding import FEWEST_TO_BIND, surface_of_cloud
from .skin import Skin, held_props, moves_from, rigid_moves
from .skinned_mesh import SkinnedMesh


def skin_of_scan(
    scan: Surface,
    joints: Joints,
    proxy: ProxyBody,
    motion: Motion,
    influences: int,
    others: Sequence[tuple[Surface, Joints]],
    props: Mapping[str, Motion],
    known: Sequence[KnownProp],
    bind: int,
) -> Skin:
    """The scan and the proxy stand as the joints do. `bind` is that frame's index in the motions."""
    is_own, held, cloud = np.ones(len(scan.points), bool), [], None
    for prop in find_with_known(scan, joints, proxy, known):
        is_own &= ~prop.points
        if path := props.get(f"{prop.side}_prop"):
            turns = path.rotations[:, 0] @ path.rotations[bind, 0].T
            held.append((scan.points[prop.points], rigid_moves(turns, path.root[bind], path.root)))
    scan = _part(scan, is_own)
    if scan.faces is None:
        scan = surface_of_cloud(cloud := _part(scan, ~scenery_in(scan, joints, proxy)), joints, FEWEST_TO_BIND)
    assert scan.faces is not None
    done, colours = complete(scan, joints, proxy, influences, None, others, cloud), vertex_colours(scan)
    points, faces = scan.points, scan.faces[~done.scenery[scan.faces].any(axis=1)]
    if patch := done.patch:
        is_kept = np.append(patch.points_kept, np.ones(len(patch.points), bool))
        new = np.zeros((len(is_kept), 3), np.uint8)
        new[patch.faces], new[: len(colours)] = patch.colours, colours
        faces = (np.cumsum(is_kept) - 1)[np.vstack([scan.faces[patch.faces_kept], patch.faces])]
        points, colours = np.vstack([points, patch.points])[is_kept], new[is_kept]
    rest, weights = rest_pose(joints, "t"), done.binding.weights
    points = unposed(points, weights, joints, rest).astype(np.float32)
    look = Surface(points, colours if scan.colours is not None or scan.textures else None, faces)
    mesh = SkinnedMesh(points, faces, weights.matrix, moves_from(rest, motion))
    return Skin(look, mesh, rest, moves_from(rest, Motion.still(joints))[0], held_props(held))


def _part(scan: Surface, is_kept: Mask) -> Surface:
    used: Indices = np.flatnonzero(is_kept)
    faces = None
    if scan.faces is not None:
        scan = scan.with_faces(is_kept[scan.faces].all(axis=1))
        assert scan.faces is not None
        used, faces = compacted(scan.faces, len(scan.points))
    return replace(
        scan, points=scan.points[used], colours=None if scan.colours is None else scan.colours[used], faces=faces
    )
