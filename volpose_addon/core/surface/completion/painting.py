"""From what is known at a filling's vertices to a colour anywhere on it, and to its picture."""

from dataclasses import dataclass

import numpy as np

from ...geometry.unwrapping import Unwrapper
from ...model.arrays import Bytes, Floats, Indices, Mask
from ..baking import Texels
from .filling import Filling
from .scan import Scan
from .swatches import Swatch, printed

TEXEL = 0.002
SIDES = (7, 11)  # powers of two: the least and the most texels along the picture
GUTTER = 4  # texels between charts


@dataclass(frozen=True)
class Coats:
    """Some fabrics at some places."""

    shares: Floats  # (n, fabrics), which vary smoothly
    colours: Floats  # (n, fabrics, 3)
    keys: Indices  # (n, fabrics): of the swatch that each takes
    crispness: Floats  # (n,): the power to which the shares are raised
    shade: Floats  # (n,): the share of the light that reaches each
    misfits: Floats  # (n, 3): added, so as to meet the rim
    swatches: list[Swatch]

    def plain(self) -> Floats:
        shares = (self.shares / self.shares.max(axis=1, keepdims=True)).clip(1e-3) ** self.crispness[:, None]
        return np.einsum("nf,nfc->nc", shares / shares.sum(axis=1, keepdims=True), self.colours)

    def printed(self, places: Floats, normals: Floats) -> Floats:
        keys = self.keys[np.arange(len(places)), self.shares.argmax(axis=1)]
        return self.shade[:, None] * printed(self.swatches, places, normals, self.plain(), keys) + self.misfits


def painted(filling: Filling, normals: Floats, coats: Coats, scan: Scan, copied: Mask) -> tuple[Floats, Bytes]:
    """The UVs of the new faces, and their picture. The (faces,) that are copied look as they did in the scan."""
    mesh, faces, count = Unwrapper(filling.points, filling.faces), filling.faces, coats.shares.shape[1]
    ways = (mesh.smoothed(mesh.normals, 8) @ np.vstack([np.eye(3), -np.eye(3)]).T).argmax(axis=1)
    side = 2 ** int(np.clip(np.rint(np.log2(np.sqrt(2 * mesh.areas.sum()) / TEXEL)), *SIDES))
    uvs = mesh.unwrap(ways, np.ones(len(faces)), side // GUTTER, tries=1)
    columns = filling.points, normals, coats.misfits, coats.crispness, coats.shade, coats.shares
    rows = np.column_stack([*columns, coats.colours.reshape(len(normals), -1)]).astype(np.float32)

    def shade(own: Indices, shares: Floats) -> Floats:
        at = np.einsum("nk,nkc->nc", shares, rows[faces[own]])
        fabrics, colours = at[:, 11 : 11 + count].clip(1e-4), at[:, 11 + count :].reshape(len(at), count, 3)
        here = Coats(
            fabrics, colours, coats.keys[faces[own, 0]], at[:, 9].clip(1), at[:, 10], at[:, 6:9], coats.swatches
        )
        found, is_copy = here.printed(at[:, :3], at[:, 3:6]), copied[own]
        if is_copy.any():
            inside = shares[is_copy].clip(0.01)  # or a texel would read past its island
            found[is_copy] = scan.colours(filling.origins[own[is_copy]], inside / inside.sum(axis=1, keepdims=True))
        return found

    return uvs, Texels(uvs, side).image(shade)
