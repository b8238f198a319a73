"""The body of an upload, written by clients and read by the collector: see docs/wire-format.md."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import cache
from typing import NamedTuple

from hubbub_client.errors import HubbubError
from hubbub_client.limits import MAX_BITS
from hubbub_client.registry import METRIC_NAME

VERSION = 1
PATH = "/reports"
CONTENT_TYPE = "application/json"
MAX_BODY_BYTES = 2**20
MAX_REPORTS = 5000
TOKEN_BYTES = 16

DAY = 86_400  # seconds
# A client stops retrying well before the collector forgets that it has the report.
RETRY_DAYS = 21
TOKEN_DAYS = 30


class SentReport(NamedTuple):
    """A report as it travels. No field's length depends on a value or on chance."""

    metric: str
    scheme: str
    period: str
    cohort: str
    bits: str
    token: str


class UploadError(HubbubError):
    """The whole upload is refused, with this HTTP status. The message never quotes the body."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


_FIELDS = {
    "metric": (METRIC_NAME.pattern, "a metric's name"),
    "scheme": ("[0-9a-f]{16}", "16 lower-case hex digits"),
    "period": ("[0-9]{4}-[0-9]{2}-[0-9]{2}", "a date, as YYYY-MM-DD"),
    "cohort": ("[0-9a-f]{4}", "4 lower-case hex digits"),
    "bits": (
        f"(?:[0-9a-f]{{2}}){{1,{MAX_BITS // 8}}}",
        f"1 to {MAX_BITS // 8} bytes in lower-case hex",
    ),
    "token": ("[0-9a-f]{32}", "32 lower-case hex digits"),
}


def bodies(reports: Iterable[SentReport]) -> Iterator[bytes]:
    """The reports in order, in one body unless they are past the limits of one."""
    frame = b'{"version":%d,"reports":[%%b]}' % VERSION
    items: list[bytes] = []
    size = len(frame)
    for report in sorted(reports, key=lambda report: (report.period, report.metric)):
        item = json.dumps(report._asdict(), separators=(",", ":")).encode()
        if len(items) == MAX_REPORTS or size + len(item) > MAX_BODY_BYTES:
            yield frame % b",".join(items)
            items, size = [], len(frame)
        items.append(item)
        size += len(item) + 1
    if items:
        yield frame % b",".join(items)


def read_body(body: bytes) -> list[object]:
    """An upload's items, each for `read_report`, so that a bad one does not spoil the others."""
    try:
        upload = json.loads(body.decode())
    except (ValueError, RecursionError):
        raise UploadError(400, "the body is not JSON in UTF-8") from None
    if not isinstance(upload, dict) or type(upload.get("version")) is not int:
        raise UploadError(400, 'the body must be an object with a whole number as its "version"')
    if upload["version"] != VERSION:
        raise UploadError(415, f"this collector reads only version {VERSION} of the wire format")
    items = upload.get("reports")
    if len(upload) != 2 or not isinstance(items, list):
        raise UploadError(400, 'the body must hold "version", a list of "reports", and no more')
    if len(items) > MAX_REPORTS:
        raise UploadError(413, f"an upload may hold at most {MAX_REPORTS:,} reports")
    return items


def read_report(item: object) -> SentReport:
    if not isinstance(item, dict) or item.keys() != _FIELDS.keys():
        raise HubbubError(f"a report must be an object of exactly {', '.join(_FIELDS)}")
    for name, matches, wanted in _checks():
        if not isinstance(item[name], str) or not matches(item[name]):
            raise HubbubError(f"{name} must be a string: {wanted}")
    try:
        date.fromisoformat(item["period"])
    except ValueError:
        raise HubbubError("period is not a day of the calendar") from None
    return SentReport(**item)


@cache
def _checks() -> list[tuple[str, Callable[[str], object], str]]:
    """Compiled on first use, since most apps only ever write reports."""
    return [(name, re.compile(rule).fullmatch, wanted) for name, (rule, wanted) in _FIELDS.items()]
