"""The queries beyond scoring, decoding, smoothing and filtering."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import Floats, Indices, whole
from markovite._data import Wanted, read
from markovite._frames import Frame
from markovite._large import are_paths, open_files
from markovite._results import Decoded
from markovite._sequences import encode, encode_symbols

Scale = Literal["scaled", "plain", "log"]


class _Reading(TypedDict, total=False):
    by: str | Iterable[str] | None
    columns: str | Iterable[str] | None
    threads: int | None


if TYPE_CHECKING:
    from typing_extensions import Unpack

    from markovite._answers import Answers


class ViterbiTable(NamedTuple):
    """A row for each step, and a column for each of `message_names`."""

    values: Any
    """The joint probability of the observations so far and the best path into each state."""
    pointers: Any
    """The column that this path came from: -1 if it starts here, or there is no such path."""


class Counts(NamedTuple):
    """What is expected of the hidden states, given the data."""

    starts: Floats
    visits: Floats
    transitions: Floats
    """The moves from one step to the next: states x states."""


def steps_of(
    model: Queries | Answers, data: Any, lengths: Any = None, by: Any = None, columns: Any = None
) -> tuple[Any, Any, Frame | None]:
    """The values and the lengths that the extension takes, and the frame that they came from."""
    if are_paths(data):
        files = open_files(data, lengths, (by, columns), (None, None), model._core)
        return *files.arrays(), None
    values, lengths, frame, _ = read(data, lengths, by, columns, model._wanted)
    return encode(values, lengths, model._wanted.alphabet), lengths, frame


def one_row(model: Queries, observation: Any) -> Any:
    """One observation as numbers. A mapping or a series is matched by the columns' names."""
    wanted = model._wanted
    if isinstance(observation, Mapping) or hasattr(observation, "iloc"):
        names = wanted.columns or list(observation.keys())
        if missing := [name for name in names if name not in observation]:
            raise ValueError(f"observation: it has no {missing[0]!r}")
        observation = [observation[name] for name in names]
    if np.ma.isMaskedArray(observation):
        observation = observation.tolist()
    row = np.array(observation, object).ravel().tolist()
    if len(row) != wanted.width:
        raise ValueError(f"observation: expected {wanted.width} values, found {len(row)}")
    return encode_symbols([row] if len(row) > 1 else row, None, wanted.alphabet)


class Queries:
    """A part of `HMM`. Each query takes data, and its keywords, as `HMM.score` does."""

    _core: _native.Model

    if TYPE_CHECKING:

        @cached_property
        def _wanted(self) -> Wanted: ...

    @cached_property
    def message_names(self) -> tuple[str, ...]:
        """What each entry of a message stands for: a state, or above order 1, the last states."""
        return tuple(_native.message_names(self._core))

    def forward_step(
        self, message: ArrayLike | None, observation: Any, *, scale: Scale = "scaled"
    ) -> Floats:
        """The forward message after one more observation; `message` is None at the first step.

        The result sums to 1, or is `"plain"`. With `"log"`, both messages are logarithms.
        """
        return _native.step_message(self._core, True, message, self._lone_row(observation), scale)

    def backward_step(
        self, message: ArrayLike | None, observation: Any, *, scale: Scale = "scaled"
    ) -> Floats:
        """The backward message for the step before `observation`; `message` is None at the last."""
        return _native.step_message(self._core, False, message, self._lone_row(observation), scale)

    def forward(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        scale: Scale = "scaled",
        **reading: Unpack[_Reading],
    ) -> Any:
        """P(the observations so far, state) at each step: scaled to sum to 1, plain, or log."""
        return self._labelled(*self._ask_further("forward", scale, data, lengths, **reading))

    def backward(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        scale: Scale = "scaled",
        **reading: Unpack[_Reading],
    ) -> Any:
        """P(the later observations | state) at each step, likewise."""
        return self._labelled(*self._ask_further("backward", scale, data, lengths, **reading))

    def viterbi_table(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        scale: Scale = "scaled",
        **reading: Unpack[_Reading],
    ) -> ViterbiTable:
        """Viterbi's table, with its back-pointers."""
        tables, frame = self._ask_further("viterbi", scale, data, lengths, **reading)
        return ViterbiTable(*(self._labelled(table, frame) for table in tables))

    def pairwise(
        self, data: Any, lengths: ArrayLike | None = None, **reading: Unpack[_Reading]
    ) -> Floats:
        """P(state, next state | the sequence): a matrix for each move, sequence by sequence."""
        pairs: Floats = self._ask_further("pairwise", None, data, lengths, **reading)[0]
        return pairs

    def counts(
        self, data: Any, lengths: ArrayLike | None = None, **reading: Unpack[_Reading]
    ) -> Counts:
        """The expected starts, visits and moves, over all sequences."""
        return Counts(*self._ask_further("counts", None, data, lengths, **reading)[0])

    def best_paths(
        self,
        data: Any,
        count: int,
        lengths: ArrayLike | None = None,
        *,
        by: Any = None,
        columns: Any = None,
    ) -> Any:
        """The `count` likeliest paths, as a list of `Decoded`, or all if there are fewer.

        For data that is divided into sequences, it is such a list for each.
        """
        values, lengths, frame = steps_of(self, data, lengths, by, columns)
        wanted = whole("count", count, 1)
        found = _native.ask_further(self._core, "best", wanted, values, lengths, None)
        orders: list[Any] = [slice(None)] * len(found)
        if frame and frame.rows is not None:
            ends: Any = [] if lengths is None else np.cumsum(lengths)[:-1]
            orders = [np.argsort(rows) for rows in np.split(frame.rows, ends)]
        lists = [
            [Decoded(path[order], log) for path, log in paths]
            for paths, order in zip(found, orders, strict=True)
        ]
        return lists[0] if lengths is None else lists

    def sample_paths(
        self,
        data: Any,
        count: int = 1,
        lengths: ArrayLike | None = None,
        *,
        seed: int | None = None,
        **reading: Unpack[_Reading],
    ) -> Indices:
        """Paths drawn from P(path | data): `count` x steps. A seed always gives the same."""
        seed = secrets.randbits(64) if seed is None else whole("seed", seed, 0, 2**64 - 1)
        request = (whole("count", count, 1), seed)
        paths, frame = self._ask_further("draws", request, data, lengths, **reading)
        return np.asarray(frame._in_row_order(paths.T).T if frame else paths)

    def score_path(
        self,
        data: Any,
        path: Any,
        lengths: ArrayLike | None = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> float:
        """The logarithm of the joint probability of the data and `path`: indices, or names."""
        states = np.asarray(path)
        if states.dtype.kind in "OSUT":
            names, codes = np.unique(states.astype(str), return_inverse=True)
            known = self._core.states()
            states = np.array([_native.find_name("path", name, known) for name in names])[codes]
        values, lengths, frame = steps_of(self, data, lengths, by, columns)
        if frame and len(states) == len(values):
            states = states[np.argsort(frame._in_row_order(np.arange(len(states))))]
        return float(_native.ask_further(self._core, "path", states, values, lengths, threads))

    def origins(
        self, data: Any, lengths: ArrayLike | None = None, **reading: Unpack[_Reading]
    ) -> list[int] | None:
        """If the arcs emit: each sequence's state before its first step, on the likeliest path."""
        origins: list[int] | None = self._ask_further("origins", None, data, lengths, **reading)[0]
        return origins

    def _ask_further(
        self,
        question: str,
        detail: Any,
        data: Any,
        lengths: Any,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> tuple[Any, Frame | None]:
        values, lengths, frame = steps_of(self, data, lengths, by, columns)
        return _native.ask_further(self._core, question, detail, values, lengths, threads), frame

    def _lone_row(self, observation: Any) -> Any:
        alphabet = self._wanted.alphabet
        if alphabet and (alphabet.lagging or alphabet.delayed):
            raise ValueError("this model reads earlier rows, which one step lacks: use a Filter")
        return one_row(self, observation)

    def _labelled(self, table: Any, frame: Frame | None) -> Any:
        return frame.table(table, self.message_names) if frame else table
