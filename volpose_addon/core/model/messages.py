"""The sentences that the panel and the command line share."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .settings import DECLARATIONS, USUAL_FPS
from .skeleton import FINGER_JOINTS, PARENT, kind_of

if TYPE_CHECKING:
    from .surface import Surface

_PARTS = {"shoulder": "arm", "elbow": "forearm", "wrist": "hand", "hip": "leg", "knee": "lower_leg", "ankle": "foot"}


@dataclass(frozen=True)
class Rate:
    """A take's frames a second, and where that came from."""

    fps: float
    origin: str

    @classmethod
    def of(cls, given: float | None, own: float | None, stated_by: str) -> "Rate":
        if given:
            return cls(given, "as given" + (f", not {own:g} as in {stated_by}" if own and own != given else ""))
        return cls(own, f"from {stated_by}") if own else cls(USUAL_FPS, "assumed")

    def __str__(self) -> str:
        return f"{round(self.fps, 3):g} frames a second, {self.origin}"


def missing_textures(surface: "Surface") -> list[str]:
    names = ", ".join(dict.fromkeys(surface.missing))
    return [f"Missing or damaged, so the skin lacks its colours: {names}."] if names else []


def joint_label(joint: str) -> str:
    return joint.replace("_", " ")


def joint_labels(joints: Iterable[str]) -> list[str]:
    """The joints in words, with each hand's fingers as one."""
    grouped = (f"{joint.partition('_')[0]}_fingers" if joint in FINGER_JOINTS else joint for joint in joints)
    return [joint_label(joint) for joint in dict.fromkeys(grouped)]


def placement_label(unit: str, up: str) -> str:
    return f"{(DECLARATIONS['unit'].choices or {}).get(unit, 'No true scale')}, {up.upper()} up"


def absent_label(absent: Collection[str]) -> str:
    """Each absent part by the bone that it starts with."""
    first = [name for name in absent if PARENT[name] not in absent or name.endswith("_hip")]
    return ", ".join(
        joint_label(name.removesuffix(kind_of(name)) + _PARTS.get(kind_of(name), "lower_trunk")) for name in first
    )


def summary(joints: int, doubtful: Iterable[str], absent: Collection[str] = ()) -> str:
    labels = joint_labels(joint for joint in doubtful if joint not in absent)
    return (
        f"{joints} joints; "
        + f"absent: {absent_label(absent)}; " * bool(absent)
        + (f"doubtful: {', '.join(labels)}" if labels else "none doubtful")
    )


def frame_runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each unbroken run of rising numbers."""
    runs: list[tuple[int, int]] = []
    for number in numbers:
        first = runs.pop()[0] if runs and runs[-1][1] == number - 1 else number
        runs.append((first, number))
    return runs


def frames_label(numbers: Iterable[int], most: int | None = 6) -> str:
    runs = [f"{first}" if first == last else f"{first}-{last}" for first, last in frame_runs(numbers)]
    return ", ".join(runs[:most]) + (" and more" if runs[:most] != runs else "")


def take_summary(frames: Sequence[int], doubtful: Sequence[int], bridged: Sequence[int]) -> str:
    unsure = sorted(set(doubtful) - set(bridged))
    kinds = {"doubtful": unsure, "interpolated": bridged}
    marked = [f"{kind}: {frames_label(some)}" for kind, some in kinds.items() if some]
    count = f"{len(frames)} frames, {frames[0]} to {frames[-1]}" if len(frames) > 1 else f"Frame {frames[0]}"
    return "; ".join([count, *(marked or ["none doubtful"])])


def people_names(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{number}" for number in range(1, count + 1)]
