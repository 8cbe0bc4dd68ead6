"""Times whole default fits, search included, against the passes over the data that they need.

    python benchmarks/whole_fits.py [--steps T ...] [--fits NAME ...]

Each cell is the fit's milliseconds of processor time on one thread; that over the time of one
plain round of the fitted model on all of the data; and the number of final rounds. On long data
the second figure should settle near the third, plus the search's share.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import markovite as mk

STATES, WIDTH, SYMBOLS = 5, 3, 11


def jobs(steps: int) -> dict[str, tuple[Any, dict[str, Any]]]:
    """The data of each fit, and its options."""
    rng = np.random.default_rng(12)
    moves = 0.8 * np.eye(STATES) + 0.2 * rng.dirichlet(np.ones(STATES), STATES)
    gaussian = mk.Gaussian(rng.normal(0, 2, (STATES, WIDTH)), np.ones(STATES))
    reals, path = mk.HMM(np.full(STATES, 1 / STATES), moves, gaussian).sample(steps, seed=1)
    bounds = rng.dirichlet(np.full(SYMBOLS, 0.5), STATES).cumsum(1)[:, :-1]
    symbols = (rng.random((steps, 1)) > bounds[path]).sum(1)
    counts = rng.poisson(rng.uniform(1, 30, (STATES, WIDTH))[path])
    humps = reals + 3 * rng.integers(0, 2, (steps, 1))
    some = np.where(rng.random(steps) < 0.05, path, -1)
    in_order = np.tile(np.arange(50) // 10, steps // 50)
    phases = rng.normal(in_order * 2.0)
    five = {"states": STATES}
    return {
        "gaussian": (reals, five),
        "full": (reals, five | {"covariance": "full"}),
        "categorical": (symbols, five | {"emission": "categorical"}),
        "poisson": (counts, five | {"emission": "poisson"}),
        "mixture": (humps, five | {"emission": "mixture"}),
        "short sequences": (reals, five | {"lengths": np.full(steps // 10, 10)}),
        "2 to 6 states": (reals, {"states": range(2, 7)}),
        "stationary": (reals, five | {"start": "stationary"}),
        "all labels": (reals, five | {"labels": path}),
        "some labels": (reals, five | {"labels": some}),
        "weights": (reals, five | {"lengths": [steps // 10] * 10, "weights": np.arange(10.0)}),
        "shared stay": (reals, five | {"tie": ["stay"]}),
        "tied variances": (reals, five | {"tie": ["variances"]}),
        "left to right": (
            phases,
            five | {"structure": "left-to-right", "lengths": [50] * (steps // 50)},
        ),
        "order 2": (reals, five | {"order": 2}),
        "durations": (reals, five | {"durations": "negative-binomial"}),
        "variational": (reals, {"states": 7, "variational": True}),
        "variational symbols": (
            symbols,
            {"states": 7, "variational": True, "emission": "categorical"},
        ),
    }


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    before = time.process_time()
    return call(), time.process_time() - before


def cell(data: Any, options: dict[str, Any]) -> str:
    model, whole = timed(lambda: mk.fit(data, threads=1, **options))
    same = {"lengths": options.get("lengths"), "threads": 1, "tolerance": -np.inf}
    rounds = max(2, 200_000 // len(data))
    plain = timed(lambda: mk.fit(data, init=model, plain=True, iterations=rounds, **same))[1]
    return f"{whole * 1e3:10.1f}{whole / plain * (rounds + 0.3):7.0f}{model.report.iterations:5}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", nargs="+", type=int, default=[500, 150_000, 1_500_000])
    parser.add_argument("--fits", nargs="+", help="only these")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    sizes = [jobs(steps) for steps in args.steps]
    print(f"{'steps':20}" + "".join(f"{steps:22,}" for steps in args.steps))
    for name in args.fits or sizes[0]:
        print(f"{name:20}" + "".join(cell(*size[name]) for size in sizes), flush=True)


if __name__ == "__main__":
    main()
