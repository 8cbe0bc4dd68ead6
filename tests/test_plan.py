"""The planner, through Python."""

import _thread
import pickle
import threading
from pathlib import Path

import pytest

from markovite import plan

BLOCKS = Path(__file__).parent.parent / "examples/blocks"
DOMAIN = (BLOCKS / "domain.pddl").read_text()
STEPS = ("(unstack c a)", "(putdown c)", "(pickup b)", "(stack b c)", "(pickup a)", "(stack a b)")


@pytest.fixture
def task() -> plan.Task:
    return plan.load(BLOCKS / "domain.pddl", BLOCKS / "problem.pddl")


def cycle(count: int) -> plan.Task:
    """Three of the blocks must stand in a ring, which only a full search can rule out."""
    names = [f"b{number}" for number in range(count)]
    start = "".join(f"(on {name} table)(clear {name})" for name in names)
    return plan.parse(
        DOMAIN,
        f"(define (problem ring) (:domain blocks) (:objects {' '.join(names)} - block)"
        f"(:init (handempty) {start}) (:goal (and (on b0 b1) (on b1 b2) (on b2 b0))))",
    )


def test_plan_validate_and_table(task: plan.Task) -> None:
    found = task.plan(optimal=True)
    assert (found.steps, found.cost) == (STEPS, 6)
    assert task.validate(found) == task.validate(str(found)) == 6
    table = task.table(found)
    assert table.kernels[0] == task.initial
    assert table.kernels[5] == {"(clear b)", "(holding a)", "(on b c)", "(on c table)"}
    assert plan.Entry("(clear a)", 1, 2, 5, [5]) in table.entries
    assert "*(holding c)" in str(table)


def test_errors_say_what_and_where(task: plan.Task) -> None:
    with pytest.raises(plan.InvalidPlanError, match=r"step 2, \(pickup b\)") as invalid:
        task.validate([STEPS[0], STEPS[2]])
    copy = pickle.loads(pickle.dumps(invalid.value))
    assert (copy.step, copy.unmet) == (2, ["(handempty)"])
    with pytest.raises(plan.PddlError, match="did you mean `handempty`") as bad:
        plan.parse(DOMAIN, "(define (problem p)\n(:goal (handemty)))")
    assert bad.value.place == ("problem", 2, 9)
    with pytest.raises(plan.UnsolvableError):
        cycle(3).plan()
    with pytest.raises(plan.GaveUpError, match="time limit"):
        cycle(15).plan(time_limit=0.01)
    with pytest.raises(plan.GaveUpError, match="memory limit"):
        cycle(15).plan(memory_limit=1)


def test_ctrl_c_stops_a_search() -> None:
    endless = cycle(15)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        endless.plan(time_limit=20)


def test_the_executor_repeats_skips_and_plans_anew(task: plan.Task) -> None:
    executor = plan.Executor(task, STEPS)
    assert executor.observe(task.initial) == plan.Decision(STEPS[0], 1, False)
    assert executor.observe(failed=True) == plan.Decision(STEPS[0], 1, False)
    executor.observe()
    calm = executor.expected
    b_on_c = executor.observe(add="(on b c)", delete=["(on b table)", "(clear c)"])
    assert b_on_c == plan.Decision("(pickup a)", 5, False)
    a_on_b = calm - {"(on a table)", "(clear b)"} | {"(on a b)"}
    assert executor.observe(a_on_b) == plan.Decision("(unstack a b)", 1, True)
    rest = [decision.action for decision in iter(executor.observe, None)]
    assert tuple(rest) == executor.steps[1:]
    assert {"(on a b)", "(on b c)", "(on c table)"} <= executor.expected
