"""Times each reader and writer of the command at two sizes, beside Polars where it has the format.

    cargo build --release -p markovite-cli
    python benchmarks/readers.py [--rows 5e5] [CASE ...]

`score` times a reader, and `decode` a reader and a writer; the model has two states, so that
inference takes a few nanoseconds of each row. Beside `score`, Polars reads the columns that it
needs and gathers each sequence's rows. Beside `decode`, it reads and writes them all. Figures are
nanoseconds a row, the best of two runs: ours of the whole process, and its of the calls alone.
"""

import argparse
import functools
import gzip
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 200
CHAIN = {"format": 1, "start": [0.5, 0.5], "transitions": [[0.99, 0.01], [0.01, 0.99]]}
LEVELS = {"family": "gaussian", "columns": ["x"], "means": [[0], [3]], "variances": [[1], [1]]}
WORDS = [f"word{number}" for number in range(5000)]


class Case(NamedTuple):
    """A file, the options that it takes, and how Polars reads some or all of its columns."""

    path: Path
    rows: int
    emission: dict[str, Any] = LEVELS
    options: str = ""
    peer: Callable[[bool], pl.DataFrame] | None = None


def symbols(names: list[str]) -> dict[str, Any]:
    rising = np.arange(1, len(names) + 1) / sum(range(len(names) + 1))
    return {"family": "categorical", "symbols": names, "probs": [[*rising], [*rising[::-1]]]}


@functools.lru_cache(2)
def frame(rows: int) -> pl.DataFrame:
    step = np.arange(rows)
    x = np.random.default_rng(0).normal(step // 100 % 2 * 3).round(6)
    when = np.datetime64("2020-01-01", "ms") + (step + step // 1000 * 7200) * 1000
    names = pl.Series([f"shop {number}" for number in range(1000)])
    columns = {"when": when, "shop": names.gather(step % 1000), "id": step // 10, "x": x}
    return pl.DataFrame(columns).with_columns(tag=pl.format("visit{}", "id"))


def csv(path: Path, table: pl.DataFrame, options: str = "", **style: Any) -> Case:
    table.write_csv(path, datetime_format="%F %T", **style)
    style.pop("quote_style", None)
    needed = [name for name in table.columns if name == "x" or name in options.split()]
    style["try_parse_dates"] = "--gap" in options

    def peer(whole: bool) -> pl.DataFrame:
        return pl.read_csv(path, columns=None if whole else needed, **style)

    return Case(path, len(table), options=options, peer=peer)


def parquet(path: Path, table: pl.DataFrame, options: str = "") -> Case:
    table.write_parquet(path)
    needed = [name for name in table.columns if name == "x" or name in options.split()]

    def peer(whole: bool) -> pl.DataFrame:
        return pl.read_parquet(path, columns=None if whole else needed)

    return Case(path, len(table), options=options, peer=peer)


def wide(rows: int) -> pl.DataFrame:
    values = np.random.default_rng(0).normal(size=(rows // 50, WIDTH)).round(4)
    return pl.DataFrame(values, ["x", *(f"c{number}" for number in range(1, WIDTH))])


def gzipped(path: Path, rows: int) -> Case:
    case = csv(path, frame(rows)["when", "x"])
    path.write_bytes(gzip.compress(path.read_bytes(), 1))
    return case


def zstd(path: Path, rows: int) -> Case:
    case = csv(path, frame(rows)["when", "x"])
    pl.read_csv(path).write_csv(path, compression="zstd", check_extension=False)
    return case


def array(path: Path, values: np.ndarray) -> Case:
    with path.open("wb") as file:
        np.save(file, values)
    shape = (2, values.shape[1])
    means = (np.array([[0], [3]]) * np.ones(shape)).tolist()
    emission = {"family": "gaussian", "means": means, "variances": np.ones(shape).tolist()}
    return Case(path, len(values), emission, peer=lambda _: pl.DataFrame(np.load(path)))


def letters(path: Path, rows: int, title: bytes = b"") -> Case:
    """Lines of a hundred bases, each after any `title`, which takes its number."""
    bases = np.frombuffer(b"ACGT", np.uint8)[np.random.default_rng(0).integers(4, size=rows)]
    lines = ((title and title % at) + bases[at : at + 100].tobytes() for at in range(0, rows, 100))
    path.write_bytes(b"\n".join(lines))
    return Case(path, rows, symbols(list("ACGT")))


def words(path: Path, rows: int, line: str, end: str, options: str) -> Case:
    """Sentences of twenty words, with `line` for each word and `end` after the last."""
    drawn = np.random.default_rng(0).zipf(1.2, rows) % len(WORDS)
    lines = [line.format(word=word, tag=f"S{at % 2}") for at, word in enumerate(WORDS)]
    sentences = ("".join(lines[at] for at in own) + end for own in drawn.reshape(-1, 20).tolist())
    path.write_text("".join(sentences))
    return Case(path, rows, symbols(WORDS), options)


CASES: dict[str, Callable[[Path, int], Case]] = {
    "csv": lambda path, rows: csv(path, frame(rows)["when", "x"]),
    "interleaved": lambda path, rows: csv(path, frame(rows)["shop", "x"], "--by shop"),
    "many-keys": lambda path, rows: csv(path, frame(rows)["tag", "x"], "--by tag"),
    "quoted": lambda path, rows: csv(path, frame(rows)["when", "shop", "x"], quote_style="always"),
    "decimal-commas": lambda path, rows: csv(
        path, frame(rows)["when", "x"], separator=";", decimal_comma=True
    ),
    "gaps": lambda path, rows: csv(path, frame(rows)["when", "x"], "--time when --gap 1h"),
    "wide": lambda path, rows: csv(path, wide(rows)),
    "gzip": gzipped,
    "zstd": zstd,
    "parquet": lambda path, rows: parquet(path, frame(rows)),
    "parquet-interleaved": lambda path, rows: parquet(path, frame(rows), "--by shop"),
    "parquet-gaps": lambda path, rows: parquet(path, frame(rows), "--by id --time when --gap 1h"),
    "parquet-wide": lambda path, rows: parquet(path, wide(rows)),
    "npy": lambda path, rows: array(path, frame(rows).select("x").to_numpy()),
    "npy-wide": lambda path, rows: array(path, wide(rows).to_numpy(order="c")),
    "fasta-reads": lambda path, rows: letters(path, rows, b">read%d\n"),
    "letters": lambda path, rows: letters(path, rows),
    "words": lambda path, rows: words(path, rows, "{word} ", "\n", "--format symbols"),
    "tagged": lambda path, rows: words(path, rows, "{word}\t{tag}\n", "\n", "--labels tag"),
    "conllu": lambda path, rows: words(
        path, rows, "1\t{word}\t{word}\t{tag}\t_\t_\t0\troot\t_\t_\n", "\n", "--labels upos"
    ),
}


def best(job: Callable[[], object], rows: int) -> str:
    times = []
    for _ in range(2):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return f"{1e9 * min(times) / rows:.1f}"


def measure(binary: Path, case: Case) -> list[str]:
    model = case.path.with_name("model.json")
    model.write_text(json.dumps(CHAIN | {"emission": case.emission}))

    def ours(verb: str, options: str) -> str:
        line = [binary, verb, model, case.path, *options.split(), "--quiet"]
        return best(lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL), case.rows)

    peer, scoring = case.peer, case.options.partition("--labels")[0]
    keys = case.options.partition("--by")[2].split()[:1]

    def gathered(table: pl.DataFrame) -> pl.DataFrame:
        return table.group_by(keys, maintain_order=True).agg("x") if keys else table

    return [
        ours("score", scoring),
        best(lambda: gathered(peer(False)), case.rows) if peer else "",
        ours("decode", case.options),
        best(lambda: peer(True).write_csv("/dev/null"), case.rows) if peer else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the readers and writers.")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rows", type=float, default=5e5, help="the smaller size")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/markovite")
    options = parser.parse_args()
    print("| file | rows | score | Polars | decode | Polars |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.cases:
            for rows in (options.rows, 10 * options.rows):
                case = CASES[name](Path(folder) / "data", int(rows))
                cells = " | ".join(measure(options.binary, case))
                print(f"| {name} | {case.rows:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
