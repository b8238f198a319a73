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
    """Randomizes a row of bits, held in an int."""

    def __init__(self, thresholds: Thresholds, bits: int) -> None:
        self._bits = bits
        self._zeros, self._ones = (_coins(threshold, bits) for threshold in thresholds)
        # Compared as bytes, where five of the highest come after any four.
        self._one_limit = b"\xff" * 5 if thresholds.one == CERTAIN else thresholds.one.to_bytes(4)
        self._symmetric = sum(thresholds) == CERTAIN
        can_tie = any(threshold % 2**24 for threshold in thresholds)
        self._with_spares = bits + 3 * (bits // 64 + 6) * can_tie  # nearly always enough

    def on_positions(self, ones: Sequence[int], source: Source) -> int:
        """Randomize a row in which only these few bits are set."""
        used, for_ones = self._bits, 4 * len(ones)
        drawn = source(self._with_spares + for_ones)
        row = self._zeros(drawn, used + for_ones, source)
        for position in ones:
            if (drawn[used : (used := used + 4)] < self._one_limit) != row >> position & 1:
                row ^= 1 << position
        return row

    def on_row(self, row: int, fresh: Source) -> int:
        """Randomize any row. `fresh` must give new bytes at each call."""
        drawn = fresh(self._with_spares)
        raised = self._zeros(drawn, self._bits, fresh)
        if self._symmetric:
            return row ^ raised
        # Each bit uses one of its two coins, so they can share a first byte, though not the spares.
        return raised ^ row & (raised ^ self._ones(drawn, len(drawn), fresh))


def _coins(threshold: int, count: int) -> Callable[[bytes, int, Source], int]:
    """Tosses `count` coins, each of which compares a 32-bit number with the threshold.

    The first byte nearly always decides, so one `translate` of the first `count` bytes drawn
    settles the whole row. A tie takes three more, from those not yet `used`.
    """
    first, rest = divmod(threshold, 2**24)
    digit_by_byte = (b"1" * first + b"?" * bool(rest)).ljust(256, b"0")
    limit = rest.to_bytes(3)

    def toss(drawn: bytes, used: int, source: Source) -> int:
        digits = drawn[:count].translate(digit_by_byte)
        while _TIE in digits:
            if used + 3 > len(drawn):
                drawn += source(used + 3 * digits.count(_TIE))[len(drawn) :]
            digit = b"1" if drawn[used : (used := used + 3)] < limit else b"0"
            digits = digits.replace(b"?", digit, 1)
        return int(digits, 2)

    return toss
