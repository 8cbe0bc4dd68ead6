"""Means that follow covariates or earlier values, and families of a user's own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import markovite as mk

CHAIN = [0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]]


def each(emission, rows):
    return mk.HMM([1], [[1]], emission).score_each(rows, np.ones(len(rows), int))


def test_densities_are_scipys():
    rng = np.random.default_rng(0)
    x, exposure, y = rng.normal(size=(40, 2)), rng.uniform(1, 900, 40), rng.poisson(700, 40)
    linear = 0.3 + x @ [0.5, -1]
    gaussian = mk.GaussianRegression([0.3], [[0.5, -1]], [4], usual=[7, -3])
    assert_allclose(each(gaussian, np.column_stack([y, x])), stats.norm(linear, 2).logpdf(y))
    poisson = mk.PoissonRegression([0.3], [[0.5, -1]], given="exposure", usual=[2, 7, -3])
    expected = stats.poisson(exposure * np.exp(linear)).logpmf(y)
    assert_allclose(each(poisson, np.column_stack([y, exposure, x])), expected)


def test_one_state_is_the_ordinary_regression_in_any_units():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(500, 2))
    design = np.column_stack([np.ones(500), x])
    y, counts = (
        design @ [1, 2, -1] + rng.normal(size=500),
        rng.poisson(np.exp(design @ [1, 0.6, -0.3])),
    )
    frame = pd.DataFrame(
        {"y": y, "n": counts, "day": 1.7e9 + 1e4 * x[:, 0], "dose": 1e-6 * x[:, 1]}
    )
    squares = mk.fit(frame, 1, "y=gaussian:covariates=day+dose", start="free").emission
    assert_allclose(squares.slopes[0] * [1e4, 1e-6], np.linalg.lstsq(design, y)[0][1:], rtol=1e-7)
    rates = mk.fit(frame, 1, "n=poisson:covariates=day+dose", start="free").emission
    root = optimize.root(lambda b: design.T @ (counts - np.exp(design @ b)), [1, 0, 0]).x
    assert_allclose(rates.slopes[0] * [1e4, 1e-6], root[1:], rtol=1e-6)
    copied = mk.fit(
        frame.assign(twin=frame.day, one=1), 1, "y=gaussian:covariates=day+dose+twin+one"
    )
    assert_allclose(copied.emission.variances, squares.variances, rtol=1e-7)
    with pytest.raises(ValueError, match="position 3, column 1: it is missing"):
        mk.fit(frame.assign(day=frame.day.mask(frame.index == 3)), 1, "y=gaussian:covariates=day")


def test_an_autoregression_takes_plain_arrays_and_frames(tmp_path):
    emission = mk.GaussianRegression([0, 3], [[0.7, -0.2], [-0.4, 0.1]], [1, 2], lags=2)
    truth = mk.HMM(*CHAIN, emission)
    y = truth.sample(2000, 2, seed=0).observations
    assert y.shape == (4000, 1)
    model = mk.fit(y, 2, "gaussian:lags=2", lengths=[2000, 2000]).aligned_with(truth)
    assert_allclose(model.emission.slopes, emission.slopes, atol=0.08)
    assert (
        model.score([y[:2000], y[2000:]])
        == model.score(y, [2000, 2000])
        > truth.score(y, [2000, 2000])
    )

    # The first two steps of a sequence are given: they only serve as lags.
    columns = mk.HMM(*CHAIN, emission.replace(lags=None))
    table = np.column_stack([y[2:50], y[1:49], y[:48]])
    rows = np.vstack([np.full((2, 3), np.nan), table])
    assert truth.score(y[:50]) == pytest.approx(columns.score(rows), rel=1e-12)

    frame = pd.DataFrame({"id": np.tile([0, 1], 2000), "y": y.reshape(2, -1).T.ravel()})
    named = mk.fit(frame, 2, "y=gaussian:lags=2", by="id")
    assert named.columns == ("y", "lag1(y)", "lag2(y)")
    assert named.report.log_likelihood == pytest.approx(model.score(y, [2000, 2000]))
    named.save(tmp_path / "model.json")
    assert mk.load(tmp_path / "model.json").score(frame, by="id") == named.report.log_likelihood
    assert (
        mk.fit(frame, init=named, by="id").report.log_likelihood
        >= named.report.log_likelihood - 1e-3
    )


class Rayleigh(mk.Law, name="wind"):
    parameters = {"scale": "scale"}  # noqa: RUF012
    support = "positive"

    def log_density(self, x, scale):
        return np.log(x / scale**2) - (x / scale) ** 2 / 2

    def statistics(self, x, scale):
        return [x**2]

    def estimate(self, means, scale):
        return [np.sqrt(means[0] / 2)]

    def quantile(self, share, scale):
        return scale * np.sqrt(-2 * np.log1p(-share))


def test_a_family_of_your_own_is_fitted_like_any_other(tmp_path):
    own = mk.Emission("zero-inflated-wind", scale=[1, 5], zero_probs=[0.2, 0.05])
    assert_allclose(
        each(mk.Emission("wind", scale=[2]), [1, 3.0]), stats.rayleigh(0, 2).logpdf([1, 3])
    )
    truth = mk.HMM(*CHAIN, mk.Product([own, mk.Poisson([2, 4])]))
    data = truth.sample(3000, seed=0).observations
    data[::7, 0] = np.nan
    model = mk.fit(data, 2, "zero-inflated-wind,poisson")
    assert_allclose(model.emission.parts[0].scale, [1, 5], rtol=0.05)
    assert np.diff(mk.fit(data, init=truth, plain=True).report.history).min() > -1e-9
    model.save(tmp_path / "model.json")
    assert mk.load(tmp_path / "model.json") == model
    long = np.tile(data, (30, 1))
    assert model.score(long, threads=1) == model.score(long, threads=4)
    with pytest.raises(ValueError, match="position 1, column 0: -1 is not a positive"):
        model.score([[1, 1], [-1, 1]])


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_fault_in_your_own_family_is_an_error():
    with pytest.raises(NameError, match="sigma"):

        class Slip(Rayleigh, name="slip"):
            def statistics(self, x, scale):
                return [x / sigma]  # noqa: F821

    with pytest.raises(ValueError, match="is taken"):

        class Taken(Rayleigh, name="gamma"):
            pass

    class Fussy(Rayleigh, name="fussy"):
        def log_density(self, x, scale):
            if (x > 50).any():
                raise OverflowError
            return np.log(9 - x) + 0 * scale

        def quantile(self, share, scale):
            return np.nan

    model = mk.HMM(*CHAIN, mk.Emission("fussy", scale=[1, 2]))
    for bad in 10.0, 60.0:
        with pytest.raises(ValueError, match="position 2, column 0: fussy's log-density is NaN"):
            model.decode([1, 2, bad, 3])
    with pytest.raises(ValueError, match="needs a quantile"):
        model.sample(5)
