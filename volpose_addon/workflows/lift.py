"""From a file of footage or keypoints to a motion. This runs in the worker too, so it never imports Blender."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.geometry.intrinsics import Lens
from ..core.lifting.keypoints import Keypoints, Person, Viewpoint
from ..core.lifting.kinematic_model import stature
from ..core.lifting.pipeline import Lifted, lift
from ..core.lifting.subject_tracker import people_in
from ..core.lifting.video_keypoints import look_again, watch
from ..core.model.arrays import Bytes
from ..core.model.errors import VolPoseError, naming
from ..core.model.messages import frames_label, take_summary
from ..core.model.progress import Progress, no_progress, part_of
from ..core.model.settings import EVERYONE, LARGEST
from ..core.skinning.rest_pose import with_whole_body
from ..core.views.roi import Roi
from ..formats.video.camera_file import read_viewpoint
from ..formats.video.focal_length import PHONE_LENS, full_frame_lens, stated_focal_length
from ..formats.video.keypoint_files import read_keypoints
from ..formats.video.video import Footage, open_footage

MAX_FRAMES = 40_000
_WATCHING = 0.9  # the share of the time that the network takes
_NOTED_LOSS = 0.5  # seconds of footage after the person's last frame
_SCALES = {"rig": "the character", "bones": "the bone lengths", "height": "the height", "ground": "the ground"}


@dataclass(frozen=True)
class Shot:
    lifted: Lifted
    lens: Lens
    footage: Footage | None  # None for keypoints
    last_frame: int = 0  # that was read
    notes: tuple[str, ...] = ()

    @property
    def lines(self) -> list[str]:
        lifted, motion = self.lifted, self.lifted.motion
        found = take_summary(motion.frames.tolist(), motion.doubtful.tolist(), lifted.unseen.tolist())
        tall = f"About {stature(with_whole_body(motion).rest):.2f} m tall"
        guess = "which is a guess; give the person's height for a true scale"
        lines = [
            found,
            f"{tall}, by {_SCALES[lifted.scale_from]}" if lifted.scale_from in _SCALES else f"{tall}, {guess}",
        ]
        lines += [str(self.footage.rate), *self.footage.notes] if self.footage else [f"{motion.fps:g} frames a second"]
        lines += self.notes
        if lifted.unknown_camera:
            lines.append(
                f"The camera travels, zooms, cuts or is blocked in frames {frames_label(lifted.unknown_camera)}, "
                "so the person's place there is doubtful; film from one spot, or choose a range of frames"
            )
        elif lifted.camera_rotations is not None:
            widest = np.degrees(Rotation.from_matrix(lifted.camera_rotations).magnitude().max())
            lines.append(f"The camera turns by up to {widest:.1f} degrees, which is taken out")
        if self.last_frame - motion.frames[-1] > _NOTED_LOSS * motion.fps:
            lines.append(
                f"The person is not seen after frame {motion.frames[-1]}; for anyone else, choose a later range"
            )
        return lines


def is_keypoints(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def lift_file(
    path: Path,
    camera: Path | Viewpoint | None,
    person: Person | None = None,
    method: str = "fit",
    fps: float | None = None,
    span: tuple[int, int] | None = None,
    as_series: bool = False,
    who: int = LARGEST,
    progress: Progress = no_progress,
) -> list[Shot]:
    """`who` is LARGEST, EVERYONE, or a number counted from the left."""
    progress(0.0, "Reading")
    footage = None if is_keypoints(path) else open_footage(path, fps, as_series)
    viewpoint, notes = _viewpoint(camera, footage, path)
    if footage is None:
        keypoints = read_keypoints(path, fps)
        keypoints = _part(keypoints, _within((1, len(keypoints.frames)), span, path))
        return [_shot(path, keypoints, viewpoint, None, person, method, progress)]
    if who == EVERYONE and person and person.actor:
        raise VolPoseError("A character can take only one person's motion; choose one of them.")
    span, starts = _starts(footage, _within(footage.span, span, path), who)
    shots = []
    for index, start in enumerate(starts):
        own = part_of(progress, index, len(starts))
        keypoints = watch(_counted(footage, span, own), footage.fps, viewpoint.lens, start)
        keypoints = look_again(keypoints, footage.pictures, viewpoint.lens)
        shots.append(replace(_shot(path, keypoints, viewpoint, footage, person, method, own), notes=notes))
    return shots


def _viewpoint(
    camera: Path | Viewpoint | None, footage: Footage | None, path: Path
) -> tuple[Viewpoint, tuple[str, ...]]:
    """With a note on a lens that nobody has given."""
    if isinstance(camera, Viewpoint):
        return camera, ()
    if camera is not None:
        return read_viewpoint(camera, (footage.width, footage.height) if footage else None), ()
    if footage is None:
        raise VolPoseError(f"{path.name} does not say how large its picture is; give its camera.")
    stated = stated_focal_length(footage)
    origin = "as the file says" if stated else "assumed as for a phone; give the camera for true distances"
    lens = full_frame_lens(stated or PHONE_LENS, footage.width, footage.height)
    return Viewpoint(lens), (f"A {stated or PHONE_LENS:g} mm lens, {origin}",)


def _starts(footage: Footage, span: tuple[int, int], who: int) -> tuple[tuple[int, int], Sequence[Roi | None]]:
    """The span from the first picture that shows anyone, and where the chosen people are in that."""
    if who == LARGEST:
        return span, [None]
    for frame, picture in footage.pictures(span):
        if people := people_in(picture):
            if who > len(people):
                shown = f"Frame {frame:.0f} of {footage.path.name} shows only {len(people)} whole"
                raise VolPoseError(f"{shown}; choose among them, or a range that starts when the person is in view.")
            return (round(frame), span[1]), people if who == EVERYONE else [people[who - 1]]
    return span, [None]


def _shot(
    path: Path,
    keypoints: Keypoints,
    viewpoint: Viewpoint,
    footage: Footage | None,
    person: Person | None,
    method: str,
    progress: Progress,
) -> Shot:
    done = _WATCHING if footage else 0.0
    progress(done, "Solving")
    with naming(path.name):
        lifted = lift(
            keypoints, viewpoint, person, method, lambda share, doing: progress(done + share * (1 - done), doing)
        )
    return Shot(lifted, viewpoint.lens, footage, round(keypoints.frames[-1]))


def _within(whole: tuple[int, int], span: tuple[int, int] | None, path: Path) -> tuple[int, int]:
    first, last = (max(whole[0], span[0]), min(whole[1], span[1])) if span else whole
    if first > last:
        raise VolPoseError(f"{path.name} has only the frames {whole[0]} to {whole[1]}; choose a range among them.")
    if last - first >= MAX_FRAMES:
        raise VolPoseError(f"{path.name} has over {MAX_FRAMES:,} frames, the limit for a take; choose a range of them.")
    return first, last


def _counted(footage: Footage, span: tuple[int, int], progress: Progress) -> Iterator[tuple[float, Bytes]]:
    for frame, picture in footage.pictures(span):
        progress(_WATCHING * (frame - span[0]) / (span[1] - span[0] + 1), f"Frame {frame:.0f} of {span[1]}")
        yield frame, picture


def _part(keypoints: Keypoints, span: tuple[int, int]) -> Keypoints:
    by_frame = ("frames", "points2d", "points3d", "scores")
    return replace(keypoints, **{name: getattr(keypoints, name)[span[0] - 1 : span[1]] for name in by_frame})
