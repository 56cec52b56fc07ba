"""An actor with retargeted clips, for the command line, where the open file is ours to replace."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import bpy

from ..core.model.motion import Motion
from ..core.model.settings import Settings
from ..scene.builders.retargeted import add_takes
from ..scene.sequence import takes
from ..scene.units import scene_fps
from .blend_file import write_character
from .character import export_character
from .export_scene import ask_for


def write_retargeted(
    paths: Mapping[str, Path],
    own_paths: Sequence[Mapping[str, Path]],
    actor: bpy.types.Object,
    motions: Mapping[str, Motion],
    settings: Settings,
    resampled: Callable[[float], Mapping[str, Motion]],
) -> list[str]:
    """Notes for the artist. The exports keep each clip's rate, but a .blend plays all of its takes at one."""
    ask_for(actor, settings)
    notes, rates = [], {round(motion.fps, 3) for motion in motions.values() if len(motion.frames) > 1}
    rate = scene_fps(bpy.context.scene) if takes.takes_of(actor) else max(rates, default=0)
    for name in motions:
        if (earlier := bpy.data.actions.get((name, None))) is not None:
            earlier.name = f"{name} (earlier)"
            notes += [f"The actor's own action '{name}' is now '{earlier.name}'."] * ("blend" in paths)
    exports, made = {kind: path for kind, path in paths.items() if kind != "blend"}, []
    is_mixed = any(abs(own - rate) > 0.002 for own in rates)
    if exports or any(own_paths) or not is_mixed:
        made = add_takes(actor, motions, settings)
        export_character(actor, exports, made)
    for take, own in zip(made, own_paths, strict=False):
        export_character(actor, own, [take])
    if "blend" in paths:
        if is_mixed:
            bpy.data.batch_remove(made)
            add_takes(actor, resampled(rate), settings)
            notes.append(f"The .blend has every take at {rate:g} frames a second.")
        write_character({"blend": paths["blend"]}, actor, through_camera=False)
    return notes
