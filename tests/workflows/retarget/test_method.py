from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.retargeting.copies import FAMILIES
from volpose_addon.core.body_model.template import JOINT
from volpose_addon.core.cleanup.cleanup import clean
from volpose_addon.core.model.errors import VolPoseError
from volpose_addon.core.model.settings import FOR_CLIPS
from volpose_addon.core.model.skeleton import BODY_JOINTS, NEXT, PAPER_JOINTS, SIDES
from volpose_addon.core.retargeting.body import Body
from volpose_addon.core.retargeting.bone_map import map_bones
from volpose_addon.core.retargeting.clip import Clip, Poses
from volpose_addon.formats.clips.bvh import read_bvh
from volpose_addon.workflows.retarget import retarget_clip


def places(motion):
    return dict(zip(motion.names, motion.positions.swapaxes(0, 1), strict=True))


def retargeted(clip, body, **settings):
    return clean(retarget_clip(clip, body).motion, replace(FOR_CLIPS, **settings))


def degrees(first, second):
    return np.degrees(Rotation.from_matrix((first.swapaxes(-1, -2) @ second).reshape(-1, 3, 3)).magnitude())


def foreign(motion, names=None):
    clip = replace(Clip.of_motion("walk", motion), is_take=False)
    return replace(clip, bones=tuple(map(FAMILIES[names], clip.bones)) if names else numbered(clip))


def numbered(clip):
    return tuple(f"j{bone}" for bone in range(len(clip.bones)))


def with_bone(clip, name, parent, place, child=None):
    """A bone that is rigid with its parent, at a place in the rest pose, and perhaps above one of its children."""
    at = len(clip.bones) if child is None else child

    def extended(poses):
        position = poses.positions[:, parent] + poses.rotations[:, parent] @ (place - clip.rests.positions[0, parent])
        return Poses(
            np.insert(poses.positions, at, position, 1), np.insert(poses.rotations, at, poses.rotations[:, parent], 1)
        )

    parents = [at if bone == child else above + (above >= at) for bone, above in enumerate(clip.parents)]
    parents.insert(at, parent)
    bones = (*clip.bones[:at], name, *clip.bones[at:])
    return replace(clip, bones=bones, parents=tuple(parents), rests=extended(clip.rests), frames=extended(clip.frames))


@pytest.mark.parametrize("family", [*FAMILIES, None])
@pytest.mark.parametrize("prefix", ["", "Hero_R_01:", "rig"])
def test_each_family_is_recognised_under_any_prefix(walk, family, prefix):
    clip = foreign(walk, family)
    found = map_bones(replace(clip, bones=tuple(prefix + name for name in clip.bones)))
    assert found.bones == JOINT
    assert found.found_by == ("names" if family else "shape")


@pytest.mark.parametrize("has_names", [True, False])
def test_helpers_twist_bones_metacarpals_and_more_vertebrae_are_passed_over(walk, has_names):
    clip, name, rest = foreign(walk, "unreal"), FAMILIES["unreal"], dict(zip(walk.names, walk.rest, strict=True))
    extras = [("spine_04", "chest", "upper_chest", 0.8)]
    for side in ("left", "right"):
        extras += [(f"lowerarm_twist_01_{side[0]}", f"{side}_elbow", f"{side}_wrist", 0.5)]
        extras += [(f"{f}_metacarpal_{side[0]}", f"{side}_wrist", f"{side}_{f}_1", 0.3) for f in ("index", "ring")]
        clip = with_bone(clip, f"ik_foot_{side[0]}", 0, rest[f"{side}_ankle"])
    for extra, start, end, share in extras:
        place = rest[start] + share * (rest[end] - rest[start])
        clip = with_bone(clip, extra, clip.bones.index(name(start)), place, clip.bones.index(name(end)))
    found = map_bones(clip if has_names else replace(clip, bones=numbered(clip)))
    assert found.names(clip) == {joint: name(joint) for joint in JOINT}


def rehung(clip, parents):
    """With some bones under other parents, by name."""
    above = {
        name: clip.bones[parent] if parent >= 0 else None for name, parent in zip(clip.bones, clip.parents, strict=True)
    }
    above |= parents

    def depth(name):
        return 0 if name is None else 1 + depth(above[name])

    names = sorted(clip.bones, key=depth)
    order, rows = (
        [clip.bones.index(name) for name in names],
        tuple(names.index(above[n]) if above[n] else -1 for n in names),
    )
    rests, frames = (Poses(poses.positions[:, order], poses.rotations[:, order]) for poses in (clip.rests, clip.frames))
    return replace(clip, bones=tuple(names), parents=rows, rests=rests, frames=frames)


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("family", ["biped", "character creator"])
def test_hierarchies_that_fork_elsewhere_are_recognised(walk, family, has_names):
    clip, name, rest = foreign(walk, family), FAMILIES[family], dict(zip(walk.names, walk.rest, strict=True))
    expected = {joint: name(joint) for joint in JOINT}
    if family == "biped":  # whose thighs hang from the spine, and whose clavicles hang from the neck
        clip = with_bone(with_bone(clip, "Bip01", 0, rest["pelvis"]), "Bip01 Footsteps", 0, np.array([0, 0, -0.9]))
        clip = with_bone(clip, "Bip01 HeadNub", JOINT["head"], rest["head"] + [0, 0, 0.2])
        moves = {"Bip01": None, name("pelvis"): "Bip01", "Bip01 Footsteps": "Bip01"}
        moves |= {name(f"{side}_{a}"): name(b) for side in SIDES for a, b in (("hip", "spine"), ("clavicle", "neck"))}
    else:  # whose legs hang from a pelvis beside the waist, and whose twist bones are chains
        clip, expected["pelvis"] = with_bone(clip, "CC_Base_Pelvis", 0, rest["pelvis"] - [0, 0, 0.01]), "CC_Base_Pelvis"
        for joint in (f"{side}_{kind}" for side in SIDES for kind in ("hip", "knee", "shoulder", "elbow")):
            clip = with_bone(clip, f"{name(joint)}Twist01", JOINT[joint], rest[joint])
            clip = with_bone(clip, f"{name(joint)}Twist02", len(clip.bones) - 1, (rest[joint] + rest[NEXT[joint]]) / 2)
        for extra, place in (("FacialBone", [0, 0, 0.01]), ("JawRoot", [0, -0.03, 0]), ("Teeth02", [0, -0.08, 0])):
            clip = with_bone(
                clip, f"CC_Base_{extra}", len(clip.bones) - 1 if place[1] else JOINT["head"], rest["head"] + place
            )
        moves = {name(f"{side}_hip"): "CC_Base_Pelvis" for side in SIDES}
    clip = rehung(clip, moves)
    assert map_bones(clip if has_names else replace(clip, bones=numbered(clip))).names(clip) == expected


def test_rigifys_deforming_bones_need_no_hierarchy(walk):
    clip = with_bone(foreign(walk, "rigify"), "rig", 0, np.array([0, 0, -0.9]))
    loose = [name for name in clip.bones if any(part in name for part in ("thigh", "shoulder", "upper_arm", ".01."))]
    clip = rehung(clip, dict.fromkeys([*loose, "DEF-spine"], "rig") | {"rig": None})
    assert map_bones(clip).names(clip) == {joint: FAMILIES["rigify"](joint) for joint in JOINT}


@pytest.mark.parametrize("travels", [True, False])
def test_a_cycle_still_loops_and_one_in_place_is_not_locked(walk, dwarf, travels):
    cycle = walk.bridged(np.arange(37))
    cycle = cycle if travels else replace(cycle, root=cycle.root * [0, 0, 1])
    raw = retarget_clip(foreign(cycle), dwarf).motion
    first, last = (pose - pose[0] * [1, 1, 0] for pose in clean(raw, FOR_CLIPS).positions[[0, -1]])
    assert np.abs(first - last).max() < 5e-4
    assert np.abs(np.subtract(*clean(raw, replace(FOR_CLIPS, in_place=True)).root[[0, -1]])).max() < 5e-4
    assert np.isnan(raw.footholds).all() != travels


@pytest.mark.parametrize(
    "convention",
    [
        {},
        {"names": "unreal", "scale": 0.01, "axes": (0, 0, 0), "rest": "a"},
        {"names": "biped", "scale": 39.4, "rest": "posed"},
        {"names": None, "scale": 1000, "axes": (0, 90, 0)},
        {"names": None, "axes": (0, 0, 0), "rest": "stick"},
    ],
    ids=str,
)
def test_names_units_axes_and_rest_poses_make_no_difference(
    tmp_path, walk, write_walk, dwarf, check_follows, convention
):
    motion = retargeted(read_bvh(write_walk(tmp_path / "walk.bvh", **convention)), dwarf)
    check_follows(places(motion))
    assert motion.positions[:, JOINT["left_ankle"], 2].min() == pytest.approx(0.06, abs=0.002)
    exact = retargeted(Clip.of_motion("walk", walk), dwarf)
    assert degrees(motion.rotations, exact.rotations).max() < 15
    assert degrees(*(each.rotations[:, JOINT["left_index_2"]] for each in (motion, exact))).max() < 1


def test_a_take_on_its_own_skeleton_is_unchanged(walk):
    motion = retargeted(Clip.of_motion("walk", walk), Body.of(walk.at(0), 0.08))
    assert np.abs(motion.positions - walk.positions)[:, : len(BODY_JOINTS)].max() < 0.001


def test_the_lock_holds_through_smoothing_and_without_it_the_legs_are_exact(walk, dwarf, check_follows):
    held = places(retargeted(foreign(walk), dwarf, smoothing=0.2))
    free = places(retargeted(foreign(walk), dwarf, plant_feet=False))
    source = places(walk)
    still = np.linalg.norm(np.diff(source["left_ankle"], axis=0), axis=1) < 1e-6
    assert (
        np.abs(np.diff(held["left_ankle"], axis=0))[still].max()
        < 1e-4
        < np.abs(np.diff(free["left_ankle"], axis=0))[still].max()
    )
    shins = [each["left_ankle"] - each["left_knee"] for each in (source, free)]
    assert np.abs(np.cross(*shins)).max() < 1e-5


def test_a_mirrored_file_keeps_its_knees_bending_backwards(walk):
    clip = foreign(walk, "mixamo")
    flipped = [replace(poses, positions=poses.positions * [-1, 1, 1]) for poses in (clip.rests, clip.frames)]
    assert map_bones(replace(clip, rests=flipped[0], frames=flipped[1])).bones["left_knee"] == JOINT["right_knee"]


def test_fifteen_joints_drive_a_whole_body_and_one_pose_is_a_clip(walk, dwarf, check_follows):
    few = walk.only(PAPER_JOINTS)
    few = replace(
        few,
        rotations=np.where(
            [[[[n.endswith(("neck", "head"))]] for n in few.names]], walk.rotations[:, :1], few.rotations
        ),
    )
    check_follows(places(retargeted(foreign(few, "smpl"), dwarf)))
    clip = foreign(walk)
    assert np.isfinite(retargeted(replace(clip, frames=clip.frames[:1]), dwarf).positions).all()


def test_another_rate_keeps_the_length_and_the_poses(walk, dwarf):
    own, doubled = (retarget_clip(foreign(walk), dwarf, fps=fps).motion for fps in (None, 60))
    assert len(doubled.frames) == 2 * len(own.frames) - 1
    assert np.abs(doubled.positions[::2] - own.positions).max() < 0.01


def test_a_big_head_stays_out_of_the_floor(walk, dwarf):
    lying = Rotation.from_euler("x", -90, degrees=True).as_matrix()
    still = {"root": np.tile([0, 0, 0.1], (60, 1)), "rotations": np.tile(lying, (60, 52, 1, 1))}
    body = replace(dwarf, skull=np.array([[-0.25, -0.25, 0], [0.25, 0.25, 0.5]]))
    pose = retargeted(foreign(walk.with_rows(still)), body).at(30)
    assert (pose.positions[JOINT["head"]] + pose.rotations[JOINT["head"]] @ [0, 0, 0.25])[2] == pytest.approx(
        0.25, abs=0.02
    )
    assert pose.positions[0, 2] < 0.2


@pytest.mark.parametrize("has_tail", [True, False])
def test_an_animal_gets_one_sentence(walk, dwarf, has_tail):
    rotations = walk.rotations.copy()
    rotations[:, :6] = Rotation.from_euler("x", 115, degrees=True).as_matrix()
    for side, sign in (("left", 1), ("right", -1)):
        rotations[:, JOINT[f"{side}_shoulder"] : JOINT[f"{side}_wrist"]] = Rotation.from_euler(
            "y", sign * np.pi / 2
        ).as_matrix()
    clip = foreign(replace(walk, rotations=rotations).only(BODY_JOINTS), "mixamo" if has_tail else None)
    clip = replace(clip, rests=clip.frames[:1])
    for number in range(3 * has_tail):
        clip = with_bone(
            clip,
            f"Tail{number}",
            len(clip.bones) - 1 if number else 0,
            clip.rests.positions[0, 0] + [0, 0.2 * number, 0],
        )
    with pytest.raises(VolPoseError, match=r"^walk: Its skeleton is not a humanoid's[^.]*\.$"):
        retarget_clip(clip, dwarf)


def test_a_map_corrects_what_is_recognised(walk):
    clip = foreign(walk, "mixamo")
    found = map_bones(clip, {"head": "other: neck", "left_toe": ""})
    assert (found.bones["head"], "neck" in found.bones, "left_toe" in found.bones) == (JOINT["neck"], False, False)
    with pytest.raises(VolPoseError, match="no bone 'Skull', which the map gives for the head"):
        map_bones(clip, {"head": "Skull"})
    with pytest.raises(VolPoseError, match="no bone for the left knee"):
        map_bones(clip, {"left_knee": ""})
