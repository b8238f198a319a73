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


def shortened(text: str, width: int) -> str:
    """The text with its middle cut out if it is too long: addresses differ at both ends."""
    tail = width // 3
    return text if len(text) <= width else f"{text[: width - tail - 1]}…{text[-tail:]}"


def amount(number: float, digits: int = 15) -> str:
    """A measurement to this many significant digits, with its thousands grouped."""
    return f"{float(f'{number:.{digits}g}'):,.15g}"
