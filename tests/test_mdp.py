import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import markovite as mk

EXAMPLES = Path(__file__).parents[1] / "examples"


def random_model(seed, states=5, actions=3):
    random = np.random.default_rng(seed)
    P = random.random((states, actions, states)) * (random.random((states, actions, states)) < 0.5)
    P[:, :, -1] += 0.05
    return P / P.sum(axis=2, keepdims=True), random.normal(size=(states, actions))


def exact(P, R, policy, discount):
    rows = np.arange(len(P))
    return np.linalg.solve(np.eye(len(P)) - discount * P[rows, policy], R[rows, policy])


@pytest.mark.parametrize("seed", range(3))
def test_every_form_of_arrays_gives_the_best_of_all_policies(seed):
    P, R = random_model(seed)
    best = np.max([exact(P, R, p, 0.9) for p in itertools.product(range(3), repeat=5)], axis=0)
    rows = P.reshape(15, 5)
    wide = sparse.csr_array(rows)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    forms = [P, P.tolist(), rows, np.asfortranarray(rows), wide]
    forms += [kind(rows) for kind in (sparse.csr_matrix, sparse.coo_array, sparse.dok_matrix)]
    forms.append([sparse.csc_matrix(P[:, action]) for action in range(3)])
    for form in forms:
        solution = mk.mdp.solve(form, R, discount=0.9)
        assert np.abs(solution.values - best).max() <= solution.error_bound + 1e-14 <= 1e-6
        assert exact(P, R, solution.policy, 0.9) == pytest.approx(best, abs=1e-6)
    given = mk.mdp.Model(P, R).evaluate([0, 1, 2, 1, 0], discount=0.9)
    assert given.values == pytest.approx(exact(P, R, [0, 1, 2, 1, 0], 0.9), abs=1e-6)


def test_costs_are_negative_rewards_and_infinity_removes_an_action():
    P, costs = [[[0.75, 0.25], [0, 1]], [[0, 1], [0, 1]]], np.array([[1.0, 5], [0, 0]])
    for goals in ([1], 1, {1}, np.array([False, True])):
        assert mk.mdp.solve(P, -costs, goals=goals).values == pytest.approx([-4, 0], abs=1e-6)
    costs[0, 0] = np.inf
    solution = mk.mdp.solve(P, costs, goals=[1], objective="cost")
    assert solution.values == pytest.approx([5, 0], abs=1e-6)
    assert solution.policy.tolist() == [1, 0]


def test_a_horizon_gives_a_policy_for_each_step():
    P = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    solution = mk.mdp.solve(P, [[1, 0], [3, 3]], horizon=2)
    assert solution.values.tolist() == [3, 6]
    assert solution.policy[:, 0].tolist() == [1, 0]


def test_gymnasium_adds_repeated_successors_and_stops_when_terminated():
    P = {
        0: {0: [(0.25, 1, 1.0, False), (0.25, 1, 1.0, False), (0.5, 0, 0.0, False)]},
        1: {0: [(1.0, 0, 10.0, True)], 1: [(1.0, 1, 0.5, False)]},
    }
    model = mk.mdp.Model(P)
    solution = model.solve(discount=0.9)
    assert solution.values == pytest.approx([5 / 0.55, 10], abs=1e-6)
    assert model.evaluate([0, 1], discount=0.9).values == pytest.approx([5, 5], abs=1e-6)
    assert model.solve(horizon=3).policy.shape == (3, 2)
    run = model.simulate(solution, 1000, seed=1)
    assert run.states[-2:].tolist() == [1, -1]
    assert run.rewards[-1] == 10


def test_the_robot_by_name():
    robot = mk.mdp.load(EXAMPLES / "robot.csv")
    solution = mk.mdp.solve(robot, discount=0.9)
    assert solution.values == pytest.approx([816.363636, 701, 800, 1000, 700], abs=2e-6)
    names = [robot.actions[action] for action in solution.policy]
    assert names == ["l1-l4", "l2-l3", "l3-l4", "wait", "l5-l4"]
    for policy in (names, dict(zip(robot.states, names, strict=True))):
        assert robot.evaluate(policy, discount=0.9).values == pytest.approx(solution.values)
    plan = ["l1-l2", "l2-l3", "l3-l4"]
    assert robot.evaluate_plan(plan, start="l1").ends == {3: 0.8, 4: 0.2}
    ends = {robot.simulate_plan(plan, seed=seed).states[-1] for seed in range(60)}
    assert ends == {3, 4}
    with pytest.raises(ValueError, match="wiat"):
        robot.evaluate_plan(["wiat"])


def test_ppddl():
    files = [EXAMPLES / "slippery-blocks" / f"{name}.pddl" for name in ("domain", "problem")]
    model = mk.mdp.load(*files)
    solution = model.solve()
    assert solution.values[0] == pytest.approx(6.9, abs=1e-6)
    assert model.simulate(solution, 1000).states[-1] in model.goals
    assert mk.mdp.load(*files, objective="probability").solve().values[0] == 1
    with pytest.raises(MemoryError, match="memory limit"):
        mk.mdp.load(*files, memory_limit=0.004)


STAY = np.eye(2)


@pytest.mark.parametrize(
    ("P", "R", "options", "message"),
    [
        ([[0.5, 0.4], [0, 1]], [1, 1], {}, "state 0, action 0: the probabilities sum to 0.9"),
        ([[1.5, -0.5], [0, 1]], [1, 1], {}, "1.5 is not a probability"),
        (STAY, [1, -np.inf], {}, "state 1 has no action"),
        (STAY, [1, np.nan], {}, "state 1, action 0: the reward is NaN"),
        (STAY, [1, 0], {}, "state 0 is unbounded"),
        (STAY, [[1, 2, 3]], {}, r"R: expected shape \(2, 1\)"),
        (STAY, None, {}, "R: it is needed"),
        (STAY, [0, 0], {"goals": [-1]}, "-1 is not one of the 2 states"),
        (STAY, [0, 0], {"discount": 1.5}, "from 0 to 1"),
        (STAY, [0, 0], {"objective": "profit"}, "reward, cost or probability"),
        (np.ones((3, 2)) / 2, [0, 0], {}, "P: expected"),
        (np.ones((3, 2, 2)) / 2, np.ones((2, 3)), {}, "transpose"),
        ({0: {0: [(1, 0.5, 0, False)]}}, None, {}, "successor 0.5"),
        ({0: {0: [(1, 0, 0)]}}, None, {}, r"P\[0\]\[0\]"),
    ],
)
def test_faults_are_named(P, R, options, message):
    with pytest.raises(ValueError, match=message):
        mk.mdp.solve(P, R, **options)
