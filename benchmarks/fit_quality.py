"""How often a default fit finds the optimum, and how long it takes, beside hmmlearn.

Each seeded problem is data drawn from a random model. A fit succeeds if its log-likelihood comes
within 1 of what plain EM reaches from the true parameters. Times are processor time, summed over
threads: run it with OMP_NUM_THREADS=1, so that waiting threads count against neither side.
"""

import argparse
import logging
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from hmmlearn import hmm

import markovite as mk

FAMILIES = ["categorical", "diag", "poisson", "full", "categorical", "spherical", "poisson", "tied"]
FAMILIES += ["mixture", "multinomial"]
COMPONENTS, TRIALS = 2, 10
WANTED_RATE = 0.95
WANTED_RATIO = 10


@dataclass
class Problem:
    """A true model, and data drawn from it."""

    family: str
    start: np.ndarray
    transitions: np.ndarray
    emission: list[np.ndarray]
    observations: np.ndarray
    lengths: list[int]
    later: np.ndarray | None = None


def chain(rng: np.random.Generator, states: int) -> np.ndarray:
    """Sticky in four cases of five; in one of three, the last state is rare."""
    moves = rng.dirichlet(np.full(states, 0.5), states) + 1e-3
    sticky = rng.random() < 0.8
    stay = rng.uniform(0.6, 0.98, states) if sticky else rng.uniform(0.0, 0.4, states)
    np.fill_diagonal(moves, 0)
    moves *= ((1 - stay) / moves.sum(1))[:, None]
    moves += np.diag(stay)
    if rng.random() < 1 / 3:
        moves[:-1, -1] *= 0.1
    return moves / moves.sum(1, keepdims=True)


def gaussian(rng: np.random.Generator, family: str, states: int) -> list[np.ndarray]:
    """Means at random, so that some states overlap; each column in units of its own."""
    width = int(rng.integers(1, 5) if family == "diag" else rng.integers(2, 5))
    means = rng.uniform(0, rng.uniform(2, 5) * states ** (1 / width), (states, width))
    if family in ("full", "tied"):
        roots = rng.normal(size=(states if family == "full" else 1, width, 2 * width))
        covariances = roots @ roots.transpose(0, 2, 1) / (2 * width)
    else:
        spreads = rng.lognormal(0, 0.7, (states, width if family == "diag" else 1, 1))
        covariances = spreads * np.eye(width)
    units = 10 ** (rng.uniform(-3, 5) + rng.uniform(-1, 1, width) * (family != "spherical"))
    offsets = rng.normal(size=width) * 10 ** rng.uniform(0, 4)
    covariances = np.broadcast_to(covariances, (states, width, width)) * np.outer(units, units)
    return [(means + offsets) * units, covariances]


def problem(seed: int, order: int = 1) -> Problem:
    """2 to 12 states, 150 to 500 steps a state, in 1 to 20 sequences. The second order has 2 to 4
    states, as many steps for each pair of them, and a chain of its own after each earlier state."""
    rng = np.random.default_rng(seed)
    family, states = FAMILIES[seed % len(FAMILIES)], 2 + seed % (11 if order == 1 else 3)
    start, transitions = np.full(states, 1 / states), chain(rng, states)
    later = None if order == 1 else np.stack([chain(rng, states) for _ in range(states)])
    count = int(rng.choice([1, 1, 4, 20]))
    lengths = [int(states**order * rng.uniform(150, 500)) // count] * count
    path = []
    for length in lengths:
        path.append(rng.choice(states, p=start))
        for step in range(1, length):
            table = transitions if later is None or step == 1 else later[path[-2]]
            path.append(rng.choice(states, p=table[path[-1]]))
    if family == "categorical":
        symbols = int(rng.integers(states + 2, 3 * states + 4))
        emission = [rng.dirichlet(np.full(symbols, rng.uniform(0.2, 1)), states)]
        bounds = emission[0].cumsum(1)[path, :-1]
        observations = (rng.random((len(path), 1)) > bounds).sum(1, keepdims=True)
    elif family == "poisson":
        width = int(rng.integers(1, 4))
        reach = rng.uniform(1, 2.5) * states ** (1 / width)
        emission = [(rng.uniform(0, reach, (states, width)) + 10 ** rng.uniform(-0.5, 1.5)) ** 2]
        observations = rng.poisson(emission[0][path])
    elif family == "multinomial":
        emission = [rng.dirichlet(np.full(int(rng.integers(3, 9)), rng.uniform(1, 4)), states)]
        observations = rng.multinomial(TRIALS, emission[0][path])
    elif family == "mixture":
        means, covariances = gaussian(rng, "diag", states * COMPONENTS)
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        weights = rng.dirichlet(np.full(COMPONENTS, 5), states)
        chosen = COMPONENTS * np.array(path) + rng.multinomial(1, weights[path]).argmax(1)
        observations = rng.normal(means[chosen], np.sqrt(variances[chosen]))
        emission = [weights, *(a.reshape(states, COMPONENTS, -1) for a in (means, variances))]
    else:
        emission = means, covariances = gaussian(rng, family, states)
        noise = rng.normal(size=(len(path), means.shape[1], 1))
        observations = means[path] + (np.linalg.cholesky(covariances)[path] @ noise)[..., 0]
    return Problem(family, start, transitions, emission, observations, lengths, later)


def hmmlearn_fit(p: Problem, seed: int) -> Callable[[], float]:
    """Its defaults, with room to converge."""
    options = {"n_components": len(p.start), "n_iter": 1000, "random_state": seed}
    if p.family == "categorical":
        model = hmm.CategoricalHMM(**options)
    elif p.family == "poisson":
        model = hmm.PoissonHMM(**options)
    elif p.family == "multinomial":
        model = hmm.MultinomialHMM(**options)
    elif p.family == "mixture":
        model = hmm.GMMHMM(n_mix=COMPONENTS, **options)
    else:
        model = hmm.GaussianHMM(covariance_type=p.family, **options)
    model.fit(p.observations, p.lengths)
    return lambda: model.score(p.observations, p.lengths)


def markovite_fit(p: Problem, seed: int, restarts: int | None = None) -> Callable[[], float]:
    """Its defaults, given the family and the number of states."""
    is_form = p.family in ("diag", "full", "spherical", "tied")
    family = {"covariance": p.family} if is_form else {"emission": p.family}
    options = {"seed": seed, "restarts": restarts, "order": 1 if p.later is None else 2}
    model = mk.fit(p.observations, len(p.start), lengths=p.lengths, **options, **family)
    return lambda: model.score(p.observations, lengths=p.lengths)


def from_the_truth(p: Problem) -> float:
    """The log-likelihood that plain EM reaches from the true parameters."""
    if p.family == "categorical":
        emission = mk.Categorical(*p.emission)
    elif p.family == "poisson":
        emission = mk.Poisson(*p.emission)
    elif p.family == "multinomial":
        emission = mk.Multinomial(*p.emission, TRIALS)
    elif p.family == "mixture":
        emission = mk.Mixture(p.emission[0], mk.Gaussian(*map(np.vstack, p.emission[1:])))
    else:
        means, matrices = p.emission
        spread = {
            "diag": {"variances": np.diagonal(matrices, axis1=1, axis2=2)},
            "spherical": {"variances": matrices[:, 0, 0]},
            "full": {"covariances": matrices},
            "tied": {"covariances": matrices[0]},
        }
        emission = mk.Gaussian(means, **spread[p.family])
    later = None if p.later is None else [np.vstack(p.later)]
    truth = mk.HMM(p.start, p.transitions, emission, later=later)
    model = mk.fit(p.observations, lengths=p.lengths, init=truth, plain=True, tolerance=1e-4)
    return model.score(p.observations, lengths=p.lengths)


FITS = {
    "markovite": markovite_fit,
    "markovite, one start": lambda p, seed: markovite_fit(p, seed, restarts=1),
    "hmmlearn": hmmlearn_fit,
}


def attempt(name: str, p: Problem, seed: int) -> tuple[float, float]:
    """The log-likelihood reached, NaN if the fit fails, and the processor seconds that it took."""
    began, seconds = time.process_time(), None
    try:
        score = FITS[name](p, seed)
        seconds = time.process_time() - began
        return score(), seconds
    except ValueError:
        return np.nan, seconds or time.process_time() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=600, help="how many (default: 600)")
    parser.add_argument("--first", type=int, default=0, help="the first one's seed (default: 0)")
    parser.add_argument("--fits", nargs="+", choices=FITS, default=list(FITS), help="only these")
    parser.add_argument(
        "--order", type=int, choices=[1, 2], default=1, help="2 is without hmmlearn"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    names = [name for name in args.fits if args.order == 1 or name != "hmmlearn"]
    results, families = {name: [] for name in names}, []
    for seed in range(args.first, args.first + args.problems):
        p = problem(seed, args.order)
        wanted = from_the_truth(p)
        families.append(p.family)
        for name in names:
            score, seconds = attempt(name, p, seed)
            results[name].append((score >= wanted - 1, not np.isfinite(score), seconds))

    print(f"{'found, and seconds':<24}" + "".join(f"{name:>22}" for name in names))
    for family in dict.fromkeys(families):
        own = np.equal(families, family)
        sums = [np.array(results[name])[own].sum(0) for name in names]
        print(f"{family:<14}{own.sum():10}" + "".join(f"{s[0]:13.0f}{s[2]:9.2f}" for s in sums))
    totals = {name: np.sum(rows, axis=0) for name, rows in results.items()}
    print(f"{args.problems} problems{'found':>16}{'rate':>8}{'failed':>8}{'seconds':>9}")
    for name, (found, failed, seconds) in totals.items():
        print(f"{name:<22}{found:6.0f}{found / args.problems:8.1%}{failed:8.0f}{seconds:9.2f}")
    if "markovite" not in totals:
        return 0
    found, failed, seconds = totals["markovite"]
    holds = found >= WANTED_RATE * args.problems and not failed
    if "hmmlearn" in totals:
        ratio = totals["hmmlearn"][2] / seconds
        print(f"hmmlearn's one start takes {ratio:.1f} times as long as the whole default fit")
        holds &= ratio >= WANTED_RATIO
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
