"""A chain and one sequence's scores, for the hooks of a subclass."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from markovite import _native
from markovite._arrays import Floats
from markovite.hmmlearn import _hmmc


class Trellis:
    """One sequence's log-scores under a chain whose rows need not sum to 1."""

    def __init__(self, start: Any, transitions: Any, log_scores: Any) -> None:
        self.chain = start, transitions
        self.log_chain = _hmmc.log(start), _hmmc.log(transitions)
        self.log_scores = log_scores

    def ask(self, question: str) -> Any:
        return _native.ask_tables(question, *self.log_chain, self.log_scores, None)

    def moves(self) -> Floats:
        """The expected number of moves from each state to each."""
        counts = np.zeros(self.log_chain[1].shape)
        counts[self.log_chain[1] > -np.inf] = self.ask("moves")[1]
        return counts

    def lattices(self, scaled: bool) -> tuple["Lattice", "Lattice"]:
        """The forward and the backward table."""
        if not scaled:
            return (
                Lattice(self, lambda: _hmmc.forward_log(*self.chain, self.log_scores)[1]),
                Lattice(self, lambda: _hmmc.backward_log(*self.chain, self.log_scores)),
            )

        def forward() -> Any:
            return _hmmc.forward_scaling(*self.chain, _hmmc.exp(self.log_scores))

        def backward() -> Floats:
            return _hmmc.backward_scaling(*self.chain, _hmmc.exp(self.log_scores), forward()[2])

        return Lattice(self, lambda: forward()[1]), Lattice(self, backward)


class Lattice(NDArrayOperatorsMixin):
    """A table that acts as an array, and is computed only if a hook looks at it. Few do."""

    def __init__(self, trellis: Trellis, compute: Callable[[], Floats]) -> None:
        self.trellis = trellis
        self._compute = compute

    @cached_property
    def _array(self) -> Floats:
        return self._compute()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._array.astype(dtype or float, copy=bool(copy))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        arrays = [item._array if isinstance(item, Lattice) else item for item in inputs]
        return getattr(ufunc, method)(*arrays, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._array, name)

    def __getitem__(self, index: Any) -> Any:
        return self._array[index]

    def __len__(self) -> int:
        return len(self.trellis.log_scores)
