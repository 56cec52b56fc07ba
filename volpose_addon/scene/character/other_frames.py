"""The stage of skinning that keeps a take's other frames with a cloud, which may be meshed only when it is exported."""

from dataclasses import replace

import numpy as np

from ...core.model.surface import Surface
from ...formats.archive import pack, unpack
from .skin_build import SkinBuild, Steps

FRAMES = "volpose_other_frames"  # on a cloud's mesh
_POSE = ("positions", "tails", "rotations")


def keep_other_frames(build: SkinBuild) -> Steps[None]:
    yield from ()
    cloud = next((skin.data for skin in build.skins if not skin.data.polygons), None)
    if cloud is None:
        return
    if build.other_frames:
        arrays: dict[str, np.ndarray] = {}
        for index, (surface, joints) in enumerate(build.other_frames):
            arrays |= {f"{name}_{index}": getattr(joints, name) for name in _POSE}
            arrays[f"offsets_{index}"] = (surface.points - joints.positions[0]).astype(np.float16)
            arrays |= {} if surface.colours is None else {f"colours_{index}": surface.colours}
        cloud.pop(FRAMES, None)  # Blender cuts bytes short when it writes over others
        cloud[FRAMES] = pack({}, arrays)
    elif FRAMES in cloud:
        kept = unpack(cloud[FRAMES], f"'{build.name}'")[1]
        for index in range(sum(name.startswith("offsets") for name in kept)):
            positions, tails, rotations = (kept[f"{name}_{index}"] for name in _POSE)
            joints = replace(build.joints, positions=positions, tails=tails, rotations=rotations)
            if len(joints.positions) == len(joints.names):
                points = kept[f"offsets_{index}"] + joints.positions[0]
                build.other_frames.append((Surface(points, kept.get(f"colours_{index}")), joints))
