"""Markovite's MDP solver beside quantecon and Storm, in one run, at a tolerance of 1e-6.

    pip install quantecon 'stormpy>=2'
    python benchmarks/mdp.py [--scale 10] [--repeats 3] [--alone] [MODEL ...]

Markovite's time is the whole of `mk.mdp.solve`, the checks of its input included. A peer's time
leaves out building its model, and quantecon is compiled first. Storm's tolerance is relative, which
is looser; `unsound` is Storm without a proof of it.
"""

import argparse
import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import markovite as mk

TOLERANCE = 1e-6


@dataclass
class Problem:
    P: Any
    R: Any
    discount: float
    goals: list[int] = field(default_factory=list)


def matrix(successors: Any, probabilities: Any, states: int) -> Any:
    """Each row of `successors` and `probabilities` is one action in one state."""
    starts = np.arange(0, successors.size + 1, successors.shape[-1], dtype=np.int32)
    entries = (probabilities.ravel(), successors.ravel().astype(np.int32), starts)
    P = sparse.csr_matrix(entries, shape=(len(starts) - 1, states))
    P.sum_duplicates()
    return P


def random(scale: float, discount: float) -> Problem:
    """4 actions and 5 successors. Without a discount, one state in 1,000 is a goal."""
    states, generator = round(100_000 * scale), np.random.default_rng(0)
    successors = generator.integers(states, size=(4 * states, 5))
    P = matrix(successors, generator.dirichlet(np.ones(5), 4 * states), states)
    R = generator.random((states, 4))
    if discount < 1:
        return Problem(P, R, discount)
    return Problem(P, -0.1 - R, 1, list(range(0, states, 1000)))


def grid(scale: float, discount: float, shuffled: bool = False, rough: bool = False) -> Problem:
    """A move goes as meant with probability .8, and to each side with .1. It costs 1, or on rough
    ground 1 to 10, until the far corner."""
    side, generator = round(300 * scale**0.5), np.random.default_rng(0)
    states = side * side
    names = generator.permutation(states) if shuffled else np.arange(states)
    row, column = np.divmod(np.argsort(names), side)
    moves = [
        names[np.clip(row + down, 0, side - 1) * side + np.clip(column + right, 0, side - 1)]
        for down, right in ((-1, 0), (0, 1), (1, 0), (0, -1))
    ]
    successors = np.array([[moves[(a + slip) % 4] for slip in (0, 1, 3)] for a in range(4)])
    successors, goal = successors.transpose(2, 0, 1).copy(), int(names[-1])
    R = -np.repeat(generator.uniform(1, 10 if rough else 1, (states, 1)), 4, axis=1)
    successors[goal], R[goal] = goal, 0
    P = matrix(successors, np.tile([0.8, 0.1, 0.1], 4 * states), states)
    return Problem(P, R, discount, [] if discount < 1 else [goal])


MODELS: dict[str, Callable[[float], Problem]] = {
    "random": partial(random, discount=0.99),
    "grid": partial(grid, discount=0.99),
    "path": partial(grid, discount=1),
    "shuffled": partial(grid, discount=1, shuffled=True),
    "rough-path": partial(grid, discount=1, rough=True),
    "rough-grid": partial(grid, discount=0.99, rough=True),
    "random-path": partial(random, discount=1),
}


def quantecon(problem: Problem) -> Callable[[], Any]:
    from quantecon.markov import DiscreteDP

    states, actions = np.indices(problem.R.shape).reshape(2, -1)
    model = DiscreteDP(problem.R.ravel(), problem.P, problem.discount, states, actions)
    model.solve("mpi", max_iter=1)
    return lambda: model.solve("mpi", epsilon=TOLERANCE, max_iter=10**6).v


def storm_model(problem: Problem) -> Any:
    from stormpy import datastructures, models

    (states, actions), entries = problem.R.shape, problem.P.tocoo()
    builder = datastructures.SparseMatrixBuilder[float](0, 0, 0, False, True, 0)
    groups = list(range(0, states * actions, actions))
    builder.add_next_values(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups
    )
    labels = models.StateLabeling(states)
    for label, members in (("init", [0]), ("goal", problem.goals)):
        labels.add_label(label)
        labels.set_states(label, datastructures.BitVector(states, members))
    costs = models.SparseRewardModel[float](None, (-problem.R).ravel().tolist())
    parts = models.SparseModelComponents[float](builder.build(), labels, {"cost": costs})
    return models.SparseMdp[float](parts)


def storm(model: Any, method: str) -> Callable[[], Any]:
    import stormpy

    environment = stormpy.Environment()
    solver = environment.solver()
    solver.force_soundness = method != "unsound"
    solver.min_max().precision = stormpy.Rational(TOLERANCE)
    if method not in ("default", "unsound"):
        solver.min_max().method = getattr(stormpy.environments.MinMaxMethod, method)
    question = stormpy.parse_properties('Rmin=? [F "goal"]')[0]
    return lambda: stormpy.model_checking(model, question, environment=environment)


def timed(job: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - began)
    return min(times), result


def resident_bytes(kind: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(kind))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--scale", type=float, default=1, help="times the number of states")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--storm", default="default,unsound", help="or names from MinMaxMethod")
    parser.add_argument("--alone", action="store_true", help="no peers; peak memory, on Linux")
    args = parser.parse_args()
    for name in args.models:
        problem = MODELS[name](args.scale)
        job = partial(
            mk.mdp.solve, problem.P, problem.R, discount=problem.discount, goals=problem.goals
        )
        if args.alone:
            # Memory that was freed, but kept, would hide what the solver takes.
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
        before = resident_bytes("VmRSS") if args.alone else 0
        ours, solution = timed(job, args.repeats)
        print(f"{name}: {ours:.3f} s, within {solution.error_bound:.0e}, by {solution.method}")
        if args.alone:
            peak = (resident_bytes("VmHWM") - before) / problem.P.nnz
            print(f"  {peak:.0f} bytes beyond the input for each of {problem.P.nnz} transitions")
            continue
        if problem.discount < 1:
            peers = {"quantecon": quantecon(problem)}
        else:
            model = storm_model(problem)
            peers = {f"Storm, {method}": storm(model, method) for method in args.storm.split(",")}
        for peer, job in peers.items():
            theirs, result = timed(job, args.repeats)
            values = result if problem.discount < 1 else -np.array(result.get_finite_value_vector())
            gap = np.abs(values - solution.values).max()
            print(f"  {peer}: {theirs:.3f} s, {theirs / ours:.1f}x; values differ by {gap:.0e}")


if __name__ == "__main__":
    main()
