"""Building, reading back, copying, saving and sampling models."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import markovite as mk

CHAIN = [0.3, 0.7], [[0.8, 0.2], [1 / 3, 2 / 3]]
MEANS = [[0.0, 1.0], [5.0, -2.0]]
MATRIX = [[2.0, 0.5], [0.5, 1.0]]
EMISSIONS = {
    "categorical": mk.Categorical([[0.1, 0.9], [0.6, 0.4]]),
    "named": mk.Categorical([[0.1, 0.9], [0.6, 0.4]], ["é", "two words"]),
    "die": mk.Categorical([[0.1, 0.9], [0.6, 0.4]], [6, 1]),
    "poisson": mk.Poisson([[1.5, 3], [7, 0.1]]),
    "diagonal": mk.Gaussian(MEANS, [[1, 2], [3, 4]]),
    "spherical": mk.Gaussian(MEANS, [1, 2]),
    "full": mk.Gaussian(MEANS, covariances=[MATRIX, np.eye(2)]),
    "tied": mk.Gaussian(MEANS, covariances=MATRIX),
}


@pytest.fixture(params=EMISSIONS)
def model(request):
    return mk.HMM(*CHAIN, EMISSIONS[request.param], states=["a", "b"], metadata={"k": [1, "x"]})


def test_copies_are_equal(model, tmp_path):
    model.save(tmp_path / "model.json")
    copies = [
        mk.load(tmp_path / "model.json"),
        mk.HMM.from_json(model.to_json()),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        model.replace(),
        model.replace(emission=pickle.loads(pickle.dumps(model.emission))),
    ]
    for other in copies:
        assert (other.states, other.metadata) == (("a", "b"), {"k": [1, "x"]})
        assert other == model
        assert hash(other) == hash(model)
        assert_array_equal(other.transitions, CHAIN[1])
    assert model.replace(start=[0.5, 0.5]) != model


def test_a_model_cannot_be_changed():
    start, rates = np.array([0.3, 0.7]), np.array([1.0, 2.0])
    model = mk.HMM(start, CHAIN[1], mk.Poisson(rates))
    start[:], rates[:] = 0, 0
    assert_array_equal(model.start, [0.3, 0.7])
    assert_array_equal(model.emission.rates, [[1], [2]])
    with pytest.raises(AttributeError, match="replace"):
        model.start = start
    for array in model.start, model.transitions, model.emission.rates:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize("form", ["diagonal", "spherical", "full", "tied"])
def test_each_covariance_form_reads_back_as_matrices(form):
    emission = EMISSIONS[form]
    assert emission.covariance == form
    assert_array_equal(emission.variances, np.diagonal(emission.covariances, axis1=1, axis2=2))
    full = emission.replace(covariances=emission.covariances)
    data = np.random.default_rng(0).normal(size=(20, 2))
    assert mk.HMM(*CHAIN, full).score(data) == pytest.approx(mk.HMM(*CHAIN, emission).score(data))


def test_samples_are_seeded_and_can_be_scored(model):
    observations, states = model.sample(2000, sequences=3, seed=1)
    assert len(observations) == len(states) == 6000
    assert_array_equal(observations, model.sample(2000, 3, seed=1).observations)
    assert (model.sample(100).states != model.sample(100).states).any()
    assert_allclose(np.mean(states), 0.375, atol=0.04)
    assert np.mean(model.decode(observations, [2000] * 3).path == states) > 0.7


def test_states_can_be_put_in_any_order(urns):
    turned = urns.reordered(["U3", 0, "U2"])
    assert turned.states == ("U3", "U1", "U2")
    assert_allclose(turned.smooth("RGB"), urns.smooth("RGB")[:, [2, 0, 1]])
    assert urns.sorted_by(-urns.emission.probs[:, 0]) == turned
    assert turned.sorted_by() == urns.sorted_by()
    assert turned.replace(states=None).aligned_with(urns) == urns
    with pytest.raises(ValueError, match="order"):
        urns.reordered([0, 0, 1])


def test_a_model_shows_itself(urns):
    assert "'U2'" in repr(urns)
    assert "symbols=['R', 'G', 'B']" in repr(urns)
    page = urns.replace(states=["<script>", "b", "c"])._repr_html_()
    assert "<svg" in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mk.HMM([1], CHAIN[1], mk.Poisson([1])), r"transitions: expected shape \(1, 1\)"),
        (lambda: mk.HMM(*CHAIN, mk.Poisson([1, 2, 3])), "emission: it has 3 states"),
        (lambda: mk.HMM([], np.zeros((0, 0)), mk.Poisson([1])), "1 to 65000 states"),
        (lambda: mk.HMM([np.nan, 1], CHAIN[1], mk.Poisson([1, 2])), r"start\[0\]"),
        (lambda: mk.HMM(*CHAIN, mk.Poisson([1, 2]), states="aa"), "appears twice"),
        (lambda: mk.Poisson([1, -2]), r"rates\[1\]\[0\]"),
        (lambda: mk.Poisson([]), "rates"),
        (lambda: mk.Poisson(3), "rates: .*found a single number"),
        (lambda: mk.Poisson(["1", "2"]), "rates: .*text"),
        (lambda: mk.Poisson([[1], [2, 3]]), "rates: "),
        (lambda: mk.Poisson([1j]), "rates: .*complex"),
        (lambda: mk.Gaussian([0, 1], [1, 0]), r"variances\[1\]"),
        (lambda: mk.Gaussian(MEANS, np.ones((2, 3))), "variances: expected 2 rows of 2"),
        (lambda: mk.Categorical([[0.5, 0.5]], "abc"), "probs: expected 1 rows of 3"),
        (lambda: mk.HMM.from_json('{"format": 1, "strat": []}'), "strat"),
    ],
)
def test_bad_parameters(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_file_faults_are_os_errors(urns, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        mk.load(tmp_path / "absent.json")
    with pytest.raises(FileNotFoundError, match="absent"):
        urns.save(tmp_path / "absent" / "model.json")
