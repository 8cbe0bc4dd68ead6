"""Times every verb on every family and form, beside the passes that have the same arithmetic.

    python benchmarks/verbs.py [--models PATTERN] [--verbs NAME ...] [--length L] [--all]

Everything runs on one thread, and is timed in processor time. A verb's yardstick is made of the
same model's simpler verbs and of filling an array as large as its answer; that of `sample` is
NumPy's generator. `emissions.py` and `chains.py` set each model's own passes beside plain ones.
"""

import argparse
import os
import re
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import chains
import emissions
import numpy as np

import markovite as mk

SMALL, LARGE, TENFOLD = 300, 70_000, 700_000
LAG = 25
RNG = np.random.default_rng(5)
# Larger answers would time the system's supply of memory.
MOST_BYTES = 300e6


class Verb(NamedTuple):
    call: Callable[..., Any]
    yardstick: str
    """A sum of verbs, each with a factor: a number, N for the inner states (up to half
    the lag) or D for the columns."""


VERBS = {
    "score": Verb(lambda m, x, **k: m.score(x, **k), "score"),
    "decode": Verb(lambda m, x, **k: m.decode(x, **k).path, "2 score + fill"),
    "filter": Verb(lambda m, x, **k: m.filter(x, **k), "score + fill"),
    "smooth": Verb(lambda m, x, **k: m.smooth(x, **k), "2 score + fill"),
    "statistics": Verb(lambda m, x, **k: m.statistics(x, **k), "3 score"),
    "likeliest": Verb(
        lambda m, x, **k: m.decode(x, method="posterior", **k).path, "smooth + score"
    ),
    "gradient": Verb(lambda m, x, **k: m.gradient(x, **k), "statistics"),
    "forecast": Verb(lambda m, x, **k: m.forecast(x, 1, **k), "filter"),
    "residuals": Verb(lambda m, x, **k: m.residuals(x, **k), "filter + 3 D score"),
    "forward": Verb(lambda m, x, **k: m.forward(x, scale="log", **k), "filter + score + fill"),
    "backward": Verb(lambda m, x, **k: m.backward(x, **k), "filter + score + fill"),
    "viterbi_table": Verb(
        lambda m, x, **k: m.viterbi_table(x, scale="log", **k), "2 decode + fill"
    ),
    "pairwise": Verb(lambda m, x, **k: m.pairwise(x, **k), "filter + smooth + fill"),
    "best_paths": Verb(lambda m, x, **k: m.best_paths(x, 3, **k), "3 decode"),
    "sample_paths": Verb(lambda m, x, **k: m.sample_paths(x, seed=0, **k), "smooth"),
    "min_run": Verb(lambda m, x, **k: m.decode(x, min_run=7, **k).path, "2 decode + score"),
    "lag": Verb(lambda m, x, **k: m.smooth(x, lag=LAG, **k), "N smooth + filter"),
    "Filter": Verb(lambda m, x: mk.Filter(m).extend(x), "filter"),
    "FixedLag": Verb(lambda m, x: mk.FixedLag(m, LAG).extend(x), "lag"),
    "OnlineViterbi": Verb(lambda m, x: mk.OnlineViterbi(m).extend(x), "decode + fill"),
    "sample": Verb(lambda m, x: m.sample(len(x), seed=0), "numpy"),
}
NUMPY: dict[type, Callable[[int], Any]] = {
    mk.StudentT: partial(RNG.standard_t, 4),
    mk.Gamma: partial(RNG.gamma, 6, 1),
    mk.Beta: partial(RNG.beta, 6, 9),
    mk.VonMises: partial(RNG.vonmises, 0, 4),
    mk.NegativeBinomial: partial(RNG.negative_binomial, 4, 0.1),
    mk.PoissonRegression: partial(RNG.poisson, 15),
    mk.Multinomial: partial(RNG.multinomial, 30, [0.2, 0.3, 0.5]),
}


def models() -> Iterator[tuple[str, mk.HMM, float]]:
    """Each one's name, a model, and the share of its values that are missing."""
    for name, emission, missing in emissions.ONE_COLUMN + emissions.THREE_COLUMNS:
        yield name, mk.HMM(*emissions.CHAIN, emission), missing
    humps = mk.Mixture(np.full((4, 3), 1 / 3), mk.Gaussian(np.arange(12), np.ones(12)))
    yield "mixture", mk.HMM(*emissions.CHAIN, humps), 0
    for states in 2, 7, 20:
        yield f"categorical, {states} states", chains.chain(states), 0
    stages = np.diag([0.9999] * 4 + [1]) + 0.0001 * np.eye(5, k=1)
    yield "left to right", mk.HMM(np.eye(5)[0], stages, mk.Gaussian(np.arange(5), np.ones(5))), 0
    cycle = mk.GaussianRegression([0, 2], [[0.3, 0.1]] * 2, [1, 1], lags=2)
    chain = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]
    yield "switching mean", mk.HMM(*chain, cycle, switching="mean"), 0
    for name, model, inner, _ in chains.forms():
        if inner < 100:
            yield name, model, 0


def observations(model: mk.HMM, steps: int, missing: float) -> Any:
    if isinstance(model.emission, mk.Categorical):
        return chains.observations(model, steps)
    return emissions.observations(model, steps, missing)


def draw_with_numpy(emission: mk.Emission, steps: int, columns: int) -> None:
    if isinstance(emission, mk.Product):
        for part in emission.parts:
            draw_with_numpy(part, steps, 1)
    else:
        NUMPY.get(type(emission), lambda steps: RNG.normal(size=(steps, columns)))(steps)


def size_of(answer: Any) -> int:
    parts = answer if isinstance(answer, tuple) else [answer]
    return sum(getattr(part, "nbytes", 0) for part in parts)


def measure(
    model: mk.HMM, x: Any, length: int | None, verbs: list[str]
) -> dict[str, tuple[float, float]]:
    """The nanoseconds a step of each verb that the model has, and of its yardstick."""
    given = {} if length is None else {"lengths": np.full(len(x) // length, length)}
    columns = x.size // len(x)

    def each_step(call: Callable[[], object]) -> float:
        return 1e9 * chains.least_seconds(call, 0.01) / len(x)

    @cache
    def timed(name: str) -> float:
        if name == "numpy":
            return each_step(
                lambda: (RNG.random(len(x)), draw_with_numpy(model.emission, len(x), columns))
            )
        return each_step(partial(VERBS[name].call, model, x, **given))

    found = {}
    for name in verbs:
        try:
            size = size_of(VERBS[name].call(model, x[:100])) * len(x) // 100
            if size > MOST_BYTES:
                continue
            ours, yardstick = timed(name), 0.0
        except (ValueError, TypeError):
            continue  # A form that lacks this verb, or a stream given sequences.
        for *factors, part in map(str.split, VERBS[name].yardstick.split("+")):
            known = {"N": min(len(model.statistics(x[:1]).start), LAG // 2), "D": columns}
            time = each_step(partial(np.ones, size // 8)) if part == "fill" else timed(part)
            yardstick += time * np.prod([known.get(word) or int(word) for word in factors])
        found[name] = ours, yardstick
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="", help="a pattern in their names")
    parser.add_argument("--verbs", nargs="+", choices=VERBS, default=list(VERBS))
    parser.add_argument("--length", type=int, help="of each sequence; there is one by default")
    parser.add_argument("--all", action="store_true", help="a line for each model and verb")
    args = parser.parse_args()
    os.environ["MARKOVITE_THREADS"] = "1"
    warnings.simplefilter("ignore")
    cells: dict[str, list[tuple[str, float, float, float, float]]] = {}
    for name, model, missing in models():
        if not re.search(args.models, name):
            continue
        x = observations(model, TENFOLD, missing)
        small, large, tenfold = (
            measure(model, x[:steps], args.length, args.verbs) for steps in (SMALL, LARGE, TENFOLD)
        )
        for verb, (ours, yardstick) in large.items():
            # The yardstick, too, slows down once it leaves the caches.
            longer = tenfold.get(verb, (np.nan, np.nan))
            row = small[verb][0] * SMALL / 1000, ours, ours / yardstick, longer[0] / longer[1]
            cells.setdefault(verb, []).append((name, *row))
            if args.all:
                print(
                    f"{name:40}{verb:15}" + "".join(f"{x:9.1f}" for x in (*row, longer[0] / ours))
                )
    print(
        f"| verb | yardstick | µs, {SMALL} steps | ns a step | ratio | at ten times | the worst |"
    )
    print("|---|---|---|---|---|---|---|")
    for verb, rows in cells.items():
        middles = np.nanmedian([row[1:] for row in rows], axis=0)
        name, *_, ratio, _ = max(rows, key=lambda row: row[3])
        figures = " | ".join(f"{x:.1f}" for x in middles)
        print(f"| `{verb}` | {VERBS[verb].yardstick} | {figures} | {ratio:.1f}: {name} |")
    ratios = np.array([row[3:] for rows in cells.values() for row in rows])
    over = (np.nanmin(ratios, axis=1) > 3).sum()
    print(f"\nOf {len(ratios)} cells, {over} are over 3 at both sizes.")


if __name__ == "__main__":
    main()
