"""From a scan to the skeleton of each person in it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..core.capture.person_tracking import people_in
from ..core.capture.scenes import person_in_scene
from ..core.detection.detector import Detector
from ..core.model.corrections import UNCORRECTED, Corrections
from ..core.model.errors import NoPersonError
from ..core.model.messages import people_names
from ..core.model.progress import Progress, no_progress
from ..core.model.settings import Settings
from ..core.model.surface import Surface
from ..core.pipeline import Renderer, Session
from .result import Result


@dataclass
class Subject:
    """One person of a scan. Rigging them again runs only the stages that a change affects."""

    name: str
    surface: Surface
    session_of: Callable[[Surface], Session]
    is_cut_out: bool  # of a scan that holds more
    may_be_scene: bool

    def __post_init__(self) -> None:
        self._session = self.session_of(self.surface)

    def rig(
        self, settings: Settings, corrections: Corrections = UNCORRECTED, progress: Progress = no_progress
    ) -> Result:
        try:
            estimate = self._session.solve(settings, corrections, progress)
        except NoPersonError:
            progress(0.3, "Searching the scene")
            if not self.may_be_scene or (part := person_in_scene(self.surface, settings.unit)) is None:
                raise
            self.surface, self._session, self.is_cut_out, self.may_be_scene = part, self.session_of(part), True, False
            return self.rig(settings, corrections, progress)
        return Result.of_scan(self.name, self.surface, estimate)


def subjects_in(
    name: str,
    scan: Surface,
    unit: str | None,
    render: Renderer | None = None,
    detector: Detector | None = None,
    progress: Progress = no_progress,
) -> list[Subject]:
    """Several are NAME_1 and so on, along X. Without a `unit` to tell them apart by, the scan is known to show one."""
    people = people_in(scan, unit, progress) if unit else [scan]
    names = people_names(name, len(people))
    session_of, several = partial(Session, render=render, detector=detector), len(people) > 1
    parts = zip(names, people, strict=True)
    return [Subject(own, part, session_of, several, may_be_scene=bool(unit) and not several) for own, part in parts]
