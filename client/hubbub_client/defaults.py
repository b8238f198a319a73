"""The size of a Bloom filter whose metric states none. A change here changes fingerprints."""

from decimal import Decimal

COHORTS = 128

# Noise shrinks as epsilon grows, and collisions do not. A width serves up to the epsilon at which
# collisions would add about 15% to the squared error. No wider, since bits make reports linkable.
_BITS_UP_TO = ((Decimal("3.75"), 128), (Decimal("4.5"), 256), (Decimal("5.1"), 512))
_WIDEST = 1024


def default_bits(epsilon: Decimal | None) -> int:
    """The width for this `epsilon`, which is None for a metric given by f, p and q."""
    return next((bits for most, bits in _BITS_UP_TO if epsilon is None or epsilon <= most), _WIDEST)
