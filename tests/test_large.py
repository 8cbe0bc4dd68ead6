"""Paths and memory-mapped arrays give what arrays in memory give."""

import gzip
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import markovite as mk

MODEL = mk.HMM([0.5, 0.5], [[0.99, 0.01], [0.02, 0.98]], mk.Gaussian([[0], [30]], [[90], [99]]))
SMALL = {"memory": "64M"}


@pytest.fixture(scope="module")
def steps():
    return MODEL.sample(4_500_000, seed=1).observations.round()


def test_a_large_file_gives_the_same_bits(steps, tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, steps)
    assert MODEL.score(path, **SMALL) == MODEL.score(path) == MODEL.score(steps)
    found, expected = MODEL.decode(path, **SMALL), MODEL.decode(steps)
    assert isinstance(found.path, np.memmap)
    assert np.array_equal(found.path, expected.path)
    assert found.log_probability == expected.log_probability
    options = {"states": 2, "iterations": 2, "restarts": 1}
    assert mk.fit(path, **options, **SMALL) == mk.fit(steps, **options)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_mapped_array_gets_a_mapped_answer(steps, tmp_path, dtype):
    np.save(tmp_path / "x.npy", steps.astype(dtype))
    mapped, lengths = np.load(tmp_path / "x.npy", mmap_mode="r"), [7, len(steps) - 7]
    for query in (MODEL.smooth, MODEL.filter):
        found = query(mapped, lengths, **SMALL)
        assert isinstance(found, np.memmap)
        assert np.array_equal(found, query(steps, lengths))


def test_packed_files_are_sequences_of_their_own(tmp_path):
    model = mk.fit(["ACGGGCGCATATTTATA" * 9, "GCGCCCGATAT"], states=2)
    texts = ["ACGTTGCA" * 700_000, "GGGCAT"]
    paths = [tmp_path / "a.fa.gz", tmp_path / "b.fa.gz"]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(gzip.compress(f">x\n{text}\n".encode(), 1))
    assert np.array_equal(model.score_each(paths, **SMALL), model.score_each(texts))
    paths[0].write_bytes(paths[0].read_bytes()[:-99])
    with pytest.raises(ValueError, match="damaged or cut short"):
        model.score(paths, **SMALL)


def test_a_table_has_columns_and_places(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("who,x,y\na,1,5\nb,31,5\na,2,1e999\n")
    expected = MODEL.score_each([[1.0, 2.0], [31.0]])
    assert np.array_equal(MODEL.score_each(path, by="who", columns="x"), expected)
    with pytest.raises(ValueError, match='line 4, column "y"'):
        MODEL.score(path, columns="y")
    with pytest.raises(ValueError, match="memory: expected a size"):
        MODEL.score(path, memory="lots")
    with pytest.raises(FileNotFoundError):
        MODEL.score(tmp_path / "absent.csv")


@pytest.fixture(scope="module")
def panel():
    rows = np.arange(700_000)
    x, state = MODEL.sample(len(rows), seed=2)
    return pd.DataFrame(
        {
            "when": np.datetime64("2024-01-01") + (rows + rows // 50_001 * 9000).astype("m8[s]"),
            "shop": rows // 11 % 7,
            "x": np.where(rows % 97 == 0, np.nan, x[:, 0]),
            "sky": np.where(state == 0, "sun", "rain"),
            "weight": 1 + rows // 11 % 7,
        }
    )


@pytest.mark.parametrize("group", [9_000, 700_000])
def test_parquet_goes_a_batch_at_a_time(panel, tmp_path, group):
    path = tmp_path / "t.parquet"
    panel.to_parquet(path, row_group_size=group)
    MODEL.replace(columns="x").save(tmp_path / "m.json")

    def output(line, **environment):
        command = [sys.executable, "-m", "markovite", *line.split()]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, env=os.environ | environment
        )
        return done.stdout if done.returncode == 0 else done.stderr.decode()

    for options in ("--by shop", "--by shop --gap 1h --segments"):
        line = f"decode m.json t.parquet {options}"
        assert output(f"{line} --memory 64M") == output(line)
        assert output(line).count(b"\n") > 1000
    assert "see TMPDIR" in output(f"{line} --memory 64M", TMPDIR=str(tmp_path / "absent"))
    named = {"by": "shop", "columns": "x"}
    assert np.array_equal(
        MODEL.score_each(path, **named, **SMALL), MODEL.score_each(panel, **named)
    )


@pytest.mark.parametrize(
    "beside", [{"labels": "sky", "weights": "weight"}, {"covariates": "lag(weight)"}], ids=str
)
def test_a_file_names_its_labels_weights_and_covariates(panel, tmp_path, beside):
    panel.to_parquet(tmp_path / "t.parquet")
    options = {"by": "shop", "columns": "x", "iterations": 2, "restarts": 1, **beside}
    assert mk.fit(tmp_path / "t.parquet", 2, **options, **SMALL) == mk.fit(panel, 2, **options)


def test_each_method_keeps_to_the_memory_or_refuses(steps):
    found, expected = (MODEL.decode(steps, method="posterior", **limit) for limit in (SMALL, {}))
    assert isinstance(found.path, np.memmap)
    assert np.array_equal(found.path, expected.path)
    assert found.log_probability == expected.log_probability
    with pytest.raises(ValueError, match=r"min_run: it needs \d+ MiB"):
        MODEL.decode(steps, min_run=3, **SMALL)
    with pytest.raises(ValueError, match=r"lag: it needs \d+ MiB"):
        MODEL.smooth(steps, lag=3, **SMALL)


def test_the_other_methods_take_a_path_too(tmp_path):
    (path := tmp_path / "t.csv").write_text("x\n1\n31\n2\n")
    x = [1.0, 31.0, 2.0]
    assert np.array_equal(MODEL.forward(path), MODEL.forward(x))
    assert np.array_equal(MODEL.forecast(path, 2).states, MODEL.forecast(x, 2).states)
    assert np.array_equal(MODEL.decode(path, min_run=2).path, MODEL.decode(x, min_run=2).path)
