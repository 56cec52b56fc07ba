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
from .triangulation.keypoints_to_joints import MARKS, stick_figure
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
        self._studio: NormalisedScan | None = None
        self._seen: tuple[list[ViewDetection], Consensus] | None = None
        self._first_fit: tuple[Settings, BodyFit] | None = None

    @property
    def studio(self) -> NormalisedScan:
        """That of the last solve."""
        assert self._studio is not None
        return self._studio

    def solve(
        self,
        settings: Settings = DEFAULTS,
        corrections: Corrections = UNCORRECTED,
        progress: Progress | None = None,
    ) -> Estimate:
        changed = settings.first_change(self._settings)
        if changed == Stage.ORIENT:
            self._studio = None
        if changed in (Stage.ORIENT, Stage.SEE):
            self._seen = None
        if self._seen is None or settings.fingers != self._settings.fingers:
            self._first_fit = None
        self._settings = settings
        with one_blas_thread():
            return self._run(corrections, progress or (lambda share, doing: None))

    def _run(self, corrections: Corrections, progress: Progress) -> Estimate:
        settings = self._settings
        if self._studio is None:
            progress(0.0, "Finding the person")
            self._surface = drop_nonfinite(self._surface)
            self._studio = normalise(self._surface, self._detector, settings)
        studio = self._studio
        if self._seen is None:
            progress(0.3, "Looking at the person")
            self._seen = self._see(studio)
        sights, consensus = self._seen
        progress(0.55, "Placing the joints")
        pins = {name: studio.from_scan(np.array(place)) for name, place in corrections.pins.items() if name in PARENT}
        body = None
        if settings.method == "geometric":
            found = place_joints(corrected(consensus, corrections), studio, settings, corrections.flip_front)
            joints = stick_figure(*pinned(found.positions, found.confidence, pins), found.keypoints)
            if corrections == UNCORRECTED:
                refuse_if_doubtful(joints)
        else:
            found = place_joints(consensus, studio, settings)
            progress(0.65, "Fitting a body")
            fit = self._fit(studio, found, corrections, pins)
            joints = fitted_joints(fit, studio.shell, studio.sightings[0].merit, corrections, pins)
            body = fit.pose.scaled(studio.size, studio.centre)
        progress(1.0, "Done")
        return Estimate(
            settings,
            corrections,
            studio.placement,
            _views(studio, sights, found.consensus),
            _rays(studio, found.consensus, found.crossing),
            {name: _section(studio, section) for name, section in found.sections.items()},
            _joints(studio, joints),
            body,
        )

    def _see(self, studio: NormalisedScan) -> tuple[list[ViewDetection], Consensus]:
        settings, guess = self._settings, studio.sightings[0].keypoints
        aim = ViewRig.at(guess, studio.shell.points)
        cameras = all_cameras(aim, studio.shell.points, studio.shell.seen_from)[: settings.views]
        rendered = []
        in_blender = settings.renderer == "blender" or (settings.renderer == "auto" and self._surface.faces is not None)
        if in_blender and self._render:
            surface = studio.person_only(self._surface)
            rendered = self._render(surface, [_camera(studio, camera) for camera in cameras[:4]])
        sights = studio.subject.see(self._detector, aim, cameras, rendered)
        return sights, find_consensus(Rays.back_project(sights), guess)

    def _fit(self, studio: NormalisedScan, found: Placed, corrections: Corrections, pins: dict[str, Floats]) -> BodyFit:
        settings, seen = self._settings, Landmarks3D.seen(found.keypoints, found.positions, found.confidence)
        if self._first_fit is None:
            self._first_fit = settings, fit_body(studio, seen, settings)
        first_settings, fit = self._first_fit
        if settings == first_settings and corrections == UNCORRECTED:
            return fit
        return refit_body(fit, studio, seen, settings, corrections, pins)


def _camera(studio: NormalisedScan, camera: Camera) -> Camera:
    return replace(camera, position=studio.to_metres(camera.position), pixel=camera.pixel * studio.size)


def _views(studio: NormalisedScan, sights: list[ViewDetection], consensus: Consensus) -> tuple[View, ...]:
    return tuple(
        View(_camera(studio, sight.camera), sight.picture, sight.camera.project(MARKS @ origins)[:, :2])
        for sight, origins in zip(sights, consensus.bundle.origins, strict=True)
    )


def _rays(studio: NormalisedScan, consensus: Consensus, crossing: Intersection) -> JointRays:
    origins, crossings = (studio.to_metres(MARKS @ points) for points in (consensus.bundle.origins, crossing.points))
    return JointRays(origins, consensus.bundle.directions, crossing.kept @ MARKS.T > 0.99, crossings)


def _section(studio: NormalisedScan, section: Section) -> Section:
    cluster, centre = studio.to_metres(section.cluster), studio.to_metres(section.centre)
    return replace(section, cluster=cluster, centre=centre, radius=section.radius * studio.size)


def _joints(studio: NormalisedScan, joints: Joints) -> Joints:
    return replace(joints, positions=studio.to_metres(joints.positions), tails=studio.to_metres(joints.tails))
