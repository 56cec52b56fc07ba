"""A forearm that is pressed into the clothes leaves slivers of itself there, which only their colour tells apart."""

import numpy as np
from scipy.spatial import KDTree

from ...geometry.graphs import totals
from ...model.arrays import Mask
from ...skinning.binding import PARTS
from .body import Body
from .fabrics import find_fabrics
from .hems import IS_TRUNK, continued
from .scan import Scan

UNDER = 0.03  # from the fitted forearm: the furthest that its sleeve lies
CLEAR, AROUND = 0.04, 0.15  # from the same: what lies between shows how the clothes run
SLEEVE = 0.1  # of the forearms and hands: a fabric that has more is theirs
_IS_FOREARM = np.array([name.endswith(("forearm", "hand")) for name in PARTS])


def stains(scan: Scan, posed: Body, bridges: Mask) -> Mask:
    """The trunk's points that lie on a forearm and have its fabric, where the trunk's own would be another."""
    found, on_forearm = np.zeros(len(scan.points), bool), _IS_FOREARM[scan.parts]
    if not scan.has_colour or not (bridges & on_forearm).any():
        return found
    forearms = KDTree(posed.points[_IS_FOREARM[posed.parts]][::3])
    gaps = forearms.query(scan.points, distance_upper_bound=AROUND, eps=0.1)[0]
    nearby = ((gaps < AROUND) & (on_forearm | IS_TRUNK[scan.parts]))[scan.faces].all(axis=1)
    used = np.unique(scan.faces[nearby])
    on_trunk, is_under = IS_TRUNK[scan.parts[used]], gaps[used] < UNDER
    if not (on_trunk & is_under).any() or on_trunk.all():
        return found
    colours = scan.vertex_colours(nearby)[used]
    fabrics = find_fabrics(scan.points[used], colours)
    labels, suspects = fabrics.of(colours), np.flatnonzero(on_trunk & is_under)
    clear = on_trunk & (gaps[used] > CLEAR)
    votes = continued(scan.opened[used[suspects]], scan.opened[used[clear]], labels[clear], len(fabrics))
    # A speck's edge counts as the fabric round it, so here each goes by the nearest mean colour.
    means = totals(labels, colours, len(fabrics)) / np.bincount(labels, minlength=len(fabrics)).clip(1)[:, None]
    labels[suspects] = np.linalg.norm(colours[suspects, None] - means, axis=2).argmin(axis=1)
    is_sleeve = (np.bincount(labels[~on_trunk], minlength=len(fabrics)) > SLEEVE * np.sum(~on_trunk))[labels[suspects]]
    found[used[suspects]] = is_sleeve & (votes[range(len(suspects)), labels[suspects]] < 0.5 * votes.sum(axis=1))
    return found
