"""Turns one client's true value into one noisy report."""

import os
from functools import lru_cache
from typing import NamedTuple

from hubbub_client.domains import Slots
from hubbub_client.errors import HubbubError
from hubbub_client.metric import Metric
from hubbub_client.noise import BitNoise, SlotNoise
from hubbub_client.sampling import BitStage, keyed_stream, redrawn, uniform

SECRET_BYTES = 32
_REMEMBERED = 64

Encoded = int | bytes | None
"""What a value is encoded as: a slot, the bytes to hash, or None for the empty filter."""


class Report(NamedTuple):
    """Bit i is bit i % 8, from the least significant, of byte i // 8."""

    cohort: int
    bits: bytes


class Encoder:
    """Randomizes one client's values of one metric. It keeps no budget: apps want `Client`.

    >>> report = Encoder(registry["homepage"], secret).encode("example.org")

    `secret` is 32 random bytes that the client keeps for ever. Each new one spends
    `epsilon_permanent` again.
    """

    def __init__(self, metric: Metric, secret: bytes) -> None:
        if not isinstance(secret, bytes) or len(secret) != SECRET_BYTES:
            raise HubbubError(f"the secret must be {SECRET_BYTES} bytes, as from os.urandom(32)")
        self.metric = metric
        self._scheme = scheme = metric.scheme
        self._size = scheme.report_bytes
        name, fingerprint = metric.name.encode(), scheme.fingerprint.encode()
        self._noise_key = _framed(secret, b"noise", name, fingerprint)
        self._mark_key = _framed(secret, b"mark", name, fingerprint)
        self._cohort = uniform(scheme.cohorts, keyed_stream(_framed(secret, b"cohort", name)))
        if isinstance(scheme.noise, BitNoise):
            self._instantaneous = BitStage(scheme.noise.instantaneous, scheme.bits)
            self._first = BitStage(
                scheme.noise.permanent or scheme.noise.instantaneous, scheme.bits
            )
        self._remembered = lru_cache(_REMEMBERED)(self._permanent)

    def encode(self, value: object) -> Report:
        """A report of `value`, with fresh noise. None stands for nothing recorded."""
        scheme, noise = self._scheme, self._scheme.noise
        memoized = noise.permanent is not None
        cohort = self._cohort if memoized else uniform(scheme.cohorts, os.urandom)
        encoded = self._encoded(value, cohort)
        if isinstance(noise, SlotNoise):
            slot = self._remembered(encoded)
            slot = redrawn(slot, noise.slots, noise.instantaneous, os.urandom)
            row = 1 << slot if slot < scheme.bits else 0
        elif memoized:
            row = self._instantaneous.on_row(self._remembered(encoded), os.urandom)
        else:
            row = self._first.on_positions(self._ones(encoded, cohort), os.urandom)
        return Report(cohort, row.to_bytes(self._size, "little"))

    def mark(self, value: object) -> bytes | None:
        """A keyed digest, equal for values that encode alike. None if encoded as unrecorded."""
        encoded = self._encoded(value, self._cohort)
        if encoded == self._encoded(None, self._cohort):
            return None
        return keyed_stream(self._mark_key + _label(encoded))(16)

    def _encoded(self, value: object, cohort: int) -> Encoded:
        domain = self._scheme.domain
        return domain.slot(value) if isinstance(domain, Slots) else domain.text(value, cohort)

    def _ones(self, encoded: Encoded, cohort: int) -> list[int]:
        if isinstance(encoded, bytes):
            return self._scheme.positions(encoded, cohort)
        return [encoded] if encoded is not None and encoded < self._scheme.bits else []

    def _permanent(self, encoded: Encoded) -> int:
        """The row, or for k-ary response the slot, that this client always starts from."""
        noise, read = self._scheme.noise, keyed_stream(self._noise_key + _label(encoded))
        if isinstance(noise, SlotNoise):
            assert isinstance(encoded, int)
            return redrawn(encoded, noise.slots, noise.permanent or 0, read)
        return self._first.on_positions(self._ones(encoded, self._cohort), read)

    def __repr__(self) -> str:
        return f"Encoder({self.metric.name})"


def _label(encoded: Encoded) -> bytes:
    if isinstance(encoded, bytes):
        return _framed(b"t" + encoded)
    return _framed(b"e" if encoded is None else b"s" + encoded.to_bytes(4))


def _framed(*parts: bytes) -> bytes:
    return b"".join([len(part).to_bytes(8) + part for part in parts])
