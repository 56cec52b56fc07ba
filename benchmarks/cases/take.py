"""One take: a character posed, dressed, captured and written with its truth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from .additions import ADDITIONS
from .depth_rig import FOCAL_PIXELS, DepthRig
from .finger_motion import finger_turns
from .joints import DRIVEN, JOINTS
from .loading import load_character, load_motion
from .performers import Character, Curl, Motion
from .posed_character import PosedCharacter
from .postures import folded, lying, with_arms
from .throwing import with_thrown
from .truncating import amputated, cut_short
from .writing import write_ply, write_textured_obj

Recipe = dict[str, Any]  # one table of suites.toml

Z_UP_TO_Y_UP = Rotation.from_euler("x", -90, degrees=True)
USUAL_FPS = 30
FLESH = 0.16  # metres: the deepest that a joint in view lies behind the surface that shows it
HOLES, HOLE_RADII = 12, (0.04, 0.09)  # metres
STRAY_SHARE, STRAY_CLUMPS = 0.02, 6


def write_take(
    folder: Path, name: str, suite: Recipe, sources: tuple[Path, Path, str], rng: np.random.Generator
) -> None:
    character_file, motions, motion_name = sources
    character = load_character(character_file).with_random_build(rng)
    if suite.get("child"):
        character = character.as_child(rng.uniform(0.95, 1.4))
    more = {}
    if suite.get("lacks") == "limb":
        character, more["beyond"] = amputated(character, rng)
    file, _, clip = motion_name.partition(":")
    motion = None if file == "rest" else load_motion(motions / file, clip or None)
    frames = _choose_frames(motion, suite, rng)
    heading = Rotation.from_euler("z", rng.uniform(0, 360), degrees=True)
    to_file = Z_UP_TO_Y_UP if rng.random() < 0.5 else Rotation.identity()
    mm_per_unit = rng.choice([1000.0, 1000.0, 10.0, 1.0])
    rig, curl = DepthRig(rng, suite.get("focal", FOCAL_PIXELS), suite.get("stands", 4)), rng.uniform(0, 0.6)
    offset = np.zeros(3)
    if suite.get("tumble"):
        to_file, offset = Rotation.from_quat(rng.normal(size=4)), rng.uniform(-3, 3, 3)

    def place(points: np.ndarray) -> np.ndarray:
        return to_file.apply(points + offset) * 1000 / mm_per_unit

    curls: Sequence[Curl] = [curl] * len(frames)
    if suite.get("fingers"):
        curls = finger_turns(character, [index / USUAL_FPS for index in range(len(frames))], rng)
    poses = (character.retarget(motion, frame) for frame in frames)
    posed_frames = [_posed(character, *each, suite, rng) for each in zip(poses, curls, strict=True)]
    floor = float(np.median([posed.vertices[:, 2].min() for posed in posed_frames]))
    posed_frames = [posed.lowered(floor).turned(heading) for posed in posed_frames]
    if suite.get("lacks") == "legs":
        posed_frames[0], more["beyond"] = cut_short(posed_frames[0], rng)
    if "throw" in suite:
        posed_frames, centres, turns = with_thrown(suite["throw"], posed_frames, USUAL_FPS, rng)
        more = {"prop_centres": place(centres), "prop_turns": to_file.as_matrix() @ turns}
        more["prop_is_plain"] = np.array(suite["throw"] == "ball" and suite["form"] in ("clay", "grey"))
    for number, posed in enumerate(posed_frames, start=1):
        stem = folder / "inputs" / name
        stem = stem / f"frame_{number}" if "frames" in suite else stem
        stem.parent.mkdir(parents=True, exist_ok=True)
        if suite["form"] == "textured":
            write_textured_obj(stem.with_suffix(".obj"), place(posed.vertices), posed.character)
        elif suite["form"] == "clay":
            write_ply(stem.with_suffix(".ply"), place(posed.vertices), None, posed.character.faces)
        else:
            points, colours = rig.capture(posed.vertices, posed.character.faces, posed.character.colours_at)
            if suite.get("damage"):
                points, colours = _damaged(points, colours, rng)
            write_ply(stem.with_suffix(".ply"), place(points), None if suite["form"] == "grey" else colours, None)
    rigged = np.array([character.joint_bones.index(bone) == at for at, bone in enumerate(character.joint_bones)])
    rigged &= more.get("beyond", -1) < 0
    (folder / "truth").mkdir(exist_ok=True)
    np.savez_compressed(
        folder / "truth" / name,
        character=character_file.stem,
        joint_names=JOINTS,
        positions=[place(posed.joints) for posed in posed_frames],
        rotations=[to_file.as_matrix() @ posed.turns for posed in posed_frames],
        mm_per_unit=mm_per_unit,
        up=to_file.apply([0.0, 0.0, 1.0]),
        rest_positions=posed_frames[0].character.rest,
        in_view=rigged & _in_view(posed_frames[0], rig) if "stands" in suite else rigged,
        vertices=place(posed_frames[0].body).astype(np.float32),
        faces=character.faces.astype(np.int32),
        **more,
    )


def _choose_frames(motion: Motion | None, suite: Recipe, rng: np.random.Generator) -> range:
    available = len(motion.root) if motion else 1
    count = min(suite.get("frames", 1), available)
    starts = np.arange(available - count + 1)
    if motion and "min_tilt" in suite:
        uprightness = motion.turns[starts, JOINTS.index("chest"), 2, 2]
        starts = starts[uprightness < np.cos(np.radians(suite["min_tilt"]))]
    if motion and "max_pelvis" in suite:
        starts = starts[motion.root[starts, 2] < suite["max_pelvis"] * motion.rest[0, 2]]
    first = rng.choice(starts)
    return range(first, first + count, suite.get("step", 1))


def _posed(
    character: Character, pose: tuple[np.ndarray, np.ndarray], curl: Curl, suite: Recipe, rng: np.random.Generator
) -> PosedCharacter:
    turns, root = pose
    if "folded" in suite:
        turns, curl = folded(suite["folded"], character, rng), curl if isinstance(curl, dict) else curl / 3
    if "arms" in suite:
        turns, curl = with_arms(suite["arms"], character, turns, rng), curl if isinstance(curl, dict) else curl / 3
    posed = PosedCharacter(character, *character.pose(turns, root, curl))
    if suite.get("lie"):
        posed = lying(posed, rng)
    if "add" in suite:
        posed = ADDITIONS[suite["add"]](posed, rng)
    return posed.mirrored() if suite.get("mirror") else posed


def _damaged(points: np.ndarray, colours: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """With round holes, dust all round, and clumps that float in the air."""
    holes = KDTree(points).query_ball_point(rng.choice(points, HOLES), rng.uniform(*HOLE_RADII, HOLES))
    kept = np.delete(np.arange(len(points)), np.concatenate(holes))
    low, high, count = points.min(axis=0) - 0.5, points.max(axis=0) + 0.5, int(STRAY_SHARE * len(points) / 2)
    clumps = rng.choice(rng.uniform(low, high, (STRAY_CLUMPS, 3)), count) + rng.normal(0, 0.02, (count, 3))
    strays = np.vstack([rng.uniform(low, high, (count, 3)), clumps])
    return np.vstack([points[kept], strays]), np.vstack([colours[kept], rng.choice(colours, len(strays))])


def _in_view(posed: PosedCharacter, rig: DepthRig) -> np.ndarray:
    """A joint is in view if a camera's line to it first meets the flesh of one of its own two bones."""
    character = posed.character
    faces, gaps = rig.sight_lines(posed.vertices, character.faces, posed.joints)
    corners = character.faces[faces, 0]
    parts = np.append(character.parts, "an addition")[corners.clip(max=len(posed.body))]
    shown = np.zeros(faces.shape, bool)
    for index, joint in enumerate(JOINTS):
        shown[:, index] = np.isin(parts[:, index], _flesh_round(joint))
    return ((shown & (gaps < FLESH)) | (gaps < 0)).any(axis=0)


def _flesh_round(joint: str) -> list[str]:
    """The parts, among DRIVEN, whose surface lies round a joint."""
    side, _, kind = joint.partition("_")
    if joint not in DRIVEN:
        return [f"{side}_ankle" if kind == "toe" else f"{side}_wrist"]
    if not kind:
        return [part for part in DRIVEN if "_" not in part or part.endswith(("hip", "clavicle"))]
    inner = {"hip": ["pelvis", "spine"], "clavicle": ["chest"], "shoulder": ["chest", f"{side}_clavicle"]}
    return [joint, *inner.get(kind, [DRIVEN[DRIVEN.index(joint) - 1]])]
