"""Data as newcomers bring it, and the mistakes that they make."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import markovite as mk
from markovite.hmmlearn import hmm

DAYS = pd.date_range("2023-12-20", periods=40)

DATED = {
    "index": lambda x: pd.DataFrame({"x": x}, DAYS),
    "zoned index": lambda x: pd.Series(x, DAYS.tz_localize("Asia/Tokyo")),
    "periods": lambda x: pd.Series(x, pd.period_range("1990Q1", periods=40, freq="Q")),
    "column": lambda x: pd.DataFrame({"name": "a", "when": DAYS, "x": x}),
    "text": lambda x: pd.DataFrame({"Date": DAYS.strftime("%d/%m/%Y"), "x": x}),
    "objects": lambda x: pd.DataFrame({"day": DAYS.date, "x": x}),
    "after an expiry": lambda x: pd.DataFrame({"expiry": "2025-01-01", "day": DAYS, "x": x}),
    "years": lambda x: pd.DataFrame({"year": range(1950, 1990), "x": x}),
    "polars": lambda x: pl.DataFrame({"day": list(DAYS.date), "x": x}),
    "polars text": lambda x: pl.DataFrame({"day": list(DAYS.strftime("%b %d, %Y")), "x": x}),
}


@pytest.mark.parametrize("form", DATED)
def test_the_newest_rows_may_come_first(levels, wave, form):
    model, newest_first = levels.replace(columns="x"), DATED[form](wave)[::-1]
    assert np.asarray(model.forecast(newest_first, 1).states)[0, -1] == pytest.approx(0.9)
    assert np.array_equal(np.asarray(model.filter(newest_first))[::-1], model.filter(wave))


def test_labels_follow_the_order_of_time(wave):
    frame = pd.DataFrame({"x": wave, "kind": np.repeat(["early", "late"], 20)}, DAYS)
    for labels in ("kind", frame.kind[::-1]):
        model = mk.fit(frame[::-1], labels=labels, columns="x", start="free")
        assert model.transitions.tolist() == [pytest.approx([0.95, 0.05]), [0, 1]]


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("form", ["%d/%m/%Y", "%Y%m%d"])
def test_a_late_sequence_may_run_backwards(levels, wave, library, form):
    days = [int(day) if day.isdigit() else day for day in DAYS.strftime(form)]
    shops = np.repeat(range(9), 40)
    frame = library.DataFrame({"shop": shops, "trade_date": days * 9, "x": np.tile(wave, 9)})
    late = library.concat([frame[:320], frame[320:][::-1]])
    model = levels.replace(columns="x", by="shop")
    assert np.array_equal(model.forecast(late, 1).states, model.forecast(frame, 1).states)


@pytest.mark.parametrize("name", ["marker{}", "chr1_90{}"])
def test_names_are_not_dates(levels, wave, name):
    frame = pd.DataFrame({"site": [name.format(at) for at in range(12, 10, -1)], "x": wave[19:21]})
    frame = frame.set_index("site")
    assert np.array_equal(levels.filter(frame), levels.filter(wave[19:21]))


@pytest.mark.parametrize("emission", [None, "categorical"])
def test_a_point_among_numbered_symbols_is_missing(emission):
    frame = pd.DataFrame({"x": ["0", "1", "."] * 9})
    assert mk.fit(frame, 1, emission).score(frame) == pytest.approx(18 * np.log(0.5))


def test_years_that_go_back_do_not_turn_the_days(levels, wave):
    frame = pd.DataFrame({"year": np.repeat([2021, 2020], [100, 20]), "x": np.tile(wave, 3)})
    with pytest.raises(ValueError, match=r"row 100 of 'year'.*mostly repeats"):
        levels.score(frame, columns="x")


def test_every_path_keeps_the_order_of_the_rows(levels, wave):
    series, path = pd.Series(wave, DAYS), levels.decode(wave).path
    assert np.array_equal(levels.best_paths(series[::-1], 2)[0].path, path[::-1])
    both = [series, series[::-1]]
    assert np.array_equal(levels.decode(both).path, [*path, *path[::-1]])
    assert np.array_equal(levels.best_paths(both, 1)[1][0].path, path[::-1])
    model = mk.fit(both, labels=[path, path[::-1]], start="free")
    assert model == mk.fit([series, series], labels=[path, path], start="free")


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.DataFrame])
def test_covariates_follow_the_order_of_time(wave, kind):
    frame, cause = pd.DataFrame({"x": wave}, DAYS), np.linspace(0, 1, 40) ** 2
    model = mk.fit(frame[::-1], 2, covariates=kind(cause[::-1]), iterations=3)
    assert model == mk.fit(frame, 2, covariates=cause, iterations=3)


def test_dates_in_no_order_are_not_taken_silently(levels, wave):
    series = pd.Series(wave, DAYS)
    with pytest.raises(ValueError, match=r"row 40 of the index.*goes forward.*by="):
        levels.score(pd.concat([series[::-1]] * 2))
    with pytest.warns(UserWarning, match="the time goes back"):
        levels.score(series.sample(frac=1, random_state=0))
    with pytest.raises(ValueError, match="sort it by time"):
        mk.Filter(levels).extend(series[::-1])


@pytest.mark.parametrize("library", [pd, pl])
def test_numbers_that_came_as_text(wave, library):
    model = mk.fit(library.DataFrame({"x": wave / 100}), 2)
    frame = library.DataFrame({"x": [f"{value:.1f}%" for value in wave]})
    assert mk.fit(frame, 2) == model
    assert mk.fit(frame, 2, "gaussian").score(frame) == model.score(wave / 100)
    assert "9.0%" in mk.fit(frame, 2, "categorical").emission.symbols
    with pytest.raises(ValueError, match=r"column 'x'.*1.5B.* is not a number"):
        mk.fit(library.DataFrame({"x": ["1.5B", "2.5B", "1.5B"]}), 1)


def test_returns_are_worked_out_from_prices(levels):
    moves = levels.sample(40, seed=0).observations / 100
    prices = pd.Series(100 * np.exp(moves.cumsum()), DAYS, name="Close")
    model = mk.fit(prices.to_frame()[::-1], 2, columns="log-return(Close)")
    assert model.columns == ("log-return(Close)",)
    returns = np.log(prices).diff()
    assert model.score(prices) == pytest.approx(model.score(returns.to_numpy()))
    assert model.score(prices.to_frame()) == model.score(prices)
    with pytest.raises(ValueError, match="as if another series began"):
        model.score(pd.concat([prices, prices]))
    with pytest.raises(ValueError, match="above 0"):
        model.score(-prices)
    with pytest.raises(ValueError, match="changes need a whole frame"):
        mk.Filter(model).extend(prices)


@pytest.mark.parametrize("name", ["change(rate)", "lag(change(rate))"])
def test_a_change_can_be_a_covariate(levels, tmp_path, name):
    x, rate = levels.sample(200, seed=0).observations[:, 0], np.random.default_rng(0).random(200)
    frame = pd.DataFrame({"shop": ["a", "b"] * 100, "x": x, "rate": rate})
    model = mk.fit(frame, 2, by="shop", columns="x", covariates=name)
    spelt_out = frame.assign(**{"change(rate)": frame.groupby("shop").rate.diff().fillna(0)})
    frame.to_csv(tmp_path / "a.csv", index=False)
    for data in (frame, spelt_out, tmp_path / "a.csv"):
        assert model.score(data) == pytest.approx(model.report.log_likelihood, abs=1e-9)


def test_a_model_remembers_its_sequences(wave, tmp_path):
    frame = pd.DataFrame({"shop": ["a", "b"] * 20, "x": wave})
    model = pickle.loads(pickle.dumps(mk.fit(frame, 2, by="shop").replace(states="lh")))
    assert list(model.score_each(frame).index) == ["a", "b"]
    assert model.score(frame, by=[]) == model.score(frame[["x"]]) == model.score(wave)
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert len(model.score_each(tmp_path / "a.csv")) == 2
    assert model.score(tmp_path / "a.csv", by=[]) == model.score(wave)


def test_a_classifier_remembers_its_sequences(wave):
    frame = pd.DataFrame(
        {"trial": np.arange(40) // 10, "kind": np.repeat(["a", "b"], 20), "x": wave}
    )
    classifier = mk.Classifier.fit(frame, "kind", 1, by="trial")
    assert classifier.predict(frame.drop(columns="kind")) == ["a", "a", "b", "b"]


def test_dna_is_read_as_in_fasta(tmp_path):
    text = "ATTAtaatNNatATGCGGccgcRGC" * 8
    (tmp_path / "a.fa").write_text(f">a\n{text}\n")
    model = mk.fit(text, 2)
    assert model.emission.symbols == tuple("ACGT")
    assert model.score(text) == pytest.approx(model.score(tmp_path / "a.fa"), abs=1e-9)
    with pytest.raises(ValueError, match="position 2"):
        model.score("acxt")


def test_mistakes_get_directions(levels, wave):
    for mistake, error, advice in [
        (lambda: mk.fit("prices.csv", 2), TypeError, r"Path\('prices.csv'\)"),
        (lambda: mk.OnlineEM(levels).partial_fit(Path("prices.csv")), TypeError, "takes no file"),
        (lambda: levels.score({"x": wave}), ValueError, "dictionary"),
        (lambda: mk.fit(wave, n_components=2), TypeError, "use states="),
        (lambda: mk.fit(wave, 2, iteration=5), TypeError, "use iterations="),
        (lambda: mk.fit(wave, 2, [20, 20]), TypeError, "lengths="),
        (lambda: levels.predict(wave), AttributeError, r"decode\(data\).path"),
        (lambda: mk.GaussianHMM, AttributeError, "markovite.hmmlearn"),
    ]:
        with pytest.raises(error, match=advice):
            mistake()


def test_an_estimator_can_start_a_fit(wave):
    estimator = hmm.GaussianHMM(2, random_state=0).fit(wave)
    assert mk.fit(wave, init=estimator) == mk.fit(wave, init=estimator.to_model())


def test_the_summary_is_what_show_prints(urns):
    assert "U1  0.3000  0.5000  0.2000" in urns.summary()


def test_every_state_can_be_held_to_one_stay(wave):
    assert mk.fit(wave, 2, fix={"stay": 0.75}).dwell_times() == pytest.approx([4, 4])
