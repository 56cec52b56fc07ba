"""Tracking: the joints, fingers and props of made takes, and the surface of real ones."""

import numpy as np

from ..measures import figures
from ..rigging import inputs_of
from ..score import summary
from ..sequences import hands
from ..tables import Rows, markdown
from .bench import Bench


def tracking(bench: Bench) -> str:
    labels = {"mpjpe": "Error, mm", "gross": "Gross, %", "tracking": "Tracking", "tsd": "TSD", "jitter": "Jitter"}
    rows = Rows()
    for name in bench.some(("every_third", "sequence", "people_sequence")):
        takes = bench.takes(name)
        scores = summary(rigged := [take for take in takes if take.result])
        rows[f"`{name}`"] = {"Takes": len(takes), "Refused": len(takes) - len(rigged)}
        rows[f"`{name}`"] |= {label: scores[key] for key, label in labels.items()}
        rows[f"`{name}`"]["Worst take's tracking"] = max(figures(take)["tracking"] for take in rigged)
    return markdown("Suite", rows, {"Gross, %": 2})


def _hands(bench: Bench, name: str, *flags: str) -> dict[str, list[float]]:
    takes = inputs_of(bench.suite(name))
    out = bench.rigged(name, list(takes.values()), *flags)
    rows = [hands.measure(truth, out / f"{truth.stem}.json") for truth in takes]
    return {key: [own[key] for own in rows if key in own] for row in rows for key in row}


def fingers(bench: Bench) -> str:
    rows = Rows()
    for name in bench.some(("unseen_fingers", "still_fingers", "fingers")):
        held, tracked = _hands(bench, name)["fingers"], _hands(bench, name, "--track-fingers")
        rows[f"`{name}`"] = {
            "Takes": len(held),
            "Finger joints": np.mean(held),
            "With Track Fingers": np.mean(tracked["fingers"]),
            "Its worst take": max(tracked["fingers"]),
            "Its wander": np.mean(tracked["wander"]),
        }
    return markdown("Suite", rows)


def props(bench: Bench) -> str:
    rows = Rows()
    for name in bench.some(("thrown_ball", "thrown_stick")):
        scores = _hands(bench, name)
        rows[f"`{name}`"] = {
            "Takes": len(scores["prop"]),
            "The prop's centre": np.mean(scores["prop"]),
            "In its worst frame": max(scores["prop worst"]),
            "Its turn, in degrees": np.mean(scores.get("prop degrees", np.nan)),
        }
    return markdown("Suite", rows)


def real(bench: Bench) -> str:
    import volpose_addon

    from ..sequences.real import measure

    labels = {"mean": "Mean, mm", "worst frame": "Worst frame, mm", "still steps": "Still steps"}
    labels |= {"ankle mean": "Ankle in those, mm", "ankle most": "At most, mm", "over 1 mm": "Steps over 1 mm"}
    volpose_addon.register()
    rows = Rows()
    for name, label in bench.some((("dancer", "The TVMC dancer, 10 meshes"), ("loot", "8i's loot, 90 clouds"))):
        out = bench.rigged(f"{name}_take", [bench.data / "scans" / name], "--format", "blend")
        rows[label] = {labels[key]: value for key, value in measure(out / f"{name}.blend", None).items()}
    return markdown("Capture", rows)
