"""The one place that knows which format is written by what. Blender is loaded only for a format that needs it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from .document import MESHED, Document

if TYPE_CHECKING:
    from ..workflows.lift import Shot
    from ..workflows.result import Result

FROM_BLENDER = ("blend", *MESHED, "bvh")
FORMATS = (*FROM_BLENDER, "json", "png", "html")


def write_outputs(paths: Mapping[str, Path], result: "Result | Shot", document: Document) -> list[str]:
    """Notes for the artist."""
    with TemporaryDirectory() as scratch:
        # A report plays the GLB, whether or not that is wanted as a file too.
        played = {"glb": Path(scratch, paths["html"].stem + ".glb")} if "html" in paths else {}
        return _write({**played, **paths}, result, document)


def _write(paths: Mapping[str, Path], result: "Result | Shot", document: Document) -> list[str]:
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

        video = paths["glb"].with_suffix(".mp4") if document.performing else None
        write_report(paths["html"], result.track, result.source.read, paths["glb"], video)
    if "json" in paths:
        write_result(paths["json"], result)
    return notes
