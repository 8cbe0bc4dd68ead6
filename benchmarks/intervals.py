"""How often 95% intervals hold the truth, over many samples that are each fitted from scratch."""

import argparse
import warnings
from collections import Counter

import markovite as mk

CHAIN = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]
STAYS = {"family": "poisson", "means": [4, 9], "longest": 30}
LEVELS = mk.Gaussian([0, 3], [1, 2])
SPREAD = [[[1, 0.5], [0.5, 2]], [[2, -0.3], [-0.3, 1]]]
# Each true model, and what the fit is told.
CASES = {
    "Gaussian": (mk.HMM(*CHAIN, LEVELS), {"emission": "gaussian"}),
    "full covariance": (
        mk.HMM(*CHAIN, mk.Gaussian([[0, 0], [3, 1]], covariances=SPREAD)),
        {"covariance": "full"},
    ),
    "Poisson": (mk.HMM(*CHAIN, mk.Poisson([2, 7])), {"emission": "poisson"}),
    "categorical": (
        mk.HMM(*CHAIN, mk.Categorical([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])),
        {"emission": "categorical"},
    ),
    "durations": (
        mk.HMM(CHAIN[0], [[0, 1], [1, 0]], LEVELS, durations=STAYS),
        {"emission": "gaussian", "durations": "poisson", "longest": 30},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'':18}{'covered':>9}{'worst':>9}{'without an interval':>21}")
    for case, (truth, options) in CASES.items():
        values = {name: x for name, x in truth.parameters().items() if x not in (0, 1)}
        values = {name: x for name, x in values.items() if not name.startswith("start")}
        hits, trials = Counter(), Counter()
        for seed in range(args.samples):
            data = truth.sample(args.steps, seed=seed).observations
            found = mk.fit(data, 2, **options).uncertainty(data).estimates
            for name in (name for name in values if found[name].standing == "estimated"):
                trials[name] += 1
                hits[name] += found[name].low < values[name] < found[name].high
        worst = min(hits[name] / trials[name] for name in values)
        without = 1 - trials.total() / (args.samples * len(values))
        print(f"{case:18}{hits.total() / trials.total():9.1%}{worst:9.1%}{without:21.1%}")


if __name__ == "__main__":
    main()
