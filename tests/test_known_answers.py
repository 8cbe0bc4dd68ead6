"""Textbook examples and published fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import markovite as mk

DRAWS = "RRGGBRGR"


def digits(path):
    return "".join(str(state + 1) for state in path)


def test_urns(urns):
    assert urns.score(DRAWS) == approx(-8.879929649, abs=1e-9)
    best = urns.decode(DRAWS)
    assert digits(best.path) == "33213313"
    assert best.log_probability == approx(-13.073801811, abs=1e-9)
    assert digits(urns.decode(DRAWS, method="posterior").path) == "33212323"
    ends = [[0.346655, 0.092089, 0.561256], [0.323229, 0.089495, 0.587276]]
    assert_allclose(urns.smooth(DRAWS)[[0, -1]], ends, atol=1e-6)


def test_one_baum_welch_step_on_the_urns(urns):
    model = mk.fit(DRAWS, init=urns, plain=True, iterations=1)
    assert_allclose(model.transitions[0], [0.113939, 0.382798, 0.503263], atol=1e-6)
    assert_allclose(model.emission.probs[0], [0.433277, 0.484183, 0.082540], atol=1e-6)
    assert model.report.log_likelihood == approx(-7.601973293, abs=1e-9)
    assert (model.states, model.emission.symbols) == (urns.states, ("R", "G", "B"))


def test_umbrella():
    umbrellas = mk.Categorical([[0.9, 0.1], [0.2, 0.8]], ["yes", "no"])
    model = mk.HMM([0.5, 0.5], [[0.7, 0.3], [0.3, 0.7]], umbrellas)
    assert_allclose(model.filter("yes yes")[:, 0], [0.818182, 0.883357], atol=1e-6)
    assert_allclose(model.smooth("yes yes no")[:, 0], [0.861929, 0.799161, 0.190668], atol=1e-6)
    week = ["yes", "yes", "no", "yes", "yes"]
    rain = [0.867339, 0.820419, 0.307484, 0.820419, 0.867339]
    assert_allclose(model.smooth(week)[:, 0], rain, atol=1e-6)
    assert model.score(week) == approx(-3.372502, abs=1e-6)


def test_two_evidence_variables_as_tables():
    moves = np.array([[0.7, 0.3], [0.4, 0.6]])
    umbrella, coat = np.array([0.9, 0.2]), np.array([0.6, 0.3])
    scores = np.log([umbrella * coat, (1 - umbrella) * coat, umbrella])
    tables = np.log([0.9, 0.1] @ moves), np.log(moves), scores
    assert mk.infer.score(*tables) == approx(-3.701549947, abs=1e-9)
    assert_allclose(mk.infer.smooth(*tables)[:, 0], [0.931276, 0.438029, 0.821418], atol=1e-6)


def test_emissions_on_arcs_as_a_matrix_a_step():
    arcs = {"a": np.log([[0.4, 0.3], [0.2, 0.2]]), "b": np.log([[0.2, 0.1], [0.1, 0.5]])}

    def tables(text):
        return [0, -np.inf], [arcs[symbol] for symbol in text], np.zeros((len(text) + 1, 2))

    assert np.exp(mk.infer.score(*tables("bbba"))) == approx(0.0279)
    assert np.exp(mk.infer.decode(*tables("bbba")).log_probability) == approx(0.005)
    assert np.exp(mk.infer.score(*tables("aabb"))) == approx(0.0858)
    best = mk.infer.decode(*tables("aabb"))
    assert (digits(best.path), np.exp(best.log_probability)) == ("11222", approx(0.03))


def test_phage_lambda(reference_data):
    genome = "".join((reference_data / "lambda_virus.fa").read_text().splitlines()[1:])
    bases = mk.Categorical([[0.27, 0.21, 0.20, 0.32], [0.25, 0.25, 0.30, 0.20]], "ACGT")
    model = mk.HMM([0.5, 0.5], [[0.9998, 0.0002], [0.0002, 0.9998]], bases)
    assert model.score(genome) == approx(-66685.130186, abs=1e-6)
    path, log_probability = model.decode(genome)
    assert log_probability == approx(-66708.655765, abs=1e-6)
    assert path[0] == 0
    assert list(np.flatnonzero(np.diff(path)) + 2) == [177, 22500, 31532, 33187, 38366, 46404]
    fitted = mk.fit(genome, init=model, plain=True, tolerance=1e-9)
    assert fitted.report.log_likelihood == approx(-66678.071275, abs=1e-5)


@pytest.mark.parametrize(
    ("states", "start", "minus_log_likelihood", "aic", "bic"),
    [
        (2, "free", 341.8787, 693.7574, 707.1216),
        (3, "free", 328.5275, 679.055, 708.4561),
        (2, "stationary", 342.3183, 692.6365, 703.3278),
        (3, "stationary", 329.4603, 676.9206, 700.976),
        (4, "stationary", 327.8316, 687.6632, 730.4284),
    ],
)
def test_earthquakes(reference_data, states, start, minus_log_likelihood, aic, bic):
    counts = np.loadtxt(reference_data / "earthquakes.csv", delimiter=",", skiprows=1)[:, -1]
    report = mk.fit(counts, states, "poisson", start=start).report
    found = -report.log_likelihood, report.aic, report.bic
    assert found == approx((minus_log_likelihood, aic, bic), abs=1e-3)
