import pytest

from metrics import PAPER, STRING, metric


@pytest.mark.parametrize(
    ("epsilon", "bits"),
    [
        ("0.001", 128),
        ("3.46573590279972654708", 128),  # just under ln 32, by less than a float can tell
        ("3.46573590279972654709", 256),
        ("4", 256),
        ("5", 640),
        ("6", 1664),
        ("20", 2048),
    ],
)
def test_the_width_grows_with_epsilon_in_exact_steps(epsilon, bits):
    keys = f"epsilon = {epsilon}\nmemoize = false\nmax_reports = 1"
    assert metric(STRING, keys).scheme.bits == bits


def test_the_papers_parameters_keep_its_width():
    assert metric(STRING, PAPER).scheme.bits == 128
