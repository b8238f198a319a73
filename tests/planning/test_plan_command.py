import json
import subprocess
import sys

import pytest

from hubbub_client import Registry
from metrics import FRESH, STRING, registry_text

KINDS = {
    "string": ["--candidates", "5,000"],
    "category": ["--categories", "light, dark"],
    "boolean": ["--kind", "boolean"],
    "histogram": ["--edges", "-1,2.5,1e3"],
    "joint": ["--field", "os=mac,linux", "--field", "screen size=3"],
    "discover": ["--alphabet", 'abc"', "--max-length", 12],
}


def plan(hubbub, *arguments):
    return json.loads(hubbub("plan", *arguments, "--json").stdout)["metrics"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_printed_entry_loads_and_gives_the_same_plan(hubbub, tmp_path, kind):
    question = ("--clients", "1e6", "--share", "0.5%", *KINDS[kind])
    printed = hubbub("plan", *question, "--metric", "m").stdout
    registry = tmp_path / "metrics.toml"
    registry.write_text(printed[printed.index("[metrics.m]") :])
    assert Registry.load(registry)["m"].scheme.kind == kind

    first = plan(hubbub, *question)["planned"]
    listed = KINDS[kind] if kind == "string" else ()
    second = plan(hubbub, "--registry", registry, *question[:4], *listed)["m"]
    assert first["smallest_detectable_share"] == second["smallest_detectable_share"] <= 0.005
    assert not first["crowd_too_small"]


def test_a_setting_is_memoized_at_no_cost_in_accuracy(hubbub):
    question = ("--clients", 10**5, "--epsilon", 1)
    event = plan(hubbub, *question, "--max-reports", 12)["planned"]
    setting = plan(hubbub, *question, "--epsilon-permanent", 2, "--max-values", 3)["planned"]
    assert (event["epsilon_lifetime"], setting["epsilon_lifetime"]) == pytest.approx((12, 6))
    assert setting["std_error"] == pytest.approx(event["std_error"], rel=1e-4)


@pytest.mark.parametrize("share", [(), ("--share", 0.005)])
def test_it_says_when_the_crowd_is_too_small_and_what_would_do(hubbub, share):
    question = ("--epsilon", 1, *share)
    assert hubbub("plan", "--clients", 800, *question).stdout.startswith("The crowd is too small")
    needed = plan(hubbub, "--clients", 800, *question)["planned"]["clients_needed"]
    assert "too small" not in hubbub("plan", "--clients", needed, *question).stdout


def test_a_registrys_candidates_are_counted(hubbub, tmp_path):
    registry = tmp_path / "metrics.toml"
    registry.write_text(registry_text(STRING, FRESH, 'candidates = "list.txt"'))
    question = ("--registry", registry, "--clients", 1000)
    supposed = plan(hubbub, *question, "--candidates", 3)
    assert plan(hubbub, *question) != supposed
    (tmp_path / "list.txt").write_text("a\nb\nc\n")
    assert plan(hubbub, *question) == supposed
    assert "too small to show a share of 10.0% in: m" in hubbub("plan", *question).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--clients 100", "give two of"),
        ("--clients 1,5 --epsilon 1", "not a whole number"),
        ("--clients 1e13 --epsilon 1", "not in the range"),
        ("--clients 100 --share 5", "not a share from 0 to 1"),
        ("--clients 100 --share nan", "not a share from 0 to 1"),
        ("--clients 100 --epsilon nan", "is not a number"),
        ("--clients 100 --epsilon 0", "not in the range 0.001 to 20"),
        ("--clients 10 --share 0.1%", "the crowd is too small"),
        ("--epsilon 0.01 --share 1e-9", "cannot show so small a share"),
        ("--clients 100 --epsilon 1 --kind joint", "needs --field"),
        ("--clients 100 --epsilon 1 --kind boolean --edges 1", "is for a histogram"),
        ("--clients 100 --epsilon 1 --edges 1;2", "takes numbers"),
        ("--clients 100 --epsilon 1 --edges 2,1", "each above the one before"),
        ("--clients 100 --epsilon 1 --categories 99999999999", "the limit is 8,191"),
        ("--clients 100 --epsilon 1 --field a=100 --field b=100", "needs 10,001 slots"),
        ("--clients 100 --epsilon 1 --field a=2 --field a=2", "a new name"),
        ("--clients 100 --epsilon 1 --max-values 2", "go together"),
        ("--clients 100 --epsilon 2 --epsilon-permanent 1 --max-values 2", "greater than epsilon"),
        ("--clients 100 --epsilon 1 --alphabet ab --max-length 4 --length 0", "--length"),
        ("--clients 100 --epsilon 1 --metric a]b", "a name is a letter"),
    ],
)
def test_a_bad_question_is_told_why(hubbub, arguments, message):
    assert message in hubbub("plan", *arguments.split(), fails=True).stderr


def test_planning_loads_no_heavy_library():
    arguments = ["-X", "importtime", "-m", "hubbub_cli", "plan", "--clients=1e6", "--share=1%"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    assert "planning" in done.stderr
    assert "numpy" not in done.stderr
