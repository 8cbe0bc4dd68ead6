"""The base class of the estimators."""

import logging
import string
from collections import deque
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from markovite import _native
from markovite._arrays import Floats, Indices
from markovite.hmmlearn._monitor import ConvergenceMonitor

__all__ = ["DECODER_ALGORITHMS", "BaseHMM", "ConvergenceMonitor"]

_log = logging.getLogger("hmmlearn.base")

DECODER_ALGORITHMS = frozenset({"viterbi", "map"})


class BaseHMM(BaseEstimator):  # type: ignore[misc]
    """A hidden Markov model whose parameters are attributes."""

    startprob_: Any
    transmat_: Any
    _snapshot: _native.Snapshot | None = None

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = string.ascii_letters,
        init_params: str = string.ascii_letters,
        implementation: str = "log",
    ) -> None:
        self.n_components = n_components
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.monitor_ = ConvergenceMonitor(tol, n_iter, verbose)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_snapshot"}

    def score(self, X: Any, lengths: Any = None) -> float:
        """The log-likelihood of `X`."""
        return self._ask("score", X, lengths)  # type: ignore[no-any-return]

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, Indices]:
        """The log-probability of the likeliest path, and the path."""
        algorithm = algorithm or self.algorithm
        if algorithm not in DECODER_ALGORITHMS:
            raise ValueError(f"algorithm: {algorithm!r} is not 'viterbi' or 'map'")
        return self._ask(algorithm, X, lengths)  # type: ignore[no-any-return]

    def predict_proba(self, X: Any, lengths: Any = None) -> Floats:
        """P(state | the whole sequence) at each step."""
        return self._ask("smooth", X, lengths)[1]  # type: ignore[no-any-return]

    def fit(self, X: Any, lengths: Any = None) -> Any:
        """Runs Baum-Welch rounds from the parameters that are set."""
        monitor = self.monitor_
        priors = self._priors()
        priors["start"] = self.startprob_prior - 1
        priors["transitions"] = self.transmat_prior - 1
        self.startprob_, self.transmat_, table, spread, history, warnings = _native.train(
            self._given(), X, lengths, self.params, priors, self.n_iter, monitor.tol
        )
        self._adopt(table, spread)
        monitor.history = deque(history)
        monitor.iter = len(history)
        for warning in warnings:
            _log.warning("%s", warning)
        return self

    def _priors(self) -> dict[str, Any]:
        raise NotImplementedError

    def _adopt(self, table: Floats, spread: Any) -> None:
        raise NotImplementedError

    def _ask(self, question: str, X: Any, lengths: Any) -> Any:
        try:
            given = self._given()
        except AttributeError as error:
            raise NotFittedError(f"call fit, or set {error.name}") from None
        self._snapshot = model = _native.snapshot(self._snapshot, given)
        return model.ask(question, X, lengths)

    def _given(self) -> tuple[int, Any, Any, str, Any, Any]:
        raise NotImplementedError
