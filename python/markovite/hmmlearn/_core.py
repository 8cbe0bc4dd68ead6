"""Estimators that the core fits in one call, and that convert to and from a native model."""

from collections import deque
from typing import Any, TypeVar

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite._model import HMM
from markovite.hmmlearn import _hooks, _random
from markovite.hmmlearn._estimator import log
from markovite.hmmlearn.base import BaseHMM

Self = TypeVar("Self", bound="CoreHMM")


class CoreHMM(BaseHMM):
    """An estimator whose whole fit the core can run."""

    _fused = True
    _kind: Any

    def fit(self: Self, X: Any, lengths: Any = None) -> Self:
        """Starts the parameters that `init_params` names or that are unset, then runs EM."""
        if not (self._fuses_rounds() and _hooks.START.intact(self)):
            return super().fit(X, lengths)
        X = self._rows(X)
        try:
            given = None if self.init_params else self._given()
        except AttributeError:
            given = None
        if given is None:
            self._init(X, lengths)
        self._check_rows(X)
        priors = self._priors(X.shape[1], X)
        priors["start"] = pseudo_counts(self.startprob_prior, self.n_components)
        priors["transitions"] = pseudo_counts(
            self.transmat_prior, self.n_components, self.n_components
        )

        monitor, rounds = self._fresh_monitor()
        start, transitions, table, spread, history, warnings, parameters = _native.train(
            given or self._given(), X, lengths, self.params, priors, rounds, monitor.tol
        )
        self._adopt(table, spread)
        self.startprob_, self.transmat_ = start, transitions
        monitor.history, monitor.iter = deque(history), len(history)
        if given is not None and X.size < parameters:
            self._warn_if_degenerate(X)
        for warning in warnings:
            log.warning("%s", warning)
        return self

    def _fuses_rounds(self) -> bool:
        # A verbose fit prints each round as it ends.
        return super()._fuses_rounds() and not (self.verbose or self.monitor_.verbose)

    def _maximise(self, moments: list[Any], rows: Any = None) -> None:
        """The emissions' M-step, from the centres, visits, first and second sums of these rows."""
        priors = self._priors(self.n_features, rows)
        table, spread, warnings = _native.maximise(
            self._given_emission(), moments, self.params, priors, rows
        )
        self._adopt(table, spread)
        for warning in warnings:
            log.warning("%s", warning)

    def _take(self, model: HMM) -> None:
        self._take_kind(model.emission._core.kind)
        self._adopt(*model.emission._core.arrays())

    def _take_kind(self, kind: str) -> None:
        if kind != self._kind:
            raise TypeError(f"model: a {type(self).__name__} cannot hold its emissions")

    def _start_from_core(
        self, X: Any, lengths: Any, symbols: int | None = None, **parts: Any
    ) -> tuple[Floats, Floats]:
        seed = _random.seed(self.random_state)
        model = _random.starting_model(
            X, lengths, self.n_components, self._kind, seed, symbols, **parts
        )
        self._adopt(*model.emission().arrays())
        return model.start(), model.transitions()

    def _settle(self) -> None:
        self.startprob_, self.transmat_ = np.asarray(self.startprob_), np.asarray(self.transmat_)
        self._settle_emissions()

    def _check(self) -> None:
        super()._check()
        self._settle_emissions()
        self._model()

    def _settle_emissions(self) -> None:
        """Makes the emissions' parameters arrays, and checks them against `n_features`."""
        raise NotImplementedError

    def _check_rows(self, X: Any) -> None:
        """Checks what the core would not, before a fit that may have skipped `_init`."""

    def _priors(self, width: int, rows: Any) -> dict[str, Any]:
        """The emissions' priors, as the core takes them. The data's `rows` may be `None`."""
        return {}

    def _adopt(self, table: Any, spread: Any) -> None:
        """Sets the emissions' parameters."""
        raise NotImplementedError


def spread_over(prior: Any, *shape: int) -> Any:
    """A prior as one number, or as an array of this shape."""
    return prior if isinstance(prior, float | int) else np.broadcast_to(prior, shape)


def pseudo_counts(concentrations: Any, *shape: int) -> Any:
    if isinstance(concentrations, float | int):
        return concentrations - 1
    return np.broadcast_to(concentrations, shape) - 1
