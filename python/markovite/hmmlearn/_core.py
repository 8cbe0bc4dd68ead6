"""Estimators that the core fits in one call, and that convert to and from a native model."""

from collections import deque
from typing import Any, TypeVar

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite._model import HMM
from markovite.hmmlearn import _random
from markovite.hmmlearn._estimator import ALL, log
from markovite.hmmlearn._monitor import ConvergenceMonitor
from markovite.hmmlearn.base import BaseHMM

Self = TypeVar("Self", bound="CoreHMM")


class CoreHMM(BaseHMM):
    """An estimator whose whole fit the core can run."""

    _fused = True
    _kind: Any

    def fit(self: Self, X: Any, lengths: Any = None) -> Self:
        """Starts the parameters that `init_params` names or that are unset, then runs EM."""
        if not ALL.intact(self):
            return super().fit(X, lengths)
        X = self._rows(X)
        try:
            given = None if self.init_params else self._given()
        except AttributeError:
            given = None
        if given is None:
            self._init(X, lengths)
        priors = self._priors(X)
        priors["start"] = pseudo_counts(self.startprob_prior, self.n_components)
        priors["transitions"] = pseudo_counts(
            self.transmat_prior, self.n_components, self.n_components
        )

        monitor, rounds = self._fresh_monitor()
        if type(monitor) is ConvergenceMonitor and not monitor.verbose:
            history, warnings, parameters = self._train(
                given, X, lengths, priors, rounds, monitor.tol
            )
            monitor.history, monitor.iter = deque(history), len(history)
        else:
            history, warnings, parameters = self._train(given, X, lengths, priors, 0, 0)
            for _ in range(rounds):
                history, warnings, parameters = self._train(None, X, lengths, priors, 1, 0)
                monitor.report(history[0])
                if monitor.converged:
                    break
        if given is not None and X.size < parameters:
            self._warn_if_degenerate(X)
        for warning in warnings:
            log.warning("%s", warning)
        return self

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

    def _train(
        self, given: Any, X: Any, lengths: Any, priors: dict[str, Any], rounds: int, tol: float
    ) -> tuple[list[float], list[str], int]:
        start, transitions, table, spread, history, warnings, parameters = _native.train(
            given or self._given(), X, lengths, self.params, priors, rounds, tol
        )
        self._adopt(table, spread)
        self.startprob_, self.transmat_ = start, transitions
        return history, warnings, parameters

    def _priors(self, X: Any) -> dict[str, Any]:
        """The emissions' priors, as the core takes them."""
        raise NotImplementedError

    def _adopt(self, table: Floats, spread: Any) -> None:
        """Sets the emissions' parameters."""
        raise NotImplementedError


def spread_over(prior: Any, *shape: int) -> Any:
    """A prior as one number, or as an array of this shape."""
    return prior if isinstance(prior, float | int) else np.broadcast_to(prior, shape)


def pseudo_counts(concentrations: Any, *shape: int) -> Any:
    if isinstance(concentrations, float | int):
        return concentrations - 1
    return np.broadcast_to(concentrations, shape) - 1
