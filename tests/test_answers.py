"""Forecasts, the long run, residuals, selection and classes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import markovite as mk

MOVES = np.array([[0.9, 0.1], [0.3, 0.7]])
REALS = mk.HMM([0.4, 0.6], MOVES, mk.Gaussian([0, 3], [1, 4]), columns=["x"])
COUNTS = REALS.replace(emission=mk.Poisson([2, 900]))
SYMBOLS = mk.HMM([0.4, 0.6], MOVES, mk.Categorical([[0.7, 0.3, 0], [0.1, 0.2, 0.7]], "abc"))
FORMS = {
    "plain": REALS,
    "prior": REALS.replace(prior_state=True),
    "order": REALS.replace(later=[[[0.9, 0.1], [0.2, 0.8], [0.5, 0.5], [0.4, 0.6]]]),
    "arcs": REALS.replace(emits="arcs", emission=mk.Gaussian([0, 1, 2, 4], [1, 1, 2, 1])),
    "durations": REALS.replace(
        transitions=[[0, 1], [1, 0]],
        durations={"family": "poisson", "means": [3, 6], "longest": 25},
    ),
}
DRIVEN = REALS.replace(
    covariates={"columns": ["z"], "centres": [0.2], "coefficients": [[[0], [1.5]], [[-1], [0]]]}
)


def test_the_earthquake_forecasts(reference_data):
    counts = pd.read_csv(reference_data / "earthquakes.csv").iloc[:, -1].to_numpy()
    states = mk.fit(counts, 3, "poisson", start="stationary").forecast(counts, 10).states
    assert_allclose(states[[0, 9]], [[0.951, 0.028, 0.021], [0.674, 0.220, 0.107]], atol=6e-4)


@pytest.mark.parametrize("name", FORMS)
def test_a_forecast_is_the_filter_through_missing_steps(name):
    model, first, second = FORMS[name], [0.1, 2.5, 4.0], [3.0]
    found = model.forecast([np.array(first), np.array(second)], 4).states
    expected = [model.filter(np.r_[seen, [np.nan] * 4])[-4:] for seen in (first, second)]
    assert_allclose(found, np.vstack(expected), atol=1e-12)


def test_covariates_keep_their_last_values():
    seen = np.array([[0.1, 1.0], [2.0, -0.7]])
    expected = DRIVEN.filter(np.vstack([seen, [[np.nan, -0.7]] * 3]))[-3:]
    assert_allclose(DRIVEN.forecast(seen, 3).states, expected, atol=1e-12)


def test_an_autoregression_is_forecast_from_its_own_forecasts():
    same = mk.GaussianRegression([1, 1], [[0.5, 0.2]] * 2, [4, 4], lags=2)
    found = mk.HMM([0.4, 0.6], MOVES, same).forecast([0.0, 10, 2], 3, quantiles=[0.975])
    assert_allclose(found.mean[:, 0], [4, 3.4, 3.5])
    reach = found.quantiles[0.975][:, 0] - found.mean[:, 0]
    assert reach[0] == pytest.approx(2 * 1.959964)
    assert_allclose(reach, 2 * 1.96 * np.sqrt([1, 1.25, 1.25 + 0.45**2]), rtol=0.02)

    apart = mk.HMM([1, 0], MOVES, mk.GaussianRegression([0, 5], [[0.9], [-0.5]], [1, 2], lags=1))
    first = MOVES[0] * [0.9 * 2, 5 - 0.5 * 2]
    second = (MOVES[0] @ MOVES) @ [0, 5] + first @ MOVES @ [0.9, -0.5]
    assert_allclose(apart.forecast([2.0], 2).mean[:, 0], [first.sum(), second])
    with pytest.raises(ValueError, match="needs the last 1 values"):
        apart.forecast([2.0, np.nan], 2)


def test_means_and_quantiles_are_those_of_the_mixture():
    levels = [1e-6, 0.3, 0.5, 0.999]
    for scale, offset in (1, 0), (1e-9, 0), (1e3, 1e9):
        means, spreads = np.array([0, 3]) * scale + offset, np.array([1, 2]) * scale
        found = REALS.replace(emission=mk.Gaussian(means, spreads**2)).forecast(
            means, 3, quantiles=levels
        )
        assert_allclose(found.mean[:, 0], found.states @ means)
        for level, values in found.quantiles.items():
            assert_allclose(
                (found.states * stats.norm.cdf(values, means, spreads)).sum(1), level, rtol=1e-8
            )
    found = COUNTS.forecast([1, 880], 3, quantiles=levels)
    cdf = found.states @ stats.poisson.cdf(np.arange(2000), [[2], [900]])
    for level, values in found.quantiles.items():
        assert values[:, 0].tolist() == (cdf < level).sum(1).tolist()
    found = SYMBOLS.forecast("ab", 2)
    assert_allclose(found.symbols["symbol"], found.states @ SYMBOLS.emission.probs)


def test_the_quantiles_of_a_law_that_piles_up_at_zero():
    model = mk.HMM([1], [[1]], mk.Gamma([0.05], [1]))
    for level, found in model.forecast([1.0], 1, quantiles=[1e-9, 1e-6]).quantiles.items():
        assert stats.gamma(0.05).cdf(found[0, 0]) == pytest.approx(level, rel=1e-9, abs=0)


def test_zeros_and_angles_are_forecast_as_what_they_are():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"step": rng.gamma(2, 1, 400) * (rng.random(400) < 0.7)})
    frame["turn"] = rng.vonmises(np.repeat([3.0, -3.0], 200), 400)
    model = mk.fit(frame, 2, {"step": "zero-inflated-gamma", "turn": "von-mises"})
    found = model.replace(transitions=[[0.5, 0.5]] * 2).forecast(frame, 1, quantiles=[0.1, 0.9])
    assert found.quantiles[0.1]["step"].item() == 0 < found.quantiles[0.9]["step"].item()
    assert abs(found.mean["turn"].item()) == pytest.approx(np.pi, abs=0.02)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_gives_frames_with_keys_and_steps(library):
    frame = library.DataFrame({"id": ["b", "a", "b"], "x": [0.1, 3.0, 0.5]})
    states = REALS.forecast(frame, 2, by="id").states
    states = states.reset_index() if library is pd else states
    assert list(zip(states["id"], states["step"], strict=True)) == [
        ("b", 1),
        ("b", 2),
        ("a", 1),
        ("a", 2),
    ]
    assert_allclose(list(states["S1"])[2:], REALS.forecast([3.0], 2).states[:, 1])
    assert list(REALS.residuals(frame, by="id")["x"])[1] == REALS.residuals([3.0]).item()


def test_bad_forecasts_are_refused():
    for keywords in {"steps": 0}, {"steps": 10**12}, {"steps": 1, "quantiles": [95]}:
        with pytest.raises(ValueError, match=r"steps|quantiles"):
            REALS.forecast([0.0], **keywords)
    with pytest.raises(mk.ImpossibleDataError):
        SYMBOLS.replace(start=[1, 0]).forecast("c", 1)


@pytest.mark.parametrize("name", FORMS)
def test_the_long_run_is_that_of_a_long_sample(name):
    path = FORMS[name].sample(200_000, seed=0).states
    shares = np.bincount(path) / len(path)
    visits = np.bincount(path[1:][path[1:] != path[:-1]])
    assert_allclose(FORMS[name].stationary(), shares, atol=0.01)
    assert_allclose(FORMS[name].dwell_times(), shares * len(path) / visits, rtol=0.03)


def test_the_long_run_of_chains_that_do_not_mix():
    three = mk.Poisson([1, 2, 3])
    fork = mk.HMM([1, 0, 0], [[0.6, 0.1, 0.3], [0, 1, 0], [0, 0, 1]], three)
    assert_allclose(fork.stationary(), [0, 0.25, 0.75], rtol=1e-12)
    assert_allclose(fork.dwell_times(), [2.5, np.inf, np.inf])
    assert_allclose(mk.HMM([0, 0.2, 0.8], np.eye(3), three).stationary(), [0, 0.2, 0.8])
    assert_allclose(mk.HMM([1, 0, 0], np.eye(3)[[1, 2, 0]], three).stationary(), 1 / 3)
    ending = REALS.replace(start=[1, 0], transitions=[[0.5, 0.5], [0, 0.75]], end=[0, 0.25])
    assert_allclose(ending.stationary(), [1 / 3, 2 / 3])
    assert_allclose(REALS.replace(transitions=[[1, 1e-20], [3e-20, 1]]).stationary(), [0.75, 0.25])


def test_residuals_are_normal_scores_of_the_forecasts():
    x = np.array([0.3, 7.0, np.nan, -4.0, 1.0])
    before = np.vstack([REALS.start, REALS.filter(x)[:-1] @ MOVES])
    expected = stats.norm.ppf((before * stats.norm.cdf(x[:, None], [0, 3], [1, 2])).sum(1))
    assert_allclose(REALS.residuals(x)[:, 0], expected, atol=1e-8)
    middle = COUNTS.start @ stats.poisson.cdf([[1], [2]], [2, 900]).mean(0)
    assert COUNTS.residuals([2]).item() == pytest.approx(stats.norm.ppf(middle))
    assert_allclose(REALS.residuals([1e9, -1e9]).ravel(), [8.21, -8.21], atol=0.001)


@pytest.mark.parametrize("model", [*FORMS.values(), COUNTS, SYMBOLS, DRIVEN])
def test_residuals_under_the_truth_are_white_and_normal(model):
    data = draw(model, 500, 20)
    residuals = model.residuals(data, [500] * 20, seed=1)[:, 0]
    assert stats.kstest(residuals, "norm").pvalue > 0.001
    assert abs(np.corrcoef(residuals[1:], residuals[:-1])[0, 1]) < 0.035


def draw(model, steps, sequences=1):
    if model is not DRIVEN:
        return model.sample(steps, sequences, seed=0).observations
    rng, rows = np.random.default_rng(0), []
    for at, z in enumerate(rng.normal(size=steps * sequences)):
        if at % steps == 0:
            state = int(rng.random() < 0.6)
        else:
            odds = [np.exp(1.5 * (z - 0.2)) / 9, np.exp(0.2 - z) * 3 / 7][state]
            state ^= rng.random() < odds / (1 + odds)
        rows.append([rng.normal(3 * state, 1 + state), z])
    return np.array(rows)


def test_the_selection_table():
    x = REALS.sample(1000, seed=0).observations
    rows = mk.fit(x, "1..3").report.candidates
    two, early = mk.fit(x, 2), mk.fit(x[:800], 2)
    assert rows[1].icl == pytest.approx(7 * np.log(1000) - 2 * two.decode(x).log_probability)
    assert rows[1].held_out == pytest.approx(early.score(x) - early.score(x[:800]))
    assert rows[0].icl == pytest.approx(rows[0].bic)
    assert rows[1].held_out > rows[0].held_out + 20
    assert mk.fit(x, "1..2", held_out=0).report.candidates[1].held_out is None


def test_class_probabilities_are_bayes_rule():
    other = SYMBOLS.replace(emission=mk.Categorical([[0.5, 0.5, 0], [0.2, 0.8, 0]], "abc"))
    classifier, words = mk.Classifier({"p": SYMBOLS, "q": other}, {"q": 3, "p": 1}), ["abb", "ac"]
    joint = np.exp([model.score_each(words) for model in (SYMBOLS, other)]).T * [1, 3]
    assert_allclose(classifier.probabilities(words), joint / joint.sum(1, keepdims=True))
    assert classifier.predict(words) == ["q", "p"]
    with pytest.raises(ValueError, match="sequence 2 of 2 is impossible in every class"):
        mk.Classifier({"q": other}).probabilities(words)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_classifier_learns_from_a_frame_or_a_list(library):
    quick = REALS.replace(transitions=[[0.3, 0.7], [0.7, 0.3]])
    kinds = ["slow", "quick", "slow"] * 4
    x = [
        (REALS if kind == "slow" else quick).sample(150, seed=at)[0]
        for at, kind in enumerate(kinds)
    ]
    columns = {"trial": np.repeat(range(12), 150), "kind": np.repeat(kinds, 150), "x": np.ravel(x)}
    frame = library.DataFrame(columns)
    classifier = mk.Classifier.fit(frame, "kind", 2, by="trial")
    assert (
        classifier.predict(frame, by="trial") == kinds == mk.Classifier.fit(x, kinds, 2).predict(x)
    )
    assert classifier.priors == {"slow": 8, "quick": 4}
    assert list(classifier.probabilities(frame, by="trial")["quick"])[1] > 0.99


def test_each_class_knows_the_symbols_of_the_others():
    classifier = mk.Classifier.fit([list("aab"), list("abab"), list("ccb")], [0, 0, 1], 1)
    assert classifier.predict([list("aac"), list("cca")]) == [0, 1]
