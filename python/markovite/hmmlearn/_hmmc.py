"""Whole forward and backward tables, under the names by which programs reach into hmmlearn.

No estimator needs them: the kernels never hold such tables, so these are plain recursions.
"""

from typing import Any

import numpy as np

from markovite import infer
from markovite._arrays import Floats, Indices


def log(probabilities: Any) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities, dtype=float))


def exp(logs: Any) -> Floats:
    with np.errstate(under="ignore"):
        return np.asarray(np.exp(logs, dtype=float))


def viterbi(startprob: Any, transmat: Any, log_frameprob: Any) -> tuple[float, Indices]:
    """The likeliest path's log-probability, and the path."""
    path, log_probability = infer.decode(log(startprob), log(transmat), log_frameprob)
    return log_probability, path


def forward_log(startprob: Any, transmat: Any, log_frameprob: Any) -> tuple[float, Floats]:
    """The log-likelihood, and log P(observations up to t, state at t)."""
    table, moves = np.array(log_frameprob, float), log(transmat)
    table[0] += log(startprob)
    with np.errstate(under="ignore"):
        for t in range(1, len(table)):
            table[t] += np.logaddexp.reduce(table[t - 1, :, None] + moves, axis=0)
        return float(np.logaddexp.reduce(table[-1])), table


def backward_log(startprob: Any, transmat: Any, log_frameprob: Any) -> Floats:
    """log P(observations after t | state at t)."""
    table, moves = np.zeros(np.shape(log_frameprob)), log(transmat)
    with np.errstate(under="ignore"):
        for t in range(len(table) - 1, 0, -1):
            table[t - 1] = np.logaddexp.reduce(moves + log_frameprob[t] + table[t], axis=1)
    return table


def forward_scaling(startprob: Any, transmat: Any, frameprob: Any) -> tuple[float, Floats, Floats]:
    """The log-likelihood, the filtered probabilities, and each step's inverse normaliser."""
    log_likelihood, table = forward_log(startprob, transmat, log(frameprob))
    totals = np.logaddexp.reduce(table, axis=1)
    return log_likelihood, exp(table - totals[:, None]), exp(-np.diff(totals, prepend=0))


def backward_scaling(startprob: Any, transmat: Any, frameprob: Any, scaling: Any) -> Floats:
    """The backward table, times the inverse normalisers of step t and of all later ones."""
    later = np.cumsum(log(scaling)[::-1])[::-1]
    return exp(backward_log(startprob, transmat, log(frameprob)) + later[:, None])
