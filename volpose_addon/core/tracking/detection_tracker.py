"""The geometric method over a take: each frame is seen anew, with its sides named as in the frame before."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..model.arrays import Floats, Indices
from ..model.keypoints import KEYPOINTS
from ..model.motion import Motion
from ..model.rotations import swing
from ..model.settings import Settings
from ..model.skeleton import DOUBTFUL, DOUBTFUL_ERROR, PAPER_JOINTS, PAPER_SKELETON, with_more_error
from ..triangulation.coverage import headwards
from ..triangulation.keypoints_to_joints import stick_figure
from ..triangulation.normalised_scan import OUTER_VOXEL, NormalisedScan
from ..triangulation.orientation import CONVINCING, PoseHypothesis, find_orientation
from ..triangulation.pipeline import place_joints, triangulate
from .backend import FrameResult, TrackerBackend
from .frame_sampler import FrameSampler

LEAP = 0.15  # metres in one frame, past which the frame before cannot say which side is which
RESIZED = 0.05  # a change in the length of all bones together; the views alone make it vary by 0.02
SLACK = 0.05  # metres by which bones of one length may leave a joint away from where it was seen
_SPLIT = len(KEYPOINTS)  # a row holds the keypoints, then the paper's joints


class DetectionTracker(TrackerBackend):
    """It learns nothing but the bones' lengths, which `motion` takes from the rows."""

    def __init__(self, samples: FrameSampler, settings: Settings, actor: Motion | None) -> None:
        self._scan, self._samples, self._settings, self._actor = samples.scan, samples, settings, actor

    def first(self) -> FrameResult:
        return self._seen(self._scan, self._scan.hypotheses[0].keypoints)

    def next(self, number: int, trail: Sequence[tuple[int, Floats]]) -> FrameResult:
        scan = self._samples.close_up(number, OUTER_VOXEL)
        last = (trail[-1][1].reshape(-1, 3)[:_SPLIT] - scan.centre) / scan.size
        found = self._seen(scan, last)
        moved = np.linalg.norm(found.row.reshape(-1, 3)[:_SPLIT] - scan.to_metres(last), axis=1).mean()
        if -found.misfit < 0.8 * CONVINCING or moved > LEAP * scan.size:
            afresh = find_orientation(scan.subject, scan.outer, headwards(last))[0]
            again = self._seen(scan, afresh.keypoints)
            found = again if again.misfit < found.misfit + 0.03 else found
        return found

    def _seen(self, scan: NormalisedScan, guess: Floats) -> FrameResult:
        consensus = triangulate(scan, guess, self._settings.views)[1]
        placed = place_joints(consensus, scan, self._settings)
        row = scan.to_metres(np.vstack([placed.keypoints, placed.positions])).ravel()
        return FrameResult(row, placed.confidence, np.nan, -PoseHypothesis.of(consensus, scan.outer).score)

    def pinned(self, number: int, row: Floats, pins: Mapping[str, Floats]) -> FrameResult:
        found = self.next(number, [(number, row)])
        return replace(found, confidence=np.where(np.isin(PAPER_JOINTS, list(pins)), 1.0, found.confidence))

    def motion(self, numbers: Indices, rows: Floats, confidence: Floats, fps: float) -> Motion:
        """Bones of each frame's median length, each aimed from where its parent leaves it at its next joint."""
        points = rows.reshape(len(rows), -1, 3)
        stills = [Motion.still(stick_figure(p[_SPLIT:], confidence[0], p[:_SPLIT])) for p in points]
        rest = self._actor.rest if self._actor else np.median([still.rest for still in stills], axis=0)
        spans = np.median([still.rest_tails - still.rest for still in stills], axis=0)
        parents, rotations = stills[0].parents, np.concatenate([still.rotations for still in stills])
        joints = points[:, _SPLIT:].copy()
        for joint, parent in list(enumerate(parents))[1:]:
            bone = rest[joint] - rest[parent]
            if parents.count(parent) == 1 or PAPER_JOINTS[joint] in ("neck", "head"):
                spans[parent] = bone
            if parents.count(parent) == 1:
                aimed = swing(rotations[:, parent] @ bone, joints[:, joint] - joints[:, parent])
                rotations[:, parent] = aimed @ rotations[:, parent]
            joints[:, joint] = joints[:, parent] + rotations[:, parent] @ bone
        tails = self._actor.rest_tails if self._actor else rest + spans
        confidence = _doubt_other_builds(confidence, points[:, _SPLIT:], joints, self._scan.size)
        return Motion(PAPER_SKELETON, rest, tails, numbers, fps, joints[:, 0], rotations, confidence)


def _doubt_other_builds(confidence: Floats, seen: Floats, posed: Floats, size: float) -> Floats:
    """Less confidence where one skeleton does not suit what was seen, as in a rescaled frame or on another actor.

    `seen` and `posed` are (frames, joints, 3).
    """
    lengths = np.linalg.norm(seen - seen[:, PAPER_SKELETON.parents], axis=2)[:, 1:]
    # A bone that the frame cuts short says nothing of its size.
    is_shown = (np.minimum(confidence, confidence[:, PAPER_SKELETON.parents]) > DOUBTFUL)[:, 1:]
    usual = np.nanquantile(np.where(is_shown | ~is_shown.any(axis=0), lengths, np.nan), 0.5, axis=0, method="lower")
    growth = np.abs(np.log((np.sum(lengths * is_shown, axis=1) + 1e-6) / (is_shown @ usual + 1e-6)))
    resized = DOUBTFUL_ERROR * np.interp(growth / RESIZED, (0.6, 1, 3), (0, 1, 3))
    displaced = np.maximum(np.linalg.norm(posed - seen, axis=2) / size - SLACK, 0)
    return with_more_error(confidence, resized[:, None] + displaced)
