"""Chains of every form, labels, weights and taggers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import markovite as mk

LEVELS = mk.Gaussian([0, 10], [1, 1])
STICKY = [[0.9, 0.1], [0.2, 0.8]]
SLOPES = {"columns": ["lag(z)"], "coefficients": [[[0], [2]], [[-1], [0]]]}


def test_the_second_order_example():
    later = [[[0.9, 0.1], [0.2, 0.8], [0.5, 0.5], [0.7, 0.3]]]
    symbols = mk.Categorical([[0.8, 0.2], [0.3, 0.7]], "ab")
    model = mk.HMM([0.5, 0.5], [[0.6, 0.4], [0.3, 0.7]], symbols, later=later)
    assert model.order == 2
    assert model.score("aabbab") == pytest.approx(-4.660176911)
    assert model.decode("aabbab").path.tolist() == [0, 0, 1, 1, 0, 1]
    assert model.smooth("aabbab").shape == (6, 2)


def test_arcs():
    arcs = {"a": [[0.4, 0.3], [0.2, 0.2]], "b": [[0.2, 0.1], [0.1, 0.5]]}
    model = mk.HMM.from_arcs([1, 0], arcs)
    assert np.exp(model.score("bbba")) == pytest.approx(0.0279)
    assert model.origins("aabb") + model.decode("aabb").path.tolist() == [0, 0, 1, 1, 1]
    refitted = mk.fit("aabbbabba", init=model, plain=True, iterations=2)
    assert refitted.score("aabbbabba") > model.score("aabbbabba")


@pytest.mark.parametrize(
    ("transitions", "form"),
    [
        (STICKY, {"prior_state": True}),
        ([[0.8, 0.1], [0.2, 0.6]], {"end": [0.1, 0.2]}),
        (STICKY, {"later": [np.full((4, 2), 0.5)]}),
        ([[0, 1], [1, 0]], {"durations": {"family": "poisson", "means": [3, 5], "longest": 30}}),
        (STICKY, {"covariates": SLOPES}),
    ],
)
def test_a_form_survives_copies(transitions, form):
    model = mk.HMM([0.5, 0.5], transitions, LEVELS, **form)
    assert model.form.keys() == form.keys()
    assert model != mk.HMM([0.5, 0.5], STICKY, LEVELS)
    assert pickle.loads(pickle.dumps(model)) == model.replace() == model
    assert model.reordered([1, 0]).reordered([1, 0]) == model
    assert next(iter(form)) in repr(model)
    sample = model.sample(200, 5, seed=1)
    assert sample.lengths.sum() == len(sample.states)
    assert_array_equal(model.decode(sample.observations, sample.lengths).path, sample.states)


def test_a_sample_of_symbols_has_its_covariates_at_their_centres():
    coins = mk.Categorical([[1, 0], [0, 1]], symbols=["up", "down"])
    model = mk.HMM([1, 0], STICKY, coins, covariates=SLOPES)
    observations, states = model.sample(50, seed=0)
    assert observations.tolist() == [[["up", "down"][at], 0] for at in states]


@pytest.mark.parametrize("library", [pd, pl])
def test_a_lagged_covariate_drives_the_move_out_of_its_row(library):
    model = mk.HMM([1, 0], STICKY, LEVELS, columns="x", covariates=SLOPES)
    rows = {"z": [1.5, -3, 7, 9], "id": [1, 2, 1, 2], "x": [0.0, 0, 10, 0]}
    odds = np.exp(2 * np.array([1.5, -3])) / 9
    expected = np.log(odds[0] / (1 + odds[0]) / (1 + odds[1])) - 2 * np.log(2 * np.pi)
    assert model.score(library.DataFrame(rows), by="id") == pytest.approx(expected)
    array = np.array([[0, 1.5], [10, 7], [0, -3], [0, 9]])
    assert model.score(array, [2, 2]) == pytest.approx(expected)
    assert array[1, 1] == 7


def test_the_speed_data_with_a_covariate(reference_data):
    frame = pd.read_csv(reference_data / "speed.csv")
    model = mk.fit(frame, 2, columns=["rt", "corr"], covariates="lag(Pacc)", start="free")
    assert model.report.log_likelihood == pytest.approx(-255.5337, abs=1e-3)
    assert model.score(frame) == pytest.approx(model.report.log_likelihood)
    assert mk.fit(frame, init=model).score(frame) == pytest.approx(-255.5337, abs=0.02)
    shifted = np.roll(frame["Pacc"], 1)
    bare = mk.fit(frame["rt"].to_numpy(), 2, covariates=shifted, start="free")
    assert bare.score(np.column_stack([frame["rt"], shifted])) == pytest.approx(-44.1995, abs=1e-3)


def test_constraints(wave):
    tied = mk.fit(wave, 2, tie="stay", start="free").transitions
    assert_allclose(tied.diagonal(), 38 / 39)
    assert mk.fit(wave, 2, fix={(1, 0): 0.25}).transitions[1].tolist() == pytest.approx(
        [0.25, 0.75]
    )
    backwards = mk.fit(wave[::-1], 2, structure="left-to-right")
    assert_allclose(backwards.emission.means.ravel(), [10, 0], atol=1e-6)
    with pytest.raises(ValueError, match="cannot have both order 2 and emissions on arcs"):
        mk.fit(wave, 2, order=2, emits="arcs")


def test_labels_number_or_name_the_states(wave):
    known = np.full(40, -1)
    known[0] = 1
    assert_allclose(mk.fit(wave, 2, labels=known).emission.means.ravel(), [10, 0], atol=1e-6)
    names = [["low"] * 19 + [None], ["high"] * 20]
    model = mk.fit([wave[:20], wave[20:]], labels=names, weights=[1, 3], start="free")
    assert model.states == ("high", "low")
    assert_allclose(model.start, [0.75, 0.25])
    with pytest.raises(ValueError, match=r"labels\[1\]: there is no \"mid\""):
        mk.fit(wave[:2], init=model, labels=["low", "mid"])
    with pytest.raises(ValueError, match="labels: expected 40 values, found 2"):
        mk.fit(wave, labels=[0, 1])


def test_labels_and_weights_follow_a_frames_rows():
    rows = {"id": list("ababab"), "x": [0.0, 11, 2, 1, 9, 13], "n": [3, 1] * 3}
    frame = pd.DataFrame(rows | {"mood": ["calm", "wild", None, "calm", "wild", "wild"]})
    options = {"emission": "gaussian", "by": "id", "start": "free"}
    model = mk.fit(frame, labels="mood", weights="n", **options)
    assert_allclose(model.emission.means.ravel(), [1, 10.2], atol=1e-4)
    same = mk.fit(frame, labels=frame["mood"], weights=[3, 1], columns="x", **options)
    assert same == model.replace(labels=None)


def test_a_tagger_takes_unknown_words_in_any_script():
    words = [
        ["Анна", "читала"],
        ["Иван", "думала"],
        ["Пётр", "писала", "книгу"],
        ["видела", "реку"],
    ]
    tags = [["NAME", "VERB"], ["NAME", "VERB"], ["NAME", "VERB", "NOUN"], ["VERB", "NOUN"]]
    tagger = mk.fit(words, labels=tags, order=2, tagger=True)
    path = tagger.decode([["Ольга", "гуляла"], ["гуляла", "реку"]]).path
    assert [tagger.states[at] for at in path] == ["NAME", "VERB", "VERB", "NOUN"]
    assert mk.HMM.from_json(tagger.to_json()).score("Ольга спала") == tagger.score("Ольга спала")


def test_hamiltons_model_and_its_forecast(reference_data):
    growth = pd.read_csv(reference_data / "hamilton_gnp.csv")["growth"].to_numpy()
    model = mk.fit(growth, 2, "gaussian:lags=4", switching="mean", start="stationary")
    assert model.score(growth) == pytest.approx(-181.26339, abs=1e-5)
    assert model.replace() == model
    assert np.isfinite(model.score(model.sample(50, seed=0).observations))
    # The forecast's mean is that of the density which the score gives the next value.
    grid = np.linspace(-6, 8, 141)
    density = np.exp([model.score(np.append(growth, x)) - model.score(growth) for x in grid])
    assert model.forecast(growth, 1).mean[0, 0] == pytest.approx(0.1 * grid @ density, abs=1e-6)
