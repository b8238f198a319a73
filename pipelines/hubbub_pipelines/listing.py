"""Lists in error messages."""

from collections.abc import Sequence

_MOST_LINES = 20


def listed(lines: Sequence[str]) -> str:
    """The first few lines, each indented on a line of its own."""
    rest = [f"and {len(lines) - _MOST_LINES:,} more"] if len(lines) > _MOST_LINES else []
    return "".join(f"\n  {line}" for line in [*lines[:_MOST_LINES], *rest])
