import pytest

from pipeline.samples import REGISTRY_TEXT


@pytest.fixture
def registry_file(tmp_path):
    (tmp_path / "sites.txt").write_text("a.org\nb.org\nc.org\n")
    (tmp_path / "metrics.toml").write_text(REGISTRY_TEXT)
    return tmp_path / "metrics.toml"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def aggregate(hubbub, registry_file, out):
    def run(*arguments, out=out, fails=False):
        options = ("--registry", registry_file, "--out", out)
        return hubbub("aggregate", *options, *arguments, fails=fails)

    return run


@pytest.fixture
def decode(hubbub, registry_file, out):
    def run(*paths, out=out, fails=False):
        return hubbub("decode", *paths, "--registry", registry_file, "--out", out, fails=fails)

    return run
