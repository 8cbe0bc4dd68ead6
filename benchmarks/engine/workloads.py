"""Seeded HMM workloads in the shapes that users bring."""

from bisect import bisect
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Shape:
    family: str  # categorical, poisson, diag or full
    states: int
    width: int  # symbols for categorical, columns otherwise
    sequences: int
    mean_length: int
    stay: float = 0.9  # extra weight on the diagonal of the transition matrix
    band: int = 0  # transitions reach this many states to each side; 0 is dense
    chain: str = "mixing"  # or left-to-right, or cycle, which never forgets its start
    uneven: bool = False  # lengths spread over three orders of magnitude


SHAPES = {
    "tiny": Shape("diag", 3, 1, 1, 200),
    "genome": Shape("categorical", 2, 4, 1, 2_000_000, stay=0.998),
    "regimes": Shape("diag", 4, 1, 1, 1_000_000),
    "counts": Shape("poisson", 3, 1, 1, 500_000),
    "sensors": Shape("diag", 8, 6, 3000, 100),
    "clicks": Shape("categorical", 16, 64, 2000, 200),
    "tagging": Shape("categorical", 48, 20_000, 4000, 25, stay=0.05),
    "speech": Shape("full", 16, 13, 200, 300),
    "wide": Shape("categorical", 256, 64, 1, 10_000),
    "banded": Shape("diag", 512, 1, 1, 3000, band=5),
}

MORE_SHAPES = {
    "five": Shape("diag", 5, 2, 20, 30_000),
    "eleven": Shape("poisson", 11, 3, 1, 150_000),
    "23": Shape("categorical", 23, 10, 300, 300),
    "hundred": Shape("diag", 100, 1, 1, 20_000),
    "tilted": Shape("full", 7, 4, 40, 3000),
    "short": Shape("diag", 3, 1, 100_000, 5),
    "uneven": Shape("diag", 6, 2, 400, 1000, uneven=True),
    "stages": Shape("diag", 6, 3, 1000, 200, stay=0.97, chain="left-to-right"),
    "ageing": Shape("diag", 5, 1, 1, 300_000, stay=0.99998, chain="left-to-right"),
    "cycle": Shape("categorical", 3, 4, 1, 500_000, stay=0, chain="cycle"),
}


@dataclass(frozen=True)
class Workload:
    family: str
    start: np.ndarray
    transitions: np.ndarray
    emission: dict[str, np.ndarray]
    observations: np.ndarray  # every sequence, end to end, a row a step
    lengths: np.ndarray


def make(shape: Shape, seed: int) -> Workload:
    rng = np.random.default_rng(seed)
    n, mean = shape.states, shape.mean_length
    lengths = rng.integers(mean // 4, mean * 7 // 4 + 1, shape.sequences)
    if shape.sequences == 1:
        lengths[0] = mean
    if shape.uneven:
        lengths = np.ceil(mean * rng.lognormal(-1.1, 1.5, shape.sequences)).astype(int)
    start = rng.dirichlet(np.full(n, 5.0))
    moves = rng.dirichlet(np.ones(n), n)
    if shape.band:
        source, target = np.indices((n, n))
        moves *= abs(source - target) <= shape.band
        moves /= moves.sum(1, keepdims=True)
    if shape.chain != "mixing":
        moves = np.roll(np.eye(n), 1, axis=1)
    if shape.chain == "left-to-right":
        start, moves[-1] = np.eye(n)[0], np.eye(n)[-1]
    transitions = shape.stay * np.eye(n) + (1 - shape.stay) * moves
    path = _walk(start, transitions, lengths, rng)
    emission, observations = _emit(shape, path, rng)
    return Workload(shape.family, start, transitions, emission, observations, lengths)


def _walk(start, transitions, lengths, rng) -> np.ndarray:
    first, rows = start.cumsum()[:-1].tolist(), transitions.cumsum(1)[:, :-1].tolist()
    path = []
    for length in lengths:
        row = first
        for draw in rng.random(length).tolist():
            path.append(bisect(row, draw))
            row = rows[path[-1]]
    return np.array(path)


def _emit(shape: Shape, path: np.ndarray, rng) -> tuple[dict[str, np.ndarray], np.ndarray]:
    n, d = shape.states, shape.width
    if shape.family == "categorical":
        probs = rng.dirichlet(np.full(d, 20.0 if d <= 4 else 0.5), n) + 1e-12
        probs /= probs.sum(1, keepdims=True)
        symbols = np.empty((len(path), 1), np.int64)
        for state in range(n):
            at = np.flatnonzero(path == state)
            symbols[at, 0] = rng.choice(d, len(at), p=probs[state])
        return {"probs": probs}, symbols
    if shape.family == "poisson":
        rates = np.sort(rng.uniform(2, 30, (n, d)), 0)
        return {"rates": rates}, rng.poisson(rates[path])
    means = rng.normal(0, 1.5 if d == 1 else 0.7, (n, d))
    if shape.band:
        means = np.linspace(0, n / 20, n)[:, None].repeat(d, 1)
    noise = rng.normal(size=(len(path), d))
    if shape.family == "diag":
        cov = rng.uniform(0.5, 1.5, (n, d))
        return {"means": means, "cov": cov}, means[path] + np.sqrt(cov[path]) * noise
    root = rng.normal(0, d**-0.5, (n, d, d))
    cov = root @ root.transpose(0, 2, 1) + 0.5 * np.eye(d)
    spread = np.einsum("tij,tj->ti", np.linalg.cholesky(cov)[path], noise)
    return {"means": means, "cov": cov}, means[path] + spread
