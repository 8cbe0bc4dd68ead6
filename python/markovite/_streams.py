"""Answers for observations as they arrive."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats, Indices, whole
from markovite._data import read
from markovite._queries import one_row
from markovite._results import Decoded
from markovite._sequences import encode_symbols

if TYPE_CHECKING:
    from markovite._model import HMM

_STATE_KEYS = ("steps", "log_likelihood", "predicted", "in_logs", "recent")


class _Stream:
    """`push` takes one observation, and `extend` a block of them, as `HMM`'s queries take data.

    An observation that is not valid, or is impossible, raises an error and is left out, and the
    stream can go on. If that is within a block, the rows before it have been taken, and the
    exception's `answers` has what they gave; but a block that cannot be read is not taken at all.
    """

    _core: _native.Filter | _native.FixedLag | _native.OnlineViterbi

    def __init__(self, model: HMM) -> None:
        self.model = model
        alphabet = model._wanted.alphabet
        self._codes = {name: float(at) for name, at in alphabet.index.items()} if alphabet else {}
        self._takes_numbers = not (alphabet and alphabet.renumbered)

    @property
    def steps(self) -> int:
        """The observations so far."""
        return self._core.steps()

    def _row(self, observation: Any) -> Any:
        kind = type(observation)
        if self._takes_numbers:
            if kind is float or kind is np.float64:
                return observation
            if kind is np.ndarray and observation.dtype.kind == "f":
                return observation
            if kind is int or kind is np.int64:
                return float(observation)
        if kind is str and observation in self._codes:
            return self._codes[observation]
        return one_row(self.model, observation)

    def _extend(self, data: Any, nothing: Any) -> Any:
        if hasattr(data, "__len__") and len(data) == 0:
            return nothing
        values, lengths, _, _ = read(data, None, None, None, self.model._wanted, whole=False)
        if lengths is not None and len(lengths) > 1:
            raise ValueError("data: a stream takes one sequence, but this is several")
        return self._core.extend(encode_symbols(values, None, self.model._wanted.alphabet))


class Filter(_Stream):
    """P(state | the observations so far), in constant memory.

    `state` is what `Filter.state` gave: the filter goes on from there. It can be pickled too.
    """

    _core: _native.Filter

    def __init__(
        self, model: HMM, state: Mapping[str, Any] | None = None, *, threads: int | None = None
    ) -> None:
        super().__init__(model)
        saved = None
        if state is not None:
            if missing := [key for key in _STATE_KEYS if key not in state]:
                raise ValueError(f"state: it has no {missing[0]!r}")
            steps, log_likelihood, predicted, in_logs, recent = (state[key] for key in _STATE_KEYS)
            values = [np.nan if value is None else value for value in recent]
            saved = (steps, log_likelihood, list(map(float, predicted)), in_logs, values)
        self._core = _native.Filter(model._core, saved, threads)

    def push(self, observation: Any) -> Floats:
        """The probability of each state, after one more observation."""
        return self._core.push(self._row(observation))

    def extend(self, data: Any) -> Floats:
        """The same for each row of a block: steps x states."""
        table: Floats = self._extend(data, np.empty((0, len(self.model.states))))
        return table

    @property
    def log_likelihood(self) -> float:
        """That of the observations so far."""
        return self._core.state()[1]

    def state(self) -> dict[str, Any]:
        """All that the filter remembers, as the JSON that `markovite filter --state` keeps."""
        steps, log_likelihood, predicted, in_logs, recent = self._core.state()
        weights = [weight if weight > -np.inf else "-inf" for weight in predicted]
        values = [None if np.isnan(value) else value for value in recent]
        state = (steps, log_likelihood, weights, in_logs, values)
        return dict(zip(_STATE_KEYS, state, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.state())


class FixedLag(_Stream):
    """P(state `lag` steps ago | the observations so far)."""

    _core: _native.FixedLag

    def __init__(self, model: HMM, lag: int) -> None:
        super().__init__(model)
        self._core = _native.FixedLag(model._core, whole("lag", lag, 0))

    def push(self, observation: Any) -> Floats | None:
        """The probabilities for the step `lag` before this one, if there is such a step."""
        return self._core.push(self._row(observation))

    def extend(self, data: Any) -> Floats:
        """A row for each step that the block answers."""
        table: Floats = self._extend(data, np.empty((0, len(self.model.states))))
        return table

    def finish(self) -> Floats:
        """Ends the sequence: gives the rows of its last `lag` steps, and begins a new one."""
        return self._core.finish()

    @property
    def log_likelihood(self) -> float:
        """That of the observations so far."""
        return self._core.log_likelihood()


class OnlineViterbi(_Stream):
    """The likeliest path, each of whose states is given once nothing later can change it.

    A step that would leave more than `hold` undecided is an error; by default, a million.
    """

    _core: _native.OnlineViterbi

    def __init__(self, model: HMM, *, hold: int | None = None) -> None:
        super().__init__(model)
        limit = None if hold is None else whole("hold", hold, 1)
        self._core = _native.OnlineViterbi(model._core, limit)

    def push(self, observation: Any) -> list[int]:
        """The states that one more observation has made certain, which may be none."""
        return self._core.push(self._row(observation))

    def extend(self, data: Any) -> Indices:
        """The states that a block has made certain."""
        path: Indices = self._extend(data, np.empty(0, np.intp))
        return path

    def finish(self) -> Decoded:
        """Ends the sequence: gives the rest of the path, with the log-probability of the whole."""
        return Decoded(*self._core.finish())

    @property
    def undecided(self) -> int:
        """The steps that have no state yet."""
        return self._core.undecided()
