"""The whole method, from a surface to its joints, remembering each stage for the next solve."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from .body_fit.confidence import fitted_joints
from .body_fit.fit import BodyFit, fit_body, refit_body
from .body_fit.landmarks import Landmarks3D
from .body_fit.partial_body import fit_partial_body
from .body_fit.shape_fit import HUMAN_SHAPE, fit_by_shape, refit_caricature
from .detection.detector import Detector
from .detection.multiview_detection import ViewDetection
from .detection.pose_network import detect_pose
from .estimate import Estimate, JointRays, View
from .geometry.camera import Camera
from .model.arrays import Bytes, Floats
from .model.corrections import UNCORRECTED, Corrections, Places
from .model.errors import NoPersonError
from .model.keypoints import KEYPOINTS
from .model.parallel import one_blas_thread
from .model.progress import Progress, no_progress
from .model.settings import Settings, Stage
from .model.skeleton import PAPER_JOINTS, PARENT, Joints
from .model.surface import Surface
from .scan.segmentation import drop_nonfinite
from .triangulation.corrections import corrected
from .triangulation.cross_sections import Section
from .triangulation.keypoints_to_joints import JOINT_REGRESSOR, stick_figure
from .triangulation.normalised_scan import NormalisedScan, RoughScan
from .triangulation.pipeline import Placed, place_joints, triangulate
from .triangulation.robust_triangulation import Consensus

Renderer = Callable[[Surface, Sequence[Camera]], list[Bytes]]
DEFAULTS = Settings()
POOR_COST, POOR_SCORE = 0.51, 0.27  # of the fit and of the views


class Session:
    """One scan. A second solve re-runs only the stages that the changed settings affect.

    `render` draws the first four views in Blender; without it, points are projected instead.
    """

    def __init__(self, surface: Surface, render: Renderer | None = None, detector: Detector | None = None) -> None:
        self._surface, self._render, self._detector = surface, render, detector or detect_pose
        self._settings = Settings()
        self._scan: NormalisedScan | None = None
        self._seen: tuple[list[ViewDetection], Consensus] | None = None
        self._first_fit: tuple[Settings, BodyFit] | None = None
        self._markers: Places = {}
        self._by_shape: BodyFit | None = None  # stands in for the views, where they found nobody or there are markers
        self._is_partial = False  # that fit is of a body that lacks a part

    @property
    def scan(self) -> NormalisedScan:
        """That of the last solve."""
        assert self._scan is not None
        return self._scan

    def solve(
        self,
        settings: Settings = DEFAULTS,
        corrections: Corrections = UNCORRECTED,
        progress: Progress = no_progress,
        is_whole: bool = False,
    ) -> Estimate:
        """A body that `is_whole` keeps every bone whatever the scan lacks, as in one frame of a take."""
        changed = settings.first_change(self._settings)
        is_refitted = (settings.method, settings.fingers) != (self._settings.method, self._settings.fingers)
        if changed == Stage.ORIENT or corrections.markers != self._markers or (is_refitted and self._is_partial):
            self._scan, self._by_shape, self._is_partial = None, None, False
        if self._scan is None or changed == Stage.SEE:
            self._seen = None
        if self._seen is None or settings.fingers != self._settings.fingers:
            self._first_fit = None
        is_new = self._scan is None or settings.method != self._settings.method
        may_lack = settings.method == "fit" and not is_whole and self._first_fit is None
        self._settings, self._markers = settings, corrections.markers
        with one_blas_thread():
            if self._markers and self._by_shape is None:
                self._find_by_shape(progress)
            # Whether the views have found anybody is settled without the corrections, which are never refused.
            if self._by_shape is None and (is_new or may_lack or corrections == UNCORRECTED):
                try:
                    estimate = self._run(UNCORRECTED, progress)
                    if (
                        not (may_lack and (self._find_part() or self._find_doll(progress)))
                        and corrections == UNCORRECTED
                    ):
                        return estimate
                except NoPersonError:
                    is_found = (may_lack and self._find_part(is_refused=True)) or self._find_by_shape(progress)
                    if not is_found and corrections == UNCORRECTED:
                        raise
            return self._run(corrections, progress)

    @cached_property
    def _rough(self) -> RoughScan:
        self._surface = drop_nonfinite(self._surface)
        return RoughScan.of(self._surface, self._detector)

    def _find_by_shape(self, progress: Progress, to_beat: float = np.inf) -> bool:
        progress(0.3, "Fitting a figure")
        markers = {name: np.array(place) for name, place in self._markers.items()}
        found = fit_by_shape(self._rough, self._settings, markers)
        if found is None or found[1].hypotheses[0].cost > to_beat:
            return False
        (self._scan, self._by_shape), self._seen = found, None
        return True

    def _find_part(self, is_refused: bool = False) -> bool:
        whole = None if is_refused or self._first_fit is None else (self.scan, self._first_fit[1])
        if found := fit_partial_body(self._rough, self._settings, whole):
            self._seen = self._seen if found[0] is self._scan else None
            (self._scan, self._by_shape), self._is_partial = found, True
        return bool(found)

    def _find_doll(self, progress: Progress) -> bool:
        """In place of a human body that has only just escaped refusal, or that has taken inhuman proportions."""
        if self._first_fit is None or self.scan.hypotheses[0].score >= POOR_SCORE:
            return False
        human = self._first_fit[1].hypotheses[0]
        if human.cost > POOR_COST:
            return self._find_by_shape(progress)
        return np.abs(human.pose.shape).max() > HUMAN_SHAPE and self._find_by_shape(progress, human.cost)

    def _run(self, corrections: Corrections, progress: Progress) -> Estimate:
        settings = self._settings
        if self._scan is None:
            progress(0.0, "Finding the person")
            self._scan = self._rough.oriented(settings)
        scan = self._scan
        if self._seen is None:
            progress(0.3, "Looking at the person")
            wanted = settings.renderer == "blender" or (settings.renderer == "auto" and self._surface.faces is not None)
            self._seen = triangulate(scan, scan.hypotheses[0].keypoints, settings.views, self._draw if wanted else None)
        detections, consensus = self._seen
        progress(0.55, "Placing the joints")
        pins = {name: scan.from_scan(np.array(place)) for name, place in corrections.pins.items() if name in PARENT}
        body = None
        if self._by_shape:
            found, fit = place_joints(consensus, scan, settings), self._by_shape
            if fit.pose.is_caricature:
                fit = refit_caricature(fit, scan, corrections, pins)
            else:
                fit = refit_body(fit, scan, fit.landmarks, settings, corrections, pins)
            joints = fitted_joints(fit, scan, pins, is_corrected=True, marked=self._markers)
            if settings.method == "geometric":
                joints = _paper_joints(joints, fit)
            else:
                body = fit.pose.scaled(scan.size, scan.centre)
        elif settings.method == "geometric":
            found = place_joints(corrected(consensus, corrections), scan, settings, corrections.flip_front)
            joints = found.joints(pins, corrections != UNCORRECTED)
        else:
            found = place_joints(consensus, scan, settings)
            progress(0.65, "Fitting a body")
            fit = self._fit(scan, found, corrections, pins)
            joints = fitted_joints(fit, scan, pins, corrections != UNCORRECTED)
            body = fit.pose.scaled(scan.size, scan.centre)
        progress(1.0, "Done")
        joints = replace(joints, positions=scan.to_metres(joints.positions), tails=scan.to_metres(joints.tails))
        return Estimate(settings, corrections, scan.placement, *_evidence(scan, detections, found), joints, body)

    def _draw(self, cameras: list[Camera]) -> list[Bytes]:
        in_metres = [_camera(self.scan, camera) for camera in cameras]
        return self._render(self.scan.person_only(self._surface), in_metres) if self._render else []

    def _fit(self, scan: NormalisedScan, found: Placed, corrections: Corrections, pins: dict[str, Floats]) -> BodyFit:
        settings, seen = self._settings, Landmarks3D.from_joints(found.keypoints, found.positions, found.confidence)
        if self._first_fit is None:
            self._first_fit = settings, fit_body(scan, seen, settings)
        first_settings, fit = self._first_fit
        if settings == first_settings and corrections == UNCORRECTED:
            return fit
        return refit_body(fit, scan, seen, settings, corrections, pins)


def _paper_joints(joints: Joints, fit: BodyFit) -> Joints:
    rows = [joints.names.index(name) for name in PAPER_JOINTS]
    keypoints = Landmarks3D.of(fit.pose).places[: len(KEYPOINTS)]
    return stick_figure(joints.positions[rows], joints.confidence[rows], keypoints)


def _camera(scan: NormalisedScan, camera: Camera) -> Camera:
    return replace(camera, position=scan.to_metres(camera.position), pixel=camera.pixel * scan.size)


def _evidence(
    scan: NormalisedScan, detections: list[ViewDetection], found: Placed
) -> tuple[tuple[View, ...], JointRays, dict[str, Section]]:
    """In metres, and for the joints in place of the keypoints."""
    rays, to_metres = found.consensus.rays, scan.to_metres
    origins, crossings = JOINT_REGRESSOR @ rays.origins, JOINT_REGRESSOR @ found.crossing.points
    views = tuple(
        View(_camera(scan, view.camera), view.picture, view.camera.project(own)[:, :2])
        for view, own in zip(detections, origins, strict=True)
    )
    sections = {
        name: replace(cut, cluster=to_metres(cut.cluster), centre=to_metres(cut.centre), radius=cut.radius * scan.size)
        for name, cut in found.sections.items()
    }
    kept = found.crossing.kept @ JOINT_REGRESSOR.T > 0.99
    return views, JointRays(to_metres(origins), rays.directions, kept, to_metres(crossings)), sections
