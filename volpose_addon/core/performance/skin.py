"""The skin that a performance starts from, and the lighter mesh with one atlas that carries it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..geometry.decimation import Decimated
from ..geometry.half_edges import compacted, next_corner, opposite_half_edges
from ..geometry.packing import pack
from ..geometry.point_cloud import face_areas
from ..model.arrays import Floats, Indices
from ..model.kinematics import ancestor_matrix
from ..model.motion import Motion
from ..model.skeleton import Joints
from ..model.surface import Surface
from ..surface.atlas import GUTTER, character_uvs
from ..surface.detail import closeness
from ..surface.rebuilding import reduced
from .lattice import uv_charts
from .skinned_mesh import SkinnedMesh

TRIANGLES = 24_000  # unless a limit is asked for. Each morph target takes 6.5 bytes for each.
FACE_DENSITY = 1.7  # times a still character's texels along a length, since speech is mostly in the colour
PROP_POINTS = 6000  # of each, at most
GUTTER_SIDE = 512  # texels along the smallest picture whose charts must stay apart


@dataclass(frozen=True)
class Skin:
    look: Surface  # at rest, in its own colours
    mesh: SkinnedMesh
    rest: Joints
    scanned: Floats  # (bones, 3, 4): the moves to the pose that it was made in
    props: SkinnedMesh | None = None
    uvs: Floats | None = None  # (faces, 3, 2), if it carries another performance already, and so must stay as it is

    @property
    def likest_frames(self) -> Floats:
        """(frames,): how far each pose is from the scanned one, wherever the person stands."""
        turns = np.concatenate([self.scanned[None], self.mesh.moves])[..., :3]
        turns = turns[:, :1].swapaxes(2, 3) @ turns
        return np.linalg.norm(turns[1:] - turns[0], axis=(2, 3)) @ (self.mesh.areas @ self.mesh.weights)


def lightened(skin: Skin, triangles: int) -> tuple[Decimated, SkinnedMesh, Floats]:
    """The faces that are kept, the mesh on their vertices alone, and its (faces, 3, 2) UVs."""
    mesh = skin.mesh
    if skin.uvs is not None:
        return Decimated(mesh.faces, mesh.faces, np.arange(len(mesh.faces))), mesh, skin.uvs
    (kept,) = reduced(mesh.points, mesh.faces, skin.rest, [triangles], [])
    used, faces = compacted(kept.faces, len(mesh.points))
    light = SkinnedMesh(mesh.points[used], faces, mesh.weights[used], mesh.moves)
    uvs = character_uvs(light.points, faces, skin.rest, GUTTER_SIDE)
    on_face = closeness(light.points, skin.rest) * share_in(light, skin.rest, "head")
    return kept, light, _repacked(faces, uvs, 1 + (FACE_DENSITY - 1) * on_face[faces[:, 0]])


def share_in(mesh: SkinnedMesh, rest: Joints, *joints: str) -> Floats:
    """(vertices,): the weights of some joints and of all that hang from them."""
    is_own = ancestor_matrix(rest.parents)[:, [rest.names.index(name) for name in joints]].any(axis=1)
    return mesh.weights[:, : len(is_own)] @ is_own.astype(np.float32)


def _repacked(faces: Indices, uvs: Floats, growth: Floats) -> Floats:
    """With each chart enlarged by the mean of its (faces,) growth."""
    (wedges, charts), areas = uv_charts(faces, uvs), face_areas(np.pad(uvs, ((0, 0), (0, 0), (0, 1))))
    scales = np.bincount(charts, (areas + 1e-12) * growth) / np.bincount(charts, areas + 1e-12)
    uvs, rim = uvs * scales[charts, None, None], np.flatnonzero(opposite_half_edges(wedges) < 0)
    rim = rim[np.argsort(charts[rim // 3])]
    edges = uvs.reshape(-1, 2)[np.column_stack([rim, next_corner(rim)])]
    outlines = np.split(edges, np.cumsum(np.bincount(charts[rim // 3]))[:-1])
    maps = pack(outlines, np.bincount(charts, areas) * scales**2, GUTTER_SIDE // GUTTER)[charts]
    return (uvs @ maps[:, :2] + maps[:, 2:]).astype(np.float32)


def moves_from(rest: Joints, motion: Motion) -> Floats:
    """(frames, joints, 3, 4)"""
    return rigid_moves(motion.rotations @ rest.rotations.swapaxes(1, 2), rest.positions, motion.positions)


def rigid_moves(turns: Floats, before: Floats, after: Floats) -> Floats:
    """(frames, ..., 3, 4), for things that turn about a point as it goes from one place to another on each frame."""
    shifts = after - np.einsum("f...ab,...b->f...a", turns, before)
    return np.concatenate([turns, shifts[..., None]], axis=-1).astype(np.float32)


def held_props(props: Sequence[tuple[Floats, Floats]]) -> SkinnedMesh | None:
    """From each one's (n, 3) points and (frames, 3, 4) moves."""
    if not props:
        return None
    points = [own[:: len(own) // PROP_POINTS + 1].astype(np.float32) for own, _ in props]
    weights = sparse.csr_array(np.eye(len(props), dtype=np.float32).repeat(list(map(len, points)), axis=0))
    return SkinnedMesh(
        np.vstack(points), np.empty((0, 3), int), weights, np.stack([moves for _, moves in props], axis=1)
    )
