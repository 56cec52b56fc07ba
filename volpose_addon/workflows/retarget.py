"""Clips from files, and a clip on a body: for the button, the command and the API alike."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.estimate import Estimate
from ..core.model.errors import VolPoseError, naming
from ..core.model.motion import Motion
from ..core.model.skeleton import SIDES
from ..core.retargeting.body import Body
from ..core.retargeting.bone_map import BoneMap, map_bones
from ..core.retargeting.clip import Clip, distinct
from ..core.retargeting.pipeline import retarget
from ..core.skinning.rest_pose import with_whole_body
from ..formats.clips.bvh import read_bvh
from ..formats.clips.gltf import read_gltf
from ..formats.clips.limits import check_size
from ..formats.clips.result_json import read_result
from ..formats.clips.suffixes import BLENDER_SUFFIXES, CLIP_SUFFIXES, GLTF_SUFFIXES
from ..formats.config import reading

BlenderReader = Callable[[Path], list[Clip]]
NO_ANIMATION = "It holds a skeleton but no animation; choose a clip, or export this again with its animation."


@dataclass(frozen=True)
class Retargeted:
    clip: Clip
    bones: BoneMap
    motion: Motion  # raw, for clean-up

    @property
    def line(self) -> str:
        count = len(self.motion.frames)
        pace = f"{count} frames at {round(self.motion.fps, 3):g} a second" if count > 1 else "one pose"
        return f"{self.clip.name}: {pace}; {self.bones}"


def read_clips(path: Path, with_blender: BlenderReader) -> list[Clip]:
    """Every animation in a file. If it has only one, that takes the file's name."""
    suffix = path.suffix.lower()
    if suffix not in CLIP_SUFFIXES:
        raise VolPoseError(f"{path.name} is not a clip; choose a file that ends in one of {' '.join(CLIP_SUFFIXES)}.")
    with reading(path):
        path.open("rb").close()
        if suffix in BLENDER_SUFFIXES:
            with naming(path.name):
                return with_blender(path)
        return read_gltf(path) if suffix in GLTF_SUFFIXES else [(read_bvh if suffix == ".bvh" else read_result)(path)]


def body_of_estimate(estimate: Estimate) -> Body:
    """The fitted template says how far the soles are under the ankles."""
    joints, proxy = with_whole_body(Motion.still(estimate.joints)).at(0), estimate.proxy
    if proxy is None:
        return Body.of(joints)
    ankles = [joints.names.index(f"{side}_ankle") for side in SIDES]
    feet = [(joints.positions[a] - proxy.points[proxy.weights[:, a] > 0.5]) @ joints.rotations[a] for a in ankles]
    return Body.of(joints, max(float(foot[:, 2].max(initial=0)) for foot in feet))


def named_apart(clips: Iterable[Clip], label: Callable[[str], str] = str) -> list[Clip]:
    clips = list(clips)
    names = distinct([label(clip.name) for clip in clips])
    return [replace(clip, name=name) for clip, name in zip(clips, names, strict=True)]


def mapped(clip: Clip, bones: Mapping[str, str] | None = None) -> BoneMap:
    """`bones` corrects what is recognised."""
    with naming(clip.name):
        return map_bones(clip, bones)


def check_clip(clip: Clip, bones: Mapping[str, str] | None = None) -> BoneMap:
    found = mapped(clip, bones)
    if not len(clip.frames):
        raise VolPoseError(f"{clip.name}: {NO_ANIMATION}")
    return found


def retarget_clip(
    clip: Clip, body: Body, bones: Mapping[str, str] | None = None, fps: float | None = None
) -> Retargeted:
    """Without `fps`, the clip keeps its own rate."""
    found, fps = check_clip(clip, bones), fps or clip.fps
    with reading(Path(clip.name)):
        check_size(len(clip.bones), len(clip.frames) * fps / clip.fps)
    return Retargeted(clip, found, retarget(clip.resampled(fps), found.bones, body))
