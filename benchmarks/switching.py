"""Times whole Markov-switching fits beside statsmodels', on the same model and data, in one run.

    pip install statsmodels threadpoolctl
    python benchmarks/switching.py [--rows 200 20000] [--seed S]

Each starts from its own default values, on one thread, and is timed by CPU time. statsmodels is
spared its standard errors. With a covariate, it takes the start from the transitions; ours is free.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from statsmodels.tsa.api import MarkovAutoregression, MarkovRegression
from threadpoolctl import threadpool_limits

import markovite as mk

Case = tuple[str, Any, Callable[[], mk.HMM]]


def regimes(rng: np.random.Generator, leaving: Any) -> Any:
    """Two states, each left at each step with the chance in its column of `leaving`."""
    states = np.zeros(len(leaving), int)
    for step, chance in enumerate(rng.random(len(leaving) - 1), 1):
        states[step] = states[step - 1] ^ (chance < leaving[step, states[step - 1]])
    return states


def cases(rows: int, seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    states = regimes(rng, np.tile([0.2, 0.08], (rows, 1)))
    y = rng.normal(np.array([-1.0, 1.0])[states], np.array([1.2, 0.6])[states])
    theirs = MarkovRegression(y, 2, switching_variance=True)
    yield (
        "mean and variance",
        theirs,
        lambda: mk.fit(y, 2, "gaussian", start="stationary", threads=1),
    )

    deviations = rng.normal(0, 0.7, rows)
    for step in range(4, rows):
        deviations[step] += deviations[step - 4 : step] @ [-0.2, -0.2, 0.1, 0.3]
    growth = np.array([-0.6, 1.4])[states] + deviations
    theirs = MarkovAutoregression(growth, 2, 4, switching_ar=False)
    options: dict[str, Any] = {"switching": "mean", "start": "stationary", "threads": 1}
    yield "Hamilton's, 4 lags", theirs, lambda: mk.fit(growth, 2, "gaussian:lags=4", **options)

    z = rng.normal(size=rows)
    states = regimes(rng, 1 / (1 + np.exp(2 - np.outer(z, [1.0, -0.8]))))
    x = rng.normal(np.array([-1.0, 1.0])[states], np.array([1.2, 0.6])[states])
    theirs = MarkovRegression(
        x, 2, switching_variance=True, exog_tvtp=np.column_stack([np.ones(rows), z])
    )
    yield (
        "a covariate",
        theirs,
        lambda: mk.fit(x, 2, "gaussian", covariates=z, start="free", threads=1),
    )


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    times: list[float] = []
    while sum(times) < 0.5:
        before = time.process_time()
        result = call()
        times.append(time.process_time() - before)
    return result, min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 20_000])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| model | rows | statsmodels, ms | ours, ms | ratio | our log-likelihood less theirs |")
    print("|---" * 6 + "|")
    for rows in args.rows:
        for name, peer, fit in cases(rows, args.seed):
            with threadpool_limits(1):
                found, slow = timed(lambda peer=peer: peer.fit(return_params=True))
            model, fast = timed(fit)
            gain = model.report.log_likelihood - peer.loglike(found)
            times = f"{slow * 1e3:,.0f} | {fast * 1e3:.1f} | {slow / fast:.0f}x"
            print(f"| {name} | {rows:,} | {times} | {gain:+.3f} |", flush=True)


if __name__ == "__main__":
    main()
