"""A fit's rounds on one and on two single-threaded Dask workers, and what a round costs to send.

Usage: python benchmarks/cluster.py [--rows N] [--states N]
"""

import argparse
import pickle
import statistics
import time
import warnings
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import markovite as mk
from markovite._cluster.shards import Shards

SEQUENCE = 10_000


def model_of(states: int) -> mk.HMM:
    moves = 0.9 * np.eye(states) + 0.1 / states
    levels = mk.Gaussian(np.arange(states), np.ones(states))
    return mk.HMM(np.full(states, 1 / states), moves, levels)


def partition(index: int, rows: int, states: int) -> pd.DataFrame:
    x = model_of(states).sample(rows, seed=index).observations[:, 0]
    return pd.DataFrame({"id": index * rows + np.arange(rows) // SEQUENCE, "x": x})


def rounds(client: Client, rows: int, states: int, shards: int, count: int) -> tuple[float, ...]:
    """The median seconds of a round, and the bytes of the model and of one shard's statistics."""
    ask, starts, sizes = Shards.ask, [], []

    def timed(self: Shards, question: str, given: Any, width: int) -> list[Any]:
        starts.append(time.perf_counter())
        answers = ask(self, question, given, width)
        if not sizes:
            sizes.extend(len(pickle.dumps(message)) for message in (given, answers[0]))
        return answers

    meta = partition(0, 1, states).iloc[:0]
    data = dd.from_map(partition, range(shards), args=(rows // shards, states), meta=meta)
    options = {"by": "id", "plain": True, "iterations": count, "tolerance": -np.inf}
    Shards.ask = timed
    try:
        mk.fit(data, init=model_of(states), client=client, **options)
    finally:
        Shards.ask = ask
    return statistics.median(np.diff(starts)), *sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=8_000_000)
    parser.add_argument("--states", type=int, default=64)
    rows, states = vars(parser.parse_args()).values()
    warnings.simplefilter("ignore", mk.FitWarning)
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **local) as cluster, Client(cluster) as client:
        one = rounds(client, rows, states, 2, 5)[0]
        cluster.scale(2)
        client.wait_for_workers(2)
        two = rounds(client, rows, states, 2, 5)[0]
        print(f"a round: one worker {one:.3f} s, two {two:.3f} s, {one / two:.2f}x")
        for few, shards in (4, 2), (states, 2), (4, 100):
            seconds, out, back = rounds(client, 20 * shards, few, shards, 15)
            print(
                f"{few} states, {shards} shards of 20 rows: {1e3 * seconds:.1f} ms a round, "
                f"{out} bytes out and {back} back for each shard"
            )


if __name__ == "__main__":
    main()
