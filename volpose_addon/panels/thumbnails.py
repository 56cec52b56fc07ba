"""The first four views as icons, which unlike images never enter the artist's file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import bpy.utils.previews

if TYPE_CHECKING:
    from ..core.estimate import View

_cache: dict[str, Any] = {}


def icons(views: "Sequence[View]") -> list[int]:
    if _cache.get("views") is not views:
        from ..export.preview import view_picture
        from ..scene.attributes import opaque_floats

        previews = _cache["previews"] = _cache["previews"] if _cache else bpy.utils.previews.new()
        previews.clear()
        for index, view in enumerate(views[:4]):
            picture, preview = view_picture(view), previews.new(str(index))
            preview.image_size = picture.shape[1::-1]
            preview.image_pixels_float.foreach_set(opaque_floats(picture[::-1]).ravel())
        _cache["views"] = views
    return [preview.icon_id for preview in _cache["previews"].values()]


def unregister() -> None:
    if _cache:
        bpy.utils.previews.remove(_cache["previews"])
        _cache.clear()
