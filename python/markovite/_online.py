"""Online EM, for data that keeps arriving."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import numbers
from markovite._data import read
from markovite._frames import listed
from markovite._model import HMM, Names
from markovite._sequences import encode, encode_symbols


class OnlineEM:
    """A model that learns from batch after batch, in constant memory. It pickles.

    Args:
        model: The starting values, whose zeros, names and order of states are kept.
        continuous: Whether each batch continues one long sequence. Otherwise each has its own.
        half_life: For a process that drifts: the steps after which a step counts half. Without it
            the estimates converge.
        freeze: Groups that keep their values, as in `fit`.
        threads: The most threads to use.
    """

    def __init__(
        self,
        model: HMM,
        *,
        continuous: bool = False,
        half_life: float | None = None,
        freeze: Names = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(model, HMM):
            raise TypeError(f"model: expected an HMM, found {type(model).__name__}")
        self._model, self._memory = model, None
        groups = [] if freeze is None else listed(freeze)
        self._settings = bool(continuous), half_life, groups, threads
        # The last rows of a continuous sequence, which hold the next batch's lags.
        self._tail: Any = None
        self.steps = 0
        """How many steps have arrived."""
        self.log_likelihood = 0.0
        """The sum over the batches, each under the model as it was before that batch."""

    @property
    def model(self) -> HMM:
        """The model so far."""
        return self._model

    def partial_fit(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        by: Names = None,
        columns: Names = None,
    ) -> HMM:
        """Learns from one more batch, and returns the model. After an error nothing has changed."""
        wanted, tail = self._model._wanted, None
        values, lengths, _, _ = read(
            data, lengths, by, columns, wanted, whole=not self._settings[0]
        )
        lagging = wanted.alphabet and wanted.alphabet.lagging
        if lagging and self._settings[0] and (lengths is None or len(lengths) == 1):
            new = numbers("data", encode_symbols(values, lengths, wanted.alphabet))
            rows = new if self._tail is None else np.concatenate([self._tail, new])
            values, tail = lagging.with_lags(rows, None)[-len(new) :], rows[-lagging.lags :].copy()
        else:
            values = encode(values, lengths, wanted.alphabet)
        log, core, self._memory = _native.partial_fit(
            self._model._core, self._memory, values, lengths, self._settings
        )
        self._model, self._tail = HMM._wrap(core), tail
        self.steps += len(values)
        self.log_likelihood += log
        return self._model
