"""A scan's shape keys, on the copy that is skinned."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...core.model.arrays import Floats
from .. import attributes
from ..context import temporary_data
from ..mesh_extraction import unposed
from ..versions import curves_of


@dataclass(frozen=True)
class ShapeKey:
    name: str
    offsets: Floats  # (vertices, 3), in the scan's own space
    limits: tuple[float, float]


def read_shape_keys(scan: bpy.types.Object, count: int, animated_too: bool) -> tuple[list[ShapeKey], list[str]]:
    """Through the scan's modifiers, which leave `count` vertices; and the names of those that do not come through.

    The copy's basis is the scan as it is seen, so each key's slider is measured from where it stands now.
    """
    keys = getattr(scan.data, "shape_keys", None)
    if scan.type != "MESH" or keys is None:
        return [], []
    action = keys.animation_data and keys.animation_data.action
    animated = {curve.data_path for curve in curves_of(action)} if action and not animated_too else set()
    wanted = [key for key in keys.key_blocks[1:] if not animated & {key.path_from_id("value"), "eval_time"}]
    found, lost = [], []
    with temporary_data():
        twin = scan.copy()
        twin.hide_viewport, twin.show_only_shape_key = False, True
        bpy.context.scene.collection.objects.link(twin)

        def shape(key: bpy.types.ShapeKey) -> Floats:
            twin.active_shape_key_index = keys.key_blocks.find(key.name)
            twin.update_tag()
            seen = twin.evaluated_get(bpy.context.evaluated_depsgraph_get())
            return attributes.positions(seen.to_mesh())

        with unposed([twin]):
            bases = {base: shape(base) for base in {key.relative_key for key in wanted}}
            for key in wanted:
                if len(moved := shape(key)) == len(bases[key.relative_key]) == count:
                    limits = key.slider_min - key.value, key.slider_max - key.value
                    found.append(ShapeKey(key.name, moved - bases[key.relative_key], limits))
                else:
                    lost.append(key.name)
    return found, lost


def add_shape_keys(copy: bpy.types.Object, keys: list[ShapeKey], linear: Floats) -> None:
    """`linear` is the 3x3 from the scan's own space to the copy's."""
    points = attributes.positions(copy.data)
    if keys:
        copy.shape_key_add(name="Basis", from_mix=False)
    for key in keys:
        made = copy.shape_key_add(name=key.name, from_mix=False)
        made.data.foreach_set("co", (points + key.offsets @ linear.T).astype(np.float32).ravel())
        made.slider_min, made.slider_max, made.value = *key.limits, 0
