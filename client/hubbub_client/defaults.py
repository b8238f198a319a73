"""The size of a Bloom filter whose metric states none. A change here changes fingerprints."""

from decimal import Decimal

COHORTS = 128


def default_bits(epsilon: Decimal | None) -> int:
    """The width for this `epsilon`, which is None for a metric given by f, p and q."""
    return 128
