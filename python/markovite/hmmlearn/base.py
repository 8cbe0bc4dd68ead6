"""The classes to derive an estimator from."""

import string
from typing import Any, TypeVar

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite._model import HMM
from markovite.hmmlearn import _random
from markovite.hmmlearn._estimator import DECODER_ALGORITHMS, Estimator
from markovite.hmmlearn._monitor import ConvergenceMonitor
from markovite.hmmlearn._statistics import Stats
from markovite.hmmlearn._variational import VariationalBaseHMM

__all__ = ["DECODER_ALGORITHMS", "BaseHMM", "ConvergenceMonitor", "VariationalBaseHMM"]

Self = TypeVar("Self", bound="BaseHMM")


class BaseHMM(Estimator):
    """A hidden Markov model that EM fits. A subclass supplies the emissions.

    Args:
        n_components: The number of states.
        startprob_prior: The concentrations of a Dirichlet prior on `startprob_`.
        transmat_prior: Likewise, on each row of `transmat_`.
        algorithm: How `decode` works: `viterbi` or `map`.
        random_state: Seeds starting values and samples.
        n_iter: The most rounds.
        tol: A round that gains less log-likelihood than this ends the fit.
        verbose: Prints each round to standard error.
        params: A letter for each parameter to fit: `s` (start), `t` (transitions), and those of
            the emissions.
        init_params: A letter for each parameter that `fit` starts afresh, even if it is set.
        implementation: `log` or `scaling`. Both give the same exact results; it only says in
            which form `_accumulate_sufficient_statistics` gets its tables.
    """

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
        self._monitored = tol, n_iter, verbose

    @classmethod
    def from_model(cls: type[Self], model: HMM, **parameters: Any) -> Self:
        """An estimator with a native model's parameters, from which `fit` goes on."""
        if not isinstance(model, HMM):
            hint = "to open hmmlearn's own estimators, call markovite.hmmlearn.install() first"
            raise TypeError(
                f"model: expected a markovite.HMM, not a {type(model).__name__}; {hint}"
            )
        if model.form:
            raise TypeError(f"model: a {cls.__name__} cannot hold its {' and '.join(model.form)}")
        parameters.setdefault("init_params", "")
        estimator = cls(n_components=len(model.start), **parameters)
        estimator.startprob_, estimator.transmat_ = model.start.copy(), model.transitions.copy()
        estimator._take(model)
        return estimator

    def _take(self, model: HMM) -> None:
        """Sets the emissions' parameters from those of `model`."""
        raise TypeError(f"model: a {type(self).__name__} cannot hold its emissions")

    def get_stationary_distribution(self) -> Floats:
        """A distribution over the states that `transmat_` leaves as it is."""
        try:
            return _native.long_run(self.transmat_)
        except AttributeError as missing:
            raise self._not_fitted(missing) from None

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Akaike's information criterion, counting the parameters that `params` names."""
        return -2 * self.score(X, lengths) + 2 * self._counted_parameters()

    def bic(self, X: Any, lengths: Any = None) -> float:
        """The Bayesian information criterion, counting the parameters that `params` names."""
        return -2 * self.score(X, lengths) + float(np.log(len(X))) * self._counted_parameters()

    def _counted_parameters(self) -> int:
        if (count := self._free_parameters()) is None:
            raise NotImplementedError("override _get_n_fit_scalars_per_param")
        return count

    def _init(self, X: Any, lengths: Any = None) -> None:
        super()._init(X, lengths)
        kept = {
            part: getattr(self, name)
            for code, part, name in [
                ("s", "start", "startprob_"),
                ("t", "transitions", "transmat_"),
            ]
            if not self._needs_init(code, name)
        }
        suggested = self._start_emissions(X, lengths, kept)
        if len(kept) < 2:
            start, moves = suggested or _random.sticky_chain(self.n_components, self.random_state)
            self.startprob_, self.transmat_ = (
                kept.get("start", start),
                kept.get("transitions", moves),
            )

    def _start_emissions(
        self, X: Any, lengths: Any, chain: dict[str, Any]
    ) -> tuple[Floats, Floats] | None:
        """Starts the emissions, given these parts of the chain. It may suggest the others."""
        return None

    def _check(self) -> None:
        states = self.n_components
        self._check_shape("startprob_", states)
        self._check_sum_1("startprob_")
        self._check_shape("transmat_", states, states)
        self._check_sum_1("transmat_")

    def _do_mstep(self, stats: Stats) -> None:
        if "s" in self.params:
            counts = stats["start"] + self.startprob_prior - 1
            self.startprob_ = _native.distribution(counts * (self.startprob_ > 0), self.startprob_)
        if "t" in self.params:
            counts = stats["trans"] + self.transmat_prior - 1
            self.transmat_ = _native.distribution(counts * (self.transmat_ > 0), self.transmat_)


_BaseHMM = BaseHMM
