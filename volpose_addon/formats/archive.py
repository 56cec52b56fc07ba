"""Plain arrays and JSON facts as one versioned .npz. Nothing is ever pickled."""

import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.model.errors import VolPoseError, check_version

FORMAT_VERSION = 1
# What numpy and zipfile raise for a damaged .npz.
DAMAGE = (ValueError, EOFError, RuntimeError, SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error)

Arrays = Mapping[str, NDArray[Any]]


def pack(facts: Mapping[str, Any], arrays: Arrays) -> bytes:
    stream = io.BytesIO()
    entries: dict[str, Any] = {"facts": np.array(json.dumps({"format_version": FORMAT_VERSION, **facts})), **arrays}
    np.savez(stream, **entries)
    return stream.getvalue()


def unpack(data: bytes, name: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    try:
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
        facts = json.loads(str(arrays.pop("facts")))
        check_version(facts["format_version"], FORMAT_VERSION, name)
    except (TypeError, KeyError, *DAMAGE) as error:
        raise VolPoseError(f"{name} is damaged; delete it, and track the take again.") from error
    return facts, arrays


def under(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
