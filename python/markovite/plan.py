"""Planning with PDDL: find a plan, check it, and carry it out in a world that may not behave.

Facts and steps are strings as PDDL writes them, in lower case: ``"(on a b)"``.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from markovite import _native

__all__ = [
    "Decision",
    "Entry",
    "Executor",
    "GaveUpError",
    "InvalidPlanError",
    "PddlError",
    "Plan",
    "PlanningError",
    "Task",
    "TriangleTable",
    "UnsolvableError",
    "load",
    "parse",
]


class PlanningError(Exception):
    """Any of the reasons for which there is no answer."""

    def __str__(self) -> str:
        return str(self.args[0])


class PddlError(PlanningError, ValueError):
    """The input is malformed or unsupported. ``place`` is its file, line and column, if known."""

    def __init__(self, message: str, place: tuple[str, int, int] | None) -> None:
        super().__init__(message, place)
        self.place = place


class InvalidPlanError(PlanningError, ValueError):
    """Step number ``step``, from 1, lacks the literals ``unmet``. For the goal, it is None."""

    def __init__(self, message: str, step: int | None, unmet: list[str]) -> None:
        super().__init__(message, step, unmet)
        self.step = step
        self.unmet = unmet


class UnsolvableError(PlanningError):
    """It is proved that no plan exists."""


class GaveUpError(PlanningError):
    """A limit was reached; a plan may still exist."""


@dataclass(frozen=True)
class Plan:
    """Steps that reach the goal. Iterating gives the steps, and ``str`` a plan file."""

    steps: tuple[str, ...]
    cost: float
    expanded: int
    evaluated: int

    def __iter__(self) -> Iterator[str]:
        return iter(self.steps)

    def __str__(self) -> str:
        return _plan_file(self.steps)


@dataclass(frozen=True)
class Entry:
    """A literal in one column of a triangle table, from ``first_row`` to ``last_row``."""

    literal: str
    column: int
    first_row: int
    last_row: int
    marked_rows: list[int]


@dataclass(frozen=True)
class TriangleTable:
    """A plan with what its steps rely on. ``str`` draws it.

    ``kernels[i]`` is what must hold for ``steps[i:]`` to reach the goal.
    """

    steps: tuple[str, ...]
    entries: tuple[Entry, ...]
    kernels: tuple[frozenset[str], ...]
    text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text


class Task:
    """A domain and a problem. Get one from `load` or `parse`."""

    def __init__(self, native: _native.PlanningTask) -> None:
        self._native = native

    def __repr__(self) -> str:
        domain, problem = self._native.names()
        return f"<Task {problem} in domain {domain}>"

    @property
    def initial(self) -> frozenset[str]:
        """The facts that hold at the start."""
        return frozenset(self._native.initial())

    def plan(
        self,
        *,
        optimal: bool = False,
        time_limit: float | None = None,
        memory_limit: float | None = None,
    ) -> Plan:
        """Find a plan, or raise `UnsolvableError` or `GaveUpError`.

        The limits are in seconds (none by default) and in MiB (4096 by default).
        """
        steps, cost, expanded, evaluated = self._native.plan((optimal, time_limit, memory_limit))
        return Plan(tuple(steps), cost, expanded, evaluated)

    def validate(self, plan: Iterable[str]) -> float:
        """Return the cost of some steps, or of a plan file's text; or raise `InvalidPlanError`."""
        return self._native.validate(_plan_file(plan))

    def table(self, plan: Iterable[str]) -> TriangleTable:
        """Return the triangle table of a valid plan."""
        width = shutil.get_terminal_size((120, 24)).columns
        steps, entries, kernels, text = self._native.table(_plan_file(plan), width)
        cells = tuple(Entry(*entry) for entry in entries)
        return TriangleTable(tuple(steps), cells, tuple(kernels), text)


@dataclass(frozen=True)
class Decision:
    """The next action, its position in the current plan from 1, and whether that plan is new."""

    action: str
    kernel: int
    replanned: bool


class Executor:
    """Answers each observed state with the step of the highest true kernel.

    So it repeats a step that failed, at most ``retries`` times, and skips one that is needless.
    When no kernel holds it plans anew, at most ``replans`` times. Without ``plan`` it finds the
    first one itself. The other options are those of `Task.plan`, for each search.
    """

    def __init__(
        self,
        task: Task,
        plan: Iterable[str] | None = None,
        *,
        retries: int = 10,
        replans: int = 100,
        optimal: bool = False,
        time_limit: float | None = None,
        memory_limit: float | None = None,
    ) -> None:
        if retries < 0 or replans < 0:
            raise ValueError("retries and replans cannot be negative")
        text = None if plan is None else _plan_file(plan)
        settings = (optimal, time_limit, memory_limit)
        self._native = _native.PlanExecutor(task._native, text, settings, retries, replans)

    @property
    def steps(self) -> tuple[str, ...]:
        """The plan that is being followed."""
        return tuple(self._native.steps())

    @property
    def expected(self) -> frozenset[str]:
        """The state in which the last action should have ended."""
        return frozenset(self._native.expected())

    def observe(
        self,
        state: Iterable[str] | None = None,
        *,
        fluents: Iterable[str] | None = None,
        add: Iterable[str] = (),
        delete: Iterable[str] = (),
        failed: bool = False,
    ) -> Decision | None:
        """Return what to do next, or None once the goal holds.

        Give every fact that holds as ``state``; or as ``fluents``, without those that no action
        changes; or say with ``add`` and ``delete`` how the state differs from the expected one.
        ``failed`` says that the last action did nothing. With no argument, all is as expected.
        """
        given = {"state": state, "fluents": fluents, "add": add, "delete": delete}
        lists = {
            key: [facts] if isinstance(facts, str) else list(facts)
            for key, facts in given.items()
            if facts is not None
        }
        answer = json.loads(self._native.observe(json.dumps({**lists, "failed": bool(failed)})))
        if answer["action"] is None:
            return None
        return Decision(answer["action"], answer["kernel"], answer["replanned"])


def load(domain: str | os.PathLike[str], problem: str | os.PathLike[str] | None = None) -> Task:
    """Read a task from two PDDL files, or from one that holds both parts."""
    paths = dict.fromkeys(Path(path) for path in (domain, problem) if path is not None)
    return Task(_native.PlanningTask([(str(path), path.read_bytes()) for path in paths]))


def parse(domain: str, problem: str = "") -> Task:
    """Read a task from two PDDL texts, or from one that holds both parts."""
    return Task(_native.PlanningTask([("domain", domain.encode()), ("problem", problem.encode())]))


def _plan_file(plan: Iterable[str]) -> str:
    return plan if isinstance(plan, str) else "".join(f"{step}\n" for step in plan)
