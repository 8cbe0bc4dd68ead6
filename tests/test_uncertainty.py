"""The gradient, standard errors and intervals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_answers import COUNTS, DRIVEN, FORMS, MOVES, REALS, SYMBOLS, draw

import markovite as mk

STAYS = FORMS["durations"]
MODELS = FORMS | {
    "counts": COUNTS,
    "symbols": SYMBOLS,
    "covariates": DRIVEN,
    "mixture": REALS.replace(
        emission=mk.Mixture([[0.3, 0.7]] * 2, mk.Gaussian([0, 1, 3, 5], [1, 2, 1, 2]))
    ),
    "lags": mk.HMM(
        [0.4, 0.6], MOVES, mk.GaussianRegression([0, 5], [[0.9], [-0.5]], [1, 2], lags=1)
    ),
    "ends": REALS.replace(transitions=[[0.8, 0.1], [0.3, 0.65]], end=[0.1, 0.05]),
    "full": mk.HMM(
        [0.4, 0.6], MOVES, mk.Gaussian([[0, 0], [2, 1]], covariances=[[[1, 0.5], [0.5, 2]]] * 2)
    ),
    "negative binomial stays": STAYS.replace(
        durations={"family": "negative-binomial", "means": [3, 6], "shapes": [2, 0.7], "longest": 9}
    ),
    "free stays": STAYS.replace(
        durations={"family": "free", "probs": [[0.2, 0.5, 0.3], [0.6, 0.3, 0.1]]}
    ),
}


def distribution_of(name):
    """What the entries of one distribution have in common, if this is such an entry."""
    array, labels = name[:-1].split("[")
    row = labels.split(", ")[0]
    return {"start": "start", "transitions": row, "end": row}.get(
        array, (array, row) if array.endswith(("probs", "weights")) else None
    )


@pytest.mark.parametrize("name", MODELS)
def test_the_gradient_matches_differences_of_the_score(name):
    model = MODELS[name]
    data = draw(REALS if name == "ends" else model, 40, 3), [40] * 3
    values, gradient = model.parameters(), model.gradient(*data)
    checked = 0
    for key, value in values.items():
        # A probability takes from another of its distribution.
        group = distribution_of(key)
        peers = [
            k for k, p in values.items() if group and distribution_of(k) == group and k != key and p
        ]
        if group and not (peers and value):
            continue
        signs = {key: 1} | dict.fromkeys(peers[:1], -1)
        ahead, behind = (
            model.with_values({k: values[k] + sign * step for k, sign in signs.items()}).score(
                *data
            )
            for step in (1e-6, -1e-6)
        )
        exact = sum(sign * gradient[k] for k, sign in signs.items())
        assert exact == pytest.approx((ahead - behind) / 2e-6, rel=1e-5, abs=1e-5), key
        checked += 1
    assert checked >= 6


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e10)])
def test_errors_where_the_states_are_certain_are_the_textbook_ones(scale, offset):
    x = (
        np.tile(np.r_[np.tile([-1, 0, 1, 0], 5), np.tile([99, 100, 101, 100], 10)], 5) * scale
        + offset
    )
    found = mk.fit(x, 2, "gaussian", start="free").uncertainty(x).estimates
    expected = {
        "means[S0, value]": np.sqrt(0.5 / 100) * scale,
        "means[S1, value]": np.sqrt(0.5 / 200) * scale,
        "variances[S0, value]": 0.5 * np.sqrt(2 / 100) * scale**2,
        "transitions[S0, S1]": np.sqrt(0.05 * 0.95 / 100),
        "transitions[S1, S1]": np.sqrt(4 * 195 / 199**3),
    }
    for name, error in expected.items():
        assert found[name].standard_error == pytest.approx(error, rel=1e-3), name
    leave = found["transitions[S0, S1]"]
    reach = 1.959964 / np.sqrt(100 * 0.05 * 0.95)
    assert_allclose([leave.low, leave.high], 1 / (1 + 19 * np.exp([reach, -reach])), rtol=1e-3)
    assert [found[f"start[S{state}]"].standing for state in (0, 1)] == ["boundary"] * 2
    assert np.isnan(found["start[S0]"].low)


def test_each_states_symbols_and_weights_keep_their_sum():
    words = "aab" * 30 + "cddd" * 25
    emission = mk.Categorical([[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]], "abcd")
    found = (
        mk.fit(words, init=SYMBOLS.replace(emission=emission), plain=True)
        .uncertainty(words)
        .estimates
    )
    errors = [
        found[f"probs[{place}]"].standard_error for place in ("S0, a", "S0, b", "S1, c", "S1, d")
    ]
    assert_allclose(errors, np.sqrt(np.repeat([2 / 9 / 90, 3 / 16 / 100], 2)), rtol=1e-3)

    wave = np.tile([-1, 0, 1], 10)
    x = np.r_[wave, wave + 30, wave + 100, wave + 100, wave + 130]
    mixture = mk.Mixture([[0.5, 0.5]] * 2, mk.Gaussian([0, 30, 100, 130], [1] * 4))
    found = mk.fit(x, init=mk.HMM([1, 0], MOVES, mixture), plain=True).uncertainty(x).estimates
    assert found["weights[S1, 1]"].standard_error == pytest.approx(np.sqrt(2 / 9 / 90), rel=1e-3)


def test_a_stationary_start_follows_the_transitions():
    x = mk.HMM([1, 0], MOVES, mk.Poisson([2, 6])).sample(60, seed=3).observations
    model = mk.fit(x, 2, "poisson", start="stationary")

    def score(a, b, *rates):
        chain = np.array([b, a]) / (a + b), [[1 - a, a], [b, 1 - b]]
        return mk.HMM(*chain, mk.Poisson(rates)).score(x)

    at, steps = (
        np.r_[model.transitions[[0, 1], [1, 0]], model.emission.rates[:, 0]],
        1e-4 * np.eye(4),
    )
    bend = [
        [
            score(*at + i + j) - score(*at + i - j) - score(*at - i + j) + score(*at - i - j)
            for j in steps
        ]
        for i in steps
    ]
    covariance = np.linalg.inv(-np.array(bend) / 4e-8)
    slope = np.array([-at[1], at[0], 0, 0]) / (at[0] + at[1]) ** 2
    found = model.uncertainty(x).estimates
    names = (
        "transitions[S0, S1]",
        "transitions[S1, S0]",
        "rates[S0, value]",
        "rates[S1, value]",
        "start[S0]",
    )
    expected = np.sqrt([*covariance.diagonal(), slope @ covariance @ slope])
    assert_allclose([found[name].standard_error for name in names], expected, rtol=2e-3)


def test_fixed_and_tied_parameters():
    x = np.tile(np.r_[np.tile([-1.0, 0, 1, 0], 5), np.tile([99, 100, 101, 100], 5)], 5)
    model = mk.fit(x, 2, "gaussian", start="free")
    found = model.uncertainty(x, fixed="transitions", tied=[["variances"]]).estimates
    assert found["variances[S1, value]"].standard_error == pytest.approx(0.05, rel=1e-3)
    assert found["transitions[S0, S1]"].standing == "fixed"
    with pytest.raises(ValueError, match="did you mean"):
        model.uncertainty(x, fixed="means[S1, valu]")
    with pytest.warns(mk.FitWarning, match="not the estimate"):
        model.with_values({"means[S0, value]": 0.3}).uncertainty(x)


def test_what_the_data_cannot_settle_has_no_interval():
    x = COUNTS.sample(300, seed=0).observations
    moves = [[0.9, 0.1, 0], [0.3, 0.7, 0], [0.3, 0.3, 0.4]]
    idle = mk.HMM([0.5, 0.5, 0], moves, mk.Poisson([2, 900, 40]))
    found = idle.uncertainty(
        x,
        fixed=[
            "start",
            "rates[S0, value]",
            "rates[S1, value]",
            "transitions[S0, S0]",
            "transitions[S1, S1]",
        ],
    )
    assert found.estimates["rates[S2, value]"].standing == "undetermined"
    assert found.estimates["transitions[S2, S1]"].standing == "undetermined"
    assert found.estimates["transitions[S0, S2]"].standing == "boundary"

    # Two states that emit alike, so that no move between them can be seen.
    y = np.random.default_rng(0).poisson(5, 300)
    twins = mk.HMM([0.4, 0.6], MOVES, mk.Poisson([y.mean()] * 2))
    found = twins.uncertainty(y, tied=[["rates"]]).estimates
    assert found["transitions[S0, S1]"].standing == "undetermined"
    assert found["rates[S0, value]"].standard_error == pytest.approx(
        np.sqrt(y.mean() / 300), rel=1e-3
    )


def test_intervals_cover_the_truth_as_often_as_they_claim():
    truth, hits = REALS.replace(emission=mk.Gaussian([0, 4], [1, 2])), []
    for seed in range(150):
        x = truth.sample(600, seed=seed).observations
        found = mk.fit(x, init=truth).uncertainty(x).estimates
        hits += [
            found[name].low < value < found[name].high
            for name, value in truth.parameters().items()
            if name.startswith(("means", "variances")) or name.endswith(", S1]")
        ]
    # Of 900 trials, three standard errors either side.
    assert len(hits) == 900
    assert 0.928 < np.mean(hits) < 0.972
