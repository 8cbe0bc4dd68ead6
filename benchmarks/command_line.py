"""Times the markovite command, as a whole process, beside other ways to do the same jobs.

    cargo build --release -p markovite-cli
    python benchmarks/command_line.py [decode] [read] [genome] [urns] [report]

It needs NumPy, pandas, Polars, hmmlearn and gzip. Each figure is the best of several runs.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

ROOT = Path(__file__).resolve().parent.parent
ROWS = 10_000_000
BASES = 5_000_000

PANDAS_DECODE = """
import json, sys
import numpy as np, pandas as pd
from hmmlearn.hmm import GaussianHMM
file = json.load(open(sys.argv[1]))
model = GaussianHMM(len(file["start"]))
model.startprob_, model.transmat_ = np.array(file["start"]), np.array(file["transitions"])
model.means_ = np.array(file["emission"]["means"])
model.covars_ = np.array(file["emission"]["variances"])
frame = pd.read_csv(sys.argv[2])
frame["state"] = model.predict(frame[["x"]].to_numpy())
frame.to_csv(sys.argv[3], index=False)
"""

POLARS_READ = """
import sys, time
import polars as pl
start = time.perf_counter()
pl.read_csv(sys.argv[1], columns=["x"])
print(time.perf_counter() - start)
"""


def seconds(command: list, runs: int, fresh: Path | None = None) -> float:
    """The least time that `command` takes. `fresh` is its output, removed before each run."""
    times = []
    for _ in range(runs):
        if fresh:
            fresh.unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def write_model(path: Path, states: int, stay: float, emission: dict) -> None:
    transitions = np.full((states, states), (1 - stay) / (states - 1))
    np.fill_diagonal(transitions, stay)
    model = {"format": 1, "start": [1 / states] * states, "transitions": transitions.tolist()}
    path.write_text(json.dumps(model | {"emission": emission}))


def table(folder: Path) -> list[Path]:
    """A model of four Gaussian states, and rows of a counter and a number of full precision."""
    model, data = folder / "gaussian.json", folder / "rows.csv"
    if not data.exists():
        random = np.random.default_rng(0)
        means = np.array([-3.0, -1.0, 1.0, 3.0])
        emission = {"columns": ["x"], "means": means[:, None].tolist(), "variances": [[1]] * 4}
        write_model(model, 4, 0.98, {"family": "gaussian"} | emission)
        states = np.cumsum((random.random(ROWS) < 0.02) * random.integers(1, 4, ROWS)) % 4
        values = means[states] + random.standard_normal(ROWS)
        pl.DataFrame({"t": np.arange(ROWS), "x": values}).write_csv(data)
    return [model, data]


def decode(markovite: Path, folder: Path) -> str:
    files, ours, theirs = table(folder), folder / "ours.csv", folder / "theirs.csv"
    mine = seconds([markovite, "decode", *files, "-o", ours], 3, ours)
    peer = seconds([sys.executable, "-c", PANDAS_DECODE, *files, theirs], 1, theirs)
    names = pl.read_csv(ours, columns=["state"])["state"]
    numbers = pl.read_csv(theirs, columns=["state"])["state"]
    differ = (names != "S" + numbers.cast(pl.String)).sum()
    return f"{mine:.2f} s; pandas and hmmlearn {peer:.1f} s ({peer / mine:.0f}x); {differ} differ"


def read(markovite: Path, folder: Path) -> str:
    files = table(folder)
    mine = seconds([markovite, "score", *files], 5)
    command = [sys.executable, "-c", POLARS_READ, files[1]]
    call = min(float(subprocess.check_output(command)) for _ in range(5))
    whole = seconds(command, 3)
    return (
        f"{mine:.2f} s with scoring; Polars {whole:.2f} s ({mine / whole:.2f} of that), "
        f"its read_csv call alone {call:.2f} s ({mine / call:.2f})"
    )


def genome(markovite: Path, folder: Path) -> str:
    model, data, bed = folder / "bases.json", folder / "genome.fa.gz", folder / "genome.bed"
    random = np.random.default_rng(0)
    probs = np.array([[0.3, 0.2, 0.2, 0.3], [0.2, 0.3, 0.3, 0.2]])
    emission = {"family": "categorical", "symbols": list("ACGT"), "probs": probs.tolist()}
    write_model(model, 2, 0.9998, emission)
    states = np.cumsum(random.random(BASES) < 0.0002) % 2
    codes = (random.random(BASES)[:, None] > probs.cumsum(axis=1)[states, :3]).sum(axis=1)
    letters = np.frombuffer(b"ACGT", np.uint8)[codes].tobytes()
    lines = [letters[at : at + 60] for at in range(0, BASES, 60)]
    data.write_bytes(gzip.compress(b"\n".join([b">chr1", *lines, b""]), 6))
    mine = seconds([markovite, "decode", model, data, "--segments", "-o", bed], 20, bed)
    peer = seconds(["gzip", "-dc", data], 20)
    return f"{1e3 * mine:.0f} ms; gzip -dc {1e3 * peer:.0f} ms ({mine / peer:.2f} of that)"


def urns(markovite: Path, _: Path) -> str:
    command = [markovite, "decode", ROOT / "examples/urns.json", "--symbols", "RRGGBRGR"]
    return f"{1e3 * seconds(command, 50):.1f} ms"


def report(markovite: Path, folder: Path) -> str:
    page = folder / "report.html"
    mine = seconds([markovite, "report", *table(folder), "-o", page], 2, page)
    return f"{mine:.2f} s; {page.stat().st_size / 1e6:.2f} MB"


def main() -> None:
    jobs = {job.__name__: job for job in (decode, read, genome, urns, report)}
    parser = argparse.ArgumentParser(description="Times the markovite command.")
    parser.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/markovite")
    parser.add_argument("--folder", type=Path, help="keeps the generated data between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.jobs:
            print(f"{name}: {jobs[name](options.binary, options.folder or Path(scratch))}")


if __name__ == "__main__":
    main()
