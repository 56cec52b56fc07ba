"""Draco meshes and clouds. The format names no texture, so a picture beside the file is taken for it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.model.frames import is_shape_only
from ...core.model.surface import Surface, Textures
from ..errors import MAX_FACES, UnreadableError, check_limit, check_point_count
from .ply import checked
from .tables import as_bytes
from .textures import picture_beside, read_texture


def read_draco(path: Path) -> Surface:
    import DracoPy

    data = path.read_bytes()
    if not data.startswith(b"DRACO"):
        raise UnreadableError("is not a Draco file", "export the scan as one")
    try:
        decoded = DracoPy.decode(data)
        points, colours, uvs = decoded.points, decoded.colors, getattr(decoded, "tex_coord", None)
    except Exception as error:  # the library's own errors derive from nothing narrower
        raise UnreadableError("is cut short or damaged", "copy or export it again") from error
    check_point_count(len(points) if np.shape(points)[1:] == (3,) else 0)
    has_colours = colours is not None and colours.shape[1] >= 3
    cloud = Surface(np.array(points, np.result_type(points, np.float32)))
    cloud = replace(cloud, colours=as_bytes(colours[:, :3].copy())) if has_colours else cloud
    faces = getattr(decoded, "faces", np.zeros((0, 3), int))
    check_limit(len(faces), MAX_FACES, "faces")
    if not len(faces):
        return cloud
    faces = checked(faces, len(points)).astype(np.int32)
    mesh = replace(cloud, faces=faces)
    if is_shape_only() or uvs is None or uvs.shape != (len(points), 2):
        return mesh
    picture = picture_beside(path)
    if picture is None or (image := read_texture(picture.parent, picture.name)) is None:
        return replace(mesh, missing=((picture or path.with_suffix(".jpg")).name,))
    corner_uvs = uvs.astype(np.float32).take(faces, axis=0)
    return replace(mesh, textures=Textures((image,), np.zeros(len(faces), np.int32), corner_uvs))
