"""Time `markovite plan` beside Fast Downward, whole process, on folders of PDDL tasks.

Each planner uses one thread, so the times are CPU times, which other work disturbs less.

Each folder holds `domain.pddl` and its problems. Needs Linux, `up-fast-downward`, and
`unified-planning` for `--validate`. Prints a line a task, then a summary.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# Where the peer's optimal search is shorter than this, start-up drowns the comparison.
LONG_SEARCH_SECONDS = 0.5
# A run this short is repeated, and the best time counts, for either planner.
REPEAT_BELOW_SECONDS = 0.25


@dataclass(frozen=True)
class Result:
    """One planner's answer to one task."""

    cost: float
    seconds: float
    search_seconds: float


def timed(command: Sequence[str | Path], folder: Path, limit: int) -> tuple[str, float]:
    """Return the output, which is empty past the limit, and the CPU time, children included."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        # Set from outside: a hook in the child would make it copy this whole process first.
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (limit, limit))
        output = process.communicate()[0]
    seconds = used() - before
    return output if seconds < limit else "", seconds


def best_of(command: Sequence[str | Path], folder: Path, limit: int) -> tuple[str, float]:
    """Run a command, twice if it is quick."""
    first = timed(command, folder, limit)
    if first[1] >= REPEAT_BELOW_SECONDS:
        return first
    return min(first, timed(command, folder, limit), key=lambda run: run[1])


def fast_downward(files: list[Path], folder: Path, options: argparse.Namespace) -> Result | None:
    """Run `lama-first`, or A* with LM-cut; blind A* where LM-cut refuses the task."""
    package = importlib.util.find_spec("up_fast_downward")
    if package is None or package.origin is None:
        sys.exit("install the peer first: pip install up-fast-downward")
    driver: list[str | Path] = [
        sys.executable,
        Path(package.origin).parent / "downward/fast-downward.py",
    ]
    if options.optimal:
        searches = ("astar(lmcut())", "astar(blind())")
        commands = [[*driver, *files, "--search", search] for search in searches]
    else:
        commands = [[*driver, "--alias", "lama-first", *files]]
    for command in commands:
        output, seconds = best_of(command, folder, options.limit)
        if "does not support" not in output:
            break
    found = re.search(r"Plan cost: (\d+).*Total time: ([\d.]+)s", output, re.DOTALL)
    return Result(float(found[1]), seconds, float(found[2])) if found else None


def markovite(files: list[Path], folder: Path, options: argparse.Namespace) -> Result | None:
    """Run our planner, which leaves its plan in the folder."""
    flags = ["--json", "-o", "markovite.plan", *(["--optimal"] if options.optimal else [])]
    output, seconds = best_of([options.markovite, "plan", *files, *flags], folder, options.limit)
    report = re.search(r"^\{.*\}$", output, re.DOTALL | re.MULTILINE)
    if report is None:
        return None
    answer = json.loads(report[0])
    return Result(answer["cost"], seconds, answer["search_seconds"])


def verdict(files: list[Path], plan: Path) -> str:
    """Ask unified-planning's validator."""
    from unified_planning.engines.plan_validator import SequentialPlanValidator
    from unified_planning.environment import get_environment
    from unified_planning.io import PDDLReader

    # Competition files give one name to a type and a predicate.
    get_environment().error_used_name = False
    reader = PDDLReader()
    try:
        problem = reader.parse_problem(*map(str, files))
    except Exception:
        return "UNREAD"
    validator = SequentialPlanValidator()
    # It runs tasks whose costs are partly undefined, but does not declare that it does.
    validator.skip_checks = True
    return str(validator.validate(problem, reader.parse_plan(problem, str(plan))).status.name)


def summarise(results: list[tuple[Result | None, Result | None]], optimal: bool) -> None:
    """Print the figures that the manual quotes."""
    both = [(ours, peer) for ours, peer in results if ours and peer]
    ours_solved, peer_solved = (sum(pair[side] is not None for pair in results) for side in (0, 1))
    print(f"# of {len(results)}: markovite {ours_solved}, peer {peer_solved}, both {len(both)}")
    ratios = {
        "whole process": [peer.seconds / ours.seconds for ours, peer in both],
        "peer's long searches against our whole process": [
            peer.search_seconds / ours.seconds
            for ours, peer in both
            if peer.search_seconds > LONG_SEARCH_SECONDS
        ],
    }
    for name, values in ratios.items():
        if values:
            mean = statistics.geometric_mean(values)
            print(f"# {name} ({len(values)}): {mean:.1f}x, at worst {min(values):.1f}x")
    if optimal:
        print(f"# costs that differ: {sum(ours.cost != peer.cost for ours, peer in both)}")
    elif costs := [ours.cost / peer.cost for ours, peer in both if peer.cost]:
        print(f"# mean cost ratio: {statistics.fmean(costs):.3f}, at worst {max(costs):.2f}")


def main() -> None:
    """Compare the planners on every task."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--optimal", action="store_true")
    parser.add_argument("--validate", action="store_true", help="check each of our plans")
    parser.add_argument("--limit", type=int, default=60, help="CPU seconds for each run")
    parser.add_argument("--markovite", type=Path, default=Path("target/release/markovite"))
    options = parser.parse_args()
    options.markovite = options.markovite.resolve()

    results = []
    print("task\tcost\tseconds\tsearch\tpeer_cost\tpeer_seconds\tpeer_search\tverdict")
    for domain in (folder.resolve() / "domain.pddl" for folder in options.folders):
        for problem in sorted(set(domain.parent.glob("*.pddl")) - {domain}):
            with tempfile.TemporaryDirectory() as name:
                files, folder = [domain, problem], Path(name)
                pair = markovite(files, folder, options), fast_downward(files, folder, options)
                checked = options.validate and pair[0] is not None
                status = verdict(files, folder / "markovite.plan") if checked else "-"
            cells = (
                f"{run.cost:g}\t{run.seconds:.4f}\t{run.search_seconds:.4f}" if run else "-\t-\t-"
                for run in pair
            )
            print(f"{domain.parent.name}/{problem.stem}", *cells, status, sep="\t", flush=True)
            results.append(pair)
    summarise(results, options.optimal)


if __name__ == "__main__":
    main()
