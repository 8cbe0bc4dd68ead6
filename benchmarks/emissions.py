"""Times each family's EM round beside the Gaussian's, and regressions beside statsmodels.

    python benchmarks/emissions.py [rounds] [statsmodels] [--steps T]

Everything runs on one thread and is timed in processor time; each figure is the best of several.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import markovite as mk

STATES, ROUNDS = 4, 10
CHAIN = np.full(STATES, 1 / STATES), 0.9 * np.eye(STATES) + 0.1 / STATES
UP, ONES = np.arange(1.0, STATES + 1), np.ones(STATES)
GAUSSIAN = mk.Gaussian(2 * UP, ONES)
THREE = np.outer(2 * UP, [1, -1, 0.5])
FULL = mk.Gaussian(THREE, covariances=np.tile(np.eye(3) + 0.3, (STATES, 1, 1)))
# A name, a family, and the share of its values that are missing.
ONE_COLUMN: list[tuple[str, mk.Emission, float]] = [
    ("Gaussian", GAUSSIAN, 0),
    ("Gaussian, a tenth missing", GAUSSIAN, 0.1),
    ("Poisson", mk.Poisson(5 * UP), 0),
    ("Student t", mk.StudentT(3 * UP, ONES, 2 + UP), 0),
    ("gamma", mk.Gamma(3 * UP, UP), 0),
    ("zero-inflated gamma", mk.Gamma(3 * UP, UP, zero_probs=0.05 * UP), 0),
    ("log-normal", mk.LogNormal(UP, ONES / 2), 0),
    ("exponential", mk.Exponential(4**-UP), 0),
    ("beta", mk.Beta(3 * UP, 15 - 3 * UP), 0),
    ("von Mises", mk.VonMises(1.5 * UP - 3.5, 4 * ONES), 0),
    ("Bernoulli", mk.Bernoulli(UP / 5), 0),
    ("binomial", mk.Binomial(UP / 5, 30), 0),
    ("binomial, trials from a column", mk.Binomial(UP / 5, 30, given="trials"), 0),
    ("beta-binomial", mk.BetaBinomial(3 * UP, 15 - 3 * UP, 30), 0),
    (
        "beta-binomial, trials from a column",
        mk.BetaBinomial(3 * UP, 15 - 3 * UP, 30, given="trials"),
        0,
    ),
    ("beta-binomial, 1,000 trials", mk.BetaBinomial(3 * UP, 15 - 3 * UP, 1000), 0),
    ("negative binomial", mk.NegativeBinomial(2 * UP**2, 2 * UP), 0),
    ("negative binomial, counts in thousands", mk.NegativeBinomial(900 * UP**2, 2 * UP), 0),
    ("negative binomial, exposure", mk.NegativeBinomial(2 * UP**2, 2 * UP, given="exposure"), 0),
    ("zero-inflated Poisson", mk.Poisson(5 * UP, zero_probs=0.05 * UP), 0),
    ("Poisson, exposure", mk.Poisson(5 * UP, given="exposure"), 0),
    ("Gaussian, one covariate", mk.GaussianRegression(2 * UP, UP / 9, ONES), 0),
    ("Gaussian, two lags", mk.GaussianRegression(UP, np.outer(UP, [0.2, -0.1]), ONES, lags=2), 0),
    ("Poisson, one covariate", mk.PoissonRegression(UP, UP / 9), 0),
]
# The dearest combinations of options.
ONE_COLUMN += [
    (
        "beta-binomial, thousands of trials from a column",
        mk.BetaBinomial(3 * UP, 15 - 3 * UP, 5000, given="trials"),
        0,
    ),
    (
        "negative binomial, exposure, counts in thousands",
        mk.NegativeBinomial(900 * UP**2, 2 * UP, given="exposure"),
        0,
    ),
    (
        "zero-inflated Poisson, exposure",
        mk.Poisson(5 * UP, zero_probs=0.05 * UP, given="exposure"),
        0,
    ),
    (
        "zero-inflated negative binomial, exposure",
        mk.NegativeBinomial(2 * UP**2, 2 * UP, zero_probs=0.05 * UP, given="exposure"),
        0,
    ),
]
THREE_COLUMNS: list[tuple[str, mk.Emission, float]] = [
    ("Gaussian, diagonal", mk.Gaussian(THREE, np.ones((STATES, 3))), 0),
    ("Gaussian, full", FULL, 0),
    ("Gaussian, full, a tenth missing", FULL, 0.1),
    ("multinomial", mk.Multinomial(np.column_stack([UP, 5 - UP, 5 * ONES]) / 10, 30), 0),
    ("gamma, von Mises, Bernoulli", mk.Product(ONE_COLUMN[at][1] for at in (4, 9, 10)), 0),
]


def best_seconds(call: Callable[[], object], times: int) -> float:
    def once() -> float:
        before = time.process_time()
        call()
        return time.process_time() - before

    return min(once() for _ in range(times))


def observations(model: mk.HMM, steps: int, missing: float) -> Any:
    rng, data = np.random.default_rng(0), model.sample(steps, seed=0).observations.astype(float)
    if data.shape[1] == 2:
        # Trials and exposures only grow, so that they still cover their counts.
        data[:, 1] += rng.integers(0, 4, steps) * (1 if data[0, 1] > 1 else 0.1)
    return np.where(rng.random(data.shape) < missing, np.nan, data)


def rounds(steps: int) -> None:
    print(
        f"| family | ns a step, {steps:,} steps | ratio | ratio, 1,000 steps |\n|---|---|---|---|"
    )
    for table in ONE_COLUMN, THREE_COLUMNS:
        calls = []
        for _, emission, missing in table:
            model = mk.HMM(*CHAIN, emission)
            for size, count in (steps, ROUNDS), (1000, 20 * ROUNDS):
                options = {"plain": True, "iterations": count, "tolerance": -np.inf, "threads": 1}
                calls.append(
                    partial(mk.fit, observations(model, size, missing), init=model, **options)
                )
        # In turns, so that a busy spell on the machine does not fall on one family.
        times = np.min([[best_seconds(call, 1) for call in calls] for _ in range(7)], 0)
        for (name, *_), (long, short) in zip(table, times.reshape(-1, 2), strict=True):
            each = 1e9 * long / ROUNDS / steps
            print(f"| {name} | {each:.1f} | {long / times[0]:.1f} | {short / times[1]:.1f} |")


def beside_statsmodels() -> None:
    from statsmodels.tsa.api import MarkovRegression

    print("| model | rows | statsmodels, s | Markovite, s | ratio | gain in log-likelihood |")
    print("|---|---|---|---|---|---|")
    chain, rng = ([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]]), np.random.default_rng(0)
    lagged = mk.HMM(
        *chain, mk.GaussianRegression([0, 2], [[0.6, -0.2], [0.1, 0.3]], [1, 3], lags=2)
    )
    for rows in 200, 20_000:
        series, states = lagged.sample(rows + 2, seed=1)
        x = rng.normal(size=(rows, 2))
        y = np.where(states[2:], 2 - x[:, 0], x.sum(1)) + rng.normal(0, 1 + states[2:] / 2)
        for name, table in [
            ("two covariates", np.column_stack([y, x])),
            ("two lags", np.column_stack([series[2:], series[1:-1], series[:-2]])),
        ]:
            theirs = MarkovRegression(table[:, 0], 2, exog=table[:, 1:], switching_variance=True)
            # Both are given the lags as columns, and so count the same rows.
            ours = partial(
                mk.fit, table, 2, "y=gaussian:covariates=a+b", start="stationary", threads=1
            )
            other = partial(theirs.fit, cov_type="none")
            gain = ours().report.log_likelihood - other().llf  # type: ignore[union-attr]
            slow, fast = best_seconds(other, 3 if rows < 1000 else 1), best_seconds(ours, 5)
            print(
                f"| {name} | {rows:,} | {slow:.3f} | {fast:.4f} | {slow / fast:.0f} | {gain:.3f} |"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["rounds", "statsmodels"])
    parser.add_argument("--steps", type=int, default=200_000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        if "rounds" in arguments.parts:
            rounds(arguments.steps)
        if "statsmodels" in arguments.parts:
            beside_statsmodels()
