"""A LiteRT model without the layers that only its unused outputs need. LiteRT itself runs them all.

The file is a FlatBuffer, whose lists can be shortened where they lie. Fields are numbered as in TensorFlow's schema.
"""

import struct
from collections.abc import Sequence

_SUBGRAPHS = 2  # of a model
_OUTPUTS, _OPERATORS = 2, 3  # of a subgraph; an operator's outputs have the same number
_INPUTS = 1  # of an operator


def pruned(model: bytes, outputs: Sequence[int]) -> bytes:
    """With these outputs alone, in this order."""
    data = bytearray(model)
    graph = _target(data, _slots(data, _target(data, 0), _SUBGRAPHS)[0])
    tensors = [_numbers(data, graph, _OUTPUTS)[output] for output in outputs]
    slots, needed, kept = _slots(data, graph, _OPERATORS), set(tensors), list[int]()
    for operator in (_target(data, slot) for slot in reversed(slots)):
        if needed.intersection(_numbers(data, operator, _OUTPUTS)):
            needed.update(_numbers(data, operator, _INPUTS))
            kept.insert(0, operator)
    _rewrite(data, _slots(data, graph, _OUTPUTS), tensors)
    _rewrite(data, slots, [operator - slot for operator, slot in zip(kept, slots, strict=False)])
    return bytes(data)


def _number(data: bytearray, at: int) -> int:
    return int(struct.unpack_from("<i", data, at)[0])


def _target(data: bytearray, at: int) -> int:
    """An offset counts from where it is stored."""
    return at + _number(data, at)


def _slots(data: bytearray, table: int, field: int) -> range:
    """Where each item of a table's list is stored. The list's length comes just before them."""
    (offset,) = struct.unpack_from("<H", data, table - _number(data, table) + 4 + 2 * field)
    start = _target(data, table + offset)
    return range(start + 4, start + 4 + 4 * _number(data, start), 4)


def _numbers(data: bytearray, table: int, field: int) -> list[int]:
    return [_number(data, slot) for slot in _slots(data, table, field)]


def _rewrite(data: bytearray, slots: range, numbers: Sequence[int]) -> None:
    struct.pack_into(f"<{len(numbers) + 1}i", data, slots.start - 4, len(numbers), *numbers)
