"""Reading one Parquet file of reports: all of it exactly, or with an error that names it."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from hubbub_client import HubbubError
from hubbub_pipelines import storage
from hubbub_pipelines.columns import COLUMNS, check_schema
from hubbub_pipelines.counts import Input
from hubbub_pipelines.stamps import NewerFormatError, read_stamp
from hubbub_pipelines.tallying import batch_rows

# A page's header, in Thrift, starts with its type and two sizes. A fourth integer is its checksum.
_HEADER_WITH_CHECKSUM = re.compile(rb"(?:\x15[\x80-\xff]{0,4}[\x00-\x7f]){4}")
_SAMPLE_BYTES = 2**14
_READ_BYTES = 2**20


class BadFileError(HubbubError):
    """The file cannot be read exactly."""


class ReportFile(NamedTuple):
    """What a file's footer says."""

    source: Input
    is_stamped: bool  # so no other file shares its id by chance
    group_rows: list[int]
    metrics: set[tuple[bytes, bytes]] | None  # ranges that hold every name, if the file says

    def may_hold(self, metric: str) -> bool:
        name = metric.encode()
        return self.metrics is None or any(low <= name <= high for low, high in self.metrics)


class Split(NamedTuple):
    """Some of a file's row groups."""

    source: Input
    groups: range
    rows: int


def inspect(path: str) -> ReportFile | None:
    """Read a file's footer. None if the file holds Hubbub's own counts or estimates."""
    with _parquet(path) as (file, parquet):
        footer = parquet.metadata
        facts = read_stamp(footer, path)
        if facts.get("holds") in ("counts", "estimates"):
            return None
        check_schema(parquet.schema_arrow)
        groups = [footer.row_group(index) for index in range(footer.num_row_groups)]
        group_rows = [group.num_rows for group in groups]
        if sum(group_rows) != footer.num_rows or min(group_rows, default=0) < 0:
            raise HubbubError("has a footer whose row counts do not add up")
        identity, checksums = _identify(file, parquet)
        # Other programs copy the stamp into files that they cut from this one or join to others.
        is_stamped = facts.get("rows") == footer.num_rows
        one_secret = is_stamped and facts.get("one_secret") is True
        source = Input(path, identity, footer.num_rows, one_secret, checksums)
        metric = _column_index(parquet, "metric")
        ranges = [group.column(metric).statistics for group in groups if group.num_rows]
        known = all(found is not None and found.has_min_max for found in ranges)
        is_text = footer.schema.column(metric).physical_type == "BYTE_ARRAY"
        metrics = (
            {(found.min_raw, found.max_raw) for found in ranges} if known and is_text else None
        )
        return ReportFile(source, is_stamped, group_rows, metrics)


def read_split(split: Split) -> Iterator[pa.RecordBatch]:
    """Batches of the five columns, with every page's checksum verified."""
    with _parquet(split.source.path, dictionaries=COLUMNS[:3]) as (file, parquet):
        if _identify(file, parquet)[0] != split.source.id:
            raise HubbubError("changed while the job was running")
        bits = _column_index(parquet, "bits")
        chunks = [parquet.metadata.row_group(group).column(bits) for group in split.groups]
        stored = sum(chunk.total_uncompressed_size for chunk in chunks) / split.rows
        size = batch_rows(parquet.schema.column(bits).length or stored)
        rows = 0
        for batch in parquet.iter_batches(size, split.groups, COLUMNS, use_threads=False):
            rows += len(batch)
            yield batch
        if rows != split.rows:
            raise HubbubError(f"has {rows:,} rows where its footer says {split.rows:,}")


@contextmanager
def _parquet(
    path: str, dictionaries: Sequence[str] = ()
) -> Iterator[tuple[pa.NativeFile, pq.ParquetFile]]:
    try:
        with storage.opened(path) as file:
            if not file.size():
                raise HubbubError("is empty")
            yield (
                file,
                pq.ParquetFile(
                    file,
                    read_dictionary=dictionaries,
                    buffer_size=_READ_BYTES,  # or else a row group is read whole, however large
                    pre_buffer=False,
                    coerce_int96_timestamp_unit="us",  # nanoseconds overflow in 2262
                    page_checksum_verification=True,
                ),
            )
    except (NewerFormatError, MemoryError):
        raise
    except HubbubError as error:
        raise BadFileError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except (pa.ArrowException, OSError, UnicodeDecodeError, KeyError) as error:
        raise BadFileError(f"{path}: cannot be read as Parquet: {str(error).strip()}") from None


def _identify(file: pa.NativeFile, parquet: pq.ParquetFile) -> tuple[str, bool]:
    """A digest of the footer and of the first bits, and whether those bits have a checksum.

    Hashing the whole file would take as long as tallying it. Noise makes a sample enough.
    """
    footer, sample = parquet.metadata, b""
    groups = map(footer.row_group, range(footer.num_row_groups))
    first = next((group for group in groups if group.num_rows), None)
    if first is not None:
        chunk = first.column(_column_index(parquet, "bits"))
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        sample = file.read_at(min(_SAMPLE_BYTES, chunk.total_compressed_size), start)
    size = min(file.size(), footer.serialized_size + 8 + _SAMPLE_BYTES)
    digest = hashlib.sha256(sample + file.read_at(size, file.size() - size)).hexdigest()
    return digest[:32], first is None or bool(_HEADER_WITH_CHECKSUM.match(sample))


def _column_index(parquet: pq.ParquetFile, name: str) -> int:
    return int(parquet.reader.column_paths.index([name]))
