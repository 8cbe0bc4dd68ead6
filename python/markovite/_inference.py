"""Scoring, decoding, smoothing and filtering: in memory, through files, or on a cluster."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import whole
from markovite._data import Wanted, read
from markovite._frames import Frame
from markovite._large import Size, answer, are_paths, open_files, readable
from markovite._results import Decoded, Statistics
from markovite._sequences import encode

if TYPE_CHECKING:
    from markovite._model import HMM, Names

Method = Literal["viterbi", "posterior"]
_QUESTIONS = {"viterbi": "viterbi", "posterior": "map"}


class Inference:
    """A part of `HMM`, which describes the data and the keywords."""

    _core: _native.Model

    if TYPE_CHECKING:

        @cached_property
        def _wanted(self) -> Wanted: ...
        @cached_property
        def states(self) -> tuple[str, ...]: ...

    def score(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        by: Names = None,
        columns: Names = None,
        threads: int | None = None,
        memory: Size = None,
        client: Any = None,
    ) -> float:
        """The log-likelihood of all of `data`: minus infinity if it is impossible."""
        score: float = self._answer("score", data, lengths, by, columns, threads, memory, client)
        return score

    def score_each(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        by: Names = None,
        columns: Names = None,
        threads: int | None = None,
        memory: Size = None,
        client: Any = None,
    ) -> Any:
        """The log-likelihood of each sequence. With `by`, each is labelled by its key."""
        return self._answer("score_each", data, lengths, by, columns, threads, memory, client)

    def decode(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        method: Method = "viterbi",
        min_run: int | None = None,
        by: Names = None,
        columns: Names = None,
        threads: int | None = None,
        memory: Size = None,
        client: Any = None,
    ) -> Decoded:
        """The likeliest path, or with `method="posterior"` the likeliest state at each step.

        With `min_run`, it is the likeliest path that stays in each state for at least so long.
        """
        question = question_for(method)
        if min_run is not None:
            if method != "viterbi":
                raise ValueError('min_run: it goes with method="viterbi"')
            question = f"min_run={whole('min_run', min_run, 1)}"
        found: Decoded = self._answer(question, data, lengths, by, columns, threads, memory, client)
        return found

    def smooth(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        lag: int | None = None,
        by: Names = None,
        columns: Names = None,
        threads: int | None = None,
        memory: Size = None,
        client: Any = None,
    ) -> Any:
        """P(state | the whole sequence, or only up to `lag` steps later): steps x states."""
        question = "smooth" if lag is None else f"lag={whole('lag', lag, 0)}"
        return self._answer(question, data, lengths, by, columns, threads, memory, client)

    def filter(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        by: Names = None,
        columns: Names = None,
        threads: int | None = None,
        memory: Size = None,
        client: Any = None,
    ) -> Any:
        """P(state | the sequence up to that step): steps x states."""
        return self._answer("filter", data, lengths, by, columns, threads, memory, client)

    def statistics(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        by: Names = None,
        columns: Names = None,
        threads: int | None = None,
        memory: Size = None,
        client: Any = None,
    ) -> Statistics:
        """The E-step's expected counts, which add and pickle."""
        found: Statistics = self._answer(
            "statistics", data, lengths, by, columns, threads, memory, client
        )
        return found

    def _answer(
        self,
        question: str,
        data: Any,
        lengths: Any,
        by: Any,
        columns: Any,
        threads: int | None,
        memory: Size,
        client: Any = None,
    ) -> Any:
        """The answer as the user gets it. A cluster's workers each come back here with a shard."""
        if client is not None:
            from markovite._cluster import ask

            model = cast("HMM", self)
            return ask(client, model, question, data, lengths, by, columns, threads, memory)
        found, frame = self._ask(question, data, lengths, by, columns, threads, memory)
        if question == "score":
            return found
        if question == "score_each":
            return frame.each(found) if frame else found
        if question == "statistics":
            return Statistics(cast("HMM", self), *found)
        log, array = found
        if array.ndim == 1:
            return Decoded(frame.path(array) if frame else array, log)
        return frame.table(array, self.states) if frame else array

    def _ask(
        self,
        question: str,
        data: Any,
        lengths: Any,
        by: Any,
        columns: Any,
        threads: int | None,
        memory: Size = None,
    ) -> tuple[Any, Frame | None]:
        """The extension's answer, and the frame that the data came from."""
        wanted, frame = self._wanted, None
        ready = (
            type(data) is np.ndarray
            and data.ndim < 3
            and data.dtype.kind in "fiu"
            and by is columns is None
            and not (wanted.alphabet and wanted.alphabet.renumbered)
        )
        is_large = memory is not None
        if not ready and are_paths(data):
            data = open_files(data, lengths, (by, columns), (memory, threads), self._core)
            is_large = True
        elif not ready:
            is_large |= isinstance(data, np.memmap)
            values, lengths, frame, _ = read(readable(data, memory), lengths, by, columns, wanted)
            data = encode(values, lengths, wanted.alphabet)
        if is_large:
            return answer(self._core, question, data, lengths, (memory, threads)), frame
        return self._core.ask(question, data, lengths, threads), frame


def question_for(method: str) -> str:
    if method not in _QUESTIONS:
        raise ValueError(f"method: {method!r} is not 'viterbi' or 'posterior'")
    return _QUESTIONS[method]
