"""The `discover` kind: each cohort reports a prefix of one length."""

from dataclasses import dataclass
from typing import Self

from hubbub_client.domains import Texts, normalized

END = b"\xff"  # never part of UTF-8
_ENUMERABLE = 100_000
_STEP = 2


@dataclass(frozen=True)
class Prefixes(Texts):
    """Long strings are cut to `max_length`. One that leaves the alphabet counts as unrecorded."""

    kind = "discover"
    alphabet: str
    max_length: int
    lengths: tuple[int, ...]

    @classmethod
    def over(cls, alphabet: str, max_length: int) -> Self:
        first = 1
        while len(alphabet) ** (first + 1) <= _ENUMERABLE and first < max_length:
            first += 1
        return cls(alphabet, max_length, (*range(first, max_length, _STEP), max_length))

    def length(self, cohort: int) -> int:
        return self.lengths[cohort % len(self.lengths)]

    def text(self, value: object, cohort: int) -> bytes | None:
        if value is None:
            return None
        whole = normalized(value)[: self.max_length]
        if whole.strip(self.alphabet):
            return None
        length = self.length(cohort)
        return whole[:length].encode() + END * (len(whole) < length)
