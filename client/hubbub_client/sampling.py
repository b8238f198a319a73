"""One stage of noise on one report, drawn exactly from a stream of uniform bytes."""

import hashlib
from collections.abc import Callable, Iterable

from hubbub_client.noise import CERTAIN, Thresholds

Stream = Callable[[int], bytes]
"""Returns that many more bytes each time it is called, as `os.urandom` does."""

_TIE = ord("?")


def keyed_stream(message: bytes) -> Stream:
    """The output of SHAKE-128, which is a PRF when `message` starts with a secret."""
    digest, used = hashlib.shake_128(message).digest, 0

    def read(size: int) -> bytes:
        nonlocal used
        used += size
        return digest(used)[-size:]

    return read


def uniform(below: int, read: Stream) -> int:
    """A number under `below`, with no bias: draws past its last whole multiple are made again."""
    while (number := int.from_bytes(read(4))) >= CERTAIN - CERTAIN % below:
        pass
    return number % below


def redrawn(slot: int, slots: int, threshold: int, read: Stream) -> int:
    """One stage of k-ary response."""
    return uniform(slots, read) if int.from_bytes(read(4)) < threshold else slot


class BitStage:
    """Randomizes a row of bits, held in an int.

    Each bit compares a 32-bit number with its threshold. The first byte nearly always decides, so
    one `translate` settles the whole row, and the other three bytes are read only on a tie.
    """

    def __init__(self, thresholds: Thresholds, bits: int) -> None:
        self._bits = bits
        self._zero, self._one = thresholds
        self._zero_digits, self._one_digits = map(_digits_by_first_byte, thresholds)

    def on_positions(self, ones: Iterable[int], read: Stream) -> int:
        """Randomize a row that has only a few bits set."""
        firsts = read(self._bits)
        digits = bytearray(firsts.translate(self._zero_digits))
        for position in ones:
            digits[~position] = self._one_digits[firsts[~position]]
        if _TIE in digits:
            ones = {self._bits - 1 - position for position in ones}
            rests = read(3 * digits.count(_TIE))
            for start in range(0, len(rests), 3):
                index = digits.find(_TIE)
                threshold = self._one if index in ones else self._zero
                digits[index] = 48 + (
                    int.from_bytes(rests[start : start + 3]) < threshold & 0xFFFFFF
                )
        return int(digits, 2)

    def on_row(self, row: int, read: Stream) -> int:
        firsts = read(self._bits)
        raised = _below(firsts.translate(self._zero_digits), self._zero, read)
        if self._zero + self._one == CERTAIN:
            return row ^ raised
        kept = _below(firsts.translate(self._one_digits), self._one, read)
        return row & kept | ~row & raised


def _below(digits: bytes, threshold: int, read: Stream) -> int:
    while _TIE in digits:
        digit = b"1" if int.from_bytes(read(3)) < threshold & 0xFFFFFF else b"0"
        digits = digits.replace(b"?", digit, 1)
    return int(digits, 2)


def _digits_by_first_byte(threshold: int) -> bytes:
    first, rest = divmod(threshold, 2**24)
    return (b"1" * first + b"?" * bool(rest)).ljust(256, b"0")
