"""The chain of a model that variational Bayes fits."""

from typing import Any

import numpy as np

from markovite._arrays import Floats
from markovite.hmmlearn import _hmmc, _random
from markovite.hmmlearn._estimator import GROUPS, Estimator, Hooks, Stats
from markovite.hmmlearn._kl_divergence import expected_log, kl_dirichlet
from markovite.hmmlearn._monitor import ConvergenceMonitor

_LOG_SUBNORM = Hooks("_compute_subnorm_log_likelihood")
_SUBNORM = Hooks("_compute_subnorm_likelihood")
GROUPS += [_LOG_SUBNORM, _SUBNORM]


class VariationalBaseHMM(Estimator):
    """A hidden Markov model with a Dirichlet posterior over its start and each row of transitions.

    The parameters are those of `BaseHMM`, but that a prior of `None` is 1 / `n_components`. A fit
    sets `startprob_` and `transmat_` to the posterior means, which the queries use.
    """

    startprob_prior_: Any
    startprob_posterior_: Any
    transmat_prior_: Any
    transmat_posterior_: Any

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = None,
        transmat_prior: Any = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 100,
        tol: float = 1e-6,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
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

    def _init(self, X: Any, lengths: Any = None) -> None:
        super()._init(X, lengths)
        states = self.n_components
        chain = self._start_emissions(X, lengths)
        start, transitions = chain or _random.sticky_chain(states, self.random_state)
        if self._needs_any("s", "startprob_posterior_", "startprob_prior_"):
            self.startprob_prior_ = prior_or(self.startprob_prior, 1 / states, states)
            sequences = 1 if lengths is None else np.size(lengths)
            self.startprob_posterior_ = self.startprob_prior_ + start * sequences
        if self._needs_any("t", "transmat_posterior_", "transmat_prior_"):
            self.transmat_prior_ = prior_or(self.transmat_prior, 1 / states, states, states)
            self.transmat_posterior_ = self.transmat_prior_ + transitions * len(X) / states
        self.startprob_ = posterior_mean(self.startprob_posterior_)
        self.transmat_ = posterior_mean(self.transmat_posterior_)

    def _start_emissions(self, X: Any, lengths: Any) -> tuple[Floats, Floats] | None:
        """Starts the emissions. It may suggest a start and transitions to go with them."""
        return None

    def _needs_any(self, code: str, *names: str) -> bool:
        return any(self._needs_init(code, name) for name in names)

    def _check(self) -> None:
        states = self.n_components
        self._check_positive("startprob", states)
        self._check_positive("transmat", states, states)

    def _check_positive(self, stem: str, *shape: int, above: float = 0) -> None:
        """Checks a prior and its posterior."""
        for name in f"{stem}_prior_", f"{stem}_posterior_":
            values = self._check_shape(name, *shape)
            if not (np.isfinite(values) & (values > above)).all():
                raise ValueError(f"{name}: each value must be finite and above {above}")
            if not shape:
                setattr(self, name, float(values))

    def _compute_subnorm_log_likelihood(self, X: Any) -> Any:
        """E[log P(observation | state)] under the posterior: steps x states."""
        if self._fused or _SUBNORM.intact(self):
            return self._expected_log_densities(X)
        return _hmmc.log(self._compute_subnorm_likelihood(X))

    def _compute_subnorm_likelihood(self, X: Any) -> Any:
        """Its exponential. Override either."""
        if self._fused or _LOG_SUBNORM.intact(self):
            return _hmmc.exp(self._expected_log_densities(X))
        return _hmmc.exp(self._compute_subnorm_log_likelihood(X))

    def _expected_log_densities(self, X: Any) -> Any:
        raise NotImplementedError("override _compute_subnorm_log_likelihood")

    def _fitting_scores(self, X: Any) -> Any:
        if _LOG_SUBNORM.intact(self) and not _SUBNORM.intact(self):
            return _hmmc.log(self._compute_subnorm_likelihood(X))
        return self._compute_subnorm_log_likelihood(X)

    def _fitting_chain(self) -> tuple[Any, Any]:
        return self.startprob_subnorm_, self.transmat_subnorm_

    def _fuses_estep(self) -> bool:
        return super()._fuses_estep() and _SUBNORM.intact(self) and _LOG_SUBNORM.intact(self)

    def _estep_begin(self) -> None:
        self.startprob_subnorm_ = _hmmc.exp(expected_log(self.startprob_posterior_))
        self.transmat_subnorm_ = _hmmc.exp(expected_log(self.transmat_posterior_))

    def _chain_with_spare_state(self, log_factors: Floats) -> tuple[int, Floats, Floats]:
        """The chain as the kernels need it, with rows that sum to 1.

        Entering a state is weighted by its factor, of at most 1. What a row then lacks goes to one
        more state, which the caller must make unable to emit the data.
        """
        states = self.n_components
        rows = np.full((states + 2, states + 1), 1 / (states + 1))
        with np.errstate(under="ignore"):
            rows[:-1, :-1] = np.vstack(self._fitting_chain()) * np.exp(log_factors)
        rows[:, -1] = (1 - rows[:, :-1].sum(1)).clip(0)
        return states + 1, rows[0], rows[1:]

    def _do_mstep(self, stats: Stats) -> None:
        if "s" in self.params:
            self.startprob_posterior_ = self.startprob_prior_ + stats["start"]
            self.startprob_ = posterior_mean(self.startprob_posterior_)
        if "t" in self.params:
            self.transmat_posterior_ = self.transmat_prior_ + stats["trans"]
            self.transmat_ = posterior_mean(self.transmat_posterior_)

    def _compute_lower_bound(self, curr_logprob: float) -> float:
        start = kl_dirichlet(self.startprob_posterior_, self.startprob_prior_)
        moves = kl_dirichlet(self.transmat_posterior_, self.transmat_prior_)
        return float(curr_logprob - start - moves.sum())


def prior_or(given: Any, default: Any, *shape: int) -> Floats:
    return np.full(shape, default if given is None else given, float)


def posterior_mean(counts: Any) -> Floats:
    return np.asarray(counts / np.sum(counts, -1, keepdims=True), float)
