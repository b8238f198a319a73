"""The options that describe a metric, and the registry keys that they stand for."""

import math
from typing import Any

import click

from hubbub_client.limits import MAX_BITS

# Each kind's own options. The first implies the kind.
_OWN = {
    "category": ("categories",),
    "histogram": ("edges",),
    "joint": ("fields",),
    "discover": ("alphabet", "max_length"),
}


def entry_keys(name: str, kind: str | None, given: dict[str, Any]) -> dict[str, object]:
    """A registry entry without its epsilon. The registry checks the values."""
    kind = kind or next((kind for kind, own in _OWN.items() if own[0] in given), "string")
    for other, own in _OWN.items():
        for key in own:
            if other == kind and key not in given:
                raise click.UsageError(f"a {kind} metric needs {flag(key)}")
            if other != kind and key in given:
                raise click.UsageError(f"{flag(key)} is for a {other} metric, not a {kind} one")
    keys: dict[str, object] = {"kind": kind, **given}
    if kind == "string":
        keys["candidates"] = f"{name}.txt"
    if "categories" in given:
        keys["categories"] = _categories(given["categories"])
    if "edges" in given:
        keys["edges"] = _edges(given["edges"])
    if "fields" in given:
        keys["fields"] = _fields(given["fields"])
    if ("epsilon_permanent" in given) != ("max_values" in given):
        raise click.UsageError("--epsilon-permanent and --max-values go together")
    if "max_values" in given and "max_reports" in given:
        raise click.UsageError("give --max-values for a setting or --max-reports for an event")
    if "max_values" not in given:
        keys = {"memoize": False, "max_reports": 1} | keys
    return keys


def flag(key: str) -> str:
    return "--field" if key == "fields" else f"--{key.replace('_', '-')}"


def _categories(text: str) -> list[str]:
    if not text.isdecimal():
        return [part.strip() for part in text.split(",") if part.strip()]
    if _number(text) >= MAX_BITS:
        raise click.UsageError(f"the limit is {MAX_BITS - 1:,} categories; use --kind string")
    return [f"value {number + 1}" for number in range(int(text))]


def _edges(text: str) -> list[float]:
    edges = [_number(part) for part in text.split(",")]
    if not all(map(math.isfinite, edges)):
        raise click.UsageError(f"--edges takes numbers with commas between them, not {text!r}")
    return [int(edge) if edge.is_integer() and abs(edge) < 2**53 else edge for edge in edges]


def _fields(texts: tuple[str, ...]) -> dict[str, list[str]]:
    fields = {}
    for text in texts:
        name, equals, categories = (part.strip() for part in text.partition("="))
        if not equals or name in fields:
            raise click.UsageError(
                f"--field takes a new name and its categories, as in os=mac,linux, not {text!r}"
            )
        fields[name] = _categories(categories)
    return fields


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
