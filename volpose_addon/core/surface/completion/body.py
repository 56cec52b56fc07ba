"""The fitted body as a closed mesh, in the open pose."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...body_model.template import JOINT, template, template_mesh
from ...geometry.graphs import connected_components
from ...geometry.half_edges import compacted, smooth_normals
from ...geometry.laplacian import adjacency, averaging, mesh_edges
from ...model.arrays import Floats, Indices
from ...model.kinematics import ancestor_matrix, transform
from ...model.rotations import unit
from ...model.skeleton import ALL_JOINTS, HUMAN, SIDES, Joints, Role
from ...skinning.binding import parts_of_bones
from ...skinning.proxy_body import ProxyBody
from ...skinning.rest_pose import blend_between, unposed
from ...skinning.weights import Weights

HAND_GIRTHS = (0.85, 1.3)  # of the mean hand's
FINGER_BUILD = 0.75  # the share of the fitted fingers' girth that is ignored, since a lump swells them


@dataclass(frozen=True)
class MeanBody:
    """The template's skin, without its eyes and teeth."""

    points: Floats
    faces: Indices
    weights: Floats  # (points, ALL_JOINTS)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    @cached_property
    def edges(self) -> Indices:
        return mesh_edges(self.faces)

    @cached_property
    def links(self) -> sparse.csr_matrix:
        return adjacency(len(self.points), self.edges)

    @cached_property
    def mirror(self) -> Indices:
        """Each vertex's twin on the other side."""
        return self.tree.query(self.points * [-1, 1, 1])[1]

    @cached_property
    def finger_shares(self) -> Floats:
        return self.weights[:, HUMAN.having(Role.FINGER)].sum(axis=1)

    def weights_at(self, places: Floats, joints: Joints) -> Floats:
        """(n, joints), for places on the mean body."""
        return blend_nearest(self.tree, self.weights, places) @ _heirs(joints)


@cache
def mean_body() -> MeanBody:
    skin, faces = template_mesh()
    islands = connected_components(len(skin), np.vstack([faces[:, :2], faces[:, 1:]]))
    used, faces = compacted(faces[islands[faces[:, 0]] == np.bincount(islands).argmax()], len(skin))
    return MeanBody(skin.points[used], faces, skin.weights[used])


@dataclass(frozen=True)
class Body:
    """Its vertices and faces are the mean body's."""

    points: Floats
    normals: Floats
    weights: Weights
    parts: Indices  # (points,), into PARTS
    joints: Joints

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    def posed(self, joints: Joints) -> "Body":
        blend = blend_between(self.weights, self.joints, joints)
        normals = unit(np.einsum("nab,nb->na", blend[..., :3], self.normals))
        return replace(self, points=transform(blend, self.points), normals=normals, joints=joints)


def fitted_body(proxy: ProxyBody, joints: Joints, opened: Joints) -> Body:
    """On the bones of the open pose, with the build of a proxy that stands as the joints do."""
    mean, whole, heirs = mean_body(), template(), _heirs(joints)
    present = np.array([name in joints.names for name in ALL_JOINTS])
    carriers = heirs.argmax(axis=1)
    heads, spans = whole.joints.points, whole.tails.points - whole.joints.points
    lengths = np.linalg.norm(opened.tails - opened.positions, axis=1)[carriers] / np.linalg.norm(spans, axis=1)
    lengths[~HUMAN.having(Role.ARM, Role.LEG, Role.FINGER) | ~present | (len(heirs) > len(joints.names))] = 1
    along = unit(spans)[:, :, None] * unit(spans)[:, None]
    girths = np.ones(len(heads))
    for wrist in (JOINT[f"{side}_wrist"] for side in SIDES):  # a long hand is a large one
        hand = ancestor_matrix(HUMAN.parents)[:, wrist] > 0
        girths[hand] = np.clip(np.median(lengths[hand]), *HAND_GIRTHS)
    stretches = girths[:, None, None] * np.eye(3) + (lengths - girths)[:, None, None] * along
    linear = opened.rotations[carriers] @ whole.to_t_pose @ stretches
    places = opened.positions[carriers]
    for bone in np.flatnonzero(~present):
        parent = HUMAN.parents[bone]
        places[bone] = places[parent] + linear[parent] @ (heads[bone] - heads[parent])
    points = transform(Weights.of(mean.weights, 6).blend(linear, heads, places), mean.points)
    marks = sum(whole.hands.values(), whole.body)
    if proxy.weights.shape == marks.weights.shape:  # capsules say nothing of the build
        weights = Weights.of(marks.weights, 6)
        bare = transform(weights.blend(linear, heads, places), marks.points)
        build = blend_nearest(KDTree(marks.points), unposed(proxy.points, weights, joints, opened) - bare, mean.points)
        average = averaging(len(points), mean.edges)
        for _ in range(4):
            build = average @ build
        points = points + build * (1 - FINGER_BUILD * mean.finger_shares[:, None])
    table = mean.weights @ heirs
    parts = parts_of_bones(joints)[table.argmax(axis=1)]
    return Body(points, smooth_normals(points, mean.faces), Weights.of(table, 6), parts, opened)


def blend_nearest(tree: KDTree, values: Floats, places: Floats) -> Floats:
    """The values of the tree's points, interpolated at some places."""
    distances, near = tree.query(places, 3)
    pulls = (distances + 1e-4) ** -2
    return np.einsum("nk,nkc->nc", (pulls / pulls.sum(axis=1, keepdims=True)).astype(np.float32), values[near])


def _heirs(joints: Joints) -> Floats:
    """(ALL_JOINTS, joints): 1 for each bone's own joint, or else for its nearest ancestor's."""
    heirs: list[int] = []
    for name, parent in zip(ALL_JOINTS, HUMAN.parents, strict=True):
        heirs.append(joints.names.index(name) if name in joints.names else heirs[parent])
    return np.eye(len(joints.names), dtype=np.float32)[heirs]
