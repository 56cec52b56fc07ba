"""Where a Matroska file's frames lie. FFmpeg would read every byte of a take to tell; this steps over the pictures."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

_SEGMENT, _CLUSTER_TIME, _TRACK_NUMBER = 0x18538067, 0xE7, 0xD7
_PARENTS = (_SEGMENT, 0x1654AE6B, 0xAE, 0x1F43B675, 0xA0)  # and Tracks, TrackEntry, Cluster, BlockGroup
_BLOCKS = (0xA1, 0xA3)
_BLOCK_HEADER = 4  # bytes: the track, a time within the cluster, and flags


@dataclass(frozen=True)
class Block:
    time: int  # in the file's own ticks
    offset: int
    length: int


def find_blocks(path: Path) -> tuple[list[list[Block]], bool]:
    """Each track's whole blocks, in the tracks' order, and whether the file ends as a finished one does."""
    size, place, cluster_time, stated_end = path.stat().st_size, 0, 0, None
    tracks, blocks = [], defaultdict(list)
    with path.open("rb", buffering=0) as stream:
        while place < size:
            stream.seek(place)
            head = stream.read(24).ljust(24, b"\0")
            # The leading zeros of an element's name, and of its length, tell how many more bytes each takes.
            name_end = 9 - head[0].bit_length()
            width = 9 - head[name_end].bit_length()
            if name_end > 4 or width > 8:
                break
            name, body = int.from_bytes(head[:name_end]), head[name_end + width :]
            length = int.from_bytes(head[name_end : name_end + width]) - (1 << 7 * width)
            place += name_end + width
            if name == _SEGMENT:
                stated_end = place + length
            if name in _PARENTS:
                continue
            if name == _TRACK_NUMBER:
                tracks.append(int.from_bytes(body[:length]))
            elif name == _CLUSTER_TIME:
                cluster_time = int.from_bytes(body[: min(length, 8)])
            elif name in _BLOCKS and length > _BLOCK_HEADER and place + length <= size:
                time = cluster_time + int.from_bytes(body[1:3], signed=True)
                blocks[body[0] & 0x7F].append(Block(time, place + _BLOCK_HEADER, length - _BLOCK_HEADER))
            place += length
    return [blocks[track] for track in tracks], place == size == stated_end
