"""VolPose on arrays, with no Blender. docs/python.md is the manual."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .core.cleanup.cleanup import clean
from .core.detection import cpp_runtime
from .core.detection.custom_detector import CustomDetector, PoseModel
from .core.estimate import Estimate
from .core.model.arrays import Bytes, Floats, Indices
from .core.model.corrections import MARKERS, Corrections, Places
from .core.model.errors import VolPoseError
from .core.model.motion import Motion
from .core.model.placement import Placement
from .core.model.progress import Progress, no_progress, part_of
from .core.model.settings import FOR_CLIPS, FPS_LIMITS, USUAL_FPS, Settings
from .core.model.skeleton import ALL_JOINTS, BODY_JOINTS, PAPER_JOINTS
from .core.model.surface import Surface
from .core.pipeline import DEFAULTS
from .core.retargeting.clip import Clip
from .core.scan.segmentation import drop_nonfinite
from .core.skinning.binding import bind
from .core.skinning.proxy_body import capsule_proxy
from .core.skinning.rest_pose import with_whole_body
from .core.skinning.weights import Weights
from .core.tracking.tracker import Tracker
from .formats.atomic import atomic_path
from .formats.clips.result_json import clip_of_joints
from .formats.output_paths import writing_in
from .formats.scans.readers import read_scan
from .formats.takes.frame_source import FrameSource
from .formats.takes.take_record import Run
from .worker.client import Worker, WorkerLostError
from .worker.inference import infer_in_worker
from .worker.protocol import Call
from .workflows import repose
from .workflows import result as workflow
from .workflows.retarget import body_of_estimate, named_apart, read_clips, retarget_clip
from .workflows.rig import subjects_in
from .workflows.track import people_of
from .workflows.track import track as track_take

if TYPE_CHECKING:
    from .workflows import perform

cpp_runtime.run_elsewhere = infer_in_worker
__all__ = [
    "Performance",
    "Prop",
    "Result",
    "Settings",
    "Surface",
    "VolPoseError",
    "pose_splats",
    "read",
    "retarget",
    "rig",
    "scan",
    "track",
]


@dataclass(frozen=True)
class Prop:
    """Something that a hand holds during a take, in the scan's own coordinates and units."""

    positions: Floats  # (frames, 3), of its centre
    rotations: Floats  # (frames, 3, 3): those of the wrist, while it is held as it was found
    confidence: Floats  # (frames,); under 0.5 where the frame hardly shows it


@dataclass(frozen=True)
class Performance:
    """One mesh through a take, with its cloth, face and colour."""

    frames: Indices  # the numbers of those that it was found on
    faces: Indices  # (faces, 3)
    uvs: Floats  # (faces, 3, 2)
    rest: Floats  # (vertices, 3): in metres, in a T-pose round the pelvis that stands on Z and faces -Y
    texture: Bytes | None  # (side, side, 3), sRGB, with v = 0 in the first row
    video: Path | None
    _made: "perform.Performance"
    _placement: Placement

    def offsets(self, number: int) -> Floats:
        """(vertices, 3): what the morph targets add to `rest` on a frame."""
        row = self._row(number)
        morphs = next(each for each in self._made.morphs if row in each.rows)
        return morphs.offsets(int(np.searchsorted(morphs.rows, row)))

    def points(self, number: int) -> Floats:
        """(vertices, 3) on a frame, in the scan's own coordinates and units."""
        return self._placement.to_scan(self._made.mesh.posed(self._row(number), self.offsets(number)))

    def _row(self, number: int) -> int:
        if number not in self.frames:
            raise VolPoseError(f"The performance has no frame {number}; choose one of its `frames`.")
        return int(np.searchsorted(self._made.timing.numbers, number))


@dataclass(frozen=True)
class Result:
    """A skeleton over one frame or many, in the scan's own coordinates and units."""

    joint_names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for the pelvis
    frames: Indices  # (frames,), their numbers
    positions: Floats  # (frames, joints, 3)
    rotations: Floats  # (frames, joints, 3, 3): from a T-pose that stands on Z and faces -Y
    confidence: Floats  # (frames, joints); under 0.5 is doubtful
    unit: str
    up: str
    bind_frame: int  # the number of the frame that `weights` is for
    bridged: Mapping[int, str]  # by frame number: why it could not be used
    _bound: tuple[Surface, Estimate]
    others: tuple["Result", ...] = ()  # where the input shows several people, those further along X
    props: Mapping[str, Prop] = field(default_factory=dict)  # of a take, by bone: "left_prop" and "right_prop"
    fps: float = USUAL_FPS
    performance: Performance | None = None  # of a take, if the settings ask for it
    absent: tuple[str, ...] = ()  # the joints of parts that the body lacks; they have no confidence and no weights

    def joint(self, name: str) -> Floats:
        """(frames, 3)"""
        return self.positions[:, self.joint_names.index(name)]

    def weights(self) -> tuple[Indices, Floats]:
        """For each point of the bind frame, (points, influences) joints and their weights, which sum to one."""
        surface, estimate = self._bound
        surface = replace(surface, points=estimate.placement.to_metres(surface.points))
        is_finite, surface = np.isfinite(surface.points).all(axis=1), drop_nonfinite(surface)
        joints = with_whole_body(Motion.still(estimate.joints)).at(0)
        proxy = estimate.proxy or capsule_proxy(surface, joints)
        weights = bind(surface, joints, proxy, estimate.settings.influences).weights
        # A bone that the geometric method lacks is carried by its nearest ancestor that it has.
        owners = list(range(len(joints.names)))
        for bone, name in enumerate(joints.names):
            owners[bone] = self.joint_names.index(name) if name in self.joint_names else owners[joints.parents[bone]]
        bones = np.zeros((len(is_finite), weights.bones.shape[1]), int)
        values = np.tile(np.eye(bones.shape[1], dtype=np.float32)[0], (len(bones), 1))
        bones[is_finite], values[is_finite] = np.array(owners)[weights.bones], weights.values
        return bones, values


def scan(points: ArrayLike, colours: ArrayLike | None = None, faces: ArrayLike | None = None) -> Surface:
    """From (n, 3) points, (n, 3) sRGB colours as integers to 255 or floats to 1, and (m, 3) triangles."""
    places = _rows_of_three(points, "points")
    if places.dtype.kind != "f":
        places = places.astype(float)
    paint = None if colours is None else _rows_of_three(colours, "colours")
    if paint is not None:
        paint = paint * 255 if paint.dtype.kind == "f" else paint
        if len(paint) != len(places) or not ((paint >= 0) & (paint <= 255)).all():
            raise VolPoseError("colours must give each point integers from 0 to 255, or floats from 0 to 1.")
        paint = np.rint(paint).astype(np.uint8)
    triangles = None if faces is None else _rows_of_three(faces, "faces")
    if triangles is not None and (triangles.dtype.kind == "f" or ((triangles < 0) | (triangles >= len(places))).any()):
        raise VolPoseError(f"faces must be whole numbers from 0 to {len(places) - 1}.")
    return Surface(places, paint, triangles)


def read(path: str | PathLike[str]) -> Surface:
    """A scan in any format that needs no Blender, or a zip of one."""
    return read_scan(Path(path))


def rig(
    surface: Surface,
    settings: Settings = DEFAULTS,
    *,
    pins: Places | None = None,
    markers: Places | None = None,
    detector: PoseModel | None = None,
) -> Result:
    """The skeleton of one scan. `pins` hold joints and `markers` start the fit, both in the scan's coordinates."""
    if markers and not set(MARKERS) <= set(markers) <= {*MARKERS, *BODY_JOINTS}:
        raise VolPoseError(f"markers must name {', '.join(MARKERS)}, and may name joints besides.")
    if unknown := set(pins or ()) - set(ALL_JOINTS if settings.method == "fit" else PAPER_JOINTS):
        raise VolPoseError(f"There is no joint named {', '.join(sorted(unknown))} to pin.")
    own = detector and CustomDetector(detector)
    subjects = subjects_in("", surface, None if pins or markers else settings.unit, detector=own)
    return _results(
        [subject.rig(settings, Corrections(dict(pins or {}), markers=dict(markers or {}))) for subject in subjects]
    )


def track(
    frames: Sequence[Surface] | Mapping[int, Surface],
    settings: Settings = DEFAULTS,
    *,
    fps: float = USUAL_FPS,
    detector: PoseModel | None = None,
    progress: Progress | None = None,
    video: str | PathLike[str] | None = None,
) -> Result:
    """One skeleton through a take. A sequence is numbered from 0, and may read its frames as they are asked for.

    With `Settings(performance=True)`, its colour is written to the MP4 file `video`, if one is named.
    """
    if not fps > 0:
        raise VolPoseError(f"fps must be above 0, not {fps}.")
    if not len(frames):
        raise VolPoseError("The take has no frames.")
    numbers = sorted(frames) if isinstance(frames, Mapping) else range(len(frames))
    people = people_of(FrameSource("", numbers, frames.__getitem__, lambda *_: None), settings.unit)
    results, performances = [], []
    for index, source in enumerate(people):
        tracker = Tracker(source, settings, fps, detector=detector and CustomDetector(detector))
        run, own = Run.of(source, settings), part_of(progress or no_progress, index, len(people))
        if (result := track_take(tracker, source, run, progress=own)) is None or not (result.run and result.run.done):
            raise KeyboardInterrupt
        results.append(result)
        if settings.performance:
            path = Path(video) if video else None
            performances.append(
                _performed(result, path and path.with_stem(path.stem + f"_{index + 1}" * (index > 0)), own)
            )
    return _results(results, performances)


def _performed(result: workflow.Result, video: Path | None, progress: Progress) -> Performance:
    from .workflows.perform import perform_result

    with TemporaryDirectory() as folder:
        made = perform_result(result, Path(folder, "work"), progress)
        if video and made.video:
            with writing_in(video.parent), atomic_path(video) as temporary:
                shutil.copyfile(made.video, temporary)
    numbers, mesh = made.timing.numbers[np.concatenate([each.rows for each in made.morphs])], made.mesh
    shown = made.still, made.video and video
    return Performance(numbers, mesh.faces, made.uvs, mesh.points, *shown, made, result.raw.estimate.placement)


def retarget(
    clips: "str | PathLike[str] | Result",
    onto: Result,
    settings: Settings = FOR_CLIPS,
    *,
    bones: Mapping[str, str] | None = None,
    fps: float | None = None,
) -> dict[str, Result]:
    """Each animation in a file, by name, or another result, as "Take", on the skeleton of `onto`.

    `bones` gives the clip's bone for any joint where it is not recognised, and `fps` a rate to resample to.
    """
    if unknown := set(bones or ()) - set(ALL_JOINTS):
        raise VolPoseError(f"There is no joint named {', '.join(sorted(unknown))} to map.")
    if fps is not None and not FPS_LIMITS[0] <= fps <= FPS_LIMITS[1]:
        raise VolPoseError(f"fps must be from {FPS_LIMITS[0]:g} to {FPS_LIMITS[1]:g}, not {fps}.")
    if isinstance(clips, Result):
        own = clips._bound[1].placement
        upright = own.to_metres(clips.positions), own.rotation @ clips.rotations
        sources = [clip_of_joints("Take", clips.joint_names, clips.frames, clips.fps, *upright)]
    else:
        sources = named_apart(read_clips(Path(clips), _clips_with_blender))
    estimate, results = onto._bound[1], {}
    body, placement = body_of_estimate(estimate), estimate.placement
    for clip in sources:
        motion = clean(retarget_clip(clip, body, bones, fps).motion, settings)
        rows = [motion.names.index(name) for name in onto.joint_names]
        results[clip.name] = replace(
            onto,
            frames=motion.frames,
            fps=motion.fps,
            positions=placement.to_scan(motion.positions[:, rows]),
            rotations=placement.rotation.T @ motion.rotations[:, rows],
            confidence=motion.confidence[:, rows] * ~np.isin(onto.joint_names, onto.absent),
            bridged={},
            others=(),
            props={},
            performance=None,
        )
    return results


def _clips_with_blender(path: Path) -> list[Clip]:
    """In a process of its own, so that this one neither imports Blender nor crashes with it."""
    worker = Worker(quiet=True)
    try:
        worker.request(Call("scene.retargeting.blender_files.clips_in", {"path": path.absolute()}))
        return list(worker.wait())
    except WorkerLostError as error:
        raise VolPoseError("Blender's importer crashes on this file; it is damaged, so export it again.") from error
    finally:
        worker.stop()


def pose_splats(source: str | PathLike[str], rigged: Result, motion: Result, out: str | PathLike[str]) -> list[Path]:
    """A Gaussian splat file, which `rigged` is the rig of, as a splat PLY in each pose of `motion`.

    The motion may be another person's. It starts where the splat stands, and its travel is scaled to the splat's legs.
    """
    surface, estimate = rigged._bound
    joints, placement, other = estimate.joints, estimate.placement, motion._bound[1].placement
    if motion.joint_names != joints.names:
        raise VolPoseError("The motion was found by the other method; use one method for both.")
    bones, values = rigged.weights()
    finite = np.flatnonzero(np.isfinite(surface.points).all(axis=1))
    chosen, count = finite[:: len(finite) // repose.LANDMARKS + 1], len(joints.names)
    table = Weights(bones[chosen], values[chosen], count + 1).matrix.toarray()
    guide = repose.Guide(
        placement.to_metres(surface.points[chosen]), table, np.tile(np.eye(4), (count, 1, 1)), placement.matrix
    )
    if estimate.proxy:
        guide = guide.with_scenery(Path(source), joints, estimate.proxy)
    moves = repose.moves_like(joints, other.to_metres(motion.positions), other.rotation @ motion.rotations)
    with writing_in(Path(out).parent):
        return repose.pose_splats(Path(out), Path(source), guide, motion.frames.tolist(), moves, motion.fps)


def _rows_of_three(values: ArrayLike, name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "fiu":
        raise VolPoseError(f"{name} must be numbers of shape (n, 3), not {array.dtype} of shape {array.shape}.")
    return array


def _results(people: Sequence[workflow.Result], performances: Sequence[Performance] = ()) -> Result:
    first, *others = people
    motion, placement = first.track.motion, first.raw.estimate.placement
    return Result(
        motion.names,
        motion.parents,
        motion.frames,
        placement.to_scan(motion.positions),
        placement.rotation.T @ motion.rotations,
        motion.confidence,
        placement.unit,
        placement.up,
        first.raw.bind_frame,
        first.raw.faults,
        (first.surface, first.raw.estimate),
        tuple(_results([other], performances[index:][:1]) for index, other in enumerate(others, 1)),
        {
            name: Prop(placement.to_scan(prop.root), placement.rotation.T @ prop.rotations[:, 0], prop.confidence[:, 0])
            for name, prop in first.track.props.items()
        },
        motion.fps,
        next(iter(performances), None),
        motion.skeleton.absent,
    )
