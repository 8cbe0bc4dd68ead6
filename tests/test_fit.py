"""Fits return a usable model or a clear error."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import markovite as mk


def test_the_default_fit_finds_the_split(wave):
    model = mk.fit(wave, states=2)
    assert_allclose(model.emission.means, [[0], [10]], atol=1e-6)
    assert_allclose(model.emission.variances, 0.5, rtol=1e-3)
    assert list(model.decode([10, 10, 0, 0]).path) == [1, 1, 0, 0]
    report = pickle.loads(pickle.dumps(model)).report
    assert report.converged
    assert report.log_likelihood == pytest.approx(model.score(wave))
    assert report.bic == pytest.approx(report.parameters * np.log(40) - 2 * report.log_likelihood)


@pytest.mark.parametrize("states", [range(1, 4), "1..3"])
def test_the_number_of_states_is_chosen_by_bic(levels, states):
    model = mk.fit(levels.sample(300, seed=0).observations, states)
    assert len(model.states) == 2
    assert [candidate.states for candidate in model.report.candidates] == [1, 2, 3]


@pytest.mark.parametrize(
    ("emission", "found"),
    [
        (mk.Poisson([3, 20]), "rates"),
        (mk.Gaussian([0.0, 4.0], [1, 1]), "means"),
        (mk.Categorical([[0.9, 0.1, 0], [0, 0.1, 0.9]], ["hot", "mild", "wet"]), "probs"),
    ],
)
def test_the_family_suits_the_data(levels, emission, found):
    model = mk.fit(levels.replace(emission=emission).sample(3000, seed=0).observations, 2)
    rows = sorted(getattr(model.emission, found).tolist())
    assert_allclose(rows, sorted(getattr(emission, found).tolist()), atol=0.1, rtol=0.05)


@pytest.mark.parametrize(
    ("data", "symbols"),
    [
        ("GGAAGGCC", ("A", "C", "G")),
        (["GGAA", "GGCC"], ("A", "C", "G")),
        (["up", "up", "down", "up"], ("down", "up")),
        ([["10", "9"], ["9", "9", "10"]], ("9", "10")),
    ],
)
def test_text_is_categorical(data, symbols):
    model = mk.fit(data, 1)
    assert model.emission.symbols == symbols
    assert model.score(data) == pytest.approx(model.report.log_likelihood)


def test_an_idle_state_is_reported(wave):
    guess = mk.HMM(np.full(3, 1 / 3), np.full((3, 3), 1 / 3), mk.Gaussian([0, 10, 1000], [1, 1, 1]))
    with pytest.warns(mk.FitWarning, match="S2 is idle"):
        model = mk.fit(wave, init=guess)
    assert_allclose(model.emission.means[:2, 0], [0, 10], atol=1e-6)


def test_a_constant_column_is_reported(wave):
    with pytest.warns(mk.FitWarning, match="column 1 is constant"):
        model = mk.fit(np.column_stack([wave, np.ones(40)]), 2, covariance="full")
    assert np.isfinite(model.report.log_likelihood)


def test_the_limit_is_not_convergence(levels):
    data = np.random.default_rng(0).normal(5, 4, 200)
    report = mk.fit(data, init=levels, iterations=2).report
    assert (report.stopped, report.converged, report.iterations) == ("iteration limit", False, 2)


def test_partial_starting_values_keep_their_order_and_zeros(wave):
    init = {"means": [10, 0], "transitions": [[1, 0], [0.5, 0.5]]}
    model = mk.fit(wave, init=init)
    assert_allclose(model.emission.means, [[10], [0]], atol=1e-6)
    assert_array_equal(model.transitions[0], [1, 0])


def test_frozen_groups_and_priors(levels, wave, tmp_path):
    levels.save(path := tmp_path / "levels.json")
    model = mk.fit(wave + 1, init=path, freeze=["means", "start"], plain=True, sticky=20)
    assert_array_equal(model.emission.means, levels.emission.means)
    assert_array_equal(model.start, levels.start)
    assert_allclose(model.emission.variances, 1.5, rtol=1e-6)
    assert model.transitions[0, 1] == pytest.approx(1 / 40)
    drawn = mk.fit(wave, init=levels, plain=True, priors={"means": [2, 10], "means_weight": 20})
    assert_allclose(drawn.emission.means, [[1], [10]], atol=1e-6)


def test_a_seed_gives_the_same_bits_on_any_threads(levels):
    data = levels.sample(20_000, seed=0).observations
    assert mk.fit(data, 2, seed=5, threads=1) == mk.fit(data, 2, seed=5, threads=8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "states: say how many"),
        ({"states": 0}, "states: it must be at least 1"),
        ({"states": 2.5}, "states: expected an integer"),
        ({"states": "two"}, "states: "),
        ({"states": range(5, 2)}, "states: "),
        ({"states": 10**6}, "states"),
        ({"states": 2, "emission": "gausian"}, 'did you mean "gaussian"'),
        ({"states": 2, "emission": "poisson"}, "position 0"),
        ({"states": 2, "emission": "poisson", "covariance": "full"}, "is for a Gaussian"),
        ({"states": 2, "start": "fixed"}, "start: "),
        ({"states": 2, "iterations": -1}, "iterations: "),
        ({"states": 2, "seed": -1}, "seed: "),
        ({"states": 2, "freeze": "all"}, "freeze: "),
        ({"states": 2, "priors": {"stiky": 1}}, "priors: "),
        ({"states": 2, "init": {"mean": [0, 1]}}, "init: "),
        ({"states": 3, "init": {"means": [0, 1]}}, "does not agree with init"),
    ],
)
def test_bad_options(wave, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mk.fit(wave, **options)


@pytest.mark.parametrize("form", ["full", "tied"])
def test_variational_bayes_reaches_hmmlearns_posterior(form):
    from hmmlearn.vhmm import VariationalGaussianHMM

    rng = np.random.default_rng(0)
    X = rng.normal(np.repeat([[0, 0], [3, 2]] * 4, 25, axis=0))
    priors = {"means": 1, "means_weight": 2, "scatter": np.eye(2), "scatter_weight": 3}
    ours = mk.fit(X, 2, covariance=form, variational=True, priors=priors, tolerance=1e-12)
    each = () if form == "tied" else (2,)
    theirs = VariationalGaussianHMM(
        2,
        form,
        means_prior=np.ones((2, 2)),
        beta_prior=np.full(2, 2.0),
        dof_prior=np.full(each, 3.0)[()],
        scale_prior=np.broadcast_to(np.eye(2), (*each, 2, 2)).copy(),
        n_iter=500,
        tol=1e-12,
        random_state=0,
    ).fit(X)
    found, order = ours.report.posterior, np.argsort(theirs.means_[:, 0])
    ours_order = np.argsort(ours.emission.means[:, 0])
    assert np.allclose(ours.emission.means[ours_order], theirs.means_[order], atol=1e-5)
    assert np.allclose(found.means_weight[ours_order], theirs.beta_posterior_[order], atol=1e-3)
    # hmmlearn's bound leaves out ln(2 pi) / 2 for each value.
    bound = theirs.monitor_.history[-1] - X.size * np.log(2 * np.pi) / 2
    assert found.lower_bound == pytest.approx(bound, abs=1e-6)


@pytest.mark.parametrize("percent", [1, 100])
def test_values_that_recur_but_for_rounding_make_no_state(percent):
    steps = np.array([-1.0, 0, 1, 0] * 5 + [9, 10, 11, 10] * 5)
    prices = 100 * np.exp(np.cumsum([0, *steps]) / 100)
    model = mk.fit(percent * np.diff(np.log(prices)), 2)
    assert model.emission.means.ravel() * 100 / percent == pytest.approx([0, 10], abs=1e-6)


def test_ample_symbols_may_have_more_states_than_there_are_symbols():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert mk.fit("AAB" * 100, 3).report.warnings == []
