"""Inference on bare tables of log-scores, which need not be normalised.

Each function takes the same arguments. Minus infinity forbids a start, a move or a state.

- `log_start`: a score for each state.
- `log_transitions`: states x states, from row to column. Or a matrix for each move, which is one
  fewer than each sequence's steps: moves x states x states, or a list of those.
- `log_scores`: steps x states, or a list of those, or sequences x steps x states.
- `lengths`: divides one `log_scores` array into sequences.
- `threads`: the most threads to use. It changes no bit of the result.

Results for several sequences come end to end.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import Floats
from markovite._inference import Method, question_for
from markovite._results import Decoded
from markovite._sequences import gather

__all__ = ["decode", "filter", "score", "score_each", "smooth"]


def score(
    log_start: ArrayLike,
    log_transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    threads: int | None = None,
) -> float:
    """The logarithm of the total weight of all paths."""
    total: float = _ask("score", log_start, log_transitions, log_scores, lengths, threads)
    return total


def score_each(
    log_start: ArrayLike,
    log_transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    threads: int | None = None,
) -> Floats:
    """The logarithm of the total weight of each sequence's paths."""
    totals: Floats = _ask("score_each", log_start, log_transitions, log_scores, lengths, threads)
    return totals


def decode(
    log_start: ArrayLike,
    log_transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    method: Method = "viterbi",
    threads: int | None = None,
) -> Decoded:
    """The best path, or with `method="posterior"` the likeliest state at each step."""
    question = question_for(method)
    log, path = _ask(question, log_start, log_transitions, log_scores, lengths, threads)
    return Decoded(path, log)


def smooth(
    log_start: ArrayLike,
    log_transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    threads: int | None = None,
) -> Floats:
    """P(state | the whole sequence): steps x states."""
    table: Floats = _ask("smooth", log_start, log_transitions, log_scores, lengths, threads)[1]
    return table


def filter(
    log_start: ArrayLike,
    log_transitions: ArrayLike,
    log_scores: ArrayLike,
    lengths: ArrayLike | None = None,
    *,
    threads: int | None = None,
) -> Floats:
    """P(state | the sequence up to that step): steps x states."""
    table: Floats = _ask("filter", log_start, log_transitions, log_scores, lengths, threads)[1]
    return table


def _ask(question: str, start: Any, moves: Any, scores: Any, lengths: Any, threads: Any) -> Any:
    if type(scores) is not np.ndarray or scores.ndim != 2:
        # Any width above 1 makes a flat list of numbers a row.
        scores, lengths = gather(scores, lengths, width=2)
    if isinstance(moves, list | tuple) and moves and np.ndim(moves[0]) == 3:
        moves, _ = gather(moves, None)
    elif isinstance(moves, np.ndarray) and moves.ndim == 4:
        moves = moves.reshape(-1, *moves.shape[2:])
    return _native.ask_tables(question, start, moves, scores, lengths, threads)
