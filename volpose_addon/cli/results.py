"""What became of each take, and the table of them all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

RIGGED, SKIPPED, FAILED = "rigged", "skipped", "failed"
WIDEST_DETAIL = 70  # letters


@dataclass(frozen=True)
class Outcome:
    state: str
    lines: Sequence[str]  # what was found or what went wrong; then notes, and the files
    seconds: float = 0.0

    def text(self, name: str) -> str:
        first, *notes = self.lines
        headings = {RIGGED: f"{name}: {first} ({self.seconds:.1f} s)", SKIPPED: f"{name}: Skipped, as it is finished."}
        return "\n  ".join([headings.get(self.state, first), *notes])


def summary_table(names: Sequence[str], outcomes: Sequence[Outcome]) -> str:
    rows = [("Take", "Result", "Time", "Details")]
    for name, outcome in zip(names, outcomes, strict=True):
        detail = outcome.lines[0].partition("\n")[0]
        detail = detail if len(detail) <= WIDEST_DETAIL else detail[: WIDEST_DETAIL - 3] + "..."
        rows.append((name, outcome.state, f"{outcome.seconds:.1f} s" * (outcome.state == RIGGED), detail))
    wide = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"{name:{wide[0]}}  {state:{wide[1]}}  {time:>{wide[2]}}  {detail}" for name, state, time, detail in rows]
    counts = Counter(outcome.state for outcome in outcomes)
    others = "".join(f", {counts[state]} {state}" for state in (SKIPPED, FAILED) if counts[state])
    return "\n".join(["", *lines, f"{counts[RIGGED]} of {len(names)} takes rigged{others}."])
