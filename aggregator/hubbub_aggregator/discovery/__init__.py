"""Finds the frequent strings of a `discover` metric. docs/kinds.md explains the method."""

from hubbub_aggregator.discovery.decoding import discover

__all__ = ["discover"]
