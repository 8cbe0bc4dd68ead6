"""Times each verb of the planner and the MDP solver, from Python and as a command, as tasks grow.

    python benchmarks/planning/verbs.py [--sizes N ...] [--markovite PATH]

The tasks are written here: a tour of a grid of N cells, in which the goal and the plan grow with N;
a corridor of N cells, where only the plan does; and a slippery grid of 30 N cells. The cells are
milliseconds of processor time. A verb that does work in proportion to its output should grow so.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import markovite as mk
from markovite import plan

DOMAIN = """(define (domain tour) (:predicates (at ?x) (seen ?x) (next ?x ?y))
  (:action go :parameters (?x ?y) :precondition (and (at ?x) (next ?x ?y))
    :effect {}))"""
SURELY = "(and (not (at ?x)) (at ?y) (seen ?y))"
MOSTLY = "(probabilistic 0.9 (and (not (at ?x)) (at ?y)))"
# A table lists each kernel, so its text grows with the square of the plan.
MOST_TABULATED = 2_000
Jobs = dict[str, Callable[[], Any] | list[str | Path]]


def problem(rows: int, columns: int, goal: str) -> str:
    cells = np.arange(rows * columns).reshape(rows, columns)
    pairs = [(cells[1:], cells[:-1]), (cells[:, 1:], cells[:, :-1])]
    links = [zip(a.ravel().tolist(), b.ravel().tolist(), strict=True) for a, b in pairs]
    doors = " ".join(f"(next c{a} c{b}) (next c{b} c{a})" for side in links for a, b in side)
    objects = " ".join(f"c{cell}" for cell in range(cells.size))
    return f"""(define (problem p) (:domain tour) (:objects {objects})
      (:init (at c0) (seen c0) {doors}) (:goal (and {goal})))"""


def planning(name: str, text: str, folder: Path) -> Jobs:
    file, steps, seen = (folder / f"{name}.{kind}" for kind in ("pddl", "plan", "jsonl"))
    file.write_text(DOMAIN.format(SURELY) + text)
    task = plan.load(file)
    found = task.plan()
    steps.write_text(str(found))
    seen.write_text("{}\n" * (len(found.steps) + 1))

    def execute() -> None:
        executor = plan.Executor(task, found)
        while executor.observe():
            pass

    jobs: Jobs = {
        "load": lambda: plan.load(file),
        "plan": task.plan,
        "validate": lambda: task.validate(found),
        "execute": execute,
        "$ plan": ["plan", file],
        "$ validate": ["validate", file, steps],
        "$ execute": ["execute", file, "--plan", steps, "<", seen],
    }
    if name == "corridor":
        jobs["plan, optimal"] = lambda: task.plan(optimal=True)
    if len(found.steps) <= MOST_TABULATED:
        jobs["table"] = lambda: task.table(found)
        jobs["$ --table"] = ["validate", file, steps, "--table"]
        jobs["$ --table --json"] = ["validate", file, steps, "--table", "--json"]
    return {f"{name}: {verb}": job for verb, job in jobs.items()}


def policies(size: int, folder: Path) -> Jobs:
    """A move slips to a side one time in five, and one cell in fifty is a pit."""
    side, rng = round((30 * size) ** 0.5), np.random.default_rng(5)
    states, goal = side * side, side * side - 1
    row, column = np.divmod(np.arange(states), side)
    moves = [
        np.clip(row + down, 0, side - 1) * side + np.clip(column + right, 0, side - 1)
        for down, right in ((-1, 0), (0, 1), (1, 0), (0, -1))
    ]
    safe = np.array([[moves[(a + slip) % 4] for slip in (0, 1, 3)] for a in range(4)])
    safe = safe.transpose(2, 0, 1).copy()
    risky, pits = safe.copy(), 1 + np.flatnonzero(rng.random(states - 2) < 0.02)
    risky[pits] = pits[:, None, None]
    chances, starts = np.tile([0.8, 0.1, 0.1], 4 * states), np.arange(0, 12 * states + 1, 3)
    P, P_risky = (sparse.csr_matrix((chances, to.ravel(), starts)) for to in (safe, risky))
    costs = rng.uniform(1, 2, (states, 4))
    rows = np.arange(12 * states) // 3
    fields = rows // 4, rows % 4, safe.ravel(), chances, costs.ravel()[rows].round(3)
    lines = list(zip(*(field.tolist() for field in fields), strict=True))
    gymnasium: dict[int, Any] = {state: {a: [] for a in range(4)} for state in range(states)}
    for state, action, to, chance, cost in lines:
        gymnasium[state][action].append((chance, to, -cost, to == goal))
    table, ppddl, best = (folder / name for name in ("grid.csv", "grid.pddl", "best.csv"))
    text = "".join("s{},a{},s{},{},{}\n".format(*line) for line in lines)
    table.write_text("state,action,next,probability,cost\n" + text)
    narrow = round(size**0.5)
    ppddl.write_text(DOMAIN.format(MOSTLY) + problem(narrow, narrow, f"(at c{narrow**2 - 1})"))
    model = mk.mdp.Model(P, costs, goals=[goal], objective="cost")
    endless = mk.mdp.Model(P, -costs)
    policy, command = model.solve().policy, ["policy", table, "--goal", f"s{goal}"]
    jobs: Jobs = {
        "cost": model.solve,
        "discounted": lambda: endless.solve(discount=0.95),
        "probability": lambda: mk.mdp.solve(P_risky, goals=[goal], objective="probability"),
        "horizon 50": lambda: endless.solve(horizon=50),
        "evaluate": lambda: model.evaluate(policy),
        "evaluate, discounted": lambda: endless.evaluate(policy, discount=0.95),
        "plan of 200": lambda: model.evaluate_plan([1, 2] * 100),
        "simulate 100,000": lambda: endless.simulate(policy, 100_000),
        "Gymnasium": lambda: mk.mdp.solve(gymnasium, discount=0.95),
        "load table": lambda: mk.mdp.load(table, goals=f"s{goal}"),
        "load PPDDL, N cells": lambda: mk.mdp.load(ppddl),
        "$ table": [*command, "-o", best],
        "$ --json": [*command, "--json"],
        "$ --evaluate": [*command, "--evaluate", best],
        "$ PPDDL, N cells": ["policy", ppddl],
    }
    return {f"policy: {verb}": job for verb, job in jobs.items()}


def used() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def milliseconds(job: Any, program: Path) -> float:
    before = used()
    if callable(job):
        job()
    else:
        words, given = (job[:-2], job[-1].read_bytes()) if "<" in job else (job, b"")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([program, *words], input=given, check=True, **quiet)
    return 1e3 * (used() - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[16, 1_000, 10_000])
    parser.add_argument("--markovite", type=Path, default=Path("target/release/markovite"))
    args = parser.parse_args()
    times: dict[str, list[float]] = {}
    for size in args.sizes:
        side = round(size**0.5)
        everywhere = " ".join(f"(seen c{cell})" for cell in range(side * side))
        with tempfile.TemporaryDirectory() as name:
            jobs = planning("tour", problem(side, side, everywhere), Path(name))
            jobs |= planning("corridor", problem(1, size, f"(at c{size - 1})"), Path(name))
            for verb, job in (jobs | policies(size, Path(name))).items():
                times.setdefault(verb, []).append(milliseconds(job, args.markovite))
    print(f"{'N':32}" + "".join(f"{size:10,}" for size in args.sizes))
    for verb, row in times.items():
        print(f"{verb:32}" + "".join(f"{cell:10.1f}" for cell in row))


if __name__ == "__main__":
    main()
