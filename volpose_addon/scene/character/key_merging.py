"""New keys into an action that the artist may have edited: a three-way merge with the keys that were last written."""

from collections.abc import Callable

import bpy
import numpy as np

from ...core.model.arrays import Floats
from ...formats.archive import pack, unpack
from .. import attributes
from ..versions import curves_of, new_curve, remove_curves
from . import keyframes

BASE = "volpose_written"  # on an action: each curve's (keys, frame and value) as they were written
_NO_KEYS = np.empty((0, 2), np.float32)


def merge_keys(
    armature: bpy.types.Object,
    channels: keyframes.Channels,
    span: tuple[int, int] | None,
    keep_edits: bool,
    before_loss: Callable[[], None],
) -> None:
    """Write the channels, or their part in a span, into the armature's action.

    Curves keep their modifiers and keys their interpolation, and the artist's own curves stay. With `keep_edits`, so do
    keys that were added, moved or deleted by hand. `before_loss` is called first if any edit is about to be replaced.
    """
    action = armature.animation_data.action
    curves = {_name(curve.data_path, curve.array_index): curve for curve in curves_of(action)}
    is_unedited = keyframes.has_own_keys(action)
    # Blender renames curves with their bones, so unedited keys are a better base than the stored ones.
    if is_unedited:
        base = {name: _keys(curve) for name, curve in curves.items()}
    else:
        base = unpack(action[BASE], f"'{action.name}'")[1] if BASE in action else {}
    wanted = {_name(path, at) for (path, _), table in channels.items() for at in range(table.shape[1] - 1)}
    dropped = {name: curves[name] for name in base.keys() & curves.keys() - wanted} if span is None else {}
    unknown = wanted & curves.keys() - base.keys()
    at_risk = dropped.keys() if keep_edits else dropped.keys() | (wanted & base.keys())
    if (
        unknown
        or any(map(keyframes.is_styled, dropped.values()))
        or any(not np.array_equal(_keys(curves.get(name)), base[name]) for name in at_risk)
    ):
        before_loss()
    remove_curves(action, list(dropped.values()))
    base = {name: table for name, table in base.items() if name not in dropped} | {n: _keys(curves[n]) for n in unknown}
    first, last = span or (-np.inf, np.inf)
    for (path, group), table in channels.items():
        names = [_name(path, at) for at in range(table.shape[1] - 1)]
        table = table[(table[:, 0] >= first) & (table[:, 0] <= last)].astype(np.float32)
        was = [curves[name].evaluate(table[0, 0]) for name in names if name in curves and len(table)]
        if len(was) == 4 and (span or keep_edits) and table[0, 1:] @ was < 0:
            table[:, 1:] *= -1  # the same turns, without a spin where they meet the keys that stay
        # A turn is edited as a whole, so one changed component holds all four on its frame.
        edits = [_edited(curves[n], base[n]) for n in names if keep_edits and n in curves and n in base]
        held = np.concatenate([[], *edits])
        for at, name in enumerate(names):
            old, new = base.get(name, _NO_KEYS), table[:, [0, at + 1]]
            if name in curves or not (keep_edits and name in base):  # or the artist has deleted the curve
                curve = curves.get(name) or new_curve(armature, path, at, group)
                new = np.vstack([new[np.isin(new[:, 0], held)], _write(curve, new, held, first, last)])
                new = new[np.argsort(new[:, 0])]
            base[name] = np.vstack([old[old[:, 0] < first], new, old[old[:, 0] > last]])
    action.pop(BASE, None)  # Blender cuts bytes short when it writes over others
    action[BASE] = pack({}, base)
    action.pop(keyframes.DIGEST, None)
    if all(np.array_equal(_keys(c), base.get(_name(c.data_path, c.array_index), ())) for c in curves_of(action)):
        keyframes.sign(action)


def _name(path: str, index: int) -> str:
    return f"{path}[{index}]".encode().hex()  # a name in a zip file, whatever a bone is called


def _keys(curve: bpy.types.FCurve | None) -> Floats:
    return _NO_KEYS if curve is None else attributes.read(curve.keyframe_points, "co", 2)


def _edited(curve: bpy.types.FCurve, base: Floats) -> Floats:
    """The frames on which a key was added, changed or deleted."""
    now, was = (np.ascontiguousarray(table).view(np.complex64) for table in (_keys(curve), base))
    return np.setxor1d(now, was).real


def _write(curve: bpy.types.FCurve, new: Floats, held: Floats, first: float, last: float) -> Floats:
    """The keys that were written. Those that are there already take their new values in place, with their handles."""
    points, old = curve.keyframe_points, _keys(curve)
    new = new[~np.isin(new[:, 0], held)]
    is_free = (old[:, 0] >= first) & (old[:, 0] <= last) & ~np.isin(old[:, 0], held)
    is_styled = keyframes.styled_keys(curve)
    if is_free.all() and not is_styled.any():
        points.clear()
    elif len(new):
        values = np.where(is_free, np.interp(old[:, 0], *new.T), old[:, 1])
        for handle in ("handle_left", "handle_right"):
            moved = attributes.read(points, handle, 2) + np.outer(values - old[:, 1], [0, 1])
            points.foreach_set(handle, moved.astype(np.float32).ravel())
        points.foreach_set("co", np.column_stack([old[:, 0], values]).astype(np.float32).ravel())
        for index in np.flatnonzero(is_free & ~is_styled & ~np.isin(old[:, 0], new[:, 0]))[::-1].tolist():
            points.remove(points[index], fast=True)
        new = new[~np.isin(new[:, 0], old[:, 0])]
    keyframes.add_keys(curve, *new.T)
    now = _keys(curve)
    return now[(now[:, 0] >= first) & (now[:, 0] <= last) & ~np.isin(now[:, 0], held)]
