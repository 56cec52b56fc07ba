"""A scan as it comes in: a mesh or a point cloud, with whatever colour it has."""

from dataclasses import dataclass, replace

from .arrays import Bytes, Floats, Indices, Mask


@dataclass(frozen=True)
class Textures:
    """Image colour for a mesh. A material of one flat colour is an image of one pixel."""

    images: tuple[Bytes, ...]  # each (height, width, 3), sRGB, bottom row first
    face_image: Indices  # (faces,), an index into images, or -1 where the vertex colours hold
    uvs: Floats  # (faces, 3, 2)


@dataclass(frozen=True)
class Surface:
    points: Floats  # (n, 3)
    colours: Bytes | None = None  # (n, 3), sRGB
    faces: Indices | None = None  # (faces, 3); None for a point cloud
    textures: Textures | None = None
    missing: tuple[str, ...] = ()  # the textures and material files that it names, but which could not be read

    def with_faces(self, chosen: Mask | Indices) -> "Surface":
        """A mesh with only some of its faces, and all of its points."""
        assert self.faces is not None
        textures = self.textures
        if textures is not None:
            textures = replace(textures, face_image=textures.face_image[chosen], uvs=textures.uvs[chosen])
        return replace(self, faces=self.faces[chosen], textures=textures)
