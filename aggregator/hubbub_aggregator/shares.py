"""Shares as people type them."""

import math


def read_share(text: str) -> float:
    """0.25, 25% or 1/4. Anything else is NaN, which no range holds."""
    top, slash, bottom = text.strip().replace("%", "/100").partition("/")
    try:
        return float(top) / float(bottom) if slash else float(top)
    except (ValueError, ArithmeticError):
        return math.nan
