"""One stage of noise on one report, drawn exactly from uniform bytes."""

from collections.abc import Callable, Sequence

from hubbub_client.noise import CERTAIN, Thresholds

Source = Callable[[int], bytes]
"""Gives that many uniform bytes: `os.urandom`, or the `digest` of a keyed SHAKE.

A SHAKE starts with the same bytes at each call, so code that needs more asks for a longer run and
uses only its new end.
"""

_TIE = ord("?")


def uniform(below: int, source: Source, used: int = 0) -> int:
    """A number under `below`, with no bias: draws past its last whole multiple are made again."""
    number = int.from_bytes(source(used + 4)[used:])
    unbiased = number < CERTAIN - CERTAIN % below
    return number % below if unbiased else uniform(below, source, used + 4)


def redrawn(slot: int, slots: int, threshold: int, source: Source) -> int:
    """One stage of k-ary response."""
    return uniform(slots, source, used=4) if int.from_bytes(source(4)) < threshold else slot


class BitStage:
    """Randomizes a row of bits, held in an int.

    Each bit compares a 32-bit number with its threshold. The first byte nearly always decides, so
    one `translate` settles the whole row, and the other three bytes are drawn only on a tie.
    """

    def __init__(self, thresholds: Thresholds, bits: int) -> None:
        self._bits = bits
        self._zero_digits, self._one_digits = map(_digits_by_first_byte, thresholds)
        self._zero_rest, self._one_rest = (threshold.to_bytes(5)[2:] for threshold in thresholds)
        self._symmetric = sum(thresholds) == CERTAIN

    def on_positions(self, ones: Sequence[int], source: Source) -> int:
        """Randomize a row in which only these few bits are set."""
        bits = self._bits
        firsts = source(bits)
        digits = bytearray(firsts.translate(self._zero_digits))
        for position in ones:
            digits[~position] = self._one_digits[firsts[~position]]
        if _TIE in digits:
            rests = source(bits + 3 * digits.count(_TIE))
            for start in range(bits, len(rests), 3):
                index = digits.find(_TIE)
                limit = self._one_rest if bits - 1 - index in ones else self._zero_rest
                digits[index] = b"01"[rests[start : start + 3] < limit]
        return int(digits, 2)

    def on_row(self, row: int, fresh: Source) -> int:
        """Randomize any row. `fresh` must give new bytes at each call."""
        firsts = fresh(self._bits)
        raised = _settled(firsts.translate(self._zero_digits), self._zero_rest, fresh)
        if self._symmetric:
            return row ^ raised
        kept = _settled(firsts.translate(self._one_digits), self._one_rest, fresh)
        return row & kept | ~row & raised


def _settled(digits: bytes, limit: bytes, fresh: Source) -> int:
    while _TIE in digits:
        digits = digits.replace(b"?", b"1" if fresh(3) < limit else b"0", 1)
    return int(digits, 2)


def _digits_by_first_byte(threshold: int) -> bytes:
    first, rest = divmod(threshold, 2**24)
    return (b"1" * first + b"?" * bool(rest)).ljust(256, b"0")
