"""Runs the commands and snippets of each page, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)(.*)\n((?:.*\n)*?)```$", re.MULTILINE)


def run(folder, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HOME": str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path):
    snippets = []
    for language, marks, code in FENCE.findall(page.read_text(encoding="utf-8")):
        if named := re.search(r'title="(.+)"', marks):
            (tmp_path / named[1]).write_text(code, encoding="utf-8")
        elif language == "python" and "skip" in marks:
            compile(code, page.name, "exec")
        elif language == "python":
            snippets.append(code)
        elif language == "sh" and "skip" not in marks:
            run(tmp_path, "bash", "-euc", code)
    if snippets:
        run(tmp_path, sys.executable, "-c", "\n".join(snippets))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
