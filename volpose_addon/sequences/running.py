"""Running the tracker: with the time that remains, a way to stop, and checkpoints to resume from."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import VolPoseError
from ..core.motion import Motion
from ..core.sequence.tracker import Tracker
from ..core.settings import DECLARATIONS, Settings, Stage
from ..formats.archive import Arrays, pack, unpack
from ..formats.atomic import atomic_path
from ..formats.input_hash import Hasher, file_hash, hasher_of, key_of

CHECKPOINT_INTERVAL = 5.0  # seconds
SETTLING = 1.0  # seconds of progress before its pace means anything


def run_key(signature: str, settings: Settings, fps: float, actor: Motion | None, *more: object) -> str:
    """Differs between any two runs that would track differently. Clean-up and skinning come later, so are left out."""
    tracked = [getattr(settings, name) for name, declared in DECLARATIONS.items() if declared.stage <= Stage.FIT]
    skeleton = actor and (actor.names, actor.rest.round(5).tolist())
    return key_of((signature, tracked, round(fps, 4), skeleton, more), hasher_of(signature))


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    key: Callable[[Hasher], str]

    def load(self) -> Arrays | None:
        if not self.path.exists():
            return None
        facts, state = unpack(self.path.read_bytes(), str(self.path))
        if (key := str(facts.get("key"))) != self.key(hasher_of(key)):
            raise VolPoseError(
                f"The frames or settings have changed since {self.path} was saved; put them back to resume, "
                "or add --overwrite to start again."
            )
        return state

    def load_or_discard(self) -> Arrays | None:
        try:
            return self.load()
        except VolPoseError:
            return None

    def save(self, state: Arrays) -> None:
        if not state:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(self.path) as temporary:
            temporary.write_bytes(pack({"key": self.key(file_hash)}, state))


def follow(
    tracker: Tracker, checkpoint: Checkpoint, progress: Callable[[float, str], None], should_stop: Callable[[], bool]
) -> bool:
    """Whether the tracker got to the end."""
    start: tuple[float, float] | None = None
    saved = time.monotonic()
    for share, doing in tracker.run():
        now = time.monotonic()
        start = start or (now, share)
        if now - start[0] > SETTLING and start[1] < share < 1:
            doing = f"{doing}, {duration((now - start[0]) * (1 - share) / (share - start[1]))} left"
        progress(share, doing)
        if share < 1 and should_stop():
            checkpoint.save(tracker.state())
            return False
        if now - saved > CHECKPOINT_INTERVAL:
            checkpoint.save(tracker.state())
            saved = now
    return True


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds + 0.5:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
