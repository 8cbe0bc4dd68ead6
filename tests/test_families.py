"""Every family against SciPy, through the model file, and as users fit it."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import markovite as mk
from markovite.hmmlearn import hmm, vhmm

CHAIN = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
QUANTILES = [1e-9, 1e-4, 0.02, 0.3, 0.5, 0.8, 0.999, 1 - 1e-9]


def negative_binomial(mean, size):
    return stats.nbinom(size, size / (size + mean))


def log_normal(mean, deviation):
    return stats.lognorm(deviation, scale=np.exp(mean))


# A family, SciPy's distribution with the same parameters, and some sets of them.
LAWS = [
    (
        mk.StudentT,
        lambda location, scale, degrees: stats.t(degrees, location, scale),
        [(1, 2, 0.7), (-1e6, 1e-2, 4), (0, 1, 300), (0, 3, 1e7)],
    ),
    (mk.Gamma, lambda a, s: stats.gamma(a, scale=s), [(0.05, 2), (3, 1e-5), (2e4, 7)]),
    (mk.LogNormal, log_normal, [(0, 1), (-20, 0.01), (30, 4)]),
    (mk.Exponential, lambda rate: stats.expon(scale=1 / rate), [(2,), (1e-9,)]),
    (mk.Beta, stats.beta, [(0.3, 0.9), (2, 5), (4e3, 9e3), (1, 1e6)]),
    (mk.VonMises, lambda m, k: stats.vonmises(k, m), [(0, 1e-3), (2.5, 2), (-1, 40), (0.3, 5e3)]),
    (mk.Bernoulli, stats.bernoulli, [(0.3,), (1e-7,)]),
    (mk.Binomial, lambda p, n: stats.binom(n, p), [(0.3, 10), (0.9, 700), (1e-3, 10**5)]),
    (
        mk.BetaBinomial,
        lambda a, b, n: stats.betabinom(n, a, b),
        [(0.3, 0.5, 10), (2, 9.5, 3000), (800, 500, 40)],
    ),
    (mk.NegativeBinomial, negative_binomial, [(3, 0.2), (900, 6.5), (20, 1e4), (1e5, 2)]),
    (lambda rates: mk.Poisson(rates, exposure=2), lambda r: stats.poisson(2 * r), [(4,), (3e3,)]),
]
CASES = [(family, scipy, values) for family, scipy, sets in LAWS for values in sets]


def one_state(family, values, **keywords):
    counted = family in (mk.Binomial, mk.BetaBinomial)
    parameters = [[value] for value in values[: -1 if counted else None]]
    return family(*parameters, *(values[-1:] if counted else ()), **keywords)


def log_densities(emission, rows):
    model = mk.HMM([1], [[1]], emission)
    return model.score_each(np.asarray(rows, float), np.ones(len(rows), int))


def logs_of(law, x):
    return law.logpmf(x) if hasattr(law.dist, "pmf") else law.logpdf(x)


def points_of(law):
    x = law.ppf(QUANTILES)
    return x[x < 1] if law.dist.name == "beta" else x


@pytest.mark.parametrize(("family", "scipy", "values"), CASES)
def test_densities_are_scipys(family, scipy, values):
    emission, law = one_state(family, values), scipy(*values)
    x = points_of(law)
    assert_allclose(log_densities(emission, x), logs_of(law, x), rtol=1e-9, atol=2e-8)
    # A block of only small counts is read from a table.
    assert_allclose(log_densities(emission, x[:2]), logs_of(law, x[:2]), rtol=1e-9, atol=2e-8)


@pytest.mark.parametrize(("family", "scipy", "values"), CASES)
def test_distribution_functions_and_means_are_scipys(family, scipy, values):
    emission, law = one_state(family, values), scipy(*values)
    x = points_of(law)
    if family is mk.VonMises:
        x = np.linspace(-3.1, 3.1, 63)
        # SciPy's own is an approximation from a concentration of 50 on.
        expected = [integral(law.pdf, -np.pi, end, values[0]) for end in x]
    else:
        expected = law.cdf(x)
    assert_allclose(emission.cdf(x)[:, 0], expected, rtol=1e-7, atol=1e-9)
    if np.isfinite(law.mean()):
        assert emission.mean()[0, 0] == pytest.approx(law.mean(), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("shapes", [(900, 700), (2, 4000), (4000, 2), (0.01, 0.02), (1e-6, 50)])
def test_a_beta_binomial_of_many_trials_keeps_both_tails(shapes):
    x = np.arange(5001)
    expected = np.cumsum(stats.betabinom(5000, *shapes).pmf(x))
    found = mk.BetaBinomial([shapes[0]], [shapes[1]], 5000).cdf(x)[:, 0]
    lower = x < 2500
    assert_allclose(found[lower], expected[lower], rtol=1e-8, atol=1e-290)
    assert_allclose(found, expected, rtol=0, atol=1e-9)


def integral(density, low, high, peak):
    from scipy.integrate import quad

    return quad(density, low, high, points=[peak] if low < peak < high else None, epsabs=1e-12)[0]


def test_extra_zeros_and_amounts_from_a_column():
    x = np.array([0, 0.5, 4])
    found = log_densities(mk.Gamma([2], [3], zero_probs=[0.2]), x)
    assert_allclose(np.exp(found), [0.2, *0.8 * stats.gamma(2, scale=3).pdf(x[1:])])

    rows = np.array([[0, 2], [3, 7], [0, 0], [500, 900]])
    k, n = rows.T
    for emission, law in [
        (mk.Binomial([0.4], given="trials", zero_probs=[0.1]), stats.binom(n, 0.4)),
        (mk.BetaBinomial([2], [3], given="trials", zero_probs=[0.1]), stats.betabinom(n, 2, 3)),
        (mk.Poisson([0.6], given="exposure", zero_probs=[0.1]), stats.poisson(0.6 * n)),
        (
            mk.NegativeBinomial([0.6], [3], given="exposure", zero_probs=[0.1]),
            negative_binomial(0.6 * n, 3),
        ),
    ]:
        assert_allclose(np.exp(log_densities(emission, rows)), 0.9 * law.pmf(k) + 0.1 * (k == 0))


def test_a_partly_observed_row_has_the_marginal_density():
    matrix = np.array([[2, 0.6, -0.5], [0.6, 1, 0.3], [-0.5, 0.3, 3]])
    means, row = np.array([1.0, -2, 4]), np.array([0.3, -1, 7])
    for seen in ([0, 1], [0, 2], [2], [0, 1, 2]):
        holed = np.where(np.isin(range(3), seen), row, np.nan)
        expected = stats.multivariate_normal(means[seen], matrix[np.ix_(seen, seen)])
        found = log_densities(mk.Gaussian([means], covariances=matrix), [holed, [np.nan] * 3])
        assert_allclose(found, [expected.logpdf(row[seen]), 0], atol=1e-12)
    found = log_densities(mk.Multinomial([[0.2, 0.3, 0.5]]), [[2, np.nan, 4]])
    assert_allclose(found, stats.binom(6, 2 / 7).logpmf(2))


EMISSIONS = [
    mk.StudentT([0, 6], [1, 2], [3, 9]),
    mk.Gamma([1, 9], [1, 2], zero_probs=[0.2, 0]),
    mk.LogNormal([0, 3], [1, 0.5]),
    mk.Exponential([9, 0.2]),
    mk.Beta([1, 9], [7, 2]),
    mk.VonMises([-2, 1], [3, 5]),
    mk.Bernoulli([0.1, 0.9]),
    mk.Binomial([0.1, 0.7], 12),
    mk.BetaBinomial([1, 9], [7, 2], 30),
    mk.NegativeBinomial([2, 40], [3, 8], exposure=2, zero_probs=[0.2, 0.1]),
    mk.Poisson([1, 9], exposure=3, given="exposure"),
    mk.Poisson([[1, 5], [9, 2]]),
    mk.Multinomial([[0.2, 0.8], [0.7, 0.3]], 20),
    mk.Mixture([[0.4, 0.6], [0.5, 0.5]], mk.Gaussian([0, 5, 20, 26], [1, 1, 1, 2])),
    mk.Product([mk.Categorical([[0.9, 0.1], [0.2, 0.8]], ["no", "yes"]), mk.Gamma([1, 9], [1, 2])]),
]


@pytest.mark.parametrize("emission", EMISSIONS, ids=lambda emission: emission.family)
def test_a_model_is_saved_copied_shown_sampled_and_refitted(emission, tmp_path):
    model = mk.HMM(*CHAIN, emission)
    model.save(tmp_path / "model.json")
    assert mk.load(tmp_path / "model.json") == model
    assert type(model.emission) is type(emission)
    assert pickle.loads(pickle.dumps(emission)) == emission == emission.replace()
    assert repr(emission).startswith(type(emission).__name__)
    assert "<table" in model._repr_html_()
    data = model.sample(600, seed=0).observations
    assert mk.fit(data, init=model).report.log_likelihood > model.score(data)
    assert mk.fit(data, init={"emission": emission}).report.log_likelihood > model.score(data)


def test_any_family_can_be_named_with_its_keys():
    assert mk.Emission("gamma", shapes=[1, 2], scales=[3, 4]) == mk.Gamma([1, 2], [3, 4])
    with pytest.raises(ValueError, match=r'shape: .*did you mean "shapes"'):
        mk.Emission("gamma", shape=[1, 2], scales=[3, 4])
    with pytest.raises(ValueError, match=r"scales\[1\]: -4 is not"):
        mk.Gamma([1, 2], [3, -4])
    with pytest.raises(ValueError, match='"trials" is missing'):
        mk.Binomial([0.5])


@pytest.mark.parametrize(
    ("index", "options"),
    [
        (12, {"emission": "multinomial"}),
        (13, {"components": 2}),
        (7, {"emission": "binomial:trials=12"}),
    ],
)
def test_a_fit_from_nothing_finds_the_states(index, options):
    data, states = mk.HMM(*CHAIN, EMISSIONS[index]).sample(1000, seed=1)
    model = mk.fit(data, 2, **options)
    assert model.emission.family == EMISSIONS[index].family
    assert np.mean(model.decode(data).path == states) > 0.98


@pytest.fixture
def shots():
    """Symbols, counts out of a column of trials, and numbers, each missing here and there."""
    rng = np.random.default_rng(0)
    states = mk.HMM(*CHAIN, mk.Bernoulli([0, 1])).sample(800, seed=0).states
    tries = rng.integers(0, 20, 800)
    frame = pd.DataFrame(
        {
            "mood": np.where(rng.random(800) < 0.1 + 0.8 * states, "sure", "shaky"),
            "hits": rng.binomial(tries, 0.2 + 0.6 * states),
            "speed": rng.gamma(4, 1 + 3 * states),
        }
    ).mask(rng.random((800, 3)) < 0.1)
    return frame.assign(tries=tries, team=np.repeat(["a", "b"], 400)), states


def test_symbols_and_numbers_side_by_side(shots):
    frame, states = shots
    text = "speed=gamma,hits=binomial:trials=tries,mood=categorical"
    model = mk.fit(frame, 2, text, by="team")
    assert model.columns == ("speed", "hits", "tries", "mood")
    speed, hits, mood = model.emission.parts
    assert (mood.symbols, hits.given) == (("shaky", "sure"), ("trials",))
    assert_allclose([*hits.probs, *speed.shapes], [0.2, 0.8, 4, 4], rtol=0.2)
    assert np.mean(model.decode(frame, by="team").path == states) > 0.97

    families = {"speed": "gamma", "hits": "binomial:trials=tries", "mood": "categorical"}
    records = frame.astype(object).where(frame.notna(), None)
    for data in pl.DataFrame(records.to_dict("list")), frame[frame.columns[::-1]]:
        assert mk.fit(data, 2, families, by="team") == model
    assert mk.fit([frame[:400], frame[400:]], 2, families) == model.replace(by=None)
    rows = records[list(model.columns)].to_numpy()
    assert mk.fit(rows, 2, text, lengths=[400, 400]) == model.replace(by=None)
    assert model.score(rows.tolist()) == model.score(frame, by=[])
    assert json.loads(model.to_json())["emission"]["parts"][1]["columns"] == ["hits", "tries"]
    assert mk.fit(frame, 2, columns=["mood", "speed"]).emission.parts[1].family == "gaussian"
    with pytest.raises(ValueError, match=r"position 3: column 'mood': unknown symbol"):
        model.score(frame.assign(mood=frame.mood.mask(frame.index == 3, "smug")))


def test_two_families_may_be_given_one_column(shots):
    frame = shots[0].assign(misses=shots[0].tries - shots[0].hits)
    model = mk.fit(frame, 2, "binomial:trials=tries", columns=["hits", "misses"])
    assert model.columns == ("hits", "tries", "misses", "tries")
    assert mk.HMM.from_json(model.to_json()).score(frame) == model.report.log_likelihood


@pytest.mark.parametrize(
    ("emission", "message"),
    [
        ("speed=gama", 'did you mean "gamma"'),
        ("sped=gamma", 'did you mean "speed"'),
        ("hits=binomial", "say out of how many"),
        ("hits=binomial:trial=tries", 'did you mean "trials"'),
        ("speed=gamma,poisson", "every family, or of none"),
        ("speed=gamma,speed=gamma", "appears twice"),
        ("speed=beta", "position 0, column 0: .* is not strictly between 0 and 1"),
        ("mood=gamma,speed=gamma", "column 'mood'"),
    ],
)
def test_bad_emissions(shots, emission, message):
    with pytest.raises(ValueError, match=message):
        mk.fit(shots[0], 2, emission)


def test_elk(reference_data):
    elk = pd.read_csv(reference_data / "elk_steps.csv")
    families = {"step": "zero-inflated-gamma", "angle": "von-mises"}
    for seed in range(5):
        model = mk.fit(elk, 2, families, by="ID", start="free", seed=seed)
        assert model.report.log_likelihood == pytest.approx(-1892.9744, abs=1e-3)


@pytest.mark.parametrize(
    "estimator",
    [hmm.GaussianHMM, hmm.GMMHMM, hmm.PoissonHMM, hmm.MultinomialHMM, vhmm.VariationalGaussianHMM],
)
def test_the_drop_in_refuses_nan_as_hmmlearn_does(estimator):
    counts = np.random.default_rng(0).multinomial(30, [0.5, 0.3, 0.2], 60)
    X = counts if estimator in (hmm.PoissonHMM, hmm.MultinomialHMM) else counts[:, :2]
    fitted, holed = estimator(2, random_state=0).fit(X), X.astype(float)
    holed[7, 1] = np.nan
    for call in fitted.score, fitted.predict, fitted.predict_proba, estimator(2).fit:
        with pytest.raises(ValueError, match=r"(?i)nan|integer|count"):
            call(holed)
