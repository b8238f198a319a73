"""Deciding which files a job reads, and cutting them into even pieces of work."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import PathLike, fspath

from hubbub_client import HubbubError
from hubbub_pipelines import storage
from hubbub_pipelines.counts import Skipped
from hubbub_pipelines.listing import listed
from hubbub_pipelines.report_files import BadFileError, ReportFile, Split, inspect

Locations = str | PathLike[str] | Iterable[str | PathLike[str]]
Task = list[Split]

_TASK_ROWS = 2**22
_OPENING_ROWS = 2**13  # opening a file takes about as long as tallying this many rows
_REMOTE_REQUESTS = 16


@dataclass
class Inputs:
    files: list[ReportFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    ignored: dict[str, str] = field(default_factory=dict)  # why each holds no further reports

    @property
    def rows(self) -> int:
        return sum(file.source.rows for file in self.files)

    def require_rows(self) -> None:
        if self.rows:
            return
        causes = [f"{file.source.path}: has no rows" for file in self.files]
        causes += [f"{path}: {why}" for path, why in [*self.skipped, *self.ignored.items()]]
        raise HubbubError(f"there are no reports to count:{listed(causes)}")

    def skip(self, errors: Mapping[str, str]) -> None:
        """Leave out the files at these paths, for these errors."""
        self.files = [file for file in self.files if file.source.path not in errors]
        self.skipped += [
            Skipped(path, error.removeprefix(f"{path}: ")) for path, error in sorted(errors.items())
        ]

    def tasks(self) -> list[Task]:
        """Large files are cut between row groups, and small ones are put together."""
        tasks: list[Task] = []
        load = _TASK_ROWS
        for split in (split for file in self.files for split in _splits(file)):
            if load >= _TASK_ROWS:
                tasks.append([])
                load = 0
            tasks[-1].append(split)
            load += split.rows + _OPENING_ROWS
        return tasks


def find_inputs(locations: Locations, *, skip_bad_files: bool = False) -> Inputs:
    """Read the footers of the files, folders and globs. A file named twice counts once."""
    given = [locations] if isinstance(locations, str | PathLike) else locations
    wanted = list(dict.fromkeys(map(fspath, given)))
    found = {location: storage.find_parquet(location) for location in wanted}
    paths = list(dict.fromkeys(path for paths in found.values() for path in paths))
    if not paths:
        raise HubbubError(f"{', '.join(wanted)}: no Parquet files of reports are there")

    def attempt(path: str) -> ReportFile | BadFileError | None:
        try:
            return inspect(path)
        except BadFileError as error:
            if not skip_bad_files:
                raise BadFileError(f"{error} (--skip-bad-files leaves such files out)") from None
            return error

    inputs, errors = Inputs(), {}
    originals: dict[str, str] = {}
    with ThreadPoolExecutor(_REMOTE_REQUESTS) as pool:
        each = pool.map if any(map(storage.is_remote, paths)) else map
        for path, file in zip(paths, each(attempt, paths), strict=True):
            if isinstance(file, BadFileError):
                errors[path] = str(file)
            elif file is None:
                inputs.ignored[path] = "holds Hubbub's results; `hubbub decode` merges counts"
            elif file.is_stamped and originals.setdefault(file.source.id, path) != path:
                inputs.ignored[path] = f"is a copy of {originals[file.source.id]}"
            else:
                inputs.files.append(file)
    inputs.skip(errors)
    return inputs


def _splits(file: ReportFile) -> Iterator[Split]:
    start = rows = 0
    for end, group_rows in enumerate(file.group_rows, 1):
        rows += group_rows
        if rows and (rows >= _TASK_ROWS or end == len(file.group_rows)):
            yield Split(file.source, range(start, end), rows)
            start, rows = end, 0
