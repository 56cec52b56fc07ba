"""What benchmarks.surfaces does not measure of a performance. The GLB is played with the video that lies beside it.

    python -m benchmarks.performance peer CAPTURE.npz
    python -m benchmarks.performance outside CAPTURE RESULT.glb
    python -m benchmarks.performance head FRAMES RESULT.glb [--sheet SHEET.jpg]

peer     the figures of benchmarks.surfaces for Dem Bones, which is handed the true tracks. Needs py-dem-bones.
outside  distance and worst without the parts of the result that cannot be seen from any side, such as the skin between
         an arm and the ribs, which a capture lacks
head     the PSNR in dB of the unlit head, from the front and from each side, over the pixels that either surface
         covers, on every fifth frame. The frames stand on Y.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import cv2
import numpy as np

from volpose_addon.core.geometry.point_cloud import point_spacing
from volpose_addon.core.model.placement import METRES_PER_UNIT
from volpose_addon.core.model.rotations import unit
from volpose_addon.core.model.surface import Surface
from volpose_addon.formats.takes.virtual_take import open_source
from volpose_addon.formats.video.video_writing import read_pictures
from volpose_addon.scene.mesh_extraction import read_surface

from . import surfaces
from .cases.depth_rig import embree_scene
from .closeups import BACKGROUND, import_character

BONES = 32  # Dem Bones' and HoloEdit's default
DIRECTIONS = 64  # from which a point may be seen
PIXELS, HEAD_WIDTH, HEAD_RISE = (
    256,
    0.3,
    0.05,
)  # a picture's side, also in metres, and its middle over the joint
YAWS = (0, -60, 60)  # degrees from the face


def peer(capture: Path) -> dict[str, float]:
    from py_dem_bones import solve_skinning

    truths = surfaces.captured(capture)
    rest, faces = truths[0]
    solved = solve_skinning(rest, np.array([points for points, _ in truths]), BONES, faces=faces.tolist())
    blends = np.einsum("bv,fbij->fvij", solved.weights, solved.transforms[:: surfaces.EVERY, :, :3], optimize=True)
    results = [(np.einsum("vij,vj->vi", blend[..., :3], rest) + blend[..., 3], faces) for blend in blends]
    return surfaces.figures(results, truths[:: surfaces.EVERY], tracked=True)


def outside(capture: Path, result: Path) -> dict[str, float]:
    truths, gaps, hidden = surfaces.captured(capture), [], []
    results = surfaces.exported(result, range(0, len(truths), surfaces.EVERY))
    directions = unit(np.random.default_rng(0).normal(size=(DIRECTIONS, 3))).astype("f4")
    for own, truth in zip(results, truths[:: surfaces.EVERY], strict=True):
        ours, theirs = (surfaces.located(mesh, *surfaces.spots_on(mesh)) for mesh in (own, truth))
        rays = np.tile(directions, (len(ours), 1))
        hits = embree_scene(*own).run((ours.repeat(DIRECTIONS, axis=0) + 1e-4 * rays).astype("f4"), rays)
        is_seen = (hits < 0).reshape(len(ours), -1).any(axis=1)
        hidden.append(1 - is_seen.mean())
        for points, other in ((ours[is_seen], truth), (theirs, own)):
            gaps.extend(1000 * np.linalg.norm(points - surfaces.nearest(other, points)[1], axis=1))
    found = {"distance": np.mean(gaps), "worst": np.percentile(gaps, 99), "hidden %": 100 * np.mean(hidden)}
    return {name: round(float(value), 2) for name, value in found.items()}


def played(result: Path, indices: Sequence[int], fps: float = 30) -> Iterator[tuple[Surface, np.ndarray]]:
    """The surface on each frame, and the head's 4x4 away from its rest pose, with the joint as its origin."""
    armature, video = import_character(result), result.with_suffix(".mp4")
    pictures = read_pictures(video, indices) if video.exists() else None
    meshes = sorted(
        (each for each in bpy.data.objects if each.type == "MESH"), key=lambda each: not each.data.shape_keys
    )
    (head,) = (bone for bone in armature.pose.bones if bone.name.lower().endswith("head"))
    for index in indices:
        frame, fraction = divmod(index * bpy.context.scene.render.fps / fps, 1)
        bpy.context.scene.frame_set(int(frame), subframe=fraction)
        surface, pose = read_surface(meshes), np.array(armature.matrix_world @ head.matrix)
        pose[:3, :3] = pose[:3, :3] @ np.array((armature.matrix_world @ head.bone.matrix_local).to_3x3()).T
        if pictures and (textures := surface.textures):
            skin = np.bincount(textures.face_image.clip(0)).argmax()
            images = (*textures.images[:skin], np.ascontiguousarray(next(pictures)), *textures.images[skin + 1 :])
            surface = replace(surface, textures=replace(textures, images=images))
        yield surface, pose


def unlit(surface: Surface, middle: np.ndarray, back: np.ndarray, width: float, side: int) -> np.ndarray:
    """(side, side, 3) sRGB, and -1 where there is nothing. `back` points at the camera."""
    right = unit(np.cross([0, 0, 1], back))
    axes, picture = np.array([right, np.cross(right, back), back]), np.full((side, side, 3), -1, np.float32)
    if surface.faces is None:
        assert surface.colours is not None
        places = (surface.points - middle) @ axes.T * (side / width) + side / 2 - 0.5
        order = np.argsort(places[:, 2])
        radius = round(16 * 0.75 * point_spacing(surface.points) * side / width)
        for place, colour in zip(np.rint(16 * places[order, :2]).astype(int), surface.colours[order], strict=True):
            cv2.circle(picture, place.tolist(), radius, colour.tolist(), -1, shift=4)
        return picture
    steps = (np.indices((side, side))[::-1].reshape(2, -1).T + 0.5) * (width / side) - width / 2
    rays = np.tile(-back, (side**2, 1)).astype("f4")
    hits = embree_scene(surface.points, surface.faces).run(
        (middle + 3 * back + steps @ axes[:2]).astype("f4"), rays, output=1
    )
    faces, u, v = (hits[name].reshape(side, side) for name in ("primID", "u", "v"))
    shares, is_hit = np.stack([1 - u - v, u, v], axis=2), faces >= 0
    faces, textures = faces * is_hit, surface.textures
    if surface.colours is not None:
        picture[is_hit] = np.einsum("ijk,ijkc->ijc", shares, surface.colours[surface.faces[faces]])[is_hit]
    for index, image in enumerate(textures.images if textures else ()):
        assert textures is not None
        texels = np.nan_to_num(np.einsum("ijk,ijkc->ijc", shares, textures.uvs[faces])) * image.shape[1::-1] - 0.5
        own = is_hit & (textures.face_image[faces] == index)
        picture[own] = cv2.remap(image, *texels.astype("f4").transpose(2, 0, 1), cv2.INTER_LINEAR, borderMode=1)[own]  # type: ignore[call-overload]
    return picture


def captured(frames: Path, indices: Sequence[int]) -> Iterator[Surface]:
    """In metres with Z up."""
    source = open_source(frames)
    height = np.ptp(source.first_readable().points[:, 1])
    scale = min(METRES_PER_UNIT.values(), key=lambda each: abs(np.log(height * each / 1.7)))
    for surface in (source.read(source.numbers[index]) for index in indices):
        yield replace(surface, points=scale * surface.points @ surfaces.Y_UP_TO_Z_UP)


def head(frames: Path, result: Path, sheet: Path | None) -> dict[str, float]:
    indices, errors, columns = range(0, len(open_source(frames).numbers), surfaces.EVERY), [], []
    for truth, (own, pose) in zip(captured(frames, indices), played(result, indices), strict=True):
        middle, pictures = pose[:3] @ (0, 0, HEAD_RISE, 1), []
        for yaw in np.radians(YAWS):
            back = pose[:3, :3] @ (np.sin(yaw), -np.cos(yaw), 0)
            pair = np.array([unlit(each, middle, back, HEAD_WIDTH, PIXELS) for each in (truth, own)])
            is_covered = (pair >= 0).any(axis=(0, 3))
            pictures += list(pair := np.where(pair < 0, BACKGROUND, pair))
            errors.append(np.square(pair[0] - pair[1])[is_covered].mean())
        columns.append(np.vstack(pictures[:4]))
    if sheet:
        cv2.imwrite(str(sheet), np.hstack(columns[:: -(-len(columns) // 8)])[..., ::-1].astype(np.uint8))
    decibels = 10 * np.log10(255**2 / np.reshape(errors, (-1, len(YAWS))))
    found = {"front": decibels[:, 0].mean(), "sides": decibels[:, 1:].mean(), "worst front": decibels[:, 0].min()}
    size = sum(file.stat().st_size for file in (result, result.with_suffix(".mp4")) if file.exists())
    return {name: round(float(value), 1) for name, value in found.items()} | {"megabytes": round(size / 1e6, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("verb", choices=["peer", "outside", "head"])
    parser.add_argument("capture", type=Path)
    parser.add_argument("result", type=Path, nargs="?")
    parser.add_argument("--sheet", type=Path, help="the capture above the result, on some frames")
    given = parser.parse_args()
    if given.verb == "peer":
        return print(json.dumps(peer(given.capture)))
    if given.result is None:
        parser.error("give the result's GLB")
    is_head = given.verb == "head"
    print(
        json.dumps(head(given.capture, given.result, given.sheet) if is_head else outside(given.capture, given.result))
    )


if __name__ == "__main__":
    main()
