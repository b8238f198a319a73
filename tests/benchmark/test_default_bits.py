import pytest

from metrics import PAPER, STRING, metric


@pytest.mark.parametrize(
    ("epsilon", "bits"),
    [
        ("0.001", 128),
        ("3.75", 128),
        ("3.75000000000000000001", 256),
        ("4.5", 256),
        ("4.50000000000000000001", 512),
        ("5.1", 512),
        ("5.10000000000000000001", 1024),
        ("20", 1024),
    ],
)
def test_the_width_steps_up_exactly_past_each_epsilon(epsilon, bits):
    keys = f"epsilon = {epsilon}\nmemoize = false\nmax_reports = 1"
    assert metric(STRING, keys).scheme.bits == bits


def test_the_papers_parameters_keep_its_width():
    assert metric(STRING, PAPER).scheme.bits == 128
