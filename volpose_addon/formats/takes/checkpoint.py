"""The tracker's state on disk, from which a stopped or crashed run goes on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...core.model.errors import VolPoseError
from ...core.model.motion import Motion
from ...core.model.settings import DECLARATIONS, Settings, Stage
from ..archive import Arrays, pack, unpack
from ..atomic import atomic_path
from ..input_hash import Hasher, file_hash, hasher_of, key_of


def run_key(signature: str, settings: Settings, fps: float, actor: Motion | None, *more: object) -> str:
    """Differs between any two runs that would track differently. Clean-up and skinning come later, so are left out."""
    tracked = [getattr(settings, name) for name, declared in DECLARATIONS.items() if declared.stage <= Stage.FIT]
    tracked += ["fingers"] * settings.tracks_fingers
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
