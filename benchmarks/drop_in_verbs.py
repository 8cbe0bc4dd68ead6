"""Times every verb of every drop-in class beside hmmlearn's, in one run.

    python benchmarks/drop_in_verbs.py [--shapes NAME ...] [--classes NAME ...] [--verbs NAME ...]

Both sides get the same parameters, and hmmlearn its quicker `scaling` mode. Each cell is our
microseconds and how many times longer hmmlearn takes. `fit` is five rounds from the parameters,
`start` a fit of one round from none, and `hooked` is `fit` in a subclass with its own `_do_mstep`.
"""

import argparse
import copy
import logging
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import markovite as mk

OURS, THEIRS = "markovite.hmmlearn", "hmmlearn"
STATES, WIDTH, SYMBOLS, TRIALS = 5, 3, 11, 20
# The steps in all, and in each sequence.
SHAPES = {
    "small": (200, 200),
    "large": (70_000, 70_000),
    "tenfold": (700_000, 700_000),
    "short": (21_000, 7),
}
# hmmlearn takes minutes to draw more than this.
MOST_SAMPLED = 5_000
CLASSES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "categorical": ("hmm.CategoricalHMM", "symbols", {"n_features": SYMBOLS}),
    "multinomial": ("hmm.MultinomialHMM", "shares", {"n_trials": TRIALS}),
    "poisson": ("hmm.PoissonHMM", "counts", {}),
    "vb-categorical": ("vhmm.VariationalCategoricalHMM", "symbols", {"n_features": SYMBOLS}),
}
for form in "diag", "spherical", "full", "tied":
    CLASSES[f"gaussian-{form}"] = "hmm.GaussianHMM", "reals", {"covariance_type": form}
    CLASSES[f"mixture-{form}"] = "hmm.GMMHMM", "reals", {"covariance_type": form, "n_mix": 2}
    CLASSES[f"vb-{form}"] = "vhmm.VariationalGaussianHMM", "reals", {"covariance_type": form}


def observations(steps: int) -> dict[str, Any]:
    rng = np.random.default_rng(11)
    moves = 0.8 * np.eye(STATES) + 0.2 * rng.dirichlet(np.ones(STATES), STATES)
    gaussian = mk.Gaussian(rng.normal(0, 2, (STATES, WIDTH)), np.ones(STATES))
    reals, path = mk.HMM(np.full(STATES, 1 / STATES), moves, gaussian).sample(steps, seed=1)
    probs = rng.dirichlet(np.ones(SYMBOLS), STATES)[path]
    return {
        "reals": reals,
        "counts": rng.poisson(rng.uniform(1, 30, (STATES, WIDTH))[path]),
        "shares": rng.multinomial(TRIALS, probs),
        "symbols": rng.multinomial(1, probs).argmax(1)[:, None],
    }


def estimator(package: str, path: str) -> Any:
    module, name = path.split(".")
    return getattr(import_module(f"{package}.{module}"), name)


def fitted_attributes(name: str) -> dict[str, Any]:
    path, kind, options = CLASSES[name]
    model = estimator(OURS, path)(STATES, n_iter=2, random_state=0, **options)
    found = vars(model.fit(observations(3000)[kind]))
    kept = [key for key in found if key.endswith("_") and key != "monitor_"]
    return {key: found[key] for key in [*kept, "n_features"]}


def verbs(package: str, name: str, fitted: Any, X: Any, lengths: Any) -> dict[str, Any]:
    path, _, options = CLASSES[name]
    cls = estimator(package, path)
    options = options | {"implementation": "scaling", "tol": -np.inf, "random_state": 0}

    class Hooked(cls):
        def _do_mstep(self, stats: Any) -> None:
            super()._do_mstep(stats)

    def given(cls: Any) -> Any:
        model = cls(STATES, n_iter=5, init_params="", **options)
        vars(model).update({key: copy.copy(value) for key, value in fitted.items()})
        return model

    model = given(cls)
    calls = {
        "new": lambda: cls(STATES, **options),
        "score": lambda: model.score(X, lengths),
        "score_samples": lambda: model.score_samples(X, lengths),
        "viterbi": lambda: model.decode(X, lengths),
        "map": lambda: model.decode(X, lengths, "map"),
        "predict": lambda: model.predict(X, lengths),
        "predict_proba": lambda: model.predict_proba(X, lengths),
        "sample": lambda: model.sample(min(len(X), MOST_SAMPLED)),
        "fit": lambda: given(cls).fit(X, lengths),
        "hooked": lambda: given(Hooked).fit(X, lengths),
        "start": lambda: cls(STATES, n_iter=1, **options).fit(X, lengths),
    }
    if path.startswith("hmm."):
        calls["aic"] = lambda: model.aic(X, lengths)
        calls["bic"] = lambda: model.bic(X, lengths)
        calls["stationary"] = model.get_stationary_distribution
    return calls


def seconds(call: Callable[[], object], clock: Callable[[], float]) -> float:
    """The best of as many calls as fit in a fiftieth of a second."""
    times: list[float] = []
    while sum(times) < 0.02 and len(times) < 200:
        before = clock()
        call()
        times.append(clock() - before)
    return min(times)


def import_seconds(package: str) -> float:
    command = [sys.executable, "-c", f"import {package}.hmm"]
    runs = [lambda: subprocess.run(command, check=True)] * 3
    return min(seconds(run, time.perf_counter) for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--classes", nargs="+", choices=CLASSES, default=sorted(CLASSES))
    parser.add_argument("--verbs", nargs="+", help="only these; `import` is one")
    parser.add_argument("--alone", action="store_true", help="without hmmlearn")
    parser.add_argument("--processor", action="store_true", help="by processor time")
    args = parser.parse_args()
    clock = time.process_time if args.processor else time.perf_counter
    logging.disable(logging.WARNING)
    import_module(f"{THEIRS}.hmm")
    # hmmlearn's small products run faster on one thread than on several.
    threadpool_limits(1)
    if not args.verbs or "import" in args.verbs:
        print(f"import: {import_seconds(OURS):.2f} s; hmmlearn {import_seconds(THEIRS):.2f} s")
    fitted = {name: fitted_attributes(name) for name in args.classes}
    for shape in args.shapes:
        steps, length = SHAPES[shape]
        data, lengths = observations(steps), [length] * (steps // length)
        for name in args.classes:
            given = name, fitted[name], data[CLASSES[name][1]], lengths if length < steps else None
            ours, theirs = verbs(OURS, *given), verbs(THEIRS, *given)
            cells = []
            for verb in [verb for verb in ours if not args.verbs or verb in args.verbs]:
                ours[verb]()
                own = seconds(ours[verb], clock)
                ratio = "" if args.alone else f" {seconds(theirs[verb], clock) / own:.1f}x"
                cells.append(f"{verb} {own * 1e6:.0f}{ratio}")
            print(f"{shape} {name}: " + ", ".join(cells), flush=True)


if __name__ == "__main__":
    main()
