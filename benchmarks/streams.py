"""The streams and the further queries, from Python and the command line, beside their peers.

    pip install dynamax
    python benchmarks/streams.py [--states 4] [--steps 200000] [--markovite PROGRAM]

Times are nanoseconds a step, the best of three. dynamax is compiled first, in 64-bit floats.
`cargo bench -p markovite --bench streams` times single observations from Rust.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import markovite as mk

Job = Callable[[], Any]


def nanoseconds(job: Job, steps: int) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return 1e9 * min(times) / steps


def pushing(stream: Any, values: list[float]) -> None:
    for value in values:
        stream.push(value)


def numpy_filter(model: mk.HMM, means: Any, values: list[float]) -> None:
    """The loop that people write, since no peer has a filter to feed."""
    predicted, moves = model.start, model.transitions
    for value in values:
        weights = predicted * np.exp(-0.5 * (value - means) ** 2)
        predicted = weights / weights.sum() @ moves


def dynamax_jobs(model: mk.HMM, means: Any, x: Any) -> dict[str, Job]:
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import inference

    def compiled(query: Callable[..., Any]) -> Job:
        chain = jax.numpy.array(model.start), jax.numpy.array(model.transitions)
        run = jax.jit(lambda x: query(*chain, -0.5 * (x[:, None] - means) ** 2))
        run(x)
        return lambda: jax.block_until_ready(run(x))

    def lagged(*tables: Any, lag: int) -> Any:
        return inference.hmm_fixed_lag_smoother(*tables, lag + 1).smoothed_probs[:, 0]

    def pairs(start: Any, moves: Any, logs: Any) -> Any:
        posterior = inference.hmm_smoother(start, moves, logs)
        return inference._compute_all_transition_probs(moves, posterior)

    return {
        "filter, a block": compiled(lambda *tables: inference.hmm_filter(*tables).filtered_probs),
        "lag 10, a block": compiled(partial(lagged, lag=10)),
        "lag 100, a block": compiled(partial(lagged, lag=100)),
        "online Viterbi, a block": compiled(inference.hmm_posterior_mode),
        "a drawn path": compiled(partial(inference.hmm_posterior_sample, jax.random.key(0))),
        "pairwise": compiled(pairs),
    }


def command_line(program: Path, model: mk.HMM, x: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.json"))
        np.savetxt(Path(folder, "x.csv"), x, "%.4f", header="x", comments="")
        run = partial(subprocess.run, shell=True, check=True, cwd=folder, stdout=subprocess.DEVNULL)
        for verb in ("filter", "smooth --lag 100", "decode"):
            piped = nanoseconds(
                partial(run, f"cat x.csv | '{program}' {verb} model.json -"), len(x)
            )
            whole = nanoseconds(partial(run, f"'{program}' {verb} model.json x.csv"), len(x))
            print(f"{verb + ', a pipe':<26}{piped:>8.0f}   from a file: {whole:.0f}")
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([program, "filter", "model.json", "-"], cwd=folder, **pipes) as child:

            def converse() -> None:
                assert child.stdin and child.stdout
                for _ in range(1000):
                    child.stdin.write(b"1.5\n")
                    while not child.stdout.read(1 << 16).endswith(
                        tuple(b"%d\n" % n for n in range(10))
                    ):
                        pass

            print(f"{'a line and its answer':<26}{nanoseconds(converse, 1000):>8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, default=4)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--markovite", type=Path, default=Path("target/release/markovite"))
    args = parser.parse_args()
    n, means = args.states, np.linspace(0, 6, args.states)
    model = mk.HMM(np.full(n, 1 / n), 0.9 * np.eye(n) + 0.1 / n, mk.Gaussian(means, np.ones(n)))
    x = model.sample(args.steps, seed=0).observations[:, 0]
    values = x.tolist()
    jobs: dict[str, Job] = {
        "filter, one by one": lambda: pushing(mk.Filter(model), values),
        "lag 100, one by one": lambda: pushing(mk.FixedLag(model, 100), values),
        "filter, a block": lambda: mk.Filter(model).extend(x),
        "lag 10, a block": lambda: mk.FixedLag(model, 10).extend(x),
        "lag 100, a block": lambda: mk.FixedLag(model, 100).extend(x),
        "online Viterbi, a block": lambda: mk.OnlineViterbi(model).extend(x),
        "a drawn path": lambda: model.sample_paths(x, seed=0),
        "pairwise": lambda: model.pairwise(x),
        "forward, as logarithms": lambda: model.forward(x, scale="log"),
        "10 best paths": lambda: model.best_paths(x, 10),
        "runs of at least 5": lambda: model.decode(x, min_run=5),
        "runs of at least 500": lambda: model.decode(x, min_run=500),
    }
    peers = {name: ("dynamax", job) for name, job in dynamax_jobs(model, means, x).items()}
    peers["filter, one by one"] = ("NumPy", partial(numpy_filter, model, means, values))
    for name, job in jobs.items():
        ours, versus = nanoseconds(job, len(x)), ""
        if name in peers:
            theirs = nanoseconds(peers[name][1], len(x))
            versus = f"   {peers[name][0]}: {theirs:.0f}, {theirs / ours:.1f}x"
        print(f"{name:<26}{ours:>8.1f}{versus}")
    command_line(args.markovite.resolve(), model, np.tile(x, 10))


if __name__ == "__main__":
    main()
