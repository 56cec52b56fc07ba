"""Non-rigid ICP of a skin to one frame: a deformation graph on top of the skeleton, then wrinkles along the normals.

The graph keeps the scanned shape as rigidly as it can, which is what stops the surface from sliding. The wrinkles are
found afresh on every frame and never move the graph, so their errors do not add up.
Lengths are in metres on an adult.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..geometry.conjugate_gradients import conjugate_gradients
from ..geometry.nearest import NearestPoint
from ..model.arrays import Floats, Indices, Mask
from ..model.kinematics import rotate, transform
from ..model.rotations import unit
from .deformation_graph import deformation_graph, rigid_edges
from .oriented_points import OrientedPoints, dots, quick_tree
from .skinned_mesh import SkinnedMesh, unskinned
from .wrinkles import Wrinkles

SPACING, CLOSE_SPACING = 0.04, 0.024  # between nodes, and between those on the face and hands
CLOSE_WEIGHT = 3.0  # how many times the face and hands count
# For each round: how far off a match is half trusted, an edge's weight beside a node's matches, and the matches.
ROUNDS = ((0.05, 0.4, 2000), (0.025, 0.1, 3000), (0.012, 0.04, 5000))
TURN = 1.2  # times that reach: how much further off a point counts that faces a right angle away
EMERGING = 0.01  # the reach of skin that was hidden, which would else be drawn out to the crease between two limbs
NOISE = 0.0012  # of a cloud, which doubles the edges' weights
ANCHOR, INERTIA = 0.0005, 0.003  # a node's pull to the skeleton, and to where it was on the frame before
KEPT = 0.9  # of a hidden node's shift on the next frame, so that it settles back onto the skeleton
HAND_STIFFNESS = 5.0  # times that of other edges. A hand keeps the shape that its own bones give it.
STEPS = 8  # of conjugate gradients


@dataclass(frozen=True)
class Deformation:
    """What one frame hands to the next."""

    shifts: Floats  # (nodes, 3), at rest
    heights: Floats  # (vertices,), along the normals
    is_seen: Mask  # (vertices,)


@dataclass(frozen=True)
class _Round:
    reach: float
    stiffness: float
    probes: Indices  # vertices, spread by their weight
    masses: Floats  # (probes,): the share of the surface that each stands for, in nodes
    precondition: Callable[[Floats], Floats]


@dataclass(frozen=True)
class _Matches:
    vertices: Indices
    targets: OrientedPoints
    weights: Floats  # (n,)


class Registration:
    def __init__(
        self, skin: SkinnedMesh, scanned: Floats, closeness: Floats, on_hands: Floats, size: float, noise: float
    ) -> None:
        """`scanned` are the skin's points in the pose that it was made in, which no joint has squashed.

        `closeness` is 1 on the face and hands, and `on_hands` on those alone. `noise` is the frames' own.
        """
        spacing = size * (SPACING + (CLOSE_SPACING - SPACING) * closeness)
        self._skin, self._size = skin, size
        self._graph = graph = deformation_graph(skin.points, skin.faces, skin.areas, spacing)
        self._node_weights, count = graph.means @ skin.weights, graph.means.shape[0]
        signs = np.repeat(np.array([1, -1], np.float32), len(graph.edges))
        rows = np.tile(np.arange(len(graph.edges)), 2)
        self._differences = sparse.csr_array((signs, (rows, graph.edges.T.ravel())), (len(graph.edges), count))
        self._in_hand = (graph.means @ on_hands)[graph.edges].mean(axis=1, keepdims=True).astype(np.float32)
        self._sums = sparse.csr_array(self._differences.multiply(1 + (HAND_STIFFNESS - 1) * self._in_hand).T)
        self._laplacian = self._sums @ self._differences
        self._scanned = self._differences @ (graph.means @ scanned), unit(graph.means @ skin.normals(scanned))
        self._wrinkles = Wrinkles(skin, scanned, on_hands, size, noise)
        emphasis = 1 + (CLOSE_WEIGHT - 1) * closeness
        self._density = emphasis * count / np.average(emphasis, weights=skin.areas)
        masses, order = self._density * skin.areas / skin.areas.sum(), quick_tree(skin.points).indices
        # A match holds a point in one direction of three.
        usual = graph.spread.T @ sparse.diags(masses / 3) @ graph.spread + (ANCHOR + INERTIA) * sparse.identity(count)
        self._rounds = []
        for reach, weight, samples in ROUNDS:
            stiffness = weight * (1 + (noise / size / NOISE) ** 2)
            picks = np.searchsorted(np.cumsum(masses[order]), (np.arange(samples) + 0.5) * count / samples)
            probes, repeats = np.unique(order.take(picks, mode="clip"), return_counts=True)
            system = sparse.csc_array(usual + stiffness * self._laplacian, dtype=np.float32)
            solve = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
            self._rounds.append(_Round(size * reach, stiffness, probes, repeats * count / samples, solve))

    def at_rest(self) -> Deformation:
        nodes, vertices = self._graph.means.shape
        return Deformation(np.zeros((nodes, 3), np.float32), np.zeros(vertices, np.float32), np.zeros(vertices, bool))

    def fit(
        self, index: int, frame: OrientedPoints, tree: NearestPoint, before: Deformation
    ) -> tuple[Floats, Deformation]:
        """The (vertices, 3) offsets at rest that put the skin onto a frame. The tree holds the frame's points."""
        skin, graph = self._skin, self._graph
        blend = skin.blend(index)
        skinned = transform(blend, skin.points)
        node_blend = (self._node_weights @ skin.moves[index].reshape(-1, 12)).reshape(-1, 3, 4)
        shifts = expected = rotate(node_blend, before.shifts)
        edges = self._differences @ (graph.means @ skinned)
        model = self._oriented(skinned + graph.spread @ shifts)
        frame = frame.facing_as(model.where(self._rounds[-1].probes))
        posed_normals = unit(graph.means @ skin.normals(skinned))
        for each in self._rounds:
            normals = unit(graph.means @ model.normals)
            now = edges + self._differences @ shifts
            rigid = rigid_edges(graph, self._scanned[0], now, (self._scanned[1], normals))
            rigid += self._in_hand * (rigid_edges(graph, edges, now, (posed_normals, normals)) - rigid)
            pulls = each.stiffness * (self._sums @ (rigid - edges)) + INERTIA * expected
            shifts = self._solved(each, self._matches(each, model, frame, before.is_seen), skinned, pulls, shifts)
            model = self._oriented(skinned + graph.spread @ shifts)
        points, heights, is_seen = self._wrinkles.fit(model, frame, tree, before.heights)
        offsets = unskinned(blend, points - skinned)
        kept = KEPT + (1 - KEPT) * (graph.means @ is_seen)
        return offsets, Deformation(kept[:, None] * unskinned(node_blend, shifts), heights, is_seen)

    def _oriented(self, points: Floats) -> OrientedPoints:
        return OrientedPoints(points, self._skin.normals(points))

    def _matches(self, each: _Round, model: OrientedPoints, frame: OrientedPoints, was_seen: Mask) -> _Matches:
        """Both ways, by place and normal. A hidden side of a limb finds nothing that faces as it does."""
        frame = frame.thinned(2 * len(each.probes))
        own, theirs = (points.keys(TURN * each.reach) for points in (model.where(each.probes), frame))
        gaps, found = NearestPoint(theirs).query(own, 0.5)
        misses, drawn = NearestPoint(own).query(theirs[::2], 0.5)
        ahead, back = np.flatnonzero(gaps < 3 * each.reach), np.flatnonzero(misses < 4 * each.reach)
        far, farther = np.square(gaps[ahead] / each.reach), np.square(misses[back] / each.reach)
        far[~was_seen[each.probes[ahead]]] *= (each.reach / self._size / EMERGING) ** 2
        vertices = each.probes[np.append(ahead, drawn[back])]
        targets, normals = frame.where(np.append(found[ahead], 2 * back)), model.normals[vertices]
        # Skin with no point near it may be hidden, but a point with no skin near it has been missed.
        missed = self._density[vertices[len(ahead) :]] / len(misses) / (1 + farther)
        weights = np.append(each.masses[ahead] / (1 + far) ** 2, missed) * (2 * dots(targets.normals, normals)).clip(
            0, 1
        )
        between = OrientedPoints(targets.points, unit(targets.normals + normals))
        return _Matches(vertices, between, weights.astype(np.float32))

    def _solved(self, each: _Round, matches: _Matches, skinned: Floats, pulls: Floats, start: Floats) -> Floats:
        rows, normals = self._graph.spread[matches.vertices], matches.targets.normals
        columns, weighted = rows.T, normals * matches.weights[:, None]

        def matched(moves: Floats) -> Floats:
            return columns @ (weighted * dots(normals, moves)[:, None])

        def system(shifts: Floats) -> Floats:
            return matched(rows @ shifts) + each.stiffness * (self._laplacian @ shifts) + (ANCHOR + INERTIA) * shifts

        right = matched(matches.targets.points - skinned[matches.vertices]) + pulls
        return conjugate_gradients(system, right, start, each.precondition, STEPS)
