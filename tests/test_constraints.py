"""Fixed and tied emission parameters, against SciPy's optimiser on a plain forward recursion."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import markovite as mk

MOVES = [[0.9, 0.1], [0.2, 0.8]]


def drawn(emission):
    return mk.HMM([0.5, 0.5], MOVES, emission).sample(200, seed=3).observations.reshape(-1, 1)


def best_log_likelihood(density, guess):
    """The start is in the state that suits it, as it is at any maximum."""

    def loss(free, first):
        leave = special.expit(free[:2])
        moves = np.array([[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]])
        belief, total = np.eye(2)[first], 0.0
        for row in density(free[2:]):
            belief = belief * row
            total += np.log(belief.sum())
            belief = belief / belief.sum() @ moves
        return -total

    with np.errstate(all="ignore"):
        found = [optimize.minimize(loss, [-2, -1.5, *guess], first).fun for first in (0, 1)]
    return -np.nanmin(found)


CASES = {
    "gaussian": (
        mk.Gaussian(means=[0, 3], variances=[1, 2]),
        {"fix": {"means[S0]": 0.3}, "tie": "variances"},
        lambda x, p: stats.norm.pdf(x, [0.3, p[0]], np.exp(p[1])),
        [3, 0],
    ),
    "gamma": (
        mk.Gamma(shapes=[2, 5], scales=[0.5, 2]),
        {"tie": [["shapes[S0]", "shapes[S1]"]]},
        lambda x, p: stats.gamma.pdf(x, np.exp(p[0]), scale=np.exp(p[1:])),
        [1, -1, 1],
    ),
    "student-t": (
        mk.StudentT(locations=[0, 5], scales=[1, 1.5], degrees=[3, 8]),
        {"fix": {"degrees": 4}, "tie": "scales"},
        lambda x, p: stats.t.pdf(x, 4, p[:2], np.exp(p[2])),
        [0, 5, 0],
    ),
}


@pytest.mark.parametrize("family", CASES)
def test_the_fit_is_the_constrained_maximum(family):
    emission, constraints, density, guess = CASES[family]
    x = drawn(emission)
    report = mk.fit(x, 2, family, start="free", **constraints).report
    best = best_log_likelihood(lambda free: density(x, free), guess)
    assert report.log_likelihood == pytest.approx(best, abs=1e-4)
    assert report.aic == pytest.approx(2 * (3 + len(guess) - best), abs=1e-3)


def test_constraints_on_several_columns_and_on_the_chain(wave):
    frame = pd.DataFrame({"x": wave, "y": 2 * wave, "sky": list("aabc" * 5 + "abcc" * 5)})
    fix = {"means[S1, y]": 21, "probs[S0, sky, a]": 0.2, (0, 1): 0.25}
    spec = "x+y=gaussian,sky=categorical"
    model = mk.fit(frame, 2, spec, fix=fix, tie=["variances", "stay"], start="free")
    numbers, sky = model.emission.parts
    assert_allclose(numbers.means, [[0, 0], [10, 21]], atol=1e-6)
    assert_allclose(numbers.variances, [[0.5, 2.5]] * 2)
    assert_allclose(sky.probs, [[0.2, 0.4, 0.4], [0.25, 0.25, 0.5]], atol=1e-6)
    assert model.transitions[0, 1] == 0.25
    with pytest.raises(ValueError, match="a list of their own"):
        mk.fit(wave, 2, tie=["means[S0]", "means[S1]"])
    with pytest.raises(ValueError, match="there is no emission parameter"):
        mk.fit(wave, 2, tie="varainces")


def test_degrees_come_back_from_infinity():
    moves = [[0.9, 0.05, 0.05], [0.1, 0.8, 0.1], [0.05, 0.1, 0.85]]
    laws = mk.StudentT(locations=[-6, 0, 6], scales=[1, 1, 1], degrees=[3, 1e4, 1e4])
    truth = mk.HMM([0.4, 0.3, 0.3], moves, laws)
    x = truth.sample(1500, seed=1).observations
    best = mk.fit(x, init=truth, tie="scales", tolerance=1e-9).report.log_likelihood
    assert mk.fit(x, 3, "student-t", tie="scales").report.log_likelihood > best - 0.01
