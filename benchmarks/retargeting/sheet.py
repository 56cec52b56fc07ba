"""A contact sheet of an actor in some clips, on a floor. The backs of faces, so holes, are magenta.

python -m benchmarks.retargeting.sheet ACTOR.blend SHEET.jpg CLIP[:ANIMATION][@SHARE,...][#JOINT]...

Each share of a clip's length gives a picture of the whole figure, or a close one of a joint.
"""

import argparse
import re
from pathlib import Path

import bpy
import numpy as np

from volpose_addon.core.model.settings import FOR_CLIPS
from volpose_addon.export.blend_file import open_actor
from volpose_addon.scene import characters
from volpose_addon.scene.builders.retargeted import add_takes, character_body
from volpose_addon.scene.importer_process import clips_with_blender
from volpose_addon.scene.mesh_extraction import read_surface
from volpose_addon.workflows.retarget import read_clips, retarget_clip

from ..closeups import render, write_sheet

WIDTHS = {"wrist": 0.25, "ankle": 0.3, "neck": 0.5}  # of a close picture, as shares of the figure's height
FLOOR = (60, 60, 60)


def pictures(character: bpy.types.Object, wanted: str, size: int) -> list[np.ndarray]:
    parts = re.fullmatch(r"(.+?\.\w+)(?::([^@#]+))?(?:@([^#]+))?(?:#(\w+))?", wanted)
    assert parts, f"{wanted} is not a clip"
    clip = next(c for c in read_clips(Path(parts[1]), clips_with_blender) if parts[2] in (None, c.name))
    body, made = character_body(character), []
    tall = body.skeleton.rest[body.skeleton.names.index("head"), 2] + 2 * body.head[1][2] - body.floor
    motion = retarget_clip(clip, body).motion
    add_takes(character, {clip.name: motion}, FOR_CLIPS)
    for share in map(float, (parts[3] or "0.5").split(",")):
        bpy.context.scene.frame_set(int(motion.frames[row := round(share * (len(motion.frames) - 1))]))
        width = tall * WIDTHS.get((parts[4] or "").rpartition("_")[2], 1.25)
        centre = motion.positions[row, motion.names.index(parts[4] or "pelvis")].copy()
        centre[2] = centre[2] if parts[4] else 0.42 * width
        left = motion.rotations[row, 0, :, 0] * [1, 1, 0]
        way = left + 0.8 * np.cross(left, [0, 0, 1])
        (picture,) = render(read_surface(characters.skins_of(character)), [(centre, way, width)], size)
        if (line := round(size * (0.5 + centre[2] / width))) < size:
            picture[line] = FLOOR
        made.append(picture)
    return made


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("actor", type=Path)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("clips", nargs="+")
    parser.add_argument("--size", type=int, default=330, help="of each picture, in pixels")
    given = parser.parse_args()
    actor = open_actor(given.actor)
    write_sheet(given.sheet, [picture for each in given.clips for picture in pictures(actor, each, given.size)], 6)
