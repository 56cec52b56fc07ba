"""The joints of single scans. Errors are over the takes that were rigged, and refusals are counted apart."""

from collections.abc import Sequence

import numpy as np

from ..cases.joints import JOINTS
from ..families import family_of, left_out
from ..measures import DOUBTFUL, GOOD_MM, GROSS_MM, SCORED, Take, figures
from ..score import summary
from ..tables import Cell, Rows, markdown
from .bench import Bench
from .cases import ORDINARY, PEOPLE, SUITES

GEOMETRIC = ("--method", "geometric")
SINGLE = [name for name, suite in SUITES.items() if "frames" not in suite]
PARTIAL = [name for name in SINGLE if "lacks" in SUITES[name]]
PLAINLY = 0.05  # metres from where a body ends, past which a joint is plainly there or plainly absent
EDGES, BANDS = (DOUBTFUL, 0.7, 0.85), ("Under 0.5", "0.5 to 0.7", "0.7 to 0.85", "Over 0.85")
VIEWS = ("1", "2", "4", "8", "12")


def _mean(takes: Sequence[Take], measure: str = "mpjpe") -> float:
    rigged = [figures(take)[measure] for take in takes if take.result and take.in_view(SCORED)]
    return float(np.mean(rigged)) if rigged else np.nan


def _refused(takes: Sequence[Take]) -> int:
    return sum(not take.result for take in takes)


def _joints(takes: Sequence[Take]) -> tuple[np.ndarray, np.ndarray]:
    """The errors and confidences of all that are scored."""
    shown = [(take, take.in_view(SCORED)) for take in takes if take.result]
    errors = np.concatenate([[], *(take.distances(names).ravel() for take, names in shown)])
    return errors, np.concatenate([[], *(take.found("confidence", names).ravel() for take, names in shown)])


def _row(takes: Sequence[Take]) -> dict[str, Cell]:
    errors, confidence = _joints(takes)
    gross = confidence[errors > GROSS_MM]
    row: dict[str, Cell] = {"Takes": len(takes), "Refused": _refused(takes), "Error, mm": _mean(takes)}
    doubted = f"{np.sum(gross < DOUBTFUL)} of {len(gross)}" if len(gross) else ""
    return row | {"Gross, %": _mean(takes, "gross"), "Gross joints doubted": doubted}


def _held_out(bench: Bench) -> dict[str, list[Take]]:
    """By suite. `cloud` and `hard` bring the two families that `people` lacks."""
    suites = {name: bench.takes(name) for name in (*PEOPLE, "cloud", "hard")}
    moved = iter(left_out([take for takes in suites.values() for take in takes]))
    return {name: [next(moved) for _ in takes] for name, takes in suites.items()}


def headline(bench: Bench) -> str:
    own = _held_out(bench) | {"stylised": bench.takes("stylised")}
    labels = {"people": "people in ordinary poses", "people_hard": "crouched, seated or lying", "stylised": "cartoons"}
    columns = {"VolPose": own, "The published method": {name: bench.peer_takes(name) for name in labels}}
    rows: Rows = {
        f"Joint error, {label}": {who: f"{_mean(takes[name]):.0f} mm" for who, takes in columns.items()}
        for name, label in labels.items()
    }
    refused = {who: sum(_refused(takes[name]) for name in labels) for who, takes in columns.items()}
    return markdown("", rows | {f"Refused, of those {sum(len(own[name]) for name in labels)} scans": {**refused}})


def families(bench: Bench) -> str:
    held_out, rows = _held_out(bench), Rows()
    shipped = {name: bench.takes(name) for name in held_out}
    for name in PEOPLE:
        rows[f"`{name}`"] = _row(held_out[name]) | {"As shipped, mm": _mean(shipped[name])}
    moved, unmoved = ([take for takes in each.values() for take in takes] for each in (held_out, shipped))
    for family in sorted(set(map(family_of, moved))):
        own, before = ([take for take in each if family_of(take) == family] for each in (moved, unmoved))
        rows[family] = _row(own) | {"As shipped, mm": _mean(before)}
    return markdown("Suite, or family", rows)


def ordinary(bench: Bench) -> str:
    rows = Rows()
    for name in bench.some(ORDINARY):
        methods = {"Fit": bench.takes(name), "Geometric": bench.takes(name, *GEOMETRIC), "Peer": bench.peer_takes(name)}
        row = rows.setdefault(f"`{name}`", {"Takes": len(methods["Fit"])})
        for method, takes in methods.items():
            row |= {f"{method}, mm": _mean(takes), f"{method}, gross %": _mean(takes, "gross")}
        row["Refused by each"] = ", ".join(str(_refused(takes)) for takes in methods.values())
    return markdown("Suite", rows)


def details(bench: Bench) -> str:
    labels = {"fingers": "Fingers, mm", "neck": "Neck, mm", "head": "Head, mm", "limb_deg": "Limbs, °"}
    labels |= {"hand_deg": "Hands, °", "foot_deg": "Feet, °", "inside": "Inside the body, %"}
    labels |= {"unit": "Unit found, %", "up": "Up axis found, %"}
    scores = {name: summary(bench.takes(name)) for name in bench.some(ORDINARY)}
    return markdown("Suite", {f"`{name}`": {labels[key]: own[key] for key in labels} for name, own in scores.items()})


def awkward(bench: Bench) -> str:
    names = [name for name in SINGLE if name not in (*ORDINARY, *PEOPLE, *PARTIAL)]
    return markdown("Suite", {f"`{name}`": _row(bench.takes(name)) for name in bench.some(names)})


def _absent(takes: Sequence[Take]) -> dict[str, Cell]:
    rigged, nothing = [take for take in takes if take.result], np.full(len(JOINTS), -np.inf)
    beyond = np.array([take.truth.get("beyond", nothing)[take.columns(SCORED)] for take in rigged])
    left_off = np.array([np.isin(SCORED, take.result.get("absent", ())) for take in rigged])
    return {
        "Takes that keep an absent joint": int(((beyond > PLAINLY) & ~left_off).any(axis=1).sum()),
        "Takes that lose a joint": int(((beyond < -PLAINLY) & left_off).any(axis=1).sum()),
    }


def partial(bench: Bench) -> str:
    rows = {f"`{name}`": _row(takes := bench.takes(name)) | _absent(takes) for name in PARTIAL}
    names = bench.some([name for name in SINGLE if name not in PARTIAL])
    whole = [take for name in names[::-1] for take in bench.takes(name)]
    rows["All the whole bodies"] = {"Takes": len(whole), "Refused": _refused(whole), **_absent(whole)}
    return markdown("Suite", rows)


def confidence(bench: Bench) -> str:
    rows = Rows()
    for label, names, flags in (("Fit, all suites", SINGLE, ()), ("Geometric, ordinary scans", ORDINARY, GEOMETRIC)):
        # Backwards, so as not to wait on the other tables' runs.
        errors, sureness = _joints([take for name in bench.some(names)[::-1] for take in bench.takes(name, *flags)])
        bands = np.digitize(sureness, EDGES)
        rows[label] = {name: errors[bands == at].mean() if at in bands else "" for at, name in enumerate(BANDS)}
        gross, good = bands[errors > GROSS_MM] == 0, bands[errors <= GOOD_MM] == 0
        rows[label]["Gross joints doubted"] = f"{gross.sum()} of {len(gross)}"
        rows[label]["Good joints doubted, %"] = 100 * good.mean()
    return markdown("Confidence", rows)


def views(bench: Bench) -> str:
    def cell(*flags: str) -> str:
        takes = bench.takes("cloud", *GEOMETRIC, *flags)
        return f"{_mean(takes):.1f}" + f", {_refused(takes)} refused" * bool(_refused(takes))

    stages = {"Before refinement": "--no-refine", "After refinement": "--refine"}
    rows: Rows = {
        stage: {count: cell("--views", count, flag) for count in bench.some(VIEWS)} for stage, flag in stages.items()
    }
    rows["After refinement"]["12, with `--renderer blender`"] = cell("--renderer", "blender")
    return markdown("Views", rows)
