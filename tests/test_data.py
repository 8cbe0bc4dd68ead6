"""Every way to hold the same data gives the same answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import markovite as mk

COUNTS = np.random.default_rng(0).integers(0, 9, (30, 2))
PAIRS = mk.HMM([0.4, 0.6], [[0.8, 0.2], [0.3, 0.7]], mk.Poisson([[2, 3], [6, 5]]))


def misaligned(array):
    buffer = np.zeros(array.nbytes + 1, np.uint8)
    view = buffer[1:].view(array.dtype).reshape(array.shape)
    view[:] = array
    return view


@pytest.mark.parametrize("dtype", [*"bBhHiIlLqQefdgO", ">i4", ">f8", ">u2"])
def test_any_numeric_type(dtype):
    assert PAIRS.score(COUNTS.astype(dtype)) == PAIRS.score(COUNTS)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        misaligned,
        np.ma.masked_array,
        np.ndarray.tolist,
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: np.broadcast_to(x, x.shape),
        lambda x: x[None],
        lambda x: [x],
    ],
)
def test_any_layout(layout):
    assert_array_equal(PAIRS.smooth(layout(COUNTS)), PAIRS.smooth(COUNTS))


@pytest.mark.parametrize(
    "hold",
    [
        list,
        tuple,
        iter,
        lambda parts: [part.tolist() for part in parts],
        lambda parts: [parts[0].astype("f4"), parts[1], np.asfortranarray(parts[2])],
        lambda parts: np.array(parts, dtype=object),
    ],
)
def test_lists_of_sequences(hold):
    parts = np.split(COUNTS, [1, 12])
    assert_allclose(PAIRS.score_each(hold(parts)), [PAIRS.score(part) for part in parts])
    assert_array_equal(PAIRS.filter(hold(parts)), PAIRS.filter(COUNTS, [1, 11, 18]))


def test_a_list_of_lists_of_one_column_is_a_list_of_sequences(levels):
    assert levels.score([[0, 1], [9, 10]]) == levels.score([0, 1, 9, 10], [2, 2])


def test_booleans_are_symbols(coins):
    assert coins.score(np.array([True, False, True])) == coins.score([1, 0, 1])


@pytest.mark.parametrize(
    "data",
    ["RGGB", b"RGGB", "R G G B", list("RGGB"), np.array(list("RGGB")), np.array(list("RGGB"), "S")],
)
def test_symbols_by_name(urns, data):
    assert urns.score(data) == urns.score([0, 1, 1, 2])


@pytest.mark.parametrize(
    "data", [["RGG", "B"], [list("RGG"), ["B"]], [np.array(list("RGG")), np.array(["B"])]]
)
def test_lists_of_strings(urns, data):
    assert urns.score(data) == urns.score([0, 1, 1, 2], [3, 1])


def test_letters_beyond_ascii(urns):
    greek = urns.replace(emission=urns.emission.replace(symbols="αβγ"))
    assert greek.score(["αββ", "γ"]) == urns.score(["RGG", "B"])


def test_integer_names_are_matched_by_name(urns):
    die = urns.replace(emission=urns.emission.replace(symbols=[3, 1, 2]))
    assert die.score(np.array([3, 1, 1, 2])) == die.score("3112") == urns.score("RGGB")
    with pytest.raises(ValueError, match=r'position 1: .*"0"'):
        die.score(np.array([3, 0]))


def test_a_missing_symbol_says_nothing(urns):
    expected = np.logaddexp.reduce([urns.score(f"R{symbol}B") for symbol in "RGB"])
    masked = np.ma.masked_array([0, 1, 2], [False, True, False])
    for data in ["R", None, "B"], ["R", np.nan, "B"], [0, np.nan, 2], masked:
        assert urns.score(data) == approx(expected)


def test_an_unknown_symbol_is_named_and_placed(urns):
    with pytest.raises(ValueError, match=r'^sequence 1, position 2: .*"X"'):
        urns.score(["RGB", "RRXG"])
    words = urns.replace(emission=urns.emission.replace(symbols=["walk", "shop", "clean"]))
    with pytest.raises(ValueError, match=r'position 1: .*"shpo"; did you mean "shop"'):
        words.score(["walk", "shpo"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no observations"),
        (np.zeros((0, 1)), "no observations"),
        (np.zeros((3, 0)), "no observations"),
        ([[1.0], []], r"lengths\[1\]"),
        ([[1.0], 2.0], r"data\[1\]"),
        ([np.zeros((2, 1)), np.zeros((2, 3))], r"data\[1\]"),
        (np.zeros((3, 2)), "it has 2 columns, but the model describes 1"),
        (np.zeros((2, 2, 2, 2)), "data: expected steps x columns"),
        (3.0, "data: expected steps x columns"),
        (None, "^data: "),
        ("12", "data: .*text"),
        ({"x": [1]}, "^data: "),
        (np.array([1j]), "data: .*complex"),
        (np.array(["2020-01-01"], "datetime64[D]"), "data: .*datetime"),
        ([0, 10**400], "^data: "),
    ],
)
def test_bad_data(levels, data, message):
    with pytest.raises(ValueError, match=message):
        levels.score(data)


def test_threads_change_no_bit(levels):
    data = levels.sample(200_000, seed=0).observations
    assert_array_equal(levels.smooth(data, threads=1), levels.smooth(data, threads=7))
    with pytest.raises(ValueError, match="threads"):
        levels.score(data, threads=0)
