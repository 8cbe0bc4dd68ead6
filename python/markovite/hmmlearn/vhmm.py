"""The estimators that variational Bayes fits."""

from typing import Any

import numpy as np
from scipy.special import digamma

from markovite._arrays import Floats
from markovite.hmmlearn import _hmmc, _random
from markovite.hmmlearn._emissions import BaseCategoricalHMM, BaseGaussianHMM, check_form
from markovite.hmmlearn._estimator import Stats
from markovite.hmmlearn._kl_divergence import (
    expected_log,
    halves,
    kl_dirichlet,
    kl_wishart_distribution,
)
from markovite.hmmlearn._moments import column_variances, unit_shares
from markovite.hmmlearn._variational import VariationalBaseHMM, posterior_mean, prior_or
from markovite.hmmlearn.stats import log_multivariate_normal_density
from markovite.hmmlearn.utils import fill_covars

__all__ = ["VariationalCategoricalHMM", "VariationalGaussianHMM"]

# The spare state's distance from the data, in its own standard deviations.
_OUT_OF_REACH = 1e30


class VariationalCategoricalHMM(BaseCategoricalHMM, VariationalBaseHMM):
    """One symbol a step, with a Dirichlet posterior (`e`) over each state's probabilities.

    Args:
        emissionprob_prior: The prior's concentrations; 1 / `n_features` by default.
        n_features: The number of symbols. By default, the largest in the data is the last.
    """

    emissionprob_prior_: Any
    emissionprob_posterior_: Any
    _fused = True

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = None,
        transmat_prior: Any = None,
        emissionprob_prior: Any = None,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 100,
        tol: float = 1e-6,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        VariationalBaseHMM.__init__(
            self,
            n_components,
            startprob_prior,
            transmat_prior,
            algorithm,
            random_state,
            n_iter,
            tol,
            verbose,
            params,
            init_params,
            implementation,
        )
        self.emissionprob_prior = emissionprob_prior
        self.n_features = n_features

    def _start_emissions(self, X: Any, lengths: Any) -> tuple[Floats, Floats] | None:
        states, symbols, chain = self.n_components, int(self.n_features), None
        is_needed = self._needs_init("e", "emissionprob_posterior_")
        if is_needed or not hasattr(self, "emissionprob_prior_"):
            self.emissionprob_prior_ = prior_or(
                self.emissionprob_prior, 1 / symbols, states, symbols
            )
        if is_needed:
            seed = _random.seed(self.random_state)
            model = _random.starting_model(X, lengths, states, "categorical", seed, symbols)
            counts = model.emission().arrays()[0] * len(X) / states
            self.emissionprob_posterior_ = self.emissionprob_prior_ + counts
            chain = model.start(), model.transitions()
        self.emissionprob_ = posterior_mean(self.emissionprob_posterior_)
        return chain

    def _check(self) -> None:
        super()._check()
        if self.n_features is None:
            self.n_features = np.shape(self.emissionprob_posterior_)[-1]
        self._check_positive("emissionprob", self.n_components, self.n_features)

    def _estep_begin(self) -> None:
        super()._estep_begin()
        self.emissionprob_log_subnorm_ = expected_log(self.emissionprob_posterior_)

    def _expected_log_densities(self, X: Any) -> Any:
        return self.emissionprob_log_subnorm_.T[self._symbols(X)]

    def _fused_estep(self, stats: Stats, X: Any, lengths: Any) -> float:
        # A symbol that the data lacks takes what each row lacks; the spare state emits it.
        table = np.zeros((self.n_components + 1, self.n_features + 1))
        table[:-1, :-1] = _hmmc.exp(self.emissionprob_log_subnorm_)
        table[:, -1] = (1 - table.sum(1)).clip(0)
        chain = self._chain_with_spare_state(np.zeros(self.n_components))
        return self._count(stats, (*chain, "categorical", table, None), X, lengths)

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        if "e" in self.params:
            self.emissionprob_posterior_ = self.emissionprob_prior_ + stats["obs"]
            self.emissionprob_ = posterior_mean(self.emissionprob_posterior_)

    def _compute_lower_bound(self, curr_logprob: float) -> float:
        emissions = kl_dirichlet(self.emissionprob_posterior_, self.emissionprob_prior_)
        return super()._compute_lower_bound(curr_logprob) - float(emissions.sum())


class VariationalGaussianHMM(BaseGaussianHMM, VariationalBaseHMM):
    """Normal observations, with a normal-Wishart posterior (`m`, `c`) in each state.

    Args:
        covariance_type: `full`, `tied`, `diag` or `spherical`.
        means_prior: The prior's means; the data's by default.
        beta_prior: How many observations they are worth; 1 by default.
        dof_prior: The Wishart's degrees of freedom; the number of columns by default.
        scale_prior: The inverse of its matrix; 0.001 by default, or less in small units.
    """

    means_prior_: Any
    means_posterior_: Any
    beta_prior_: Any
    beta_posterior_: Any
    dof_prior_: Any
    dof_posterior_: Any
    scale_prior_: Any
    scale_posterior_: Any
    _fused = True

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "full",
        startprob_prior: Any = None,
        transmat_prior: Any = None,
        means_prior: Any = None,
        beta_prior: Any = None,
        dof_prior: Any = None,
        scale_prior: Any = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 100,
        tol: float = 1e-6,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
    ) -> None:
        VariationalBaseHMM.__init__(
            self,
            n_components,
            startprob_prior,
            transmat_prior,
            algorithm,
            random_state,
            n_iter,
            tol,
            verbose,
            params,
            init_params,
            implementation,
        )
        self.covariance_type = covariance_type
        self.means_prior = means_prior
        self.beta_prior = beta_prior
        self.dof_prior = dof_prior
        self.scale_prior = scale_prior

    @property
    def means_(self) -> Any:
        """The posterior's means."""
        return self.means_posterior_

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        counts = super()._get_n_fit_scalars_per_param()
        counts["m"] += self.n_components
        counts["c"] += 1 if self.covariance_type == "tied" else self.n_components
        return counts

    def _shapes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Those of the degrees of freedom and of the scale."""
        states, width = self.n_components, self.n_features
        return {
            "spherical": ((states,), (states,)),
            "diag": ((states,), (states, width)),
            "full": ((states,), (states, width, width)),
            "tied": ((), (width, width)),
        }[check_form(self.covariance_type)]

    def _start_emissions(self, X: Any, lengths: Any) -> tuple[Floats, Floats] | None:
        new_means = self._needs_any(
            "m", "means_prior_", "means_posterior_", "beta_prior_", "beta_posterior_"
        )
        new_spread = self._needs_any(
            "c", "dof_prior_", "dof_posterior_", "scale_prior_", "scale_posterior_"
        )
        if not (new_means or new_spread):
            return None
        states, width, form = self.n_components, self.n_features, self.covariance_type
        kept: dict[str, Any] = (
            {} if new_means else {"means": self._check_shape("means_posterior_", states, width)}
        )
        model = _random.starting_model(
            X, lengths, states, form, _random.seed(self.random_state), **kept
        )
        means, spread = model.emission().arrays()
        visits = model.ask("smooth", X, lengths)[1].sum(0)
        if new_means:
            self.means_prior_ = prior_or(self.means_prior, X.mean(0, float), states, width)
            self.beta_prior_ = prior_or(self.beta_prior, 1, states)
            self.means_posterior_, self.beta_posterior_ = means, self.beta_prior_ + visits
        if new_spread:
            spread = _random.widened(means, spread, form)
            dof_shape, scale_shape = self._shapes()
            scales = 1e-3 * unit_shares(column_variances(X))
            default = (
                np.diag(scales) if self._matrices else scales if form == "diag" else scales.min()
            )
            self.dof_prior_ = prior_or(self.dof_prior, width, *dof_shape)
            self.scale_prior_ = prior_or(self.scale_prior, default, *scale_shape)
            self.dof_posterior_ = self.dof_prior_ + (visits.sum() if form == "tied" else visits)
            self.scale_posterior_ = (
                self.scale_prior_ + (np.transpose(spread) * self.dof_posterior_).T
            )
        return model.start(), model.transitions()

    def _check(self) -> None:
        super()._check()
        if not hasattr(self, "n_features"):
            self.n_features = np.shape(self.means_posterior_)[-1]
        states, width = self.n_components, self.n_features
        dof_shape, scale_shape = self._shapes()
        self._check_positive("means", states, width, above=-np.inf)
        self._check_positive("beta", states)
        self._check_positive("dof", *dof_shape, above=width - 1)
        self._check_positive("scale", *scale_shape, above=-np.inf if self._matrices else 0)
        if not hasattr(self, "_covars_"):
            self._covars_ = self._typical_spread()

    def _typical_spread(self) -> Floats:
        """The inverse of the posterior's mean precision."""
        return np.asarray((self.scale_posterior_.T / self.dof_posterior_).T)

    def _log_factors(self) -> Floats:
        """E[log density] less the log-density with the typical spread, at any point."""
        width, dof = self.n_features, self.dof_posterior_
        uncertainty = digamma(halves(dof, width)).sum(-1) - width * np.log(dof / 2)
        return np.asarray((uncertainty - width / self.beta_posterior_) / 2)

    def _log_constant(self) -> float:
        """hmmlearn's bound leaves this out of each step."""
        return float(self.n_features * np.log(2 * np.pi) / 2)

    def _expected_log_densities(self, X: Any) -> Any:
        logs = log_multivariate_normal_density(
            X, self.means_, self._typical_spread(), self.covariance_type
        )
        return logs + self._log_factors() + self._log_constant()

    def _fused_estep(self, stats: Stats, X: Any, lengths: Any) -> float:
        form, spread, factors = self.covariance_type, self._typical_spread(), self._log_factors()
        last = fill_covars(spread, form, self.n_components, self.n_features)[-1]
        far = self.means_[-1] + _OUT_OF_REACH * (np.sqrt(last.diagonal()) + abs(self.means_).max(0))
        means = np.vstack([self.means_, far])
        spread = spread if form == "tied" else np.concatenate([spread, spread[-1:]])
        chain = self._chain_with_spare_state(factors - factors.max())
        log_weight = self._count(stats, (*chain, form, means, spread), X, lengths)
        return log_weight + len(X) * (float(factors.max()) + self._log_constant())

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        moments, weights = self._moments(stats), self.beta_prior_[:, None]
        if "m" in self.params:
            self.beta_posterior_ = self.beta_prior_ + moments.weights
            pull = moments.first + weights * (self.means_prior_ - moments.centres)
            self.means_posterior_ = moments.centres + pull / self.beta_posterior_[:, None]
        if "c" in self.params:
            drift = self.means_posterior_ - self.means_prior_
            scatter = moments.about(self.means_).second + moments.product(weights * drift, drift)
            visits = moments.weights
            if self.covariance_type == "tied":
                scatter, visits = scatter.sum(0), visits.sum()
            elif self.covariance_type == "spherical":
                scatter = scatter.mean(1)
            self.dof_posterior_ = self.dof_prior_ + visits
            self.scale_posterior_ = self.scale_prior_ + scatter
            self._covars_ = self._typical_spread()

    def _compute_lower_bound(self, curr_logprob: float) -> float:
        form, width = self.covariance_type, self.n_features
        scale, prior = (
            fill_covars(values, form, 1, width)
            for values in (self.scale_posterior_, self.scale_prior_)
        )
        precisions = kl_wishart_distribution(self.dof_posterior_, scale, self.dof_prior_, prior)
        drift = (self.means_posterior_ - self.means_prior_)[..., None]
        distances = (drift * np.linalg.solve(scale, drift)).sum((1, 2)) * self.dof_posterior_
        ratio = self.beta_prior_ / self.beta_posterior_
        means = (width * (ratio - 1 - np.log(ratio)) + self.beta_prior_ * distances) / 2
        return super()._compute_lower_bound(curr_logprob) - float(precisions.sum() + means.sum())
