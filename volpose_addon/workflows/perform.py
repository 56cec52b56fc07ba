"""From a tracked take and its skin to the performance: morph targets, a video and a still texture.

The surface is tracked outwards from the pose that the skin was made in. Colour is baked in a second pass, onto the
surface as the morph targets give it, so that what compression has moved is still painted in the right place.
"""

import time
import zlib
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from ..core.cleanup.cleanup import clean
from ..core.geometry.decimation import Decimated
from ..core.geometry.graphs import weld_vertices
from ..core.geometry.nearest import NearestPoint
from ..core.geometry.point_cloud import sample
from ..core.model.arrays import Bytes, Floats, Indices
from ..core.model.errors import VolPoseError
from ..core.model.frames import shape_only
from ..core.model.motion import Motion
from ..core.model.parallel import THREADS, one_blas_thread
from ..core.model.progress import Progress, no_progress
from ..core.model.settings import Settings
from ..core.model.surface import Surface
from ..core.performance import still
from ..core.performance.clutter import Clutter
from ..core.performance.frame_baking import Baked, FrameBaker, atlas_side
from ..core.performance.morphs import Morphs, compressed
from ..core.performance.oriented_points import OrientedPoints, cropped, oriented_points
from ..core.performance.registration import Deformation, Registration
from ..core.performance.scan_skin import skin_of_scan
from ..core.performance.skin import GUTTER_SIDE, TRIANGLES, Skin, lightened, share_in
from ..core.performance.skinned_mesh import SkinnedMesh
from ..core.scan.segmentation import drop_nonfinite
from ..core.skinning.proxy_body import body_size, capsule_proxy
from ..core.skinning.rest_pose import with_whole_body
from ..core.surface.baking import bake
from ..core.surface.completion.other_frames import POINTS, telling_frames
from ..core.surface.detail import closeness
from ..formats.input_hash import file_hash, key_of
from ..formats.takes.frame_source import FrameSource
from ..formats.takes.performance_work import WorkFolder
from ..formats.video.audio import add_audio
from ..formats.video.video_writing import join_videos, video_writer
from .result import Result
from .track import CHECKPOINT_INTERVAL, SETTLING, duration

T = TypeVar("T")
MARGIN = 0.5  # metres on an adult round the skin, beyond which nothing is the person's own
PART = 120  # frames of video between checkpoints
KEPT_BYTES = 2**29  # of frames that wait for the second pass; the rest are decoded again
STILL_SIDE = 1024  # texels, for the skin's own colours where the frames have none


@dataclass(frozen=True)
class Timing:
    numbers: Indices  # (frames,): those that the skin has moves for
    span: tuple[int, int]  # of the whole take, bridged frames included
    fps: float


@dataclass(frozen=True)
class Performance:
    kept: Decimated  # the skin's faces that the mesh has
    mesh: SkinnedMesh
    uvs: Floats  # (faces, 3, 2)
    timing: Timing
    morphs: Sequence[Morphs]
    still: Bytes | None  # bottom row first
    video: Path | None  # in the work folder: a picture for each frame of the span, with the take's sound


def perform(
    skin: Skin,
    source: FrameSource,
    timing: Timing,
    settings: Settings,
    folder: Path,
    signature: str = "",
    progress: Progress = no_progress,
) -> Performance:
    """The frames are in the skin's space. A KeyboardInterrupt from `progress` leaves the folder ready to go on from.

    `signature` is the frames'. The caller removes the folder once it has what it needs.
    """
    progress(0.0, "Laying out the performance's mesh")
    triangles = settings.triangles if settings.decimate else TRIANGLES
    arrays = skin.mesh.points, skin.mesh.faces, skin.mesh.weights.data, skin.mesh.moves, timing.numbers
    asked = triangles, settings.surface_tolerance, settings.video_size, timing.span, timing.fps, signature
    work = WorkFolder(folder, key_of(([zlib.crc32(each.tobytes()) for each in arrays], asked), file_hash))
    with one_blas_thread():
        kept, mesh, uvs = lightened(skin, triangles)
        passes = _Passes(skin, mesh, source, timing, work, progress)
        start, typical = passes.first_frame()
        side = atlas_side(typical)
        side = side and (side if settings.video_size == "auto" else int(settings.video_size))
        if side:
            passes.total, passes.room = 2 * passes.total, KEPT_BYTES
        points, read = oriented_points(typical), partial(work.read_offsets, len(mesh.points))
        rows, on_head = passes.track(start, points), share_in(mesh, skin.rest, "head")
        morphs = list(compressed(read, rows, mesh, on_head, settings.surface_tolerance, points.noise))
        unseen = _own_colours(skin.look, kept, uvs, GUTTER_SIDE if side else STILL_SIDE)
        if side is None:
            has_colour = skin.look.colours is not None or skin.look.textures is not None
            return Performance(kept, mesh, uvs, timing, morphs, unseen if has_colour else None, None)
        unseen = np.asarray(cv2.resize(unseen, (side, side)), np.uint8)
        video = passes.bake(FrameBaker(mesh, uvs, side, typical, passes.size), morphs, unseen)
        frames = [Baked(**arrays) for arrays in work.read_arrays("still")]
        return Performance(
            kept, mesh, uvs, timing, morphs, still.still_texture(frames, unseen) if frames else unseen, video
        )


def perform_result(result: Result, folder: Path, progress: Progress = no_progress) -> Performance:
    """Where no character is made. The frames are read on the caller's thread."""
    raw, placement = result.raw, result.raw.estimate.placement
    source = replace(result.source.moved(placement.matrix), needs_blender=True)
    scan, others = drop_nonfinite(source.read(raw.bind_frame)), []
    for index in telling_frames(raw.motion, raw.bind):
        with suppress(VolPoseError):
            cloud = sample(drop_nonfinite(source.read(int(raw.motion.frames[index]))), POINTS)
            others.append((Surface(cloud.points, cloud.colours), raw.motion.at(index)))
    joints, frames = with_whole_body(Motion.still(raw.motion.at(raw.bind))).at(0), raw.motion.frames
    numbers = frames[~np.isin(frames, list(raw.faults))]
    motion = with_whole_body(clean(raw.motion, replace(result.settings, in_place=False))).bridged(numbers)
    props = {name: prop.bridged(numbers) for name, prop in raw.props.items()}
    progress(0.0, "Making the skin")
    proxy, bind = raw.estimate.proxy or capsule_proxy(scan, joints), int(np.searchsorted(numbers, raw.bind_frame))
    skin = skin_of_scan(scan, joints, proxy, motion, result.settings.influences, others, props, raw.known_props, bind)
    timing = Timing(numbers, (int(frames[0]), int(frames[-1])), motion.fps)
    return perform(skin, source, timing, result.settings, folder, progress=progress)


def _own_colours(look: Surface, kept: Decimated, uvs: Floats, side: int) -> Bytes:
    assert look.faces is not None
    if look.colours is None and look.textures is None:
        return np.full((side, side, 3), 204, np.uint8)
    return bake(replace(look, faces=weld_vertices(look.points)[look.faces]), kept.faces, uvs, side, False)[0]


class _Passes:
    def __init__(
        self, skin: Skin, mesh: SkinnedMesh, source: FrameSource, timing: Timing, work: WorkFolder, progress: Progress
    ) -> None:
        self._skin, self._mesh, self._source, self._timing, self._work = skin, mesh, source, timing, work
        self.size = body_size(skin.rest)
        self.total, self._progress = len(timing.numbers), progress
        self._start: tuple[float, int] | None = None
        self._kept: dict[int, Surface] = {}
        self.room = 0  # bytes for more of those
        some = slice(None, None, len(mesh.points) // 300 + 1)
        self._outline = replace(mesh, points=mesh.points[some], weights=mesh.weights[some])

    def _read(self, row: int) -> Surface:
        return cropped(self._source.read(int(self._timing.numbers[row])), self._outline.posed(row), MARGIN * self.size)

    def _read_first(self, row: int) -> Surface:
        """Whole while there is room to keep it, and then only its shape."""
        if self.room <= 0:
            with shape_only():
                return self._read(row)
        self._kept[row] = frame = self._read(row)
        textures = (*frame.textures.images, frame.textures.uvs) if frame.textures else ()
        self.room -= sum(
            each.nbytes for each in (frame.points, frame.colours, frame.faces, *textures) if each is not None
        )
        return frame

    def _read_again(self, row: int) -> Surface:
        return self._kept.pop(row, None) or self._read(row)

    def _report(self, done: int, doing: str) -> None:
        now = time.monotonic()
        began, first = self._start = self._start or (now, done)
        if now - began > SETTLING and first < done:
            doing = f"{doing}, {duration((now - began) * (self.total - done) / (done - first))} left"
        self._progress(min(done / self.total, 0.999), doing)

    def first_frame(self) -> tuple[int, Surface]:
        for row in np.argsort(self._skin.likest_frames).tolist():
            with suppress(VolPoseError):
                return row, self._read(row)
        raise VolPoseError("No frame shows the person where the take has them; track the frames again.")

    def track(self, start: int, points: OrientedPoints) -> Indices:
        """The rows that could be read. Their offsets are left in the work folder."""
        mesh, props, work, count = self._mesh, self._skin.props, self._work, len(self._timing.numbers)
        scanned = replace(mesh, moves=self._skin.scanned[None]).posed(0)
        on_hands = share_in(mesh, self._skin.rest, "left_wrist", "right_wrist")
        registration = Registration(
            mesh, scanned, closeness(mesh.points, self._skin.rest), on_hands, self.size, points.noise
        )
        offsets, outset = registration.fit(start, points, NearestPoint(points.points), registration.at_rest())
        person = np.vstack([mesh.posed(start, offsets), *([props.posed(start)] if props else [])])
        clutter = Clutter(points, person, self.size)

        def prepared(row: int, frame: Surface) -> tuple[OrientedPoints, NearestPoint]:
            own = clutter.cleared(oriented_points(frame), props.posed(row) if props else None)
            return own, NearestPoint(own.points)

        order, done = [*range(start, count), *range(start - 1, -1, -1)], int(work.state.get("tracked", 0))
        is_read = work.state.get("is_read", np.zeros(count, bool))
        last = Deformation(*(work.state[name] for name in vars(outset))) if done else outset
        saved = time.monotonic()
        with closing(self._ahead(order[done:], self._read_first, prepared)) as frames:
            for row, frame in frames:
                last = outset if row in (start, start - 1) else last
                if frame is not None:
                    offsets, last = registration.fit(row, *frame, last)
                    work.write_offsets(row, offsets)
                is_read[row], done = frame is not None, done + 1
                state = {"tracked": np.array(done), "is_read": is_read, **vars(last)}
                try:
                    self._report(done, "Tracking the surface")
                except KeyboardInterrupt:
                    work.save(state)
                    raise
                if done == count or time.monotonic() - saved > CHECKPOINT_INTERVAL:
                    work.save(state)
                    saved = time.monotonic()
        return np.flatnonzero(is_read)

    def bake(self, baker: FrameBaker, morphs: Sequence[Morphs], unseen: Bytes) -> Path:
        work, timing = self._work, self._timing
        places = {row: (each, index) for each in morphs for index, row in enumerate(each.rows.tolist())}

        def baked(row: int, frame: Surface) -> Baked | None:
            return baker.bake(self._mesh.posed(row, places[row][0].offsets(places[row][1])), frame)

        rows, done = list(places), int(work.state.get("baked", 0))
        # A picture holds through a gap, as the capture does.
        repeats = np.diff([timing.span[0], *timing.numbers[rows[1:]], timing.span[1] + 1])
        for_still = np.linspace(0, len(rows) - 1, still.FRAMES).round()
        held, parts = work.state.get("held", unseen), int(work.state.get("parts", 0))
        with closing(self._ahead(rows[done:], self._read_again, baked)) as frames:
            while done < len(rows):
                is_stopped = False
                with video_writer(work.path / f"{parts}.mp4", timing.fps, unseen.shape) as write:
                    for _, frame in islice(frames, PART):
                        held = frame.over(held) if frame else held
                        if frame and done in for_still:
                            work.write_arrays(f"still{done:08}", vars(frame))
                        for _ in range(repeats[done]):
                            write(held)
                        done += 1
                        try:
                            self._report(len(timing.numbers) + done, "Baking the colour")
                        except KeyboardInterrupt:
                            is_stopped = True
                            break
                work.save({"baked": np.array(done), "held": held, "parts": np.array(parts := parts + 1)})
                if is_stopped:
                    raise KeyboardInterrupt
        join_videos([work.path / f"{part}.mp4" for part in range(parts)], video := work.path / "video.mp4")
        if self._source.audio:
            add_audio(video, self._source.audio, timing.span, timing.fps)
        return video

    def _ahead(
        self, rows: Sequence[int], frame_of: Callable[[int], Surface], prepare: Callable[[int, Surface], T]
    ) -> Generator[tuple[int, T | None], None, None]:
        """Each row's prepared frame, or None for a damaged one. Other threads work on the next few meanwhile.

        Frames are read in order and one at a time, and only on this thread where that takes Blender.
        """

        def read(row: int) -> Surface | None:
            with suppress(VolPoseError):
                return frame_of(row)
            return None

        def prepared(row: int, reading: Future[Surface | None] | Surface | None) -> T | None:
            frame = reading.result() if isinstance(reading, Future) else reading
            with suppress(VolPoseError):
                return None if frame is None else prepare(row, frame)
            return None

        pending: deque[tuple[int, Future[T | None]]] = deque()
        with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(THREADS) as pool:
            for row in rows:
                reading = read(row) if self._source.needs_blender else reader.submit(read, row)
                pending.append((row, pool.submit(prepared, row, reading)))
                if len(pending) > THREADS:
                    yield pending[0][0], pending.popleft()[1].result()
            yield from ((row, future.result()) for row, future in pending)
