"""A take's motion on the bones that its character has now."""

from dataclasses import replace

import bpy
import numpy as np

from ...core.cleanup.cleanup import clean, in_place
from ...core.cleanup.pins import hold_pins
from ...core.model.motion import Motion
from ...core.model.settings import Settings
from ...core.model.skeleton import ALL_JOINTS, PAPER_JOINTS
from ...core.skinning.rest_pose import with_whole_body
from ...formats.takes.take_record import TakeRecord
from ..character.storage import stored_bound


def skeleton_of(character: bpy.types.Object) -> Motion:
    """As the tracker wants an actor: with the joints of the method that made it."""
    motion = Motion.still(stored_bound(character).joints)
    if motion.names == ALL_JOINTS:
        return motion
    motion = motion.only(PAPER_JOINTS)
    motion.rest_tails[0] = motion.rest[PAPER_JOINTS.index("neck")]
    return motion


def cleaned(character: bpy.types.Object, record: TakeRecord, settings: Settings) -> Motion:
    """On the character's bones as they are now, which the artist may have moved since the take was tracked."""
    motion = hold_pins(clean(record.motion, replace(settings, in_place=False)), record.pins)
    bones = Motion.still(stored_bound(character).joints)
    motion = with_whole_body(in_place(motion, record.motion) if settings.in_place else motion)
    if bones.names != motion.names:
        rows = [motion.names.index(_carrier(name, motion.names)) for name in bones.names]
        motion = replace(motion, skeleton=bones.skeleton, rotations=motion.rotations[:, rows], rest=bones.rest)
    # A rest pose is measured from the pelvis, so moving that alone seems to move all the other joints.
    shift = np.median(motion.rest - bones.rest, axis=0)
    return replace(
        motion, rest=bones.rest, rest_tails=bones.rest_tails, root=motion.root + motion.rotations[:, 0] @ shift
    )


def _carrier(name: str, names: tuple[str, ...]) -> str:
    return name if name in names else f"{name.partition('_')[0]}_wrist"
