"""Times markovite beside its peers in one run, and checks its answers against hmmlearn's.

    pip install hmmlearn dynamax threadpoolctl
    python benchmarks/engine/compare.py [--seed S] [--more] [WORKLOAD ...]

Prints nanoseconds a step (for `em`, a step and round) and the faster peer's time over
markovite's. A cell's target is 10x, or twice the arithmetic floor where that is easier.
Exits 1 where an answer differs or a target is missed.
"""

import argparse
import logging
import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from statistics import geometric_mean
from timeit import repeat

import numpy as np
from engines import EM_ROUNDS, ENGINES
from threadpoolctl import threadpool_limits
from workloads import MORE_SHAPES, SHAPES, Shape, Workload, make

PEERS = ("hmmlearn", "dynamax")
EACH, MEAN = 10.0, 20.0
OPERATIONS = {"score": 1, "viterbi": 2, "smooth": 2, "em": 3}  # for each transition and step
# Call overhead bounds `tiny`. The others ask for more because both peers here are weak at them.
TARGETS = {
    **{("tiny", job): 3.0 for job in OPERATIONS},
    **{("banded", job): 20.0 for job in OPERATIONS},
    ("banded", "viterbi"): 300.0,
    ("wide", "viterbi"): 25.0,
    # Chains that never forget cannot be cut into pieces.
    **{(name, job): 2.0 for name in ("stages", "ageing", "cycle") for job in OPERATIONS},
}


def measure(engine: str, w: Workload) -> dict[str, tuple[float, np.ndarray | None]]:
    """{job: (least nanoseconds a step, the last call's answer)}."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    rows = len(w.observations)
    if engine == "dynamax":
        rows -= rows % len(w.lengths)
    results = {}
    for job, call in ENGINES[engine](w).items():
        # hmmlearn's small products run faster on one BLAS thread than on several.
        with threadpool_limits(1 if engine == "hmmlearn" else None, "blas"):
            # Warm up on other values in the same array, so that a remembered answer is wrong.
            w.observations[:] = w.observations[::-1]
            call()
            w.observations[:] = w.observations[::-1]
            times, end = [], time.perf_counter() + 0.5
            while len(times) < 3 or time.perf_counter() < end:
                before = time.perf_counter()
                result = call()
                times.append(time.perf_counter() - before)
            answer = None if engine == "dynamax" else digest(job, result, w)
        results[job] = min(times) / (rows * (EM_ROUNDS if job == "em" else 1)) * 1e9, answer
    return results


def digest(job: str, result, w: Workload) -> np.ndarray:
    """The numbers that every right engine agrees on."""
    if job == "viterbi":  # ties allow several paths, so score the one returned
        return np.array([result[0], path_log_probability(result[1], w)])
    if job == "em":  # the likelihood before each round, and after the last
        try:
            last = result.score(w.observations, w.lengths)
        except ValueError:
            last = np.nan
        return np.array([*result.monitor_.history, last])
    return np.asarray(result)


def path_log_probability(path: np.ndarray, w: Workload) -> float:
    from scipy import stats

    moves = w.transitions[np.roll(path, 1), path]
    firsts = w.lengths.cumsum() - w.lengths
    moves[firsts] = w.start[path[firsts]]
    total, e = np.log(moves).sum(), w.emission
    for state in np.unique(path):
        x = w.observations[path == state]
        if w.family == "categorical":
            total += np.log(e["probs"][state, x]).sum()
        elif w.family == "poisson":
            total += stats.poisson.logpmf(x, e["rates"][state]).sum()
        else:
            total += stats.multivariate_normal(e["means"][state], e["cov"][state]).logpdf(x).sum()
    return total


def agrees(job: str, answer: np.ndarray, expected: np.ndarray) -> bool:
    if answer.shape != expected.shape or not np.isfinite(answer).all():
        return False
    if job != "em":
        return np.allclose(answer, expected, rtol=1e-9, atol=1e-9)
    known = np.isfinite(expected)  # hmmlearn's EM gives NaN once a state goes unused
    return np.allclose(answer[known], expected[known], rtol=1e-6) and answer[-1] > answer[0]


def multiply_adds_a_nanosecond() -> float:
    """This machine's arithmetic rate on all cores, from a large matrix product."""
    matrix = np.ones((2000, 2000))
    return 2000**3 / min(repeat(lambda: matrix @ matrix, number=1, repeat=5)) / 1e9


def isolated(function, *args):
    """A process each, so that one engine's idle threads do not slow another."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def compare(shapes: dict[str, Shape], seed: int, targets: dict[tuple[str, str], float]) -> int:
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # these would slow the peers
        os.environ.pop(name, None)
    engines = [*PEERS, *(["markovite"] if find_spec("markovite") else [])]
    rate = isolated(multiply_adds_a_nanosecond)
    print(f"{'':18}" + "".join(f"{title:>12}" for title in ["floor", *engines, "target", "ratio"]))
    ratios, misses = [], []
    for name, shape in shapes.items():
        w = make(shape, seed)
        runs = {engine: isolated(measure, engine, w) for engine in engines}
        for job, (_, expected) in runs["hmmlearn"].items():
            floor = OPERATIONS[job] * np.count_nonzero(w.transitions) / rate
            peer = min(runs[engine][job][0] for engine in PEERS)
            target = targets.get((name, job), min(EACH, peer / (2 * floor)))
            cells = [floor, *(runs[engine][job][0] for engine in engines), target]
            if "markovite" in runs:
                ours, answer = runs["markovite"][job]
                ratios.append(peer / ours)
                cells.append(ratios[-1])
                if not agrees(job, answer, expected):
                    misses.append(f"{name}/{job} WRONG")
                elif ratios[-1] < target:
                    misses.append(f"{name}/{job} {ratios[-1]:.1f}x")
            print(f"{name:10}{job:8}" + "".join(f"{cell:12.2f}" for cell in cells), flush=True)
    if not ratios:
        print("markovite is not installed")
        return 1
    mean = geometric_mean(ratios)
    print(f"geometric mean {mean:.1f}x (target {MEAN:.0f}x); short: {', '.join(misses) or 'none'}")
    return int(bool(misses) or mean < MEAN)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--more", action="store_true", help="the second set of workloads")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    names = args.workloads or (MORE_SHAPES if args.more else SHAPES)
    sys.exit(compare({name: (SHAPES | MORE_SHAPES)[name] for name in names}, args.seed, TARGETS))
