"""Times the drop-in's other fits beside hmmlearn's, in one run.

    python benchmarks/drop_in.py [--steps T] [--fits K]

A round is timed from the same fitted parameters, in hmmlearn's quicker `scaling` mode.
"""

import argparse
import copy
import logging
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import markovite as mk

PACKAGES = ("hmmlearn", "markovite.hmmlearn")
ROUNDS, STATES = 3, 4
CHAIN = np.full(STATES, 1 / STATES), 0.9 * np.eye(STATES) + 0.1 / STATES
ESTIMATORS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "mixture, diagonal": ("hmm.GMMHMM", "reals", {"n_mix": 3}),
    "mixture, full": ("hmm.GMMHMM", "reals", {"n_mix": 3, "covariance_type": "full"}),
    "multinomial": ("hmm.MultinomialHMM", "counts", {"n_trials": 20}),
    "variational, categorical": ("vhmm.VariationalCategoricalHMM", "symbols", {}),
    "variational, Gaussian": ("vhmm.VariationalGaussianHMM", "reals", {}),
}


def observations(steps: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    gaussian = mk.Gaussian(rng.normal(0, 1.5, (STATES, 3)), np.ones(STATES))
    reals, states = mk.HMM(*CHAIN, gaussian).sample(steps, seed=0)
    probs = rng.dirichlet(np.ones(8), STATES)[states]
    symbols = rng.multinomial(1, probs).argmax(1)[:, None]
    return {"reals": reals, "counts": rng.multinomial(20, probs), "symbols": symbols}


def estimator(package: str, path: str) -> Any:
    module, name = path.split(".")
    return getattr(import_module(f"{package}.{module}"), name)


def seconds(call: Callable[[], object]) -> float:
    before = time.perf_counter()
    call()
    return time.perf_counter() - before


def a_round(package: str, path: str, options: dict[str, Any], fitted: Any, X: Any) -> float:
    def fit() -> None:
        settings = {"n_iter": ROUNDS, "tol": -np.inf, "init_params": "", **options}
        model = estimator(package, path)(STATES, implementation="scaling", **settings)
        vars(model).update(copy.deepcopy(fitted))
        model.fit(X)

    return min(seconds(fit) for _ in range(3)) / ROUNDS


def small_fit(package: str, seed: int) -> None:
    rng = np.random.default_rng(seed)
    X = rng.normal(rng.integers(0, 3, 30).repeat(10) * 2.0)[:, None]
    estimator(package, "hmm.GaussianHMM")(3, random_state=seed, implementation="scaling").fit(X)


def small_fits(package: str, count: int, run: Callable[..., Any]) -> float:
    fit = partial(small_fit, package)
    list(run(fit, range(20)))
    return seconds(lambda: list(run(fit, range(count)))) / count


def quiet() -> None:
    logging.disable(logging.WARNING)
    for package in PACKAGES:
        import_module(f"{package}.hmm")
    # hmmlearn's small products run faster on one thread than on several.
    threadpool_limits(1)


def show(name: str, times: list[float]) -> None:
    peer, ours = times
    print(f"{name:28}{peer * 1e3:12.3f}{ours * 1e3:12.3f}{peer / ours:9.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--fits", type=int, default=1000)
    arguments = parser.parse_args()
    quiet()
    print(f"{'milliseconds':28}{'hmmlearn':>12}{'markovite':>12}{'ratio':>10}")
    data = observations(arguments.steps)
    for name, (path, kind, options) in ESTIMATORS.items():
        first = estimator(PACKAGES[1], path)(STATES, n_iter=1, random_state=0, **options)
        attributes = vars(first.fit(data[kind]))
        kept = [key for key in attributes if key.endswith("_") and key != "monitor_"]
        fitted = {key: attributes[key] for key in [*kept, "n_features"]}
        show(name, [a_round(package, path, options, fitted, data[kind]) for package in PACKAGES])
    show("small fit, in a loop", [small_fits(package, arguments.fits, map) for package in PACKAGES])
    with ProcessPoolExecutor(initializer=quiet) as pool:
        run = partial(pool.map, chunksize=10)
        show("small fit, in a pool", [small_fits(name, arguments.fits, run) for name in PACKAGES])


if __name__ == "__main__":
    main()
