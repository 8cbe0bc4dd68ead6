"""The package as a citizen of its process: imports, signals, threads and forks."""

import json
import subprocess
import sys
import textwrap
import threading

import pytest

import markovite as mk

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")

PRELUDE = """
import numpy as np, markovite as mk
model = mk.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], mk.Gaussian([0, 1], [1, 1]))
data = model.sample(200_000, seed=0).observations
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)


def output_of(program):
    done = python("-c", PRELUDE + textwrap.dedent(program))
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_numpy_is_the_only_dependency():
    program = """
        import sys
        mk.fit(data[:100], init=model), mk.infer.score([0], [[0]], [[0]])
        print({"scipy", "sklearn", "pandas", "polars"} & set(sys.modules))
    """
    assert output_of(program) == "set()"


def test_the_command_runs_without_numpy(urns, tmp_path):
    urns.save(path := tmp_path / "urns.json")
    command = ["-X", "importtime", "-m", "markovite", "score", path, "--json", "--symbols"]
    done = python(*command, "RRGGBRGR")
    assert json.loads(done.stdout)["log_likelihood"] == pytest.approx(-8.879929649)
    assert "markovite._native" in done.stderr
    assert "numpy" not in done.stderr
    assert python(*command, "RX").returncode == 1


@posix
def test_ctrl_c_stops_a_fit():
    # The timer's thread runs only if the fit has released the interpreter.
    program = """
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            mk.fit(data, init=model, plain=True, iterations=10**9, tolerance=-np.inf)
        except KeyboardInterrupt as stop:
            print(stop.model.report.stopped, stop.model.score(data) > model.score(data), stop)
    """
    assert output_of(program).startswith("interrupted True interrupted after")


@posix
def test_forked_workers_fit_after_the_parent_has():
    program = """
        import multiprocessing
        def work(_):
            return mk.fit(data, init=model, iterations=2, threads=3)
        first = work(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, range(4)) == [first] * 4)
    """
    assert output_of(program) == "True"


def test_threads_share_a_model(levels):
    data = levels.sample(50_000, seed=0).observations
    scores = []
    threads = [threading.Thread(target=lambda: scores.append(levels.score(data))) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert scores == [levels.score(data)] * 8


def test_every_public_name_loads():
    assert all(hasattr(mk, name) for name in mk.__all__)
    assert not hasattr(mk, "nothing")
