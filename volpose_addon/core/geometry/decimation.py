"""Half-edge collapse under Garland and Heckbert's quadric error, many independent collapses at a time.

No vertex moves, so those that stay keep their weights and shape keys. A manifold stays one, while the budget allows.
"""

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats, Indices, Mask
from ..model.rotations import unit
from .graphs import cell_keys, totals
from .half_edges import area_normals, compacted, edge_keys, next_corner, opposite_half_edges

EVENNESS = 0.02  # an edge's length counts as this much error, which leaves flat regions vertices to bend at
SEAM_STIFFNESS = 2.0  # of a seam's or a border's line, beside the surface's
TEARING = 300.0  # times the cost, for a collapse that takes a vertex off a seam or a border
OFFERED = 0.55  # the share of the vertices, cheapest first, from which each round chooses
MOST_TURN = 0.3  # the cosine by which a collapse may turn a face
SLIVER = 0.08  # a face's height over its length, under which none is made
ROUNDS = 150  # at most: a manifold needs about five to halve, but a tangle refuses nearly every collapse
BLOCK = 300_000  # faces reduced at once, which bounds the memory
_ROWS, _COLUMNS = np.triu_indices(3)


@dataclass(frozen=True)
class Decimated:
    faces: Indices  # (faces, 3), of the same points
    wedges: Indices  # (faces, 3)
    origins: Indices  # (faces,): the face that each has grown from


def decimate(
    points: Floats, faces: Indices, most: int, detail: Floats | None = None, wedges: Indices | None = None
) -> Decimated:
    """At most `most` faces. An error counts `detail` times at each point.

    `wedges` (faces, 3) number what the corners hold, such as UVs, and no two vertices share one. The seams between
    them keep their course while there is any other way.
    """
    detail = np.ones(len(points), np.float32) if detail is None else detail
    whole = np.flatnonzero((faces != faces[:, [1, 2, 0]]).all(axis=1))
    mesh = Decimated(faces[whole], (faces if wedges is None else wedges)[whole], whole)
    while len(mesh.faces) > max(BLOCK, 3 * most):
        before, mesh = len(mesh.faces), _in_blocks(points, mesh, max(0.15, 2.5 * most / len(mesh.faces)), detail)
        if len(mesh.faces) > 0.7 * before:
            break
    for is_strict in (True, False):
        if len(mesh.faces) > most:
            mesh = _collapsed(points, _once_each(mesh), most, detail, is_strict=is_strict)
            mesh = mesh if is_strict else _once_each(mesh)
    if len(mesh.faces) > most:  # more separate crumbs than the budget has faces for
        sizes = np.linalg.norm(area_normals(points, mesh.faces), axis=1)
        mesh = _part(mesh, np.sort(np.argsort(-sizes)[:most]))
    return mesh


def _part(mesh: Decimated, chosen: Indices) -> Decimated:
    return Decimated(mesh.faces[chosen], mesh.wedges[chosen], mesh.origins[chosen])


def _once_each(mesh: Decimated) -> Decimated:
    """Of the faces on the same three vertices, such as the two sides of a sheet, the first."""
    return _part(mesh, np.sort(np.unique(cell_keys(np.sort(mesh.faces, axis=1).astype(float)), return_index=True)[1]))


def _in_blocks(points: Floats, mesh: Decimated, share: float, detail: Floats) -> Decimated:
    """Slab by slab, holding the vertices that slabs share."""
    order = np.argsort(points[:, np.ptp(points, axis=0).argmax()][mesh.faces[:, 0]])
    valences, parts = np.bincount(mesh.faces.ravel(), minlength=len(points)), []
    for block in np.array_split(order, -(-len(order) // BLOCK)):
        part = _part(mesh, np.sort(block))
        held = np.bincount(part.faces.ravel(), minlength=len(points)) != valences
        parts.append(_collapsed(points, _once_each(part), int(share * len(block)), detail, held))
    return Decimated(*(np.concatenate(each) for each in zip(*(vars(part).values() for part in parts), strict=True)))


def _collapsed(
    points: Floats, mesh: Decimated, most: int, detail: Floats, held: Mask | None = None, is_strict: bool = True
) -> Decimated:
    used, faces = compacted(mesh.faces, len(points))
    used_wedges, wedges = compacted(mesh.wedges, int(mesh.wedges.max()) + 1)
    places = points[used] - points[used[0]]
    places = (places * (1000 / (np.abs(places).max() + 1e-30))).astype(np.float32)  # costs then suit single precision
    state = _Collapser(places, faces, wedges, detail[used], None if held is None else held[used], is_strict)
    for _ in range(ROUNDS):
        if len(state.faces) <= most or not state.collapse(len(state.faces) - most):
            break
    return Decimated(used[state.faces].astype(np.int32), used_wedges[state.wedges], mesh.origins[state.origins])


class _Collapser:
    """Each vertex's quadric is held about the vertex itself, as rows: the upper triangle of A, then b, then c."""

    def __init__(
        self, points: Floats, faces: Indices, wedges: Indices, detail: Floats, held: Mask | None, is_strict: bool
    ) -> None:
        self.points, self.faces = np.ascontiguousarray(points.T), np.array(faces, np.intp, order="C")
        self.wedges = np.array(wedges, order="C")
        self.origins, self.is_strict, self.random = np.arange(len(faces)), is_strict, np.random.default_rng(0)
        self.wedge_count, count = int(wedges.max()) + 1, len(points)
        self.held = np.zeros(count, bool) if held is None else held
        normals = area_normals(points, faces)
        areas, normals = np.linalg.norm(normals, axis=1), unit(normals)
        planes = normals[:, _ROWS] * normals[:, _COLUMNS] * areas[:, None]
        forms = sum(totals(corner, planes, count) for corner in faces.T)
        seams = _seam_half_edges(faces, wedges)
        starts, ends = faces.ravel()[seams], faces.ravel()[next_corner(seams)]
        walls = np.cross(points[ends] - points[starts], normals[seams // 3])
        for corner in (starts, ends):
            forms += totals(corner, np.float32(SEAM_STIFFNESS) * walls[:, _ROWS] * walls[:, _COLUMNS], count)
        self.quadrics = np.zeros((10, count), np.float32)
        self.quadrics[:6] = (forms * np.square(detail, dtype=np.float32)[:, None]).T
        lines = np.unique(edge_keys(starts, ends))
        starts, ends = np.append(lines >> 32, lines & 0xFFFFFFFF), np.append(lines & 0xFFFFFFFF, lines >> 32)
        degrees = np.bincount(starts, minlength=count)
        self.is_free, self.along = degrees == 0, np.full((2, count), -1)
        order = np.argsort(starts)
        order = order[degrees[starts[order]] == 2]
        self.along[:, starts[order[::2]]] = ends[order[::2]], ends[order[1::2]]
        self.costs = self._costs(self.faces.ravel(), self.faces[:, [1, 2, 0]].ravel()).reshape(-1, 3)

    def _costs(self, starts: Indices, ends: Indices) -> Floats:
        x, y, z = self.points.take(ends, axis=1) - self.points.take(starts, axis=1)
        xx, xy, xz, yy, yz, zz, bx, by, bz, c = self.quadrics.take(starts, axis=1)
        errors = x * (xx * x + 2 * (xy * y + xz * z + bx)) + y * (yy * y + 2 * (yz * z + by)) + z * (zz * z + 2 * bz)
        costs = np.abs(errors + c) + np.float32(EVENNESS**2) * (xx + yy + zz) * (x * x + y * y + z * z)
        tied = np.flatnonzero(~self.is_free[starts])
        tied = tied[(self.along[:, starts[tied]] != ends[tied]).all(axis=0)]
        costs[tied] = TEARING * (costs[tied] + 1)
        costs[self.held[starts]] = np.inf
        return costs

    def collapse(self, surplus: int) -> bool:
        """One round. False once nothing more can go."""
        corners, count = self.faces.ravel(), len(self.is_free)
        # A positive float sorts as its bits do, so one minimum finds both a vertex's least cost and its half-edge.
        best = np.full(count, np.iinfo(np.int64).max)
        np.minimum.at(best, corners, self.costs.ravel().view(np.int32).astype(np.int64) << 32 | np.arange(corners.size))
        offered = np.flatnonzero(best >> 32 < np.float32(np.inf).view(np.int32))
        if not len(offered):
            return False
        wanted = min(int(OFFERED * len(offered)), 2 * surplus + 100)
        chosen = self._independent(offered[np.argpartition(best[offered], wanted)[: wanted + 1]])
        chosen = chosen[np.argsort(best[chosen])]
        edges, targets = best[chosen] & 0xFFFFFFFF, np.full(count, -1)
        targets[chosen] = corners[next_corner(edges)]
        around = np.flatnonzero((targets >= 0)[corners])
        refused = self._refused(around, targets)[chosen]
        self.costs.ravel()[edges[refused]] = np.inf
        chosen = chosen[~refused][: (surplus + 1) // 2]
        goes = np.zeros(count, bool)
        goes[chosen] = True
        self._merge(chosen, around[goes[corners[around]]], targets)
        return True

    def _independent(self, offered: Indices) -> Indices:
        """Luby's choice of vertices, of which no two share a face."""
        ranks, chosen, corners = np.zeros(len(self.is_free), np.int32), [], self.faces.T
        ranks[offered] = self.random.permutation(len(offered)) + 1
        for _ in range(3):
            own = ranks[corners]
            shared = np.flatnonzero((own > 0).sum(axis=0, dtype=np.int8) > 1)
            corners, own, wins = corners.take(shared, axis=1), own.take(shared, axis=1), ranks > 0
            wins[corners[own < own.max(axis=0)]] = False
            chosen.append(np.flatnonzero(wins))
            ranks[corners.compress(wins[corners].any(axis=0), axis=1)] = ranks[wins] = 0
        return np.concatenate(chosen)

    def _refused(self, around: Indices, targets: Indices) -> Mask:
        """(points,): whose collapse would fold a face or double an edge. `around` are all the corners at them."""
        corners, after = self.faces.ravel(), next_corner(around)
        own, ahead, behind = corners[around], corners[after], corners[next_corner(after)]
        target, refused = targets[own], np.zeros(len(targets), bool)
        stays = (ahead != target) & (behind != target)
        # The link condition: but for the apexes of the faces that go, the vertex's neighbours are new to its target.
        apexes = np.full((2, len(targets)), -1)
        apexes[0, own[ahead == target]] = behind[ahead == target]
        apexes[1, own[behind == target]] = ahead[behind == target]
        own, ahead, behind, target = own[stays], ahead[stays], behind[stays], target[stays]
        on_border = ~self.is_free[own]
        owners, others = np.append(own, own[on_border]), np.append(ahead, behind[on_border])
        is_new = (apexes[:, owners] != others).all(axis=0)
        owners, others = owners[is_new], others[is_new]
        is_target = np.zeros(len(targets), bool)
        is_target[target] = True
        there = np.flatnonzero(is_target[corners])
        tied = there[~self.is_free[corners[there]]]
        ends = corners[np.append(next_corner(there), next_corner(next_corner(tied)))]
        keys = np.append(edge_keys(corners[np.append(there, tied)], ends), edge_keys(targets[owners], others))
        order = np.argsort(keys)
        keys, owners = keys[order], np.append(np.full(len(ends), -1), owners)[order]
        clashes = np.flatnonzero((keys[1:] == keys[:-1]) & (owners[1:] != owners[:-1]))
        clashing = np.append(owners[clashes], owners[clashes + 1])
        refused[clashing[clashing >= 0]] = self.is_strict

        base = self.points.take(ahead, axis=1)
        side, old, new = (self.points.take(corner, axis=1) - base for corner in (behind, own, target))
        (was, old_area, old_shape), (now, new_area, new_shape) = _shape(side, old), _shape(side, new)
        folds = (was * now).sum(axis=0) < (MOST_TURN if self.is_strict else -0.5) * old_area * new_area
        slivers = self.is_strict & (new_shape < np.minimum(old_shape, SLIVER))
        refused[own[folds & (old_shape > 1e-3) | slivers]] = True
        return refused

    def _merge(self, chosen: Indices, around: Indices, targets: Indices) -> None:
        corners, wedges, into = self.faces.ravel(), self.wedges.ravel(), targets[chosen]
        heirs, stays, target = np.arange(self.wedge_count), np.ones(len(self.faces), bool), targets[corners[around]]
        for other in (after := next_corner(around), next_corner(after)):
            meets = corners[other] == target
            heirs[wedges[around[meets]]] = wedges[other[meets]]
            stays[around[meets] // 3] = False
        corners[around], wedges[around] = target, heirs[wedges[around]]

        x, y, z = steps = self.points[:, into] - self.points[:, chosen]
        xx, xy, xz, yy, yz, zz = (shifted := self.quadrics[:, chosen])[:6]
        pulls = np.array([xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z])
        shifted[9] += (steps * (pulls + 2 * shifted[6:9])).sum(axis=0)
        shifted[6:9] += pulls
        for total, values in zip(self.quadrics, shifted, strict=True):
            np.add.at(total, into, values)
        tied = chosen[~self.is_free[chosen]]
        self.is_free[targets[tied]] = False
        tied = tied[(self.along[:, tied] == targets[tied]).any(axis=0)]
        ends = targets[tied], self.along[:, tied].sum(axis=0) - targets[tied]
        for end, other in (ends, ends[::-1]):
            for row in self.along:
                row[end[row[end] == tied]] = other[row[end] == tied]

        kept = np.flatnonzero(stays)
        self.faces, self.wedges = self.faces.take(kept, axis=0), self.wedges.take(kept, axis=0)
        self.costs, self.origins = self.costs.take(kept, axis=0), self.origins[kept]
        changed, corners = np.zeros(len(targets), bool), self.faces.ravel()
        changed[into] = True
        ahead = self.faces.take([1, 2, 0], axis=1).ravel()
        stale = np.flatnonzero(changed[corners] | changed[ahead])
        self.costs.ravel()[stale] = self._costs(corners[stale], ahead[stale])


def _seam_half_edges(faces: Indices, wedges: Indices) -> Indices:
    twins, own = opposite_half_edges(faces), wedges.ravel()
    ahead = wedges[:, [1, 2, 0]].ravel()
    return np.flatnonzero((twins < 0) | (own != ahead[twins]) | (ahead != own[twins]))


def _shape(first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    """Of triangles with these (3, n) sides: the normal, its length, and about the height over the length."""
    normals = first[[1, 2, 0]] * second[[2, 0, 1]] - first[[2, 0, 1]] * second[[1, 2, 0]]
    areas = np.sqrt((normals * normals).sum(axis=0))
    return normals, areas, areas / ((first * first + second * second - first * second).sum(axis=0) + np.float32(1e-20))
