"""Fits and queries on a real cluster of two worker processes, against the same on one machine."""

import json
import os
import pickle
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import markovite as mk
from markovite._cluster.shards import Shards

pytestmark = pytest.mark.filterwarnings("ignore::markovite._errors.FitWarning")

FEW = {"plain": True, "iterations": 3}


@pytest.fixture(scope="module")
def client():
    sizes = {"n_workers": 2, "threads_per_worker": 1}
    cluster = LocalCluster(**sizes, host="127.0.0.1", dashboard_address=None, silence_logs=50)
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def frame():
    """Seven sequences of unequal lengths, with a column for each kind of family."""
    truth = mk.HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], mk.Gaussian([0, 3], [1, 2]))
    (x, state), random = truth.sample(9000, seed=1), np.random.default_rng(1)
    words = np.where(random.random(9000) < 0.2 + 0.6 * state, "up", "down").astype(object)
    words[8000] = "rare"
    return pd.DataFrame(
        {
            "id": np.repeat(list("gfedcba"), [500, 5000, 1, 999, 700, 300, 1500]),
            "x": x[:, 0],
            "y": np.where(random.random(9000) < 0.1, np.nan, x[:, 0] + random.normal(size=9000)),
            "count": random.poisson(2 + 6 * state),
            "step": random.gamma(2 + 3 * state),
            "word": words,
        }
    )


def partitioned(frame):
    return dd.from_pandas(frame, npartitions=4)


def leaves(model):
    """The numbers in the model file, and all the rest of it."""
    numbers = []
    rest = json.loads(model.to_json(), parse_float=numbers.append, parse_int=numbers.append)
    return list(map(float, numbers)), rest


def assert_same(found, expected):
    assert found.report.iterations == expected.report.iterations
    assert found.report.warnings == expected.report.warnings
    assert found.report.log_likelihood == pytest.approx(expected.report.log_likelihood, rel=1e-12)
    assert leaves(found)[1] == leaves(expected)[1]
    assert leaves(found)[0] == pytest.approx(leaves(expected)[0], rel=1e-9, abs=1e-9)


def during_round(monkeypatch, number, action):
    """Does `action` just before the E-step with this number."""
    ask, asked = Shards.ask, []

    def watched(self, question, *arguments):
        asked.append(question)
        if asked.count("statistics") == number and question == "statistics":
            action(self)
        return ask(self, question, *arguments)

    monkeypatch.setattr(Shards, "ask", watched)


@pytest.mark.parametrize(
    "options",
    [
        {"columns": "x"},
        {"columns": "word", "restarts": 3, "iterations": 5},
        {"columns": ["x", "y"], "covariance": "full", **FEW},
        {"columns": "x", "components": 2, **FEW},
        {"columns": "count", "order": 2, "end": True, **FEW},
        {"emission": "step=gamma,count=negative-binomial,word=categorical", **FEW},
        {"columns": "x", "emission": "gaussian:lags=2", **FEW},
        {"columns": "x", "covariates": ["step", "lag(count)"], **FEW},
        {"columns": "x", "durations": "poisson", **FEW},
        {"columns": "word", "variational": True, **FEW},
    ],
    ids=str,
)
def test_a_fit_equals_the_local_one(client, frame, options, monkeypatch):
    rows, fetched = Shards.rows, []
    monkeypatch.setattr(Shards, "rows", lambda *given: fetched.append(rows(*given)) or fetched[-1])
    found = mk.fit(partitioned(frame), 2, by="id", client=client, **options)
    assert_same(found, mk.fit(frame, 2, by="id", **options))
    # Short data of symbols is all one excerpt.
    assert len(fetched) < 10
    assert options.get("columns") == "word" or sum(map(len, fetched)) < len(frame)


def test_sums_about_moved_centres_reach_the_workers(client, frame, levels):
    far = frame.assign(x=frame.x + 1e9)
    options = {"init": levels, "columns": "x", "by": "id", "plain": True, "iterations": 1}
    found = mk.fit(partitioned(far), client=client, **options).emission.variances
    assert found == pytest.approx(mk.fit(far, **options).emission.variances, rel=1e-9)


def test_so_do_those_of_a_product(client, frame, levels):
    far = frame.assign(x=frame.x + 1e9)
    both = levels.replace(emission=mk.Product([mk.Poisson([2, 8]), levels.emission]), columns=None)
    options = {"init": both, "columns": ["count", "x"], "by": "id", "plain": True, "iterations": 1}
    assert_same(mk.fit(partitioned(far), client=client, **options), mk.fit(far, **options))


def test_each_round_of_a_large_model_has_its_own_parameters(client, frame):
    probs = np.random.default_rng(0).dirichlet(np.ones(20_000), 2)
    large = mk.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], mk.Categorical(probs))
    options = {"init": large, "columns": "count", "by": "id", **FEW}
    found = mk.fit(partitioned(frame), client=client, **options).report.history
    assert found == pytest.approx(mk.fit(frame, **options).report.history, rel=1e-12)


def test_queries_keep_the_rows_of_interleaved_sequences(client, frame, levels):
    mixed = frame.sample(frac=1, random_state=0).reset_index(drop=True)
    spread, asked = partitioned(mixed), {"by": "id", "columns": "x"}
    path, log = levels.decode(spread, client=client, **asked)
    expected = levels.decode(mixed, **asked)
    assert path.compute().equals(expected.path)
    assert log == pytest.approx(expected.log_probability, rel=1e-12)
    table = levels.smooth(spread, client=client, **asked).compute()
    pd.testing.assert_frame_equal(table, levels.smooth(mixed, **asked), check_column_type=False)
    each = levels.score_each(spread, client=client, **asked)
    assert each.to_dict() == pytest.approx(levels.score_each(mixed, **asked).to_dict(), rel=1e-12)
    counts = levels.statistics(spread, client=client, **asked)
    assert counts.transitions == pytest.approx(levels.statistics(mixed, **asked).transitions)


def test_one_sequence_is_not_cut_at_the_partitions(client, frame, levels):
    with pytest.warns(UserWarning, match="one worker"):
        found = levels.score(partitioned(frame[["x"]]), client=client)
    assert found == levels.score(frame[["x"]])


def test_files_agree_on_their_symbols(client, frame, tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    frame[:6500].to_csv(paths[0], index=False)
    frame[6500:].to_csv(paths[1], index=False)
    for columns in ["word"], ["x", "word"]:
        options = {"by": "id", "columns": columns, **FEW}
        found = mk.fit(paths, 2, client=client, **options)
        assert_same(found, mk.fit(frame, 2, **options))
    again = mk.fit(paths, init=found, by="id", client=client, **FEW)
    assert_same(again, mk.fit(frame, init=found, by="id", **FEW))
    score = found.score(paths, by="id", client=client)
    assert score == pytest.approx(found.score(frame, by="id"), rel=1e-12)
    decoded, local = found.decode(paths, by="id", client=client), found.decode(paths, by="id")
    assert decoded.log_probability == pytest.approx(local.log_probability, rel=1e-12)


def test_errors_name_the_place_in_the_whole_data(client, frame, coins):
    bad = frame.assign(x=frame.x.mask(frame.index == 7503, np.inf))
    with pytest.raises(ValueError, match="sequence 6, position 3, column 0"):
        mk.fit(partitioned(bad), 2, by="id", columns="x", client=client)
    tosses = frame[["id"]].assign(toss=2 * (frame.index == 7503))
    with pytest.raises(mk.ImpossibleDataError) as raised:
        coins.decode(partitioned(tosses), by="id", client=client)
    assert (raised.value.sequence, raised.value.position, raised.value.row) == (6, 3, 7503)
    with pytest.raises(TypeError, match="Dask data frame or a list of files"):
        mk.fit(frame, 2, client=client)
    with pytest.raises(TypeError, match="a Dask frame needs client"):
        coins.score(partitioned(tosses))
    with pytest.raises(TypeError, match="labels: it does not go with client"):
        mk.fit(partitioned(frame), labels="word", client=client)


def test_statistics_add_and_pickle(frame, levels, coins):
    x = frame.x.to_numpy()
    first, second = (pickle.loads(pickle.dumps(levels.statistics(p))) for p in (x[:99], x[99:]))
    whole = levels.statistics(x, [99, len(x) - 99])
    for name in "log_likelihood", "start", "visits", "transitions", "emission":
        assert getattr(first + second, name) == pytest.approx(getattr(whole, name), rel=1e-10)
    with pytest.raises(ValueError, match="different models"):
        first + coins.statistics([0, 1])


def test_ctrl_c_while_waiting_leaves_a_model(client, frame, monkeypatch):
    def interrupt_once(_):
        def gather(*_):
            monkeypatch.undo()
            raise KeyboardInterrupt

        monkeypatch.setattr(client, "gather", gather)

    during_round(monkeypatch, 2, interrupt_once)
    endless = {"plain": True, "iterations": 10**9, "tolerance": -np.inf}
    with pytest.raises(mk.FitInterrupted) as raised:
        mk.fit(partitioned(frame), 2, by="id", columns="x", client=client, **endless)
    assert raised.value.model.report.iterations >= 2


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_a_worker_is_killed_in_mid_fit(client, frame, monkeypatch):
    killed = []

    def kill_a_holder(shards):
        killed.append(client.who_has(shards.shards)[shards.shards[0].key][0])
        os.kill(client.run(os.getpid)[killed[0]], signal.SIGKILL)

    during_round(monkeypatch, 3, kill_a_holder)
    options = {"by": "id", "columns": "x", "plain": True, "iterations": 6, "tolerance": -np.inf}
    found = mk.fit(partitioned(frame), 2, client=client, **options)
    assert_same(found, mk.fit(frame, 2, **options))
    assert killed[0] not in client.nthreads()
