"""Times each form of chain beside a plain one with as many nonzero transitions, in one run.

    python benchmarks/chains.py [--steps T] [--sequences K]

Prints nanoseconds a step on one thread, by CPU time, and in brackets that over the plain model's.
The plain model is dense, which is the kernels' best case. A form's transitions are those of its
inner chain; for arcs, the nonzero entries of P(symbol, next state | state).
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


def forms() -> Iterator[tuple[str, mk.HMM, int]]:
    """Each form's name, a model, and its nonzero transitions."""
    yield "prior, 8 states", chain(8, prior_state=True), 64
    yield "end, 8 states", chain(8, 0.999 * rows(8, 8), end=np.full(8, 0.001)), 64
    for states, order in (2, 2), (4, 2), (4, 3), (17, 2):
        later = [rows(states**length, states) for length in range(2, order + 1)]
        nonzeros = states**2 + sum(table.size for table in later)
        yield f"order {order}, {states} states", chain(states, later=later), nonzeros
    for states in 2, 8, 24:
        arcs = chain(states, emitters=states**2, emits="arcs")
        yield f"arcs, {states} states", arcs, SYMBOLS * states**2
    for states, longest in (3, 20), (8, 50):
        onward = (1 - np.eye(states)) / (states - 1)
        stays = {"family": "negative-binomial", "longest": longest}
        stays |= {"means": np.full(states, longest / 4), "shapes": np.full(states, 3)}
        nonzeros = 2 * states * (longest - 1) + 4 * states * (states - 1)
        yield (
            f"durations to {longest}, {states} states",
            chain(states, onward, durations=stays),
            nonzeros,
        )
    for states in 2, 4:
        slopes = {"columns": ["z"], "coefficients": RNG.normal(0, 0.5, (states, states, 1))}
        yield f"a covariate, {states} states", chain(states, covariates=slopes), states**2


def least_seconds(call: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.1:
        before = time.process_time()
        call()
        times.append(time.process_time() - before)
    return min(times)


def measure(model: mk.HMM, steps: int, sequences: int) -> list[float]:
    data = RNG.integers(0, SYMBOLS, steps)
    if "covariates" in model.form:
        data = np.column_stack([data, RNG.normal(size=steps)])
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
    print(
        "| form | plain states | score | decode | smooth | a round of fit |\n|---|---|---|---|---|---|"
    )
    for name, model, nonzeros in forms():
        states = round(nonzeros**0.5)
        ours, plain = (measure(m, args.steps, args.sequences) for m in (model, chain(states)))
        cells = [f"{a:.1f} ({a / b:.1f}x)" for a, b in zip(ours, plain, strict=True)]
        print("|", " | ".join([name, str(states), *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
