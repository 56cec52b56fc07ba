"""Another pose model's keypoints, as an .npz. Nothing is ever unpickled."""

from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...core.lifting.keypoints import Keypoints
from ...core.lifting.observations import TRUNK
from ...core.model.arrays import Floats
from ...core.model.keypoint_layouts import ORDERS, our_names
from ...core.model.settings import FPS_LIMITS, USUAL_FPS
from ..archive import DAMAGE
from ..config import reading
from ..errors import UnreadableError, check_limit

MAX_BYTES = 1_000_000_000
_WANTED = ("joint_names", "points2d", "points3d", "scores", "fps")
_Arrays = dict[str, NDArray[Any]]


def read_keypoints(path: Path, fps: float | None = None) -> Keypoints:
    with reading(path):
        arrays = _arrays(path)
        flat, solid = _points(arrays, "points2d", (2, 3)), _points(arrays, "points3d", (3,))
        if flat.shape[:2] != solid.shape[:2]:
            sizes = f"has points2d of shape {flat.shape} but points3d of shape {solid.shape}"
            raise UnreadableError(sizes, "save both for the same frames and joints")
        names = _names(arrays, flat.shape[1])
        scores = flat[..., 2] if flat.shape[2] == 3 else np.ones(flat.shape[:2])
        if "scores" in arrays:
            scores = arrays["scores"]
            if scores.size != flat[..., 0].size or scores.dtype.kind not in "biuf":
                raise UnreadableError(f"has scores of shape {scores.shape}", "save a number for each frame and joint")
        # OpenPose and others write zeros for a keypoint that they did not find.
        scores = scores.reshape(flat.shape[:2]).astype(float) * flat[..., :2].any(axis=2)
        scores /= max(np.nan_to_num(scores).max(), 1e-9)
        used = [index for index, name in enumerate(names) if name and names.index(name) == index]
        frames, known = np.arange(1.0, len(flat) + 1), tuple(str(names[index]) for index in used)
        return Keypoints(known, frames, fps or _rate(arrays), flat[:, used, :2], solid[:, used], scores[:, used])


def _arrays(path: Path) -> _Arrays:
    try:
        with np.lib.npyio.NpzFile(cast(Any, path), allow_pickle=False) as archive:
            names = [name for name in archive.files if name.lower() in _WANTED]
            sizes = (entry.file_size for entry in archive.zip.infolist() if Path(entry.filename).stem in names)
            check_limit(sum(sizes), MAX_BYTES, "bytes of keypoints")
            return {name.lower(): np.asarray(archive[name]) for name in names}
    except (MemoryError, *DAMAGE) as error:
        if "allow_pickle" in str(error):
            remedy = "save plain arrays, with the names as numpy.array(names, dtype=str)"
            raise UnreadableError("holds Python objects, which are never loaded", remedy) from error
        raise UnreadableError("is not a whole .npz file", "save it again with numpy.savez") from error


def _points(arrays: _Arrays, name: str, widths: tuple[int, ...]) -> Floats:
    if name not in arrays:
        raise UnreadableError(f"has no {name}", "save joint_names, points2d and points3d in it")
    points = arrays[name][None] if arrays[name].ndim == 2 else arrays[name]
    if points.ndim != 3 or points.shape[2] not in widths or not points.size or points.dtype.kind not in "iuf":
        found = f"has {name} of shape {arrays[name].shape} and type {points.dtype}"
        raise UnreadableError(found, f"save numbers of shape (frames, joints, {widths[0]})")
    return points.astype(float)


def _names(arrays: _Arrays, count: int) -> list[str | None]:
    """The file's own, or those of the model that it names, or of the only model with that many."""
    given = [
        name.decode(errors="replace") if isinstance(name, bytes) else str(name)
        for name in np.ravel(arrays.get("joint_names", [])).tolist()
    ]
    if len(given) <= 1:
        wanted = given[0].casefold() if given else ""
        orders = [order for model, order in ORDERS.items() if len(order) == count and wanted in model.casefold()]
        if len(orders) != 1:
            remedy = f"give joint_names a name for each, or one of {', '.join(ORDERS)}"
            raise UnreadableError(f"does not say what its {count} joints are", remedy)
        return [name if known else None for name, known in zip(orders[0], our_names(orders[0]), strict=True)]
    if len(given) != count:
        raise UnreadableError(f"has {len(given)} joint_names for {count} joints", "give each joint one name")
    names = our_names(given)
    if lacking := [name for name in TRUNK if name not in names]:
        raise UnreadableError(f"has no joint that is known as {lacking[0]}", f"name them as in {', '.join(ORDERS)}")
    return names


def _rate(arrays: _Arrays) -> float:
    rate = arrays.get("fps", np.array(USUAL_FPS))
    if rate.size != 1 or rate.dtype.kind not in "iuf" or not FPS_LIMITS[0] <= rate.item() <= FPS_LIMITS[1]:
        raise UnreadableError(
            f"has {str(rate)[:40]} for fps", f"save a rate from {FPS_LIMITS[0]:g} to {FPS_LIMITS[1]:g}"
        )
    return float(rate.item())
