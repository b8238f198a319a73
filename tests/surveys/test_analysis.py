import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hubbub_aggregator.survey import PRESETS, Respondents, analyze, estimate
from hubbub_aggregator.survey.analysis import MAX_SEGMENTS
from hubbub_client import HubbubError

DIE = PRESETS["die"]


def asked(random, traits):
    return random.random(len(traits)) < DIE.yes_share(traits)


@pytest.mark.parametrize(
    "answers",
    [
        [1, 0, None, 1],
        [True, False, np.nan, True],
        ["Yes", "no ", "NA", "TRUE"],
        ["y", 0, "", True],
        pd.Series([True, False, pd.NA, True], dtype="boolean"),
        pd.Series([1, 0, pd.NA, 1], dtype="Int64"),
        pd.Series(["Yes", "No", pd.NA, "Yes"], dtype="string"),
        pd.Series(["Yes", "No", None, "Yes"], dtype="category"),
    ],
)
def test_answers_may_be_any_kind_of_column(answers):
    found = analyze(DIE, Respondents(answers))
    assert (found.overall.sample.yes, found.overall.sample.total) == (2, 3)
    assert found.left_out.missing == 1


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"answers": [1, 2]}, r"answers\[1\] is not yes"),
        ({"answers": ["yes", "maybe"]}, r"answers\[1\] is not yes"),
        ({"answers": [[1, 0]]}, "one column"),
        ({"answers": []}, "no answers"),
        ({"answers": [None, None]}, "no answers to use; missing: 2"),
        ({"weights": [1, -1]}, r"weights\[1\] is negative"),
        ({"weights": [1, "heavy"]}, r"weights\[1\] is not a number"),
        ({"weights": [np.inf, 1]}, r"weights\[0\] is infinite"),
        ({"counts": [1, 0.5]}, "whole numbers"),
        ({"segments": ["a"]}, "segments has 1 entries, not 2"),
        ({"covariates": {"age": [30, "thirty"]}}, r"age\[1\] is not a number"),
        ({"direct": [None, None]}, "nobody answered the direct question"),
    ],
)
def test_bad_columns_are_refused_by_name_and_place(columns, cause):
    with pytest.raises(HubbubError, match=cause):
        analyze(DIE, Respondents(**{"answers": [1, 0]} | columns))


@pytest.mark.parametrize("weight", [1e-200, 3, 1e200])
def test_equal_weights_change_nothing(weight):
    found = analyze(DIE, Respondents([1] * 8 + [0] * 12, weights=[weight] * 20)).overall
    plain = estimate(DIE, yes=8, total=20)
    for figure in ("estimate", "std_error", "low", "high"):
        assert getattr(found, figure) == pytest.approx(getattr(plain, figure))


def test_weights_give_the_weighted_mean_and_its_linearised_error():
    answers, weights = np.array([1, 0, 0, 1, 0]), np.array([3, 1, 2, 0.5, 1])
    share = np.average(answers, weights=weights)
    found = analyze(DIE, Respondents([*answers, 1, 1], weights=[*weights, 0, None]))
    assert found.overall.estimate == pytest.approx((share - 1 / 6) * 1.5)
    error = np.linalg.norm(weights * (answers - share)) / weights.sum()
    assert found.overall.std_error == pytest.approx(error * 1.5)
    assert found.left_out.no_weight == 2


def test_weighted_intervals_cover_when_the_sample_is_skewed():
    """Fails a true 95% interval once in a million seeds."""
    random, trials, covered = np.random.default_rng(0), 1000, 0
    is_rare = np.arange(120) < 20  # half of the population, and a sixth of the sample
    for _ in range(trials):
        answers = asked(random, random.random(120) < np.where(is_rare, 0.7, 0.1))
        found = analyze(DIE, Respondents(answers, weights=np.where(is_rare, 5, 1))).overall
        covered += found.low <= 0.4 <= found.high
    assert covered >= stats.binom.ppf(1e-6, trials, 0.95)


def test_tabulated_rows_equal_the_rows_that_they_stand_for():
    columns = {"answers": [1, 0, 1, 0], "weights": [1, 2, 3, 1], "segments": [*"aabb"]}
    counts = [5, 9, 4, 7]
    short = analyze(DIE, Respondents(**columns, counts=counts))
    long = analyze(DIE, Respondents(**{n: np.repeat(c, counts) for n, c in columns.items()}))
    assert short.overall.sample.total == 25
    assert short.overall.high == pytest.approx(long.overall.high)
    assert short.differences["a", "b"] == pytest.approx(long.differences["a", "b"])


def test_segments_are_estimated_apart_in_natural_order():
    segments = pd.Series(["10", "10", "10", "9", "9", pd.NA, "silent"], dtype="string")
    found = analyze(DIE, Respondents([1, 1, 0, 1, 0, 1, None], segments=segments))
    assert [*found.segments] == ["9", "10", "silent", None]
    assert found.segments["silent"] is None
    assert found.segments["10"].estimate == pytest.approx(0.75)
    assert [*found.differences] == [("9", "10")]
    assert found.differences["9", "10"].difference == pytest.approx(-0.25)


def test_numeric_segments_keep_their_names_when_one_is_missing():
    found = analyze(DIE, Respondents([1, 1, 1], segments=pd.Series([2, 10, None])))
    assert [*found.segments] == ["2", "10", None]


def test_many_segments_are_each_compared_with_the_largest():
    found = analyze(DIE, Respondents([1] * 9, segments=[*"abcdefghc"]))
    assert [*found.differences] == [(label, "c") for label in "abdefgh"]


def test_too_many_segments_are_refused():
    with pytest.raises(HubbubError, match="the limit is 5,000"):
        analyze(DIE, Respondents(np.ones(MAX_SEGMENTS + 1), segments=range(MAX_SEGMENTS + 1)))


def test_those_who_failed_or_skipped_the_check_are_analysed_apart():
    found = analyze(DIE, Respondents([1, 1, 0, 0, 0], passed=[1, 1, 1, 0, None]))
    groups = (found.overall, found.failed_check.other, found.passed_or_failed)
    assert [(group.sample.yes, group.sample.total) for group in groups] == [(2, 3), (0, 2), (2, 5)]
    assert found.failed_check.difference.difference == pytest.approx(1)


def test_a_direct_question_to_the_same_people_is_compared_in_pairs():
    random = np.random.default_rng(0)
    traits = random.random(500) < 0.4
    answers, direct = asked(random, traits), traits & (random.random(500) < 0.8)
    each = DIE.rate(answers) - direct
    gap = analyze(DIE, Respondents(answers, direct=direct)).direct.difference
    assert (gap.difference, gap.std_error) == pytest.approx((each.mean(), each.std() / 500**0.5))


def test_a_direct_question_to_other_people_is_independent_and_needs_no_check():
    nothing = [None] * 4
    arms = Respondents(
        [1, 1, 0, 0, *nothing], passed=[1] * 4 + nothing, direct=[*nothing, 1, 0, 0, 0]
    )
    found = analyze(DIE, arms)
    assert found.direct.other.estimate == 0.25
    errors = (found.overall.std_error, found.direct.other.std_error)
    assert found.direct.difference.std_error == pytest.approx(np.hypot(*errors))
