"""Retargeted motions as a character's takes."""

from collections.abc import Mapping

import bpy
import numpy as np

from ...core.model.motion import Motion
from ...core.model.settings import Settings
from ...core.model.skeleton import SIDES
from ...core.retargeting.body import Body
from ...formats.takes.take_record import Run, TakeRecord
from .. import attributes, characters
from ..character.storage import stored_bound, stored_rest, stored_settings
from .take import new_take, show_take

FLAT = 0.95  # the cosine of the tilt of a foot that stands on its sole


def character_body(character: bpy.types.Object) -> Body:
    """At rest it stands on the ground, though perhaps on one foot or on neither if it rests as it was scanned."""
    rest = stored_rest(character)
    ankles = [rest.names.index(f"{side}_ankle") for side in SIDES]
    height = rest.positions[ankles, 2].min()
    if stored_settings(character).rest == "scanned":
        return Body.of(stored_bound(character).joints, height if rest.rotations[ankles, 2, 2].min() > FLAT else None)
    points = [attributes.positions(skin.data) for skin in characters.skins_of(character)]
    return Body.of(stored_bound(character).joints, height).with_skin(np.vstack([np.empty((0, 3)), *points]), rest)


def add_takes(character: bpy.types.Object, motions: Mapping[str, Motion], settings: Settings) -> list[bpy.types.Action]:
    """One of each name. The character then plays the first."""
    made = []
    for name, motion in motions.items():
        count, span = len(motion.frames), (int(motion.frames[0]), int(motion.frames[-1]))
        runs = (Run(span, settings, np.eye(4), has_actor=True, done=True),)
        record = TakeRecord(motion, np.full(count, np.nan), {}, {}, np.eye(4), runs, np.zeros(count, int))
        made.append(new_take(name, character, [], record, settings))
    show_take(made[0])
    return made
