"""From a scan to the skeleton of each person in it."""

from dataclasses import dataclass

from ..core.capture.person_tracking import people_in
from ..core.detection.detector import Detector
from ..core.model.corrections import UNCORRECTED, Corrections
from ..core.model.messages import people_names
from ..core.model.progress import Progress, no_progress
from ..core.model.settings import Settings
from ..core.model.surface import Surface
from ..core.pipeline import Renderer, Session
from .result import Result


@dataclass(frozen=True)
class Subject:
    """One person of a scan. Rigging them again runs only the stages that a change affects."""

    name: str
    surface: Surface
    session: Session

    def rig(
        self, settings: Settings, corrections: Corrections = UNCORRECTED, progress: Progress = no_progress
    ) -> Result:
        return Result.of_scan(self.name, self.surface, self.session.solve(settings, corrections, progress))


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
    return [Subject(own, part, Session(part, render, detector)) for own, part in zip(names, people, strict=True)]
