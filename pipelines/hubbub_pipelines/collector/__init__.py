"""The server that takes clients' uploads and writes them to Parquet: see docs/collector.md."""

from hubbub_pipelines.collector.app import Collector

__all__ = ["Collector"]
