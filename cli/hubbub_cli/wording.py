"""Numbers and names as people read them, the same in the terminal and on pages."""

import math


def percent(share: float | None) -> str:
    """A share with about three digits, and never in scientific notation."""
    if share is None or not math.isfinite(share):
        return "n/a"
    if abs(share) < 5e-7:
        return "0%"
    places = 1 if abs(share) >= 0.09995 else 2 if abs(share) >= 0.0009995 else 4
    return f"{share:.{places}%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
