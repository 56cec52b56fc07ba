"""Three-dimensional Gaussians under linear maps."""

import numpy as np

from ..model.arrays import Floats
from ..model.rotations import cross, unit

LEAST_STRETCH = 1e-3


def matrices_of(quaternions: Floats) -> Floats:
    """(n, 3, 3) from (n, 4) of any length, with the scalar first. One of no length is no turn."""
    w, x, y, z = unit(quaternions).T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.array(rows).transpose(2, 0, 1)


def quaternions_of(matrices: Floats) -> Floats:
    """(n, 4), with the scalar first. SciPy's checks of each matrix would take most of an export's time."""
    (a, b, c), (d, e, f), (g, h, i) = matrices.transpose(1, 2, 0)
    products = np.array(
        [
            [1 + a + e + i, h - f, c - g, d - b],
            [h - f, 1 + a - e - i, b + d, c + g],
            [c - g, b + d, 1 - a + e - i, f + h],
            [d - b, c + g, f + h, 1 - a - e + i],
        ]
    )
    return unit(products[np.einsum("kkn->kn", products).argmax(axis=0), :, np.arange(len(matrices))])


def mapped(axes: Floats, log_scales: Floats, linear: Floats) -> tuple[Floats, Floats]:
    """Ellipsoids' (n, 3, 3) axes, as columns, and their (n, 3) sizes, under (n, 3, 3) maps.

    The longest axis is mapped exactly and the next stays in their plane, so a flat splat stays flat on its surface.
    """
    order, rows = np.argsort(-log_scales, axis=1), np.arange(len(axes))[:, None]
    images = (linear @ axes).swapaxes(1, 2)[rows, order]
    first = unit(images[:, 0])
    normal = unit(cross(first, images[:, 1]))
    is_cyclic = (order[:, 1] - order[:, 0]) % 3 == 1
    frames = np.stack([first, cross(normal, first), np.where(is_cyclic[:, None], normal, -normal)], axis=1)
    turned, stretches = np.empty_like(frames), np.empty_like(log_scales)
    turned[rows, order], stretches[rows, order] = frames, np.abs(np.einsum("nkc,nkc->nk", frames, images))
    return turned.swapaxes(1, 2), log_scales + np.log(np.maximum(stretches, LEAST_STRETCH))


def cofactors(linear: Floats) -> Floats:
    """(n, 3, 3): what maps normals, up to their length."""
    return cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])


def polar_rotations(linear: Floats) -> Floats:
    """The rotations nearest to (n, 3, 3) maps that do not mirror, by Newton's iteration."""
    for _ in range(5):
        adjugate = cofactors(linear)
        volumes = np.maximum(np.einsum("nc,nc->n", linear[:, 0], adjugate[:, 0]), LEAST_STRETCH**3)[:, None, None]
        size = np.cbrt(volumes)
        linear = (linear / size + adjugate / size**2) / 2
    return linear
