"""What the stages of skinning share, and how they hand their numerical work to a worker."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import bpy

from ...core.model.settings import Settings
from ...core.model.skeleton import Joints
from ...core.model.surface import Surface
from ...core.skinning.binding import Binding
from ...core.skinning.known_props import KnownProp
from ...core.skinning.proxy_body import ProxyBody

T = TypeVar("T")
# A stage yields what it is doing, and a `functools.partial` of a function of the core. It is sent the result.
Steps = Generator[tuple[str, Callable[[], Any]], Any, T]


@dataclass
class SkinBuild:
    """The stages change the skins and the rest pose as they go. All is in the character's space, in metres."""

    character: bpy.types.Object  # the armature
    name: str
    skins: list[bpy.types.Object]  # one without the SCANNED attribute is new, and still in the scanned pose
    joints: Joints  # as scanned
    proxy: ProxyBody
    rest: Joints
    groups: list[str]  # each joint's vertex group
    settings: Settings
    own_groups: dict[str, int] = field(default_factory=dict)  # the artist's own bones, and the joint that carries each
    before: tuple[Joints, Joints] | None = None  # the scanned and the rest pose of skins that were bound already
    other_frames: list[tuple[Surface, Joints]] = field(default_factory=list)  # of a take
    known_props: list[KnownProp] = field(default_factory=list)  # that were followed through a take
    binding: Binding | None = None  # of the skins as they are, where completing them has found it
    is_export: bool = False  # a cloud is being meshed for a file, on a copy of the armature, whose rest pose stays
    meshed: tuple[bpy.types.Object, Surface] | None = None  # the skin that was just made of clouds, and their points
    props: list[bpy.types.Object] = field(default_factory=list)  # newly parted from the skins, with furniture
    notes: list[str] = field(default_factory=list)  # for the artist


def run_here(steps: Steps[T]) -> T:
    """Without a worker."""
    try:
        work = next(steps)
        while True:
            work = steps.send(work[1]())
    except StopIteration as end:
        result: T = end.value
        return result
    finally:
        steps.close()
