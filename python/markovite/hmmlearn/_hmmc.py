"""Whole forward and backward tables, under the names by which programs reach into hmmlearn."""

from typing import Any

import numpy as np

from markovite import _native, infer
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
    table = _native.log_lattice(True, log(startprob), log(transmat), log_frameprob)
    with np.errstate(under="ignore"):
        return float(np.logaddexp.reduce(table[-1])), table


def backward_log(startprob: Any, transmat: Any, log_frameprob: Any) -> Floats:
    """log P(observations after t | state at t)."""
    return _native.log_lattice(False, log(startprob), log(transmat), log_frameprob)


def forward_scaling(startprob: Any, transmat: Any, frameprob: Any) -> tuple[float, Floats, Floats]:
    """The log-likelihood, the filtered probabilities, and each step's inverse normaliser."""
    log_likelihood, table = forward_log(startprob, transmat, log(frameprob))
    peaks = table.max(1).clip(-1e300)
    totals = peaks + log(exp(table - peaks[:, None]).sum(1))
    return log_likelihood, exp(table - totals[:, None]), exp(-np.diff(totals, prepend=0))


def backward_scaling(startprob: Any, transmat: Any, frameprob: Any, scaling: Any) -> Floats:
    """The backward table, times the inverse normalisers of step t and of all later ones."""
    later = np.cumsum(log(scaling)[::-1])[::-1]
    return exp(backward_log(startprob, transmat, log(frameprob)) + later[:, None])
