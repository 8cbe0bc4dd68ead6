"""Where hmmlearn is wrong, the drop-in is right."""

import numpy as np
import pytest
from cases import CASES, FORMS, MIX, OURS, STATES, WIDTH, build, data
from numpy.testing import assert_allclose

from markovite.hmmlearn import hmm, vhmm


class Hooked(hmm.GaussianHMM):
    def _accumulate_sufficient_statistics(self, *arguments):
        super()._accumulate_sufficient_statistics(*arguments)


either_route = pytest.mark.parametrize("cls", [hmm.GaussianHMM, Hooked])


def test_map_decoding_gives_its_paths_log_probability(coins):
    model = hmm.CategoricalHMM.from_model(coins, algorithm="map")
    assert model.decode([[0], [0], [1], [1], [1]])[0] == pytest.approx(-4.694594362)


def test_the_iteration_limit_is_not_convergence():
    given = data("poisson")
    assert not build(OURS, "poisson", n_iter=2, tol=1e-9).fit(*given).monitor_.converged
    assert build(OURS, "poisson", n_iter=500, tol=1e-3).fit(*given).monitor_.converged


def test_aic_counts_each_states_weights_and_nothing_fixed():
    model, given = build(OURS, "mixture-diag", params="wm"), data("mixture-diag")
    parameters = STATES * (MIX - 1) + STATES * MIX * WIDTH
    assert model.aic(*given) == pytest.approx(2 * parameters - 2 * model.score(*given))


@either_route
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1e6, 0), (1, 1e10)])
def test_units_and_offsets_do_not_matter(cls, form, scale, offset, wave):
    model = cls(2, form, random_state=0).fit(wave[:, None] * scale + offset)
    assert_allclose((model.means_ - offset) / scale, [[0], [10]], atol=1e-4)
    assert_allclose(model.covars_ / scale**2, 0.5, rtol=2e-3)


class HookedMixture(hmm.GMMHMM):
    def _accumulate_sufficient_statistics(self, *arguments):
        super()._accumulate_sufficient_statistics(*arguments)


@pytest.mark.parametrize("cls", [hmm.GaussianHMM, Hooked, hmm.GMMHMM, HookedMixture])
def test_distant_states_do_not_raise_the_floor(cls):
    X = np.random.default_rng(0).normal(np.repeat([0, 1e8], 200))[:, None]
    model = cls(2, random_state=0, n_iter=20).fit(X)
    assert_allclose(np.ravel(model.covars_), [X[:200].var(), X[200:].var()], rtol=1e-3)


def test_the_variational_prior_does_not_swamp_small_units(wave):
    fits = [
        vhmm.VariationalGaussianHMM(2, random_state=0).fit(wave[:, None] * s) for s in (1, 1e-4)
    ]
    assert_allclose(fits[1].covars_ * 1e8, fits[0].covars_, rtol=1e-3)


@either_route
@pytest.mark.parametrize("form", FORMS)
def test_an_idle_state_leaves_no_nan(cls, form, wave):
    model = cls(3, form, init_params="st", covars_prior=0, random_state=0)
    model.means_ = [[0], [10], [1000]]
    model.covars_ = np.ones(
        {"diag": (3, 1), "spherical": 3, "full": (3, 1, 1), "tied": (1, 1)}[form]
    )
    model.fit(wave[:, None])
    assert_allclose(model.means_[:2, 0], [0, 10], atol=1e-6)
    assert_allclose(model.transmat_.sum(1), 1)
    assert np.isfinite(model.score(wave[:, None]))


@pytest.mark.parametrize("form", FORMS)
def test_a_component_on_equal_values_stops_at_a_floor(form, caplog):
    X = np.concatenate([np.random.default_rng(0).normal(size=(50, 2)), np.full((10, 2), 9.0)])
    states, mix = (2, 1) if form == "tied" else (1, 2)
    model = hmm.GMMHMM(states, mix, covariance_type=form, n_iter=30, random_state=0).fit(X)
    assert np.isfinite(model.score(X))
    assert "floor" in caplog.text


def test_scaling_does_not_lose_a_state():
    model = hmm.CategoricalHMM(2, implementation="scaling")
    model.startprob_, model.transmat_ = [0.5, 0.5], np.eye(2)
    model.emissionprob_ = [[0.9, 0.1], [0.1, 0.9]]
    X = np.repeat([0, 1], [1000, 2000])[:, None]
    assert model.score(X) == pytest.approx(-2513.999271490)


def test_spherical_covariances_have_a_matrix_for_each_state():
    model = build(OURS, "gaussian-spherical").fit(*data("gaussian-spherical"))
    assert model.covars_.shape == (STATES, WIDTH, WIDTH)


@pytest.mark.parametrize("name", CASES)
def test_bad_input_is_a_value_error(name):
    X, _ = data(name)
    spoilt = X.astype(float)
    spoilt[7, 0] = np.inf
    for verb in "score", "decode", "predict_proba", "fit":
        for arguments in [(spoilt,), (X, [3, 2]), (X, [len(X) + 2, -2]), (X[:0],), ("abc",)]:
            with pytest.raises(ValueError, match=r"X|data|lengths|position 7"):
                getattr(build(OURS, name), verb)(*arguments)
