import pytest

from apps import all_kinds, quick_folder
from hubbub_client import Registry
from hubbub_pipelines.collector import Collector
from servers import serving


@pytest.fixture
def folder(monkeypatch):
    monkeypatch.setattr("hubbub_pipelines.collector.folder.SPARE_BYTES", 0)
    with quick_folder() as folder:
        yield folder


@pytest.fixture
def out(folder):
    return folder / "out"


@pytest.fixture
def registry_file(folder):
    (folder / "metrics.toml").write_text(all_kinds())
    return folder / "metrics.toml"


@pytest.fixture
def registry(registry_file):
    return Registry.load(registry_file)


@pytest.fixture
def collector(registry, out):
    return Collector(registry, out)


@pytest.fixture
def url(collector):
    with serving(collector) as url:
        yield url
