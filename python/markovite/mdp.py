"""Markov decision processes: the best policy, its values, and an error bound that is proved.

>>> import markovite as mk
>>> P = [[[0.75, 0.25], [0, 1]], [[0, 1], [0, 1]]]  # try the lock, or fetch the key
>>> door = mk.mdp.solve(P, [[1, 5], [0, 0]], goals=[1], objective="cost")
>>> door.policy.tolist(), door.values.round(3).tolist()
([0, 0], [4.0, 0.0])
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from markovite import _mdp_input, _native
from markovite._arrays import Floats, Indices, whole

__all__ = ["Model", "PlanOutcome", "Run", "Solution", "load", "solve"]

Objective = Literal["reward", "cost", "probability"]


@dataclass(frozen=True, eq=False)
class Solution:
    """A policy and its values. The true values are within `error_bound` of these.

    `policy` has an action for each state, or with a horizon for each step and state. Where the
    process ends it holds 0, so that it can index `P`; in a model read from files, -1.
    """

    values: Floats
    policy: Indices
    error_bound: float
    method: str


@dataclass(frozen=True)
class PlanOutcome:
    """What comes of a fixed plan. `ends` gives each state where it can stop a probability."""

    value: float
    goal_probability: float
    stuck_probability: float
    ends: dict[int, float]


@dataclass(frozen=True, eq=False)
class Run:
    """One simulated run. `states` has one entry more than the rest: -1 if it was terminated."""

    states: Indices
    actions: Indices
    rewards: Floats


class Model:
    """States, actions, P(next | state, action), and what a policy should achieve.

    `P` is SciPy sparse or dense with a row for each `state * actions + action`; dense, states x
    actions x states; a list with a sparse matrix for each action; or Gymnasium's `P`, which needs
    no `R`. `R` is states x actions, and holds costs if the objective is `"cost"`. The arrays are
    not copied, and are checked when they are used.
    """

    _process: _native._Process
    objective: str
    #: How the files were read, where that was not evident.
    notes: tuple[str, ...] = ()
    _is_named = False

    def __init__(
        self, P: Any, R: Any = None, *, goals: Any = None, objective: Objective = "reward"
    ) -> None:
        self.objective = objective
        if _mdp_input.is_gymnasium(P):
            if R is not None:
                raise ValueError("R: Gymnasium's P holds the rewards already")
            self._count = len(P)
            self.goals = _mdp_input.goal_states(goals, self._count)
            self._process = _native.DecisionProcess(P, self._sign, self.goals.tolist())
            return
        self._count, actions, starts, columns, values = _mdp_input.compressed_rows(P)
        if R is None and objective != "probability":
            raise ValueError('R: it is needed, unless objective="probability"')
        given = np.zeros(self._count) if R is None else R
        rewards = _mdp_input.rewards(given, self._count, actions)
        rewards = -rewards if objective == "cost" else rewards
        self.goals = _mdp_input.goal_states(goals, self._count)
        self._process = (actions, starts, columns, values, rewards, self.goals.view(np.uintp))

    def __repr__(self) -> str:
        return f"<mdp.Model: {self._count} states, {len(self.goals)} goals, {self.objective}>"

    @cached_property
    def states(self) -> list[str] | None:
        """The name of each state, in a model read from files. The first is the initial state."""
        return self._owned.state_names() if self._owned and self._is_named else None

    @cached_property
    def actions(self) -> list[str] | None:
        """The name of each action, in a model read from files."""
        return self._owned.action_names() if self._owned and self._is_named else None

    def solve(
        self,
        *,
        discount: float = 1.0,
        horizon: int | None = None,
        tolerance: float = 1e-6,
        threads: int | None = None,
        time_limit: float | None = None,
    ) -> Solution:
        """The best policy, for ever or for `horizon` steps."""
        return self._solve(None, discount, horizon, tolerance, threads, time_limit)

    def evaluate(
        self,
        policy: Any,
        *,
        discount: float = 1.0,
        horizon: int | None = None,
        tolerance: float = 1e-6,
        threads: int | None = None,
        time_limit: float | None = None,
    ) -> Solution:
        """The values of `policy`: an action for each state, or a mapping from state to action."""
        actions = self._policy(policy)
        if actions.ndim != 1:
            raise ValueError("policy: only one that is the same at every step can be evaluated")
        return self._solve(actions, discount, horizon, tolerance, threads, time_limit)

    def evaluate_plan(
        self, plan: Iterable[int | str], *, start: int | str = 0, discount: float = 1.0
    ) -> PlanOutcome:
        """What comes of taking these actions in turn, whatever happens.

        The plan stops in a goal, and is stuck where its next action does not apply.
        """
        first = self._number("state", start)
        reward, goal, stuck, ends = _native.follow_plan(
            self._process, self._plan(plan), first, discount
        )
        value = goal if self.objective == "probability" else self._sign * reward + 0.0
        last = {state if state < self._count else -1: chance for state, chance in ends}
        return PlanOutcome(value, goal, stuck, last)

    def simulate(self, policy: Any, steps: int, *, start: int | str = 0, seed: int = 0) -> Run:
        """One run of `policy`, for `steps` or until the process ends."""
        return self._run(self._policy(policy).ravel(), whole("steps", steps, 0), start, seed)

    def simulate_plan(
        self, plan: Iterable[int | str], *, start: int | str = 0, seed: int = 0
    ) -> Run:
        """One run of a fixed plan."""
        return self._run(np.array(self._plan(plan), np.intp), None, start, seed)

    @property
    def _sign(self) -> float:
        return -1.0 if self.objective == "cost" else 1.0

    @property
    def _owned(self) -> _native.DecisionProcess | None:
        return None if isinstance(self._process, tuple) else self._process

    @property
    def _inner_count(self) -> int:
        """Gymnasium's `terminated` leads to one more state, which the caller never sees."""
        return self._owned.states() if self._owned else self._count

    @cached_property
    def _numbers(self) -> dict[str, dict[str, int]]:
        named = {"state": self.states or [], "action": self.actions or []}
        return {kind: {name: at for at, name in enumerate(names)} for kind, names in named.items()}

    def _number(self, kind: str, name: Any) -> int:
        if not (isinstance(name, str) and self._is_named):
            return whole(kind, name, 0, self._count - 1 if kind == "state" else 2**31)
        known = self._numbers[kind]
        return known[name] if name in known else _native.find_name(kind, name, list(known))

    def _plan(self, plan: Iterable[int | str]) -> list[int]:
        return [self._number("action", action) for action in plan]

    def _policy(self, policy: Any) -> Indices:
        if isinstance(policy, Solution):
            policy = policy.policy
        elif isinstance(policy, Mapping):
            pairs, policy = policy.items(), np.full(self._count, -1)
            for state, action in pairs:
                policy[self._number("state", state)] = self._number("action", action)
        elif isinstance(policy, list | tuple) and any(isinstance(one, str) for one in policy):
            policy = [-1 if one is None else self._number("action", one) for one in policy]
        actions = _mdp_input.integers("policy", policy)
        if actions.ndim not in (1, 2) or actions.shape[-1] != self._count:
            raise ValueError(
                f"policy: expected an action for each of {self._count} states, "
                f"found shape {actions.shape}"
            )
        padding = [(0, 0)] * (actions.ndim - 1) + [(0, self._inner_count - self._count)]
        return np.pad(actions, padding)

    def _solve(
        self,
        given: Indices | None,
        discount: float,
        horizon: int | None,
        tolerance: float,
        threads: int | None,
        time_limit: float | None,
    ) -> Solution:
        steps = None if horizon is None else whole("horizon", horizon, 1)
        settings = (self.objective, discount, steps, tolerance, threads, time_limit)
        values, policy, bound, method = _native.solve_process(self._process, given, settings)
        if not self._is_named:
            np.maximum(policy, 0, out=policy)
        policy = policy if steps is None else policy.reshape(steps, -1)
        return Solution(values[: self._count], policy[..., : self._count], bound, method)

    def _run(self, choices: Indices, steps: int | None, start: int | str, seed: int) -> Run:
        first, seed = self._number("state", start), whole("seed", seed, 0, 2**64 - 1)
        states, actions, rewards = _native.simulate_process(
            self._process, choices, first, steps, seed
        )
        return Run(np.where(states < self._count, states, -1), actions, self._sign * rewards + 0.0)


def solve(
    P: Any,
    R: Any = None,
    *,
    discount: float = 1.0,
    goals: Any = None,
    objective: Objective | None = None,
    horizon: int | None = None,
    tolerance: float = 1e-6,
    threads: int | None = None,
    time_limit: float | None = None,
) -> Solution:
    """The best policy of `Model(P, R, goals=goals, objective=objective)`, or of a `Model`."""
    made = isinstance(P, Model)
    model: Model = P if made else Model(P, R, goals=goals, objective=objective or "reward")
    if made and (R is not None or goals is not None or objective not in (None, model.objective)):
        raise ValueError("a Model has its own rewards, goals and objective: set them as it is made")
    return model._solve(None, discount, horizon, tolerance, threads, time_limit)


def load(
    *paths: str | os.PathLike[str],
    goals: str | Iterable[str] = (),
    objective: Objective | None = None,
    time_limit: float | None = None,
    memory_limit: float | None = None,
) -> Model:
    """Read a `state,action,next,probability,reward` table, or a PPDDL domain and problem.

    The objective is by default what the files ask for. `memory_limit` is in MiB.
    """
    if len(paths) not in (1, 2):
        raise TypeError(f"expected a table, or a domain and a problem; found {len(paths)} paths")
    names = [goals] if isinstance(goals, str) else [str(goal) for goal in goals]
    process, asked, notes = _native.load_process(paths, names, objective, time_limit, memory_limit)
    model = Model.__new__(Model)
    model._process, model._count, model._is_named = process, process.states(), True
    model.objective, model.notes = asked, tuple(notes)
    model.goals = np.array(process.goals(), np.intp)
    return model
