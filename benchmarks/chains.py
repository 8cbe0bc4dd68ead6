"""Times each form of chain beside a plain one with as many nonzero transitions, in one run.

    python benchmarks/chains.py [--steps T] [--sequences K]

Prints nanoseconds a step on one thread, by CPU time. In brackets are its ratios to two plain models
with as many nonzero transitions: a sparse one with a state for each of the form's inner states, and
a dense one, which has the fewest states that it can. For arcs, the nonzero transitions are the
entries of P(symbol, next state | state).
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import markovite as mk

SYMBOLS, ROUNDS = 8, 4
RNG = np.random.default_rng(0)


def rows(count: int, width: int, concentration: float = 2.0) -> Any:
    return RNG.dirichlet(np.full(width, concentration), count)


def chain(states: int, transitions: Any = None, emitters: int = 0, **form: Any) -> mk.HMM:
    transitions = rows(states, states) if transitions is None else transitions
    symbols = mk.Categorical(rows(emitters or states, SYMBOLS))
    return mk.HMM(rows(1, states)[0], transitions, symbols, **form)


def forms() -> Iterator[tuple[str, mk.HMM, int, int]]:
    """Each form's name, a model, its inner states and its nonzero transitions."""
    yield "prior, 8 states", chain(8, prior_state=True), 8, 64
    yield "end, 8 states", chain(8, 0.999 * rows(8, 8), end=np.full(8, 0.001)), 8, 64
    for states, order in (2, 2), (4, 2), (4, 3), (17, 2):
        later = [rows(states**length, states) for length in range(2, order + 1)]
        inner = states + sum(map(len, later))
        yield f"order {order}, {states} states", chain(states, later=later), inner, inner * states
    for states in 2, 8, 24:
        arcs = chain(states, emitters=states**2, emits="arcs")
        yield f"arcs, {states} states", arcs, max(states**2, 6), SYMBOLS * states**2
    for states, longest in (3, 20), (8, 50), (4, 300):
        stays = {"family": "negative-binomial", "longest": longest}
        stays |= {"means": np.full(states, longest / 4), "shapes": np.full(states, 3)}
        model = chain(states, (1 - np.eye(states)) / (states - 1), durations=stays)
        nonzeros = 2 * states * (longest - 1) + 4 * states * (states - 1)
        yield f"durations to {longest}, {states} states", model, states * (longest + 1), nonzeros
    for states in 2, 4:
        slopes = {"columns": ["z"], "coefficients": RNG.normal(0, 0.5, (states, states, 1))}
        model = chain(states, covariates=slopes)
        yield f"a covariate, {states} states", model, states + states**2, states**2 * (states + 1)


def sparse(states: int, nonzeros: int) -> mk.HMM:
    """A ring of states, with further moves anywhere."""
    weights = np.roll(np.eye(states), 1, axis=1)
    weights.flat[RNG.choice(np.flatnonzero(weights == 0), nonzeros - states, replace=False)] = 1
    weights *= RNG.uniform(0.5, 1, weights.shape)
    return chain(states, weights / weights.sum(1, keepdims=True))


def least_seconds(call: Callable[[], object], patience: float = 0.1) -> float:
    times: list[float] = []
    while len(times) < 2 or sum(times) < patience:
        before = time.process_time()
        call()
        times.append(time.process_time() - before)
    return min(times)


def observations(model: mk.HMM, steps: int) -> Any:
    data = RNG.integers(0, SYMBOLS, steps)
    return np.column_stack([data, RNG.normal(size=steps)]) if "covariates" in model.form else data


def measure(model: mk.HMM, steps: int, sequences: int) -> list[float]:
    data = observations(model, steps)
    given = {"lengths": np.full(sequences, steps // sequences), "threads": 1}
    rounds = {"plain": True, "iterations": ROUNDS, "tolerance": -np.inf}
    jobs = [lambda job=job: job(data, **given) for job in (model.score, model.decode, model.smooth)]
    fit = least_seconds(lambda: mk.fit(data, init=model, **rounds, **given)) / ROUNDS
    return [seconds / steps * 1e9 for seconds in [*map(least_seconds, jobs), fit]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=128_000)
    parser.add_argument("--sequences", type=int, default=1)
    args = parser.parse_args()
    print("| form | score | decode | smooth | a round of fit |\n|---|---|---|---|---|")
    for name, model, inner, nonzeros in forms():
        models = model, sparse(inner, nonzeros), chain(round(nonzeros**0.5))
        times = zip(*(measure(each, args.steps, args.sequences) for each in models), strict=True)
        cells = [
            f"{ours:.1f} ({ours / one:.1f}x, {ours / other:.1f}x)" for ours, one, other in times
        ]
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
