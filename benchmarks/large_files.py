"""Scores, decodes and fits a generated genome under a real cap on memory. Linux only.

python benchmarks/large_files.py [--bases 3e9] [--command PATH] [--folder DIR]

The whole genome runs under `ulimit -v`. A tenth of it runs both that way and in memory, and the two
must give the same bytes. Times are processor time, the system's included, and the best of two runs.
"""

import argparse
import filecmp
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import markovite as mk
from markovite._large import answer, open_files

CAP = 1_000_000_000
RECORDS, WIDTH, POOL_LINES = 12, 80, 1 << 18
ROUNDS = 2
PROBS = [[0.3, 0.2, 0.2, 0.3], [0.15, 0.35, 0.35, 0.15]]


def model() -> str:
    emission = {"family": "categorical", "symbols": list("ACGT"), "probs": PROBS}
    chain = [[0.9999, 0.0001], [0.001, 0.999]]
    return json.dumps(
        {"format": 1, "start": [0.5, 0.5], "transitions": chain, "emission": emission}
    )


def write_genome(path: Path, bases: int) -> int:
    """Strings together random runs of lines from a pool, which has islands rich in C and G."""
    rng = np.random.default_rng(0)
    letters = np.frombuffer(b"ACGT", np.uint8)
    pool = np.full((POOL_LINES, WIDTH + 1), ord("\n"), np.uint8)
    pool[:, :WIDTH] = rng.choice(letters, (POOL_LINES, WIDTH), p=PROBS[0])
    islands = (rng.random(POOL_LINES // 16) < 0.1).repeat(16)
    pool[islands, :WIDTH] = rng.choice(letters, (islands.sum(), WIDTH), p=PROBS[1])
    lines = bases // RECORDS // WIDTH
    with path.open("wb") as file:
        for record in range(RECORDS):
            file.write(f">chr{record + 1}\n".encode())
            for first in range(0, lines, 10_000):
                start = rng.integers(POOL_LINES - 10_000)
                file.write(pool[start : start + min(10_000, lines - first)].data)
    return lines * WIDTH * RECORDS


def run(line: list[str | Path], out: Path, capped: bool) -> tuple[float, float, float]:
    """The seconds that the command takes, those of them in the system, and its peak megabytes."""
    cap = f"ulimit -v {CAP // 1024} && " if capped else ""
    timed = ["sh", "-c", cap + 'exec /usr/bin/time -f "%U %S %M" "$@"', "sh", *line, "--quiet"]
    with out.open("wb") as file:
        memory = [] if capped else ["--memory", "1T"]
        done = subprocess.run([*timed, *memory], stdout=file, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    user, system, peak = map(float, done.stderr.split()[-3:])
    return user + system, system, peak * 1024 / 1e6


def compare_passes(genome: Path, start: Path) -> None:
    """Times each pass over data that has been parsed, in memory and in a temporary file."""
    core = mk.load(start)._core
    print(
        "| pass, parsing aside | in memory | from a file | share of the speed |\n|---|---|---|---|"
    )
    sizes = ("1T", "256M")
    files = {size: open_files(genome, None, (None, None), (size, 1), core) for size in sizes}
    for name, question in {"score": "score", "decode": "viterbi", "E-step": "moves"}.items():
        best = dict.fromkeys(sizes, float("inf"))
        for size in sizes * 3:
            before = time.process_time()
            if question == "viterbi":
                answer(core, question, files[size], None, (size, 1))
            else:
                files[size].ask(core, question, 1)
            best[size] = min(best[size], (time.process_time() - before) / files[size].steps())
        held, stored = (1e9 * best[size] for size in sizes)
        print(f"| {name} | {held:.2f} ns | {stored:.2f} ns | {held / stored:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bases", type=float, default=3e9)
    parser.add_argument("--command", default="markovite")
    parser.add_argument("--folder", help="needs 1.2 bytes a base; TMPDIR needs 0.5 more")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as name:
        folder = Path(name)
        start = folder / "model.json"
        start.write_text(model())
        tenth, whole = folder / "tenth.fa", folder / "whole.fa"
        sizes = {tenth: write_genome(tenth, int(args.bases / 10))}
        compare_passes(tenth, start)
        sizes[whole] = write_genome(whole, int(args.bases))
        plain = ["--init", start, "--plain", "--tolerance", "-1", "--iterations"]
        jobs: dict[str, list[str | Path]] = {
            "score": ["score", start],
            "decode to BED": ["decode", "--segments", start],
            f"fit, {ROUNDS} rounds": ["fit", *plain, str(ROUNDS)],
        }
        print("\nNanoseconds a base, and in brackets those of them in the system:")
        print("\n| job | tenth, in memory | tenth, capped | whole, capped | peak resident |")
        print("|---|---|---|---|---|")
        for job, line in jobs.items():
            cells, outputs = [], [folder / f"{at}.out" for at in range(3)]
            cases = [(tenth, False), (tenth, True), (whole, True)]
            for (genome, capped), out in zip(cases, outputs, strict=True):
                runs = [run([args.command, *line, genome], out, capped) for _ in range(2)]
                (seconds, system, peak), scale = min(runs), 1e9 / sizes[genome]
                cells.append(f"{scale * seconds:.2f} ({scale * system:.2f})")
            assert filecmp.cmp(outputs[0], outputs[1], shallow=False), job
            print(f"| {job} | {' | '.join(cells)} | {peak:.0f} MB |", flush=True)
        seconds, _, peak = run(
            [args.command, "fit", "--states", "2", whole], folder / "fit.json", True
        )
        moves = mk.load(folder / "fit.json").transitions.tolist()
        print(f"\nA whole fit from nothing: {seconds:.0f} s, {peak:.0f} MB, transitions {moves}")


if __name__ == "__main__":
    main()
