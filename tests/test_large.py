"""Paths and memory-mapped arrays give what arrays in memory give."""

import gzip

import numpy as np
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
