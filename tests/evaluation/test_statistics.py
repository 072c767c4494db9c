import random
from itertools import combinations
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqldojo_adapters.evaluation.statistics import pass_at_k, solve_interval

tasks = st.lists(st.lists(st.booleans(), min_size=3, max_size=7), min_size=1, max_size=6)


def counts(outcomes):
    return [(sum(task), len(task)) for task in outcomes]


def one_each(solved, total):
    return [(1, 1)] * solved + [(0, 1)] * (total - solved)


# From SciPy: binomtest(solved, total).proportion_ci(method="wilson").
@pytest.mark.parametrize(
    ("solved", "total", "interval"),
    [
        (0, 20, (0.0, 0.161125)),
        (1, 29, (0.006113, 0.171755)),
        (3, 7, (0.15822, 0.749542)),
        (81, 263, (0.255289, 0.36621)),
        (788, 972, (0.784867, 0.834086)),
        (5, 5, (0.565518, 1.0)),
    ],
)
def test_one_sample_a_task_gives_wilsons_interval(solved, total, interval):
    assert solve_interval(one_each(solved, total)) == pytest.approx(interval, abs=1e-6)


def test_samples_that_always_agree_add_no_certainty():
    assert solve_interval([(8, 8)] * 3 + [(0, 8)] * 7) == pytest.approx(solve_interval(one_each(3, 10)))
    assert solve_interval([(0, 8)] * 10) == pytest.approx(solve_interval(one_each(0, 10)))


def test_samples_of_tasks_that_are_all_alike_count_in_full():
    assert solve_interval([(2, 8)] * 10) == pytest.approx(solve_interval(one_each(20, 80)))


@pytest.mark.parametrize("shape", [(0.2, 0.6), (1, 1), (20, 10)], ids=["polarised", "spread", "alike"])
def test_the_interval_holds_the_true_rate_about_95_times_in_100(shape):
    draw, truth = random.Random(0), shape[0] / sum(shape)
    hits = 0
    for _ in range(500):
        chances = [draw.betavariate(*shape) for _ in range(40)]
        low, high = solve_interval([(sum(draw.random() < p for _ in range(6)), 6) for p in chances])
        hits += low <= truth <= high
    assert 0.92 <= hits / 500 <= 0.98


@given(tasks)
def test_the_interval_holds_the_observed_rate(outcomes):
    low, high = solve_interval(counts(outcomes))
    assert 0 <= low <= sum(map(sum, outcomes)) / sum(map(len, outcomes)) <= high <= 1
    assert low < high


@given(tasks, st.integers(1, 3))
def test_pass_at_k_is_the_mean_over_every_choice_of_k_samples(outcomes, k):
    by_enumeration = mean(mean(map(any, combinations(task, k))) for task in outcomes)
    assert pass_at_k(counts(outcomes), k) == pytest.approx(by_enumeration)
