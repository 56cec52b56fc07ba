"""The whole method, from a surface to its joints, remembering each stage for the next solve."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .body_fit.fit import BodyFit, fit_body, fitted_joints, refit_body
from .body_fit.landmarks import Landmarks3D
from .detection.detector import Detector
from .detection.multiview_detection import ViewDetection
from .detection.pose_network import shared_pose_network
from .estimate import Estimate, JointRays, View
from .geometry.camera import Camera
from .model.arrays import Bytes, Floats
from .model.corrections import UNCORRECTED, Corrections
from .model.parallel import one_blas_thread
from .model.progress import Progress
from .model.settings import Settings, Stage
from .model.skeleton import PARENT, Joints
from .model.surface import Surface
from .scan.segmentation import drop_nonfinite
from .triangulation.confidence import refuse_if_doubtful
from .triangulation.corrections import corrected, pinned
from .triangulation.cross_sections import Section
from .triangulation.intersection import Intersection
from .triangulation.keypoints_to_joints import JOINT_REGRESSOR, stick_figure
from .triangulation.normalised_scan import NormalisedScan, normalise
from .triangulation.pipeline import Placed, place_joints
from .triangulation.robust_triangulation import Consensus, Rays, find_consensus
from .views.camera_placement import ViewRig, all_cameras

Renderer = Callable[[Surface, Sequence[Camera]], list[Bytes]]
DEFAULTS = Settings()


class Session:
    """One scan. A second solve re-runs only the stages that the changed settings affect.

    `render` draws the first four views in Blender; without it, points are projected instead.
    """

    def __init__(self, surface: Surface, render: Renderer | None = None, detector: Detector | None = None) -> None:
        self._surface, self._render = surface, render
        self._detector = detector or shared_pose_network()
        self._settings = Settings()
        self._scan: NormalisedScan | None = None
        self._seen: tuple[list[ViewDetection], Consensus] | None = None
        self._first_fit: tuple[Settings, BodyFit] | None = None

    @property
    def scan(self) -> NormalisedScan:
        """That of the last solve."""
        assert self._scan is not None
        return self._scan

    def solve(
        self,
        settings: Settings = DEFAULTS,
        corrections: Corrections = UNCORRECTED,
        progress: Progress | None = None,
    ) -> Estimate:
        changed = settings.first_change(self._settings)
        if changed == Stage.ORIENT:
            self._scan = None
        if changed in (Stage.ORIENT, Stage.SEE):
            self._seen = None
        if self._seen is None or settings.fingers != self._settings.fingers:
            self._first_fit = None
        self._settings = settings
        with one_blas_thread():
            return self._run(corrections, progress or (lambda share, doing: None))

    def _run(self, corrections: Corrections, progress: Progress) -> Estimate:
        settings = self._settings
        if self._scan is None:
            progress(0.0, "Finding the person")
            self._surface = drop_nonfinite(self._surface)
            self._scan = normalise(self._surface, self._detector, settings)
        scan = self._scan
        if self._seen is None:
            progress(0.3, "Looking at the person")
            self._seen = self._see(scan)
        detections, consensus = self._seen
        progress(0.55, "Placing the joints")
        pins = {name: scan.from_scan(np.array(place)) for name, place in corrections.pins.items() if name in PARENT}
        body = None
        if settings.method == "geometric":
            found = place_joints(corrected(consensus, corrections), scan, settings, corrections.flip_front)
            joints = stick_figure(*pinned(found.positions, found.confidence, pins), found.keypoints)
            if corrections == UNCORRECTED:
                refuse_if_doubtful(joints)
        else:
            found = place_joints(consensus, scan, settings)
            progress(0.65, "Fitting a body")
            fit = self._fit(scan, found, corrections, pins)
            joints = fitted_joints(fit, scan.outer, scan.hypotheses[0].score, corrections, pins)
            body = fit.pose.scaled(scan.size, scan.centre)
        progress(1.0, "Done")
        return Estimate(
            settings,
            corrections,
            scan.placement,
            _views(scan, detections, found.consensus),
            _rays(scan, found.consensus, found.crossing),
            {name: _section(scan, section) for name, section in found.sections.items()},
            _joints(scan, joints),
            body,
        )

    def _see(self, scan: NormalisedScan) -> tuple[list[ViewDetection], Consensus]:
        settings, guess = self._settings, scan.hypotheses[0].keypoints
        view_rig = ViewRig.at(guess, scan.outer.points)
        cameras = all_cameras(view_rig, scan.outer.points, scan.outer.seen_from)[: settings.views]
        rendered = []
        in_blender = settings.renderer == "blender" or (settings.renderer == "auto" and self._surface.faces is not None)
        if in_blender and self._render:
            surface = scan.person_only(self._surface)
            rendered = self._render(surface, [_camera(scan, camera) for camera in cameras[:4]])
        detections = scan.subject.see(self._detector, view_rig, cameras, rendered)
        return detections, find_consensus(Rays.back_project(detections), guess)

    def _fit(self, scan: NormalisedScan, found: Placed, corrections: Corrections, pins: dict[str, Floats]) -> BodyFit:
        settings, seen = self._settings, Landmarks3D.from_joints(found.keypoints, found.positions, found.confidence)
        if self._first_fit is None:
            self._first_fit = settings, fit_body(scan, seen, settings)
        first_settings, fit = self._first_fit
        if settings == first_settings and corrections == UNCORRECTED:
            return fit
        return refit_body(fit, scan, seen, settings, corrections, pins)


def _camera(scan: NormalisedScan, camera: Camera) -> Camera:
    return replace(camera, position=scan.to_metres(camera.position), pixel=camera.pixel * scan.size)


def _views(scan: NormalisedScan, detections: list[ViewDetection], consensus: Consensus) -> tuple[View, ...]:
    return tuple(
        View(_camera(scan, view.camera), view.picture, view.camera.project(JOINT_REGRESSOR @ origins)[:, :2])
        for view, origins in zip(detections, consensus.rays.origins, strict=True)
    )


def _rays(scan: NormalisedScan, consensus: Consensus, crossing: Intersection) -> JointRays:
    origins, crossings = (
        scan.to_metres(JOINT_REGRESSOR @ points) for points in (consensus.rays.origins, crossing.points)
    )
    return JointRays(origins, consensus.rays.directions, crossing.kept @ JOINT_REGRESSOR.T > 0.99, crossings)


def _section(scan: NormalisedScan, section: Section) -> Section:
    cluster, centre = scan.to_metres(section.cluster), scan.to_metres(section.centre)
    return replace(section, cluster=cluster, centre=centre, radius=section.radius * scan.size)


def _joints(scan: NormalisedScan, joints: Joints) -> Joints:
    return replace(joints, positions=scan.to_metres(joints.positions), tails=scan.to_metres(joints.tails))
