"""BVH, in any unit and axes, with any order of channels."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...core.model.arrays import Floats
from ...core.retargeting.clip import Clip, Poses, distinct
from ..errors import UnreadableError
from .limits import AGAIN, check_size, rate_of

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:?\s*(\d{1,9})\s+Frame\s*Time\s*:?\s*(\S+)", re.IGNORECASE)
_ITEM = re.compile(
    r"(?:ROOT|JOINT)\b[ \t]*([^{\n]*)|(End\s*Site)[^{\n]*|(OFFSET|CHANNELS)\s+([^{}\n]*)|([{}])|#.*", re.I
)
_CHANNELS = [f"{axis}{kind}" for kind in ("position", "rotation", "scale") for axis in "xyz"]
MOST_ROUNDING = 5e-4  # seconds, in a frame time such as 0.033


@dataclass
class _Joint:
    name: str
    parent: int
    offset: Floats = field(default_factory=lambda: np.zeros(3))
    channels: dict[int, int] = field(default_factory=dict)  # by column: an index into _CHANNELS


def read_bvh(path: Path) -> Clip:
    data = path.read_bytes()
    text = data.decode("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")
    if not (motion := _MOTION.search(text)):
        raise UnreadableError("is not a whole BVH file: it has no MOTION, with its Frames and Frame Time", AGAIN)
    joints, count = _hierarchy(text[: motion.start()].replace("\r", "\n")), int(motion[1])
    check_size(len(joints), count)
    table = _table(text[motion.end() :], count, sum(len(joint.channels) for joint in joints))
    check_size(len(joints), len(table))
    seconds = float(_numbers(motion[2], "its Frame Time")[0])
    rounding = 10.0 ** -len(re.split("[.,]", motion[2])[-1]) if "e" not in motion[2].lower() else 0
    positions, rotations = _posed(joints, table)
    # A root's offset says nothing of the floor: it is zero, or where the first frame has it.
    rests, frames = Poses(positions[:1] - positions[0, 0], rotations[:1]), Poses(positions[1:], rotations[1:])
    names, parents = distinct([joint.name for joint in joints]), tuple(joint.parent for joint in joints)
    return Clip(path.stem, names, parents, rests, frames, rate_of(seconds, min(rounding, MOST_ROUNDING)))


def _hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    stack, columns = [-1], 0
    for item in _ITEM.finditer(text):
        name, is_end, keyword, values, brace = item.groups()
        if name is not None or is_end:
            name = f"{joints[stack[-1]].name} End" if is_end and stack[-1] >= 0 else (name or "").strip()
            joints.append(_Joint(name or "Joint", stack[-1]))
        elif brace == "{" and len(joints) - 1 > stack[-1]:
            stack.append(len(joints) - 1)
        elif brace == "}" and len(stack) > 1:
            stack.pop()
        elif brace or (keyword and len(stack) == 1):
            raise UnreadableError("has braces that do not match its joints", AGAIN)
        elif keyword and keyword.upper() == "OFFSET":
            joint = joints[stack[-1]]
            joint.offset = _numbers(values.partition("#")[0], f"the OFFSET of {joint.name}")
            if len(joint.offset) != 3:
                raise UnreadableError(f"has no three numbers in the OFFSET of {joint.name}", AGAIN)
        elif keyword:
            joint, (stated, *names) = joints[stack[-1]], values.partition("#")[0].lower().split() or [""]
            if stated != str(len(names)) or not set(names) <= set(_CHANNELS):
                raise UnreadableError(f"has CHANNELS of {joint.name} that cannot be read", AGAIN)
            joint.channels = {column: _CHANNELS.index(each) for column, each in enumerate(names, columns)}
            columns += len(names)
    if len(stack) > 1 or not columns:
        raise UnreadableError("has no whole HIERARCHY of joints", AGAIN)
    return joints


def _numbers(text: str, place: str) -> Floats:
    """Commas never part a BVH's numbers, so they are decimal commas."""
    words = text.replace(",", ".").split()
    try:
        values = np.array(words, float)
    except ValueError as error:
        raise UnreadableError(
            f"has something that is not a number in {place} ({str(error)[-40:].split(': ')[-1]})", AGAIN
        ) from error
    if not (np.abs(values) < 1e12).all():
        raise UnreadableError(f"has {values[~(np.abs(values) < 1e12)][0]:g} in {place}", AGAIN)
    return values


def _table(text: str, count: int, columns: int) -> Floats:
    """Some writers miscount by one, or wrap their lines."""
    values = _numbers(re.sub("#.*", "", text).strip("\0\x1a \t\r\n"), "its frames")
    if len(values) % columns or len(values) // columns < count - 1:
        found = f"{len(values):,} numbers, where {count:,} frames of {columns} channels need {count * columns:,}"
        raise UnreadableError(f"is cut short or damaged: it has {found}", "copy or export it again")
    return values.reshape(-1, columns)


def _posed(joints: list[_Joint], table: Floats) -> tuple[Floats, Floats]:
    """The rest pose, and then each frame."""
    shape = (len(joints), len(table) + 1)
    positions, rotations = np.empty((*shape, 3)), np.empty((*shape, 3, 3))
    for index, joint in enumerate(joints):
        offsets = np.tile(joint.offset, (shape[1], 1))
        above = rotations[joint.parent] if joint.parent >= 0 else np.tile(np.eye(3), (shape[1], 1, 1))
        turns, moves = above.copy(), [column for column, channel in joint.channels.items() if channel < 3]
        for column, channel in joint.channels.items():
            # Positions replace the offset, but some writers leave a joint's at zero to mean that it stays.
            if channel < 3 and (joint.parent < 0 or table[:, moves].any()):
                offsets[1:, channel] = table[:, column]
            elif 3 <= channel < 6:
                angles, first, second = np.radians(table[:, column, None]), (channel + 1) % 3, (channel + 2) % 3
                cos, sin, x, y = np.cos(angles), np.sin(angles), turns[1:, :, first], turns[1:, :, second]
                turns[1:, :, first], turns[1:, :, second] = cos * x + sin * y, cos * y - sin * x
        origin = positions[joint.parent] if joint.parent >= 0 else 0
        positions[index], rotations[index] = origin + np.einsum("fab,fb->fa", above, offsets), turns
    return positions.swapaxes(0, 1), rotations.swapaxes(0, 1)
