"""Whether an input is the one that an earlier run read. Only content counts, since copying a project changes dates."""

import hashlib
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

LARGEST_WHOLE = 1 << 30  # bytes. Only recordings and caches are larger, and nobody edits those in place.
BLOCK = 1 << 20
SAMPLES = 256  # blocks, spread over a larger file
_MARK = "2-"  # version 1's keys have none

Hasher = Callable[[Path], object]


def file_hash(path: Path) -> object:
    """None for a file that cannot be read, which its reader will report."""
    try:
        facts = path.stat()
        return _checksum(path.absolute(), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
    except OSError:
        return None


@lru_cache(maxsize=1 << 16)
def _checksum(path: Path, size: int, *_dates: int) -> tuple[int, int]:
    """A CRC keeps pace with the disk, where SHA-256 would add a tenth to the tracking."""
    checksum = 0
    with path.open("rb", buffering=0) as stream:
        for start in range(0, size, BLOCK if size <= LARGEST_WHOLE else size // SAMPLES):
            stream.seek(start)
            checksum = zlib.crc32(stream.read(BLOCK), checksum)
    return size, checksum


def version_1_hash(path: Path) -> object:
    """Too weak to tell two takes of one topology apart, so it only checks the keys that version 1 stored."""
    try:
        with path.open("rb") as stream:
            size = stream.seek(0, 2)
            stream.seek(size // 2)
            return size, hashlib.sha256(stream.read(4096)).hexdigest()
    except OSError:
        return None


def version_1_scan_hash(path: Path) -> object:
    with suppress(OSError, ValueError):
        facts = path.stat()
        return digest(path) if path.is_file() and facts.st_size <= 64_000_000 else (facts.st_size, facts.st_mtime_ns)
    return None


def digest(path: Path) -> str:
    """SHA-256, where a stored format asks for it."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def key_of(facts: object, hasher: Hasher = file_hash) -> str:
    """One word for some plain values, which tells what hashed the files among them."""
    return _MARK * (hasher is file_hash) + hashlib.sha256(repr(facts).encode()).hexdigest()


def hasher_of(key: str) -> Hasher:
    return file_hash if key.startswith(_MARK) else version_1_hash
