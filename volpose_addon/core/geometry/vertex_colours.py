"""A colour for each point of a surface, whatever it is painted with."""

import numpy as np

from ..model.arrays import Bytes
from ..model.surface import Surface
from .point_cloud import colours_at

GREY = 200


def vertex_colours(surface: Surface) -> Bytes:
    """A texture is read just inside one of each vertex's faces, since its islands end at the corners."""
    colours = np.full((len(surface.points), 3), GREY, np.uint8) if surface.colours is None else surface.colours.copy()
    if surface.faces is not None and surface.textures is not None:
        corners = np.full(len(colours), -1)
        corners[surface.faces.ravel()] = np.arange(surface.faces.size)
        faces, places = np.divmod(corners[corners >= 0], 3)
        weights = (0.1 + 0.7 * np.eye(3, dtype=np.float32))[places]
        colours[corners >= 0] = colours_at(surface, surface.faces[faces], faces, weights)
    return colours
