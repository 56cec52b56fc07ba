"""Numbered binary PLY files."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import numpy as np

from ...core.geometry.vertex_colours import vertex_colours
from ...core.model.arrays import Bytes, Floats
from ...core.model.surface import Surface
from ..atomic import atomic_path
from ..jpeg import jpeg_file
from ..output_paths import folder_beside
from .ply_writing import comments

FAR = 100  # times its own size from the origin, a frame needs double precision


def frame_paths(path: Path, numbers: Sequence[int]) -> list[Path]:
    """One frame goes to the path itself, and several into the folder beside it, which is made."""
    if len(numbers) == 1:
        return [path]
    folder_beside(path).mkdir(exist_ok=True)
    first, digits = min(numbers[0], 0), max(4, len(str(numbers[-1] - min(numbers[0], 0))))
    return [folder_beside(path) / f"{path.stem}_{number - first:0{digits}}.ply" for number in numbers]


def remove_other_frames(path: Path, kept: Sequence[Path]) -> None:
    """Those of an earlier, longer export, which would pass for part of this one."""
    stems = {file.stem for file in kept}
    for file in folder_beside(path).glob("*.*"):
        if re.fullmatch(rf"{re.escape(path.stem)}_\d+\.(ply|jpg)", file.name) and file.stem not in stems:
            file.unlink()


def write_mesh_frames(
    path: Path,
    look: Surface,
    numbers: Sequence[int],
    fps: float,
    frames: Iterable[Floats],
    pictures: Iterable[Bytes] | None = None,
) -> None:
    """`frames` are the look's points on each. `pictures` take the place of its first texture, frame by frame.

    Textures are named as MeshLab names them, and the vertices have colours too, for readers that know no textures.
    """
    files, images = frame_paths(path, numbers), look.textures.images if look.textures else ()
    shared = [folder_beside(path) / f"texture_{index}.jpg" for index in range(len(images))]
    for file, image in list(zip(shared, images, strict=True))[pictures is not None :]:
        _write_picture(file, image)
    faces, notes = _faces(look), comments(fps if len(files) > 1 else None, True)
    colours = vertex_colours(look) if images or look.colours is not None else np.empty((len(look.points), 0), np.uint8)
    for points, file, picture in zip(frames, files, repeat(None) if pictures is None else pictures, strict=False):
        textures = shared
        if picture is not None and look.textures is not None:
            textures = [folder_beside(path) / f"{file.stem}.jpg", *shared[1:]]
            _write_picture(textures[0], picture)
            colours = vertex_colours(replace(look, textures=replace(look.textures, images=(picture, *images[1:]))))
        _write(file, points.astype("<f4"), colours, faces, textures, notes)
    remove_other_frames(path, files)


def write_surface(path: Path, file: Path, surface: Surface, fps: float) -> None:
    """One of `frame_paths`: a mesh or a cloud of its own, in whatever coordinates it has."""
    images = surface.textures.images if surface.textures else ()
    textures = [folder_beside(path) / f"{file.stem}{f'.{index}' * bool(index)}.jpg" for index in range(len(images))]
    for texture, image in zip(textures, images, strict=True):
        _write_picture(texture, image)
    points, has_colours = surface.points, images or surface.colours is not None
    colours = vertex_colours(surface) if has_colours else np.empty((len(points), 0), np.uint8)
    is_far = np.abs(points[0]).max() > FAR * np.ptp(points, axis=0).max()
    faces = None if surface.faces is None else _faces(surface)
    _write(file, points.astype("<f8" if is_far else "<f4"), colours, faces, textures, comments(fps, False))


def _write(
    file: Path,
    points: Floats,
    colours: Bytes,
    faces: tuple[list[str], Bytes] | None,
    textures: Sequence[Path],
    notes: Sequence[str],
) -> None:
    header = ["ply", "format binary_little_endian 1.0", *notes]
    header += [f"comment TextureFile {each.relative_to(file.parent).as_posix()}" for each in textures]
    header += [f"element vertex {len(points)}"]
    header += [f"property {'double' if points.itemsize == 8 else 'float'} {axis}" for axis in "xyz"]
    header += [f"property uchar {channel}" for channel in ("red", "green", "blue")[: colours.shape[1]]]
    header += [f"element face {len(faces[1])}", *faces[0]] if faces else []
    with atomic_path(file) as temporary, temporary.open("wb") as stream:
        stream.write("\n".join([*header, "end_header\n"]).encode())
        stream.write(np.hstack([np.ascontiguousarray(points).view(np.uint8), colours]).data)
        stream.write(faces[1].data if faces else b"")


def _faces(look: Surface) -> tuple[list[str], Bytes]:
    """Their properties, and a row of bytes for each."""
    assert look.faces is not None
    count = len(look.faces)
    fields, columns = ["property list uchar int vertex_indices"], [np.full(count, 3, "u1"), look.faces.astype("<i4")]
    if (textures := look.textures) is not None:
        fields += ["property list uchar float texcoord", "property int texnumber"]
        columns += [np.full(count, 6, "u1"), textures.uvs.astype("<f4"), textures.face_image.astype("<i4")]
    return fields, np.hstack([np.ascontiguousarray(each).reshape(count, -1).view(np.uint8) for each in columns])


def _write_picture(path: Path, image: Bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with atomic_path(path) as temporary:
        temporary.write_bytes(jpeg_file(image))
