"""What each epsilon promises and what it does not, in the words of the terminal and the page."""

import math
from typing import NamedTuple

from hubbub_cli.wording import counted
from hubbub_client import Metric, Registry
from hubbub_client.epsilon import rounded_up


class Promise(NamedTuple):
    title: str
    holds: str
    limit: str


EPSILON = (
    "Epsilon (ε) bounds what reports can reveal about one client: whatever it sent was at most "
    "e^ε times as likely under one value as under any other. Lower is more private. The noise is "
    "added on the device, so this needs no trust in the server."
)
REPORT = Promise(
    "One report",
    "Covers a single report, between any two values.",
    "It does not cover a second report from the same client.",
)
REPORTS = Promise(
    "Repeated reports",
    "Covers that many reports of one unchanged value, even if they are known to be one client's.",
    "It does not cover a value that changes.",
)
PERMANENT = Promise(
    "One value, for ever",
    "Covers any number of reports of one unchanged value, because a memoized metric keeps that "
    "value's first layer of noise.",
    "Each further value spends it again, and without memoization it is unbounded.",
)
LIFETIME = Promise(
    "Lifetime",
    "Covers all that a client ever sends, as the Client keeps to each metric's cap.",
    "For a memoized metric it hides what the values were, but not when they changed or came back.",
)
SHUFFLED = Promise(
    "Shuffled",
    "Covers one period's reports of one metric, except with chance δ, if a trusted collector mixes "
    "them all and the other clients are honest. Where clients keep their cohort, the crowd is the "
    "smallest cohort.",
    "It does not add up over periods, and `hubbub collect` does not earn it.",
)
LINKING = Promise(
    "Linking",
    "Stored reports carry no identifier, but a memoized metric's cohort and kept noise are a weak "
    "fingerprint. The rate is how often the best test matches two reports of one client, while it "
    "falsely matches 0.1% of pairs from other clients with the same value.",
    "Longer runs of reports, and rare values, are easier to match.",
)
NOT_COVERED = (
    "Epsilon hides values. It does not hide that a client ran in a period, nor its network address.",
    "The permanent and lifetime figures hold for one scheme and one secret. A change of scheme, "
    "even one more category, or a new secret, as after a reinstall, spends them again.",
    "Whoever can read a client's state file can test guesses about its values.",
    "What is true of most clients is learned about each of them: that is the purpose.",
)
NO_SECRET = (
    "No bound on repeated reports is claimed, because not every input says that its clients keep "
    "one secret. Each further report of the same person may cost as much again."
)


def one_report(epsilon: float) -> str:
    return f"One report spends ε = {rounded_up(epsilon)}: {_certainty(epsilon)}."


def over_time(metric: Metric) -> str:
    """What a client that keeps one secret and one ledger can ever spend on this metric."""
    lifetime = f"for a lifetime ε of {rounded_up(metric.epsilon_lifetime)}"
    if not metric.scheme.memoized:
        return f"Each report adds to that. A client stops at {counted(metric.cap, 'report')}, {lifetime}."
    return (
        f"However often one value is reported, it spends at most ε = "
        f"{rounded_up(metric.epsilon_permanent)}. A client reports at most "
        f"{counted(metric.cap, 'distinct value')}, {lifetime}."
    )


def in_total(registry: Registry) -> str:
    total = rounded_up(registry.epsilon_lifetime)
    budget = "" if registry.budget is None else f", within the budget of {registry.budget:g}"
    return f"Over all the registry's metrics, a client's lifetime ε is at most {total}{budget}."


def linking_percent(rate: float) -> str:
    """A linking rate, rounded up."""
    return f"{math.ceil(rate * 1000) / 10:g}%"


def _certainty(epsilon: float) -> str:
    sure = math.ceil(100 / (1 + math.exp(-epsilon)))
    outcome = f"at most {sure}% sure" if sure < 100 else "all but certain"
    return f"someone who thought two values equally likely can become {outcome} of which it is"
