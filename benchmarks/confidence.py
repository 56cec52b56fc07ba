"""Mean error by confidence, over the results that `benchmarks.run --keep` left.

python -m benchmarks.confidence CASES RESULTS [--suite NAME ...]
"""

from pathlib import Path

import numpy as np

from .measures import DOUBTFUL, GOOD_MM, GROSS_MM, SCORED
from .run import chosen_suites, suite_parser
from .score import load_takes
from .tables import markdown

EDGES = (DOUBTFUL, 0.7, 0.85)
BANDS = ("under 0.5", "0.5 to 0.7", "0.7 to 0.85", "over 0.85")


def main() -> None:
    parser = suite_parser(__doc__)
    parser.add_argument("results", type=Path)
    options = parser.parse_args()
    suites = chosen_suites(options.cases, options.suite)
    takes = [take for suite in suites for take in load_takes(suite, options.results / suite.name).values()]
    shown = [(take, take.in_view(SCORED)) for take in takes if take.result]
    errors = np.concatenate([take.distances(names).ravel() for take, names in shown])
    bands = np.digitize(np.concatenate([take.found("confidence", names).ravel() for take, names in shown]), EDGES)
    rows = {
        name: {"joints": np.sum(bands == band), "mm": errors[bands == band].mean()} for band, name in enumerate(BANDS)
    }
    print(markdown("confidence", rows))
    gross, good = bands[errors > GROSS_MM] == 0, bands[errors <= GOOD_MM] == 0
    print(f"\nDoubted: {gross.sum()} of {len(gross)} gross joints, and {good.mean():.1%} of the good ones.")


if __name__ == "__main__":
    main()
