"""Inference on bare tables, against an enumeration of all paths."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import markovite as mk

STATES = 3


def enumerate_paths(start, moves, scores):
    steps = np.arange(len(scores))
    moves = np.broadcast_to(moves, (len(scores) - 1, STATES, STATES))
    paths = np.array(list(product(range(STATES), repeat=len(scores))))
    logs = start[paths[:, 0]] + scores[steps, paths].sum(1)
    return paths, logs + moves[steps[:-1], paths[:, :-1], paths[:, 1:]].sum(1)


def tables(seed, steps, per_step):
    rng = np.random.default_rng(seed)
    moves = rng.normal(0, 3, (steps - 1, STATES, STATES) if per_step else (STATES, STATES))
    moves[..., 0, 1] = -np.inf
    return rng.normal(50, 3, STATES), moves, rng.normal(-800, 3, (steps, STATES))


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("steps", [1, 2, 6])
def test_unnormalised_scores(steps, per_step):
    given = tables(steps, steps, per_step)
    paths, logs = enumerate_paths(*given)
    total = np.logaddexp.reduce(logs)
    assert mk.infer.score(*given) == approx(total, rel=1e-12)
    best = mk.infer.decode(*given)
    assert_array_equal(best.path, paths[logs.argmax()])
    assert best.log_probability == approx(logs.max(), rel=1e-12)
    smoothed = np.tensordot(np.exp(logs - total), np.eye(STATES)[paths], 1)
    assert_allclose(mk.infer.smooth(*given), smoothed, atol=1e-9)
    assert_allclose(mk.infer.filter(*given)[-1], smoothed[-1], atol=1e-9)
    assert_array_equal(mk.infer.decode(*given, method="posterior").path, smoothed.argmax(1))


def test_many_sequences_with_a_matrix_a_step():
    start, _, _ = tables(0, 2, True)
    _, moves, scores = zip(
        *(tables(seed, n, True) for seed, n in enumerate([4, 1, 7])), strict=True
    )
    expected = [mk.infer.score(start, *pair) for pair in zip(moves, scores, strict=True)]
    assert_allclose(mk.infer.score_each(start, moves, scores), expected)
    joined = np.concatenate(moves), np.concatenate(scores), [4, 1, 7]
    assert_allclose(mk.infer.score_each(start, *joined), expected)
    stacked = np.stack([moves[2]] * 2), np.stack([scores[2]] * 2)
    assert_allclose(mk.infer.score_each(start, *stacked), [expected[2]] * 2)


@pytest.mark.parametrize(
    ("start", "moves", "scores", "message"),
    [
        ([0, np.nan], np.zeros((2, 2)), np.zeros((3, 2)), r"log_start\[1\]"),
        ([0, 0], np.zeros((2, 3)), np.zeros((3, 2)), r"log_transitions: expected shape \(2, 2\)"),
        ([0, 0], np.zeros((3, 2, 2)), np.zeros((3, 2)), "expected 2 matrices"),
        ([0, 0], np.full((2, 2, 2), np.nan), np.zeros((3, 2)), "log_transitions"),
        ([0, 0], np.zeros((2, 2)), np.zeros((3, 4)), "log_scores: it has 4 columns"),
        ([0, 0], np.zeros((2, 2)), [[0, 0], [0, np.inf]], "position 1, column 1"),
    ],
)
def test_bad_tables(start, moves, scores, message):
    with pytest.raises(ValueError, match=message):
        mk.infer.score(start, moves, scores)
