"""Lines of numbers, parsed eight bytes at a time with whole-array operations. NumPy's own parsers go byte by byte."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...core.model.arrays import Floats, Indices

_POWERS = 10.0 ** np.arange(17)
_BYTES = np.uint64(0x0101010101010101)
_LONGEST_NUMBER = 64  # bytes


def _each_byte(value: int) -> np.uint64:
    return _BYTES * np.uint64(value)


@dataclass(frozen=True)
class Words:
    """Of a text that has LF before every line."""

    text: bytes
    data: NDArray[np.uint8]
    starts: Indices  # of each word
    firsts: Indices  # (lines,): each line's first word, for the lines that have one
    counts: Indices  # (lines,)

    @classmethod
    def of(cls, text: bytes) -> "Words":
        data = np.frombuffer(text := text + b"\n" * 32, np.uint8)
        is_blank = data <= ord(" ")
        starts = np.flatnonzero(is_blank[:-1] > is_blank[1:]) + 1
        bounds = np.searchsorted(starts, np.flatnonzero(data == ord("\n")))
        counts = np.diff(bounds)
        return cls(text, data, starts, bounds[:-1][counts > 0], counts[counts > 0])

    def lines(self, keyword: bytes) -> Indices:
        """Those that begin with a word."""
        heads = self.starts[self.firsts]
        found = self.data[heads + len(keyword)] <= ord(" ")
        for offset, letter in enumerate(keyword):
            found &= self.data[heads + offset] == letter
        return np.flatnonzero(found)

    def digits(self, places: Indices) -> tuple[Indices, Indices]:
        """The whole number that up to eight digits spell at each place, and how many of them there are."""
        eights = np.ndarray((len(self.data) - 7,), "<u8", self.data, strides=(1,))[places] ^ _each_byte(ord("0"))
        others = (eights + _each_byte(0x76) | eights) & _each_byte(0x80)  # marks each byte that is over nine
        below = (others - np.uint64(1)) & ~others
        lengths = (below >> np.uint64(7) & _BYTES) * _BYTES >> np.uint64(56)
        values = eights << (np.uint64(64) - np.uint64(8) * lengths)
        for bits, mask in ((8, 0x00FF00FF00FF00FF), (16, 0x0000FFFF0000FFFF), (32, 0xFFFFFFFF)):
            values = (values * np.uint64(10 ** (bits // 8)) + (values >> np.uint64(bits))) & np.uint64(mask)
        return values.view(np.int64), lengths.view(np.int64)

    def floats(self, words: Indices) -> Floats:
        """Raises ValueError for a word that is no number."""
        places = self.starts[words.ravel()]
        is_negative = self.data[places] == ord("-")
        whole, length = self.digits(places + is_negative)
        ends = places + is_negative + length
        has_point = self.data[ends] == ord(".")
        part, decimals = self.digits(ends + has_point)
        ends, values = ends + has_point + decimals, whole * _POWERS[decimals] + part
        is_plain = (has_point | (decimals == 0)) & (length + decimals > 0)
        if (decimals == 8).any():
            part, more = self.digits(ends)
            ends, values, decimals = ends + more, values * _POWERS[more] + part, decimals + more
        values /= np.where(is_negative, -1, 1) * _POWERS[decimals]
        # Exponents, and more digits than a double holds exactly.
        odd = np.flatnonzero(~is_plain | (self.data[ends] > ord(" ")) | (length + decimals > 15))
        if len(odd) > len(places) // 4:
            raise ValueError("other parsers are quicker")
        values[odd] = [float(self.text[at : at + _LONGEST_NUMBER].split()[0]) for at in places[odd].tolist()]
        return values.reshape(words.shape)
