"""The chain of a model that variational Bayes fits."""

from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite.hmmlearn import _hmmc, _hooks, _random
from markovite.hmmlearn._estimator import Estimator
from markovite.hmmlearn._monitor import ConvergenceMonitor
from markovite.hmmlearn._statistics import Stats


class VariationalBaseHMM(Estimator):
    """A hidden Markov model with a Dirichlet posterior over its start and each row of transitions.

    The parameters are those of `BaseHMM`, but that a prior of `None` is 1 / `n_components`. A fit
    sets `startprob_` and `transmat_` to the posterior means, which the queries use.
    """

    startprob_prior_: Any
    startprob_posterior_: Any
    transmat_prior_: Any
    transmat_posterior_: Any
    # The names before `_prior_` and `_posterior_`, in the extension's order.
    _stems: tuple[str, ...] = "startprob", "transmat"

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
            self._set_means("startprob")
        if self._needs_any("t", "transmat_posterior_", "transmat_prior_"):
            self.transmat_prior_ = prior_or(self.transmat_prior, 1 / states, states, states)
            self.transmat_posterior_ = self.transmat_prior_ + transitions * len(X) / states
            self._set_means("transmat")
        self._set_means(
            *(stem for stem in ("startprob", "transmat") if not hasattr(self, f"{stem}_"))
        )

    def _set_means(self, *stems: str) -> None:
        """Sets the probabilities that the queries use to the means of their posteriors."""
        for stem in stems:
            counts = getattr(self, f"{stem}_posterior_")
            setattr(self, f"{stem}_", _native.distribution(counts, counts))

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
        if self._fused or _hooks.SUBNORM.intact(self):
            return self._expected_log_densities(X)
        return _hmmc.log(self._compute_subnorm_likelihood(X))

    def _compute_subnorm_likelihood(self, X: Any) -> Any:
        """Its exponential. Override either."""
        if self._fused or _hooks.LOG_SUBNORM.intact(self):
            return _hmmc.exp(self._expected_log_densities(X))
        return _hmmc.exp(self._compute_subnorm_log_likelihood(X))

    def _expected_log_densities(self, X: Any) -> Any:
        raise NotImplementedError("override _compute_subnorm_log_likelihood")

    def _fitting_scores(self, X: Any) -> Any:
        if _hooks.LOG_SUBNORM.intact(self) and not _hooks.SUBNORM.intact(self):
            return _hmmc.log(self._compute_subnorm_likelihood(X))
        return self._compute_subnorm_log_likelihood(X)

    def _fitting_chain(self) -> tuple[Any, Any]:
        return self.startprob_subnorm_, self.transmat_subnorm_

    def _fuses_estep(self) -> bool:
        return super()._fuses_estep() and _hooks.VARIATIONAL_E_STEP.intact(self)

    def _terms(self, stem: str) -> tuple[Floats, float]:
        """E[log p] under a Dirichlet posterior, and its divergence from the prior."""
        prior, posterior = getattr(self, f"{stem}_prior_"), getattr(self, f"{stem}_posterior_")
        return _native.dirichlet_terms(prior, posterior)

    def _estep_begin(self) -> None:
        self.startprob_subnorm_ = _hmmc.exp(self._terms("startprob")[0])
        self.transmat_subnorm_ = _hmmc.exp(self._terms("transmat")[0])

    def _do_mstep(self, stats: Stats) -> None:
        if "s" in self.params:
            found = _native.dirichlet_posterior(self.startprob_prior_, stats["start"])
            self.startprob_posterior_, self.startprob_ = found
        if "t" in self.params:
            found = _native.dirichlet_posterior(self.transmat_prior_, stats["trans"])
            self.transmat_posterior_, self.transmat_ = found

    def _compute_lower_bound(self, curr_logprob: float) -> float:
        return curr_logprob - self._terms("startprob")[1] - self._terms("transmat")[1]

    # For the built-in classes, whose emissions the core knows.

    def _beliefs(self) -> _native.Beliefs:
        prior, posterior = (
            [getattr(self, stem + ending) for stem in self._stems]
            for ending in ("_prior_", "_posterior_")
        )
        return _native.Beliefs(getattr(self, "covariance_type", ""), prior, posterior)

    def _left_out(self) -> float:
        """What hmmlearn's bound leaves out of each step."""
        return 0.0

    def _expect(self, X: Any, lengths: Any) -> "_native._Expected":
        log_weight, *sums = self._beliefs().expect(X, lengths)
        return log_weight + len(X) * self._left_out(), *sums  # type: ignore[return-value]

    def _fit_rounds(self, X: Any, lengths: Any) -> None:
        if not self._fuses_rounds():
            return super()._fit_rounds(X, lengths)
        beliefs, left_out = self._beliefs(), len(X) * self._left_out()
        self._run_rounds(lambda: beliefs.round(X, lengths, self.params) + left_out)
        if self.monitor_.iter:
            self._set_posterior(beliefs.posterior(earlier=True))
            self._estep_begin()
            self._set_posterior(beliefs.posterior(earlier=False))
            self._set_estimates()

    def _set_posterior(self, arrays: list[Any]) -> None:
        for stem, array in zip(self._stems, arrays, strict=True):
            setattr(self, f"{stem}_posterior_", array)

    def _set_estimates(self) -> None:
        """Sets what the queries use from the parts of the posterior that were fitted."""
        dirichlets = {"s": "startprob", "t": "transmat", "e": "emissionprob"}
        self._set_means(
            *(
                stem
                for code, stem in dirichlets.items()
                if code in self.params and stem in self._stems
            )
        )


def prior_or(given: Any, default: Any, *shape: int) -> Floats:
    return np.full(shape, default if given is None else given, float)
