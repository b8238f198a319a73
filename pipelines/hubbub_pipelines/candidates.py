"""The lists of candidates that a job decodes with."""

import functools
from collections.abc import Container, Iterable, Mapping

from hubbub_aggregator.decoding.metric import MetricDecoder
from hubbub_client import HubbubError, Metric, Registry
from hubbub_pipelines.tables import read_candidates

Candidates = Mapping[str, Iterable[str]]
Lists = dict[str, list[str]]


def candidate_lists(
    registry: Registry, given: Candidates | None = None, needed: Container[str] | None = None
) -> Lists:
    """The lists that are `given`, and for the other metrics those in the registry's files.

    A metric that is not `needed` gets an empty list, and its file is not read. Any list that the
    decoder would refuse is refused now, before the work of tallying.
    """
    lists = {registry[name].name: _texts(name, values) for name, values in (given or {}).items()}
    read = functools.cache(read_candidates)
    for name, metric in registry.items():
        try:
            if name not in lists and metric.candidates and (needed is None or name in needed):
                lists[name] = list(read(metric.candidates))
            _check(metric, lists.setdefault(name, []))
        except OSError as error:
            cause = f"{metric.candidates}: {error.strerror or error}"
            raise HubbubError(f"{cause} (the candidates of {name})") from None
        except HubbubError as error:
            raise HubbubError(f"{error} (the candidates of {name})") from None
    return lists


def _texts(name: str, values: Iterable[str]) -> list[str]:
    texts = list(values)
    if isinstance(values, str) or not all(isinstance(text, str) for text in texts):
        raise HubbubError(f"the candidates of {name} must be a list of strings")
    return texts


def _check(metric: Metric, values: list[str]) -> None:
    if values:
        MetricDecoder(metric.scheme, values)
