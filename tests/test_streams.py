import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import markovite as mk

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def umbrella():
    return mk.load(EXAMPLES / "umbrella.json")


def test_the_umbrella_step_by_step(umbrella):
    days = ["yes", "yes", "no"]
    live = mk.Filter(umbrella)
    assert [live.push(day)[0] for day in days[:2]] == pytest.approx([0.818182, 0.883357], abs=1e-6)
    assert (live.steps, live.log_likelihood) == (2, pytest.approx(umbrella.score(days[:2])))
    message = umbrella.forward_step(umbrella.forward_step(None, "yes"), "yes")
    assert message[0] == pytest.approx(0.883357, abs=1e-6)
    assert umbrella.backward_step([1, 1], "yes", scale="plain") == pytest.approx([0.69, 0.41])
    smoother = mk.FixedLag(umbrella, 1)
    assert smoother.push("yes") is None
    rain = [*smoother.extend(days[1:])[:, 0], *smoother.finish()[:, 0]]
    assert rain == pytest.approx([0.883357, 0.799161, 0.190668], abs=1e-6)
    assert umbrella.smooth(days, lag=1)[:, 0] == pytest.approx(rain)


def test_a_filter_is_saved_with_a_state_that_is_far_behind():
    frozen = mk.HMM([0.5, 0.5, 0], np.eye(3), mk.Categorical([[0.9, 0.1], [0.1, 0.9], [1, 0]]))
    live = mk.Filter(frozen)
    assert live.extend(np.zeros(1000, int))[-1].tolist() == [1, 0, 0]
    saved = json.loads(json.dumps(live.state(), allow_nan=False))
    for resumed in (mk.Filter(frozen, saved), pickle.loads(pickle.dumps(live))):
        assert resumed.extend([1] * 2000)[-1] == pytest.approx([0, 1, 0])
        assert resumed.log_likelihood == pytest.approx(-2513.999271490, abs=1e-8)


def test_observations_of_mixed_columns_in_each_spelling():
    parts = [mk.Gaussian([0, 3], [1, 1]), mk.Categorical([[0.8, 0.2], [0.3, 0.7]], ["dry", "wet"])]
    model = mk.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], mk.Product(parts), columns=["x", "sky"])
    frame = pd.DataFrame({"sky": ["dry", None, "wet", "wet"], "x": [0.2, 2.0, np.nan, 3.0]})
    live = mk.Filter(model)
    spellings = [{"sky": "dry", "x": 0.2}, (2.0, None), frame.iloc[2]]
    found = [*map(live.push, spellings), *live.extend(frame[3:])]
    assert np.array(found) == pytest.approx(model.filter(frame).to_numpy())


def test_a_fault_in_a_block_keeps_the_answers_before_it(coins):
    live = mk.Filter(coins)
    live.push(0)
    with pytest.raises(mk.ImpossibleDataError) as fault:
        live.extend([1, 1, 2, 0])
    assert (fault.value.position, fault.value.row) == (3, 2)
    found = [*fault.value.answers, *live.extend([]), live.push(0)]
    assert np.array(found) == pytest.approx(coins.filter([0, 1, 1, 0])[1:])
    with pytest.raises(ValueError, match="expected 1 values"):
        live.push([0, 1])


def test_missing_observations_in_each_spelling(levels):
    live, gaps = mk.Filter(levels), [None, np.nan, np.ma.masked, np.ma.masked_equal([5.0], 5)]
    found = [live.push(value) for value in [0.0, *gaps]]
    assert np.array(found) == pytest.approx(levels.filter([0.0] + [np.nan] * 4))


def test_online_viterbi_gives_the_best_path(levels):
    x = levels.sample(2000, seed=0).observations[:, 0] + np.random.default_rng(0).normal(0, 3, 2000)
    decoder = mk.OnlineViterbi(levels)
    path = [state for value in x[:500] for state in decoder.push(value)]
    assert len(path) == 500 - decoder.undecided > 480
    path += decoder.extend(x[500:]).tolist()
    rest, log_probability = decoder.finish()
    best = levels.decode(x)
    assert [*path, *rest] == best.path.tolist()
    assert log_probability == pytest.approx(best.log_probability)


def test_the_tables_of_bbba():
    model = mk.load(EXAMPLES / "bbba.json")
    assert model.forward("bbba", scale="plain")[:, 0] == pytest.approx([0.2, 0.05, 0.017, 0.0148])
    assert np.exp(model.backward("bbba", scale="log")[:, 1]) == pytest.approx([0.153, 0.27, 0.4, 1])
    values, pointers = model.viterbi_table("aabb", scale="plain")
    assert (values[-1, 1], pointers[:, 1].tolist()) == (pytest.approx(0.03), [0, 0, 1, 1])


def test_paths_pairs_and_counts(urns):
    data = "RRGGBRGR"
    logs = [-13.073801811, -13.191584846, -13.232406841]
    best = urns.best_paths(data, 3)
    assert [one.log_probability for one in best] == pytest.approx(logs, abs=1e-9)
    assert urns.score_path(data, [urns.states[at] for at in best[2].path]) == pytest.approx(logs[2])
    assert [len(paths) for paths in urns.best_paths(["R", "RG"], 5)] == [3, 5]
    counts, smoothed = urns.counts(data), urns.smooth(data)
    assert urns.pairwise(data).sum(axis=0) == pytest.approx(counts.transitions)
    assert counts.visits == pytest.approx(smoothed.sum(axis=0))
    drawn = urns.sample_paths(data, 4000, seed=1)
    assert np.eye(3)[drawn].mean(axis=0) == pytest.approx(smoothed, abs=0.04)
    assert (drawn == urns.sample_paths(data, 4000, seed=1)).all()


def test_a_frame_keeps_its_rows(levels):
    frame = pd.DataFrame({"id": list("abaaab"), "x": [0.0, 10, 10, 0, 0, 10]})
    best = levels.decode(frame, by="id")
    assert levels.score_path(frame, best.path, by="id") == pytest.approx(best.log_probability)
    assert levels.sample_paths(frame, by="id", seed=0).tolist() == [[0, 1, 1, 0, 0, 1]]
    assert levels.decode(frame, by="id", min_run=3).path.tolist() == [0, 1, 0, 0, 0, 1]
    pd.testing.assert_frame_equal(levels.forward(frame, by="id"), levels.filter(frame, by="id"))


def test_lags_reach_across_blocks_and_a_saved_state():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"z": random.normal(size=200), "y": random.normal(size=200).cumsum()})
    model = mk.fit(frame, 2, "y=gaussian:lags=2", covariates="lag(z)", seed=0)
    expected = model.filter(frame).to_numpy()
    live = mk.Filter(model)
    found = [live.push(frame.iloc[0]), *live.extend(frame[1:50])]
    live = pickle.loads(pickle.dumps(live))
    found += [live.push(frame[["y", "z"]].to_numpy()[50]), *live.extend(frame[51:])]
    assert np.array(found) == pytest.approx(expected, abs=1e-10)
    with pytest.raises(ValueError, match="earlier rows"):
        model.forward_step(None, [0.0, 0.0])
