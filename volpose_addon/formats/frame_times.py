"""Times in the names of frames: clock times, timecode, decimal seconds, and counts of milliseconds or finer."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import accumulate, pairwise
from statistics import linear_regression, median

from .errors import LAST_FRAME

CAMERA_RATES = (5, 6, 10, 12, 15, 20, 24, 25, 30, 48, 50, 60, 90, 100, 120, 240)
FASTEST = 500  # frames a second; names that step faster count frames
_YEARS_2000_TO_2100 = (9.4e8, 4.2e9)  # seconds since 1970
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ticks": 1e7, "ns": 1e9}
_DATE = r"(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])[-_.]?[0-3]\d"
_GAP = "[-_.:;hms ]"
_CLOCK = re.compile(
    rf"(?:({_DATE})[-_. t]{{0,3}}([0-2]\d){_GAP}?([0-5]\d){_GAP}?([0-5]\d)(?:(?:{_GAP}|,)?(\d{{1,9}}))?"
    rf"|()([0-2]\d){_GAP}([0-5]\d){_GAP}([0-5]\d)(?:(?:{_GAP}|,)(\d{{1,9}}))?"
    rf"|()([0-2]\d)([0-5]\d)([0-5]\d)[._](\d{{3}}|\d{{6}}))(?!\d)",
    re.IGNORECASE,
)
_COUNT = re.compile(r"(\d+)(?:[.,](\d+))?(?:[ _]?([mun]?s)(?![a-z]))?", re.IGNORECASE)
TOKEN = re.compile(f"{_CLOCK.pattern}|{_COUNT.pattern}", re.IGNORECASE)  # whatever may be one time or number
_STATED_RATE = re.compile(r"(\d+(?:[.,p]\d+)?)[ _-]?(?:fps|hz)(?![a-z])", re.IGNORECASE)


def tokens(stem: str) -> list[str]:
    return [found[0] for found in TOKEN.finditer(stem)]


def has_clock(stem: str) -> bool:
    return _CLOCK.search(stem) is not None


def times_of(column: Sequence[str]) -> list[float] | None:
    """Seconds, from the same token of each frame's name; None if the tokens count frames or cannot be times."""
    if len(set(column)) < 2:
        return None
    clocks, counts = ([found for text in column if (found := kind.fullmatch(text))] for kind in (_CLOCK, _COUNT))
    times = None
    if len(clocks) == len(column):
        with suppress(ValueError):  # no such date
            times = _clock_times([[part for part in found.groups() if part is not None] for found in clocks])
    elif len(counts) == len(column):
        times = _counted_times([found.groups("") for found in counts])
    return times if times and len(set(times)) == len(set(column)) and _step(times) >= 1 / FASTEST else None


def stated_rate(name: str) -> float | None:
    """As in walk_60fps."""
    found = _STATED_RATE.search(name)
    return float(re.sub("[,pP]", ".", found[1])) if found else None


def frame_numbers(times: Sequence[float]) -> list[int]:
    """Rising times as frames from 1, in steps of their usual interval, so that a dropped frame leaves a gap."""
    usual, numbers = _step(times), [1]
    for _ in range(2):  # the median of rounded times is too coarse to count a long gap by
        steps = (max(1, round((later - earlier) / usual)) for earlier, later in pairwise(times))
        numbers = list(accumulate(steps, initial=1))
        usual = (times[-1] - times[0]) / (numbers[-1] - 1)
    return numbers


def frame_rate(numbers: Sequence[int], times: Sequence[float]) -> float:
    """A whole rate, or one such as 29.97, wherever the rounding and jitter of the times allow it."""
    elapsed = [time - times[0] for time in times]
    interval, start = linear_regression(numbers, elapsed)
    jitter = max(abs(start + interval * number - time) for number, time in zip(numbers, elapsed, strict=True))
    rate = 1 / interval
    doubt = rate * (2 * max(jitter, 5e-4) / abs(elapsed[-1]))
    usual = sorted(CAMERA_RATES, key=lambda each: abs(each - rate))[0]
    likely = (usual, usual / 1.001, round(rate))
    return round(next((float(each) for each in likely if each and abs(each - rate) <= doubt), rate), 3)


def _step(values: Sequence[float]) -> float:
    return median([later - earlier for earlier, later in pairwise(sorted(set(values)))] or [0])


def _fractions(seconds: Sequence[float], fields: Sequence[str]) -> list[float] | None:
    """Whole seconds and what follows them: a fraction, or timecode's frames. None for a counter."""
    counts = [int(field or 0) for field in fields]
    pairs = sorted(zip(seconds, counts, strict=True))
    within = [later - earlier for (second, earlier), (other, later) in pairwise(pairs) if second == other]
    wraps = any(later < earlier for (_, earlier), (_, later) in pairwise(pairs))
    if not within or median(within) != 1 or max(map(len, fields)) == 1:
        return [second + float(f"0.{field}") for second, field in zip(seconds, fields, strict=True)]
    rate = next((rate for rate in CAMERA_RATES if rate > max(counts)), 0)
    # Without a full second's frames, or with most of the seconds missing, these are no timecode.
    if not wraps or not rate or len(pairs) < (pairs[-1][0] - pairs[0][0] - 1) * rate / 2:
        return None
    return [second + count / rate for second, count in zip(seconds, counts, strict=True)]


def _clock_times(clocks: Sequence[Sequence[str]]) -> list[float] | None:
    def seconds(day: str, hour: str, minute: str, second: str, *_: str) -> float:
        days = date.fromisoformat(re.sub(r"\D", "", day)).toordinal() - date(1970, 1, 1).toordinal() if day else 0
        return 86400 * days + 3600 * int(hour) + 60 * int(minute) + int(second)

    whole = [seconds(*clock) for clock in clocks]
    if not clocks[0][0] and max(whole) - min(whole) > 43200:  # through midnight
        whole = [second + 86400 * (second < 43200) for second in whole]
    return _fractions(whole, ["".join(clock[4:]) for clock in clocks])


def _counted_times(counts: Sequence[Sequence[str]]) -> list[float] | None:
    values, unit = [float(f"{whole}.{fraction}") for whole, fraction, _ in counts], counts[0][2].lower()
    if unit:
        return [value / _PER_SECOND[unit] for value in values]
    step, largest = _step(values), max(values)
    if 0 < step < 1:
        is_tenths = all(len(fraction) <= 1 for _, fraction, _ in counts)
        # take2.1, take2.2 and so on count frames.
        if is_tenths and (len(values) < 0.7 * (largest - min(values)) / step or 1 <= min(values) > largest - 0.85):
            return None
        return _fractions([int(whole) for whole, _, _ in counts], [fraction for _, fraction, _ in counts])
    if step <= 1:
        return None
    if largest > LAST_FRAME:
        since_1970 = [n for n in _PER_SECOND.values() if _YEARS_2000_TO_2100[0] < largest / n < _YEARS_2000_TO_2100[1]]
        paced = [
            n for slowest in (4, 1) for n in (*since_1970, *_PER_SECOND.values()) if slowest <= n / step <= FASTEST
        ]
        return [value / paced[0] for value in values] if paced else None
    # Small numbers are frames, unless they step as milliseconds do at a camera's rate: unevenly, or too far to track.
    steps = [later - earlier for earlier, later in pairwise(sorted(values))]
    is_even = all(each % min(steps) == 0 for each in steps) if min(steps) else True
    if step < (16 if is_even else 4) or len(values) < 3:
        return None
    times = sorted(value / 1000 for value in values)
    rate = frame_rate(frame_numbers(times), times)
    is_a_cameras = any(math.isclose(rate, each, rel_tol=0.02) for each in CAMERA_RATES)
    return [value / 1000 for value in values] if is_a_cameras else None
