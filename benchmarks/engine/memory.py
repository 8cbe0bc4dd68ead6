"""Measures the memory that each job takes beyond its input and its output. Linux only.

python benchmarks/engine/memory.py [STEPS]
"""

import resource
import subprocess
import sys

import numpy as np

import markovite as mk

JOBS = {"score": 64, "decode": 256, "smooth": 256, "fit": 256}  # the limits, in MB
CHAINS = {
    "mixing": 0.9 * np.eye(4) + 0.025,
    "cycle": np.roll(np.eye(4), 1, axis=1),  # never forgets, so it cannot be cut into pieces
}


def peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure(job: str, chain: str, steps: int) -> float:
    means = np.arange(4.0)[:, None]
    model = mk.HMM(np.full(4, 0.25), CHAINS[chain], mk.Gaussian(means, np.ones((4, 1))))
    data = np.empty((steps, 1))
    rng = np.random.default_rng(0)
    for part in np.array_split(data, steps // 10_000):
        rng.standard_normal(out=part)
        part += rng.integers(0, 4, (len(part) // 10 + 1, 1)).repeat(10, axis=0)[: len(part)]
    before, output = peak(), 0
    if job == "score":
        model.score(data)
    elif job == "decode":
        output = model.decode(data).path.nbytes
    elif job == "smooth":
        output = model.smooth(data).nbytes
    elif chain == "mixing":
        mk.fit(data, states=4, emission="gaussian", iterations=2)
    else:
        mk.fit(data, init=model, plain=True, iterations=2)
    return (peak() - before - output) / 1e6


def main(steps: str = "100000000", job: str = "", chain: str = "") -> int:
    if job:
        print(measure(job, chain, int(steps)))
        return 0
    over = False
    for chain in CHAINS:
        for job, limit in JOBS.items():
            # A process each, since the peak never falls.
            extra = float(subprocess.check_output([sys.executable, __file__, steps, job, chain]))
            print(f"{chain:8}{job:8}{extra:8.0f} MB (limit {limit})", flush=True)
            over |= extra > limit
    return int(over)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
