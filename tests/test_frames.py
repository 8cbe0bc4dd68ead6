"""A frame in gives a frame out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import markovite as mk

MODEL = mk.HMM(
    [0.4, 0.6],
    [[0.8, 0.2], [0.3, 0.7]],
    mk.Gaussian([[0, 5], [3, 1]], [[1, 2], [1, 1]]),
    states=["calm", "storm"],
    columns=["wind speed", "rain"],
)
VALUES = MODEL.sample(60, seed=0).observations
SITES = np.resize(["b", "a", "b"], 60)
COLUMNS = {
    "Rain": VALUES[:, 1],
    "year": range(1900, 1960),
    "site": SITES,
    "wind_speed": VALUES[:, 0],
}


@pytest.fixture(params=[pd, pl], ids=["pandas", "polars"])
def library(request):
    return request.param


def test_columns_match_by_name(library):
    table = MODEL.smooth(library.DataFrame(COLUMNS))
    assert isinstance(table, library.DataFrame)
    assert list(table.columns) == ["calm", "storm"]
    assert_array_equal(table.to_numpy(), MODEL.smooth(VALUES))


def test_interleaved_sequences_come_back_in_row_order(library):
    frame = library.DataFrame(COLUMNS)
    table, path = MODEL.filter(frame, by="site"), MODEL.decode(frame, by="site").path
    assert isinstance(path, library.Series)
    for rows in SITES == "a", SITES == "b":
        assert_allclose(table.to_numpy()[rows], MODEL.filter(VALUES[rows]))
        assert_array_equal(path.to_numpy()[rows], MODEL.decode(VALUES[rows]).path)


def test_scores_are_labelled_by_key():
    expected = {site: pytest.approx(MODEL.score(VALUES[site == SITES])) for site in "ba"}
    assert MODEL.score_each(pd.DataFrame(COLUMNS), by="site").to_dict() == expected
    assert (
        MODEL.score_each(pd.DataFrame(COLUMNS).set_index("site"), by="site").to_dict() == expected
    )
    assert dict(MODEL.score_each(pl.DataFrame(COLUMNS), by="site").rows()) == expected


def test_several_keys_and_a_missing_one(library):
    keys = {"x": ["a", None, "a", None, "a", "a"], "y": [1, 1, 1, 1, 2, 2]}
    frame = library.DataFrame(keys | {"rain": VALUES[:6, 1], "wind speed": VALUES[:6, 0]})
    expected = MODEL.score(VALUES[[0, 2, 1, 3, 4, 5]], [2, 2, 2])
    assert MODEL.score(frame, by=["x", "y"]) == expected


def test_the_index_is_kept():
    frame = pd.DataFrame(COLUMNS, index=pd.date_range("2020-01-01", periods=60))
    assert MODEL.smooth(frame, by="site").index.equals(frame.index)
    assert MODEL.decode(frame).path.index.equals(frame.index)


def test_a_list_of_frames_is_a_list_of_sequences(library):
    frame = library.DataFrame(COLUMNS)
    assert MODEL.score([frame[:25], frame[25:]]) == MODEL.score(VALUES, [25, 35])


@pytest.mark.parametrize(
    "series",
    [
        pd.Series(["R", None, "B"]),
        pd.Series(["R", None, "B"], dtype="string"),
        pd.Series(["R", None, "B"], dtype="category"),
        pd.Series([0, None, 2], dtype="Int64"),
        pl.Series(["R", None, "B"]),
        pl.Series(["R", None, "B"], dtype=pl.Categorical),
        pl.Series([0, None, 2]),
    ],
)
def test_series_of_symbols(urns, series):
    assert urns.score(series) == urns.score(["R", None, "B"])


def test_a_fit_leaves_out_dates_and_ids(library, wave):
    frame = library.DataFrame({"year": range(1900, 1940), "id": [1] * 20 + [2] * 20, "flow": wave})
    assert mk.fit(frame, 2).columns == ("flow",)
    assert mk.fit(frame, 2, by="id", columns=["Flow", "year"]).columns == ("flow", "year")


def test_faults_name_the_column(library, levels):
    frame = library.DataFrame(COLUMNS)
    with pytest.raises(ValueError, match='there is no "sight"'):
        MODEL.score(frame, by="sight")
    with pytest.raises(ValueError, match='no "rains"; did you mean "Rain"'):
        MODEL.replace(columns=["wind speed", "rains"]).score(frame)
    with pytest.raises(ValueError, match="column 'site'"):
        MODEL.score(frame, columns=["rain", "site"])
    with pytest.raises(ValueError, match="columns="):
        levels.score(frame)
    with pytest.raises(TypeError, match="data frame"):
        MODEL.score(VALUES, by="site")


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_of_intervals_is_divided_by_chromosome_as_its_file_is(library, tmp_path):
    starts = np.tile(np.arange(30) * 100, 2)
    places = {"Chrom": ["chr1"] * 30 + ["chr2"] * 30, "start": starts, "end": starts + 100}
    columns = {**places, "wind speed": VALUES[:, 0], "rain": VALUES[:, 1]}
    pd.DataFrame(columns).to_csv(tmp_path / "bins.csv", index=False)
    frame, expected = library.DataFrame(columns), MODEL.score(VALUES, [30, 30])
    assert MODEL.score(frame) == pytest.approx(expected, rel=1e-12)
    assert MODEL.score(tmp_path / "bins.csv") == pytest.approx(expected, rel=1e-12)
    assert MODEL.score(frame, by=[]) == pytest.approx(MODEL.score(VALUES), rel=1e-12)
    fitted = mk.fit(frame, 2)
    assert fitted.columns == ("wind speed", "rain")
    assert fitted.report.log_likelihood == pytest.approx(fitted.score(VALUES, [30, 30]), rel=1e-9)
