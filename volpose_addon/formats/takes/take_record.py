"""What is kept of a tracked take: its raw motion, and enough of the tracker to go on or to correct it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from ...core.model.arrays import Floats, Indices, Mask
from ...core.model.corrections import Pins
from ...core.model.motion import Motion
from ...core.model.settings import DECLARATIONS, Settings
from ...core.model.skeleton import PAPER_JOINTS, Skeleton, prop_skeleton
from ...core.tracking.track import Track
from ..archive import Arrays, pack, under, unpack
from .frame_source import FrameSource, Span


def onto(actor: Motion, settings: Settings) -> Settings:
    """With the method that made the actor, since each has its own joints."""
    return replace(settings, method="geometric" if actor.names == PAPER_JOINTS else "fit")


@dataclass(frozen=True)
class Run:
    """One use of the tracker, on the whole take or on a range."""

    span: Span
    settings: Settings
    to_tracker: Floats  # (4, 4), from the source's coordinates
    has_actor: bool
    signature: str = ""  # of the frames that it was given
    state: Arrays | None = None
    done: bool = False

    @classmethod
    def of(cls, source: FrameSource, settings: Settings, has_actor: bool = False) -> "Run":
        return cls((source.numbers[0], source.numbers[-1]), settings, np.eye(4), has_actor)


@dataclass(frozen=True)
class TakeRecord:
    motion: Motion  # raw, in the rig's metres
    distances: Floats  # (frames,)
    faults: Mapping[int, str]
    pins: Pins  # in the rig's metres
    to_rig: Floats  # (4, 4), from the source's coordinates
    runs: tuple[Run, ...]
    owners: Indices  # (frames,): the run that each frame came from
    props: Mapping[str, Motion] = field(default_factory=dict)  # by bone, raw

    @classmethod
    def of(cls, track: Track, run: Run) -> "TakeRecord":
        to_rig = track.estimate.placement.matrix @ run.to_tracker
        owners = np.zeros(len(track.distances), int)
        return cls(track.motion, track.distances, track.faults, {}, to_rig, (run,), owners, track.props)

    @property
    def doubtful(self) -> Indices:
        """A pinned joint is where the artist wants it."""
        names, frames, confidence = self.motion.names, self.motion.frames, self.motion.confidence.copy()
        for number, places in self.pins.items():
            confidence[np.ix_(frames == number, [names.index(joint) for joint in places])] = 1
        return replace(self.motion, confidence=confidence).doubtful

    @property
    def unfinished(self) -> int | None:
        return next((index for index, run in reversed(list(enumerate(self.runs))) if not run.done), None)

    def owner(self, number: int) -> int | None:
        return next(iter(self.owners[self.motion.frames == number].tolist()), None)

    def with_run(self, index: int, run: Run, track: Track) -> "TakeRecord":
        """With the frames of a new run or of one that has gone on, except those that later runs have replaced."""
        taken = ~np.isin(track.motion.frames, self.motion.frames[self.owners > index])
        spliced = self._spliced(track, taken, index)
        runs = (*self.runs[:index], run, *self.runs[index + 1 :])
        # A run that has lost all its frames can never be asked for again.
        used, owners = np.unique(spliced.owners, return_inverse=True)
        props = {name: prop.bridged(spliced.motion.frames) for name, prop in self.props.items()}
        for name, prop in track.props.items():
            if name in props or index == 0:
                props[name] = _spliced_prop(
                    props.get(name), prop.bridged(spliced.motion.frames), spliced.owners == index
                )
        return replace(spliced, runs=tuple(runs[at] for at in used), owners=owners, props=props)

    def _spliced(self, track: Track, taken: Mask, owner: int) -> "TakeRecord":
        numbers = set(track.motion.frames[taken].tolist())
        kept = ~np.isin(self.motion.frames, list(numbers))
        order = np.argsort(np.concatenate([self.motion.frames[kept], track.motion.frames[taken]]))

        def joined(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            return np.concatenate([old[kept], new[taken]])[order]

        rows = {name: joined(own, track.motion.by_frame[name]) for name, own in self.motion.by_frame.items()}
        faults = {number: why for number, why in self.faults.items() if number not in numbers}
        return replace(
            self,
            motion=self.motion.with_rows(rows),
            distances=joined(self.distances, track.distances),
            faults=faults | {number: why for number, why in track.faults.items() if number in numbers},
            owners=joined(self.owners, np.full(len(taken), owner)),
        )

    def to_bytes(self) -> bytes:
        motion = self.motion
        facts = asdict(motion.skeleton) | {"fps": motion.fps, "pins": list(self.pins.items())}
        facts["faults"] = [(int(number), why) for number, why in self.faults.items()]
        facts["runs"] = [
            {
                "span": r.span,
                "settings": asdict(r.settings),
                "has_actor": r.has_actor,
                "signature": r.signature,
                "done": r.done,
            }
            for r in self.runs
        ]
        arrays = {f"motion/{name}": getattr(motion, name) for name in ("rest", "rest_tails", *motion.by_frame)}
        arrays["motion/rotations"] = motion.rotations.astype(np.float32)
        arrays |= {"distances": self.distances, "to_rig": self.to_rig, "owners": self.owners}
        arrays["to_tracker"] = np.array([run.to_tracker for run in self.runs])
        facts["props"] = list(self.props)
        for name, prop in self.props.items():
            arrays |= {f"{name}/{part}": getattr(prop, part) for part in ("rest", "rest_tails", *prop.by_frame)}
        for index, run in enumerate(self.runs):
            arrays |= {f"run{index}/{name}": array for name, array in (run.state or {}).items()}
        return pack(facts, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "TakeRecord":
        facts, arrays = unpack(data, name)
        motion = Motion(Skeleton.from_arrays(facts), fps=facts["fps"], **under("motion/", arrays))
        runs = tuple(
            Run(
                tuple(run["span"]),
                Settings(**{name: value for name, value in run["settings"].items() if name in DECLARATIONS}),
                arrays["to_tracker"][index],
                run["has_actor"],
                run["signature"],
                under(f"run{index}/", arrays),
                run["done"],
            )
            for index, run in enumerate(facts["runs"])
        )
        motion, faults = replace(motion, rotations=motion.rotations.astype(float)), dict(facts["faults"])
        pins = dict(facts["pins"]) if "pins" in facts else _version_1_pins(motion, facts["pinned"])
        props = {n: Motion(prop_skeleton(n), fps=motion.fps, **under(f"{n}/", arrays)) for n in facts.get("props", ())}
        return cls(motion, arrays["distances"], faults, pins, arrays["to_rig"], runs, arrays["owners"], props)


def _spliced_prop(old: Motion | None, new: Motion, taken: Mask) -> Motion:
    """Each run has its own idea of which way up a prop is, so the new one is turned to agree where both are sure."""
    if old is None or taken.all():
        return new
    at = int((old.confidence[:, 0] * new.confidence[:, 0] * taken).argmax())
    new = replace(new, rotations=new.rotations @ new.rotations[at, 0].T @ old.rotations[at, 0])
    rows = {name: own.copy() for name, own in old.by_frame.items()}
    for name, own in rows.items():
        own[taken] = new.by_frame[name][taken]
    return old.with_rows(rows)


def _version_1_pins(motion: Motion, numbers: list[int]) -> Pins:
    """Version 1 kept only the frames' numbers, but left each pinned joint in its place with a confidence of 1."""
    poses = {number: motion.at(int(np.searchsorted(motion.frames, number))) for number in numbers}
    return {
        number: {pose.names[joint]: pose.positions[joint].tolist() for joint in np.flatnonzero(pose.confidence == 1)}
        for number, pose in poses.items()
    }
