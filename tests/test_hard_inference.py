"""Small inputs on which HMM libraries go wrong."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import markovite as mk

OPPOSED = mk.Categorical([[0.9, 0.1], [0.1, 0.9]])


def stuck(emission, start=(0.5, 0.5)):
    return mk.HMM(start, np.eye(2), emission)


def runs(*pairs):
    return np.concatenate([np.full(count, symbol) for count, symbol in pairs])


def assert_always_in(state, model, data):
    assert (model.decode(data).path == state).all()
    assert_allclose(model.smooth(data)[:, state], 1, atol=1e-9)


def test_an_outlier(levels):
    assert levels.score([0, 1, 60, 10]) == approx(-1257.382207438, abs=1e-9)


def test_the_best_state_is_out_of_reach():
    moves = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]
    model = mk.HMM([1, 0, 0], moves, mk.Gaussian([0, 40, 80], [1, 1, 1]))
    assert model.score([0, 80, 80]) == approx(-804.143109961, abs=1e-9)
    assert list(model.decode([0, 80, 80]).path) == [0, 1, 2]


def test_a_state_falls_far_behind_and_then_wins():
    model, data = stuck(OPPOSED), runs((1000, 0), (2000, 1))
    assert model.score(data) == approx(-2513.999271490, abs=1e-8)
    assert_always_in(1, model, data)


def test_a_state_that_cannot_be_entered_again_wins():
    model = mk.HMM([1, 0], [[0.99, 0.01], [0, 1]], OPPOSED)
    data = runs((1000, 1), (2000, 0))
    assert model.score(data) == approx(-2543.445818110, abs=1e-8)
    assert model.filter(data)[-1, 0] == approx(0.998737, abs=1e-6)
    assert model.smooth(data)[-1, 0] == approx(0.998737, abs=1e-6)


def test_a_chain_that_never_forgets():
    zeros = np.array([0.5, 0.49999, 0.50001])
    emission = mk.Categorical(np.column_stack([zeros, 1 - zeros]))
    model = mk.HMM([0.6, 0.3, 0.1], np.roll(np.eye(3), 1, axis=1), emission)
    data = np.resize([0, 1, 1], 300_001)
    assert model.score(data) == approx(-207943.044751575, rel=1e-12)
    assert_allclose(model.smooth(data)[0], [0.098921, 0.000906, 0.900173], atol=1e-6)


def test_both_passes_lose_the_winner():
    model, data = stuck(OPPOSED), runs((400, 0), (1000, 1), (400, 0))
    assert model.score(data) == approx(-1948.121737234, abs=1e-8)
    assert_always_in(1, model, data)


def test_only_the_loser_can_emit_the_last_symbol():
    model = stuck(mk.Categorical([[0.9, 0.1, 0], [0.1, 0.8, 0.1]]))
    assert model.score(runs((400, 0), (1, 2))) == approx(-924.029769471, abs=1e-8)


def test_a_gap_past_a_32_bit_exponent():
    model, data = stuck(mk.Gaussian([0, 1e5], [1, 1])), [0, 1e5, 1e5]
    assert model.score(data) == approx(-5000000003.44996, abs=1e-5)
    assert_always_in(1, model, data)


def test_tiny_transitions():
    moves = [[1, 1e-200, 0], [0, 1, 1e-200], [0, 0, 1]]
    model = mk.HMM([1, 0, 0], moves, mk.Categorical([[1, 0], [1, 0], [0, 1]], "ab"))
    assert model.score("aab") == approx(-921.034037198, abs=1e-9)
    assert list(model.decode("aab").path) == [0, 1, 2]


def test_a_guessed_start_dies():
    model = stuck(mk.Categorical([[0.1, 0.9], [1, 0]]), start=[1, 0])
    data = np.tile(runs((999, 0), (1, 1)), 100)
    assert model.score(data) == approx(-230038.786841671, rel=1e-12)
    assert_always_in(0, model, data)


def test_a_hundred_million_steps_do_not_drift(coins):
    best = coins.decode(np.zeros(100_000_000, np.uint8))
    assert best.log_probability == approx(-46203546.547, abs=1e-3)


@pytest.mark.parametrize("verb", ["decode", "smooth", "filter"])
def test_impossible_data(coins, verb):
    assert coins.score([0, 2, 1]) == -np.inf
    with pytest.raises(mk.ImpossibleDataError, match=r"^sequence 1, position 1: ") as caught:
        getattr(coins, verb)([[0, 1], [0, 2, 1]])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.sequence, error.position, error.row) == (1, 1, 3)


@pytest.mark.parametrize("symbol", [3, -1, 0.5, 2**40])
def test_a_symbol_that_the_model_lacks(coins, symbol):
    with pytest.raises(ValueError, match=f"position 1.*{symbol}"):
        coins.score([0, symbol, 1])


def test_individually_likeliest_states(coins):
    path, log_probability = coins.decode([0, 0, 1, 1, 1], method="posterior")
    assert list(path) == [0, 0, 1, 1, 1]
    assert log_probability == approx(-4.694594362, abs=1e-9)


@pytest.mark.parametrize("lengths", [[3, 2], [8, -2], [6, 0], [2.5, 3.5], [], 6, [[3, 3]], "33"])
def test_lengths_that_do_not_fit(coins, lengths):
    with pytest.raises(ValueError, match=r"^lengths"):
        coins.score([0, 1, 0, 1, 0, 1], lengths)


def test_faults_are_placed(levels):
    with pytest.raises(ValueError, match=r"sequence 0, position 2, column 0: .*inf"):
        levels.score([0, 1, np.inf])
    with pytest.raises(ValueError, match=r"transitions\[1\]: .*1\.1"):
        levels.replace(transitions=[[0.5, 0.5], [0.5, 0.6]])
    with pytest.raises(ValueError, match=r"covariances\[1\]: .*positive definite"):
        mk.Gaussian(np.zeros((2, 2)), covariances=[np.eye(2), [[1, 2], [2, 1]]])
