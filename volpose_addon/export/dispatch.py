"""The one place that knows which format is written by what. Blender is loaded only for a format that needs it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .document import MESHED, Document

if TYPE_CHECKING:
    from ..workflows.lift import Shot
    from ..workflows.result import Result

FROM_BLENDER = ("blend", *MESHED, "bvh")
FORMATS = (*FROM_BLENDER, "json", "png", "html")


def write_outputs(paths: Mapping[str, Path], result: "Result | Shot", document: Document) -> list[str]:
    """Notes for the artist."""
    from ..workflows.result import Result
    from .result_json import write_result, write_shot

    notes: list[str] = []
    at_rest = None
    if (from_blender := {kind: path for kind, path in paths.items() if kind in FROM_BLENDER}) or "png" in paths:
        from .blend_file import skin_at_rest, write_document

        character, notes = write_document(from_blender, result, document)
        at_rest = skin_at_rest(character) if "png" in paths else None
    if not isinstance(result, Result):
        if "json" in paths:
            write_shot(paths["json"], result, document.settings)
        return notes
    if "png" in paths:
        from .preview import write_preview

        posed = result.track.motion.at(result.track.bind)
        write_preview(paths["png"], result.surface, replace(result.raw.estimate, joints=posed), at_rest)
    if "html" in paths:
        from .report import write_report

        write_report(paths["html"], result.track, result.source.read)
    if "json" in paths:
        write_result(paths["json"], result)
    return notes
