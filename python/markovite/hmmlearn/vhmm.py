"""The estimators that variational Bayes fits."""

from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite.hmmlearn import _random
from markovite.hmmlearn._covariances import check_form, unit_shares, widened
from markovite.hmmlearn._emissions import BaseCategoricalHMM, BaseGaussianHMM
from markovite.hmmlearn._statistics import Stats, best_moments
from markovite.hmmlearn._variational import VariationalBaseHMM, prior_or

__all__ = ["VariationalCategoricalHMM", "VariationalGaussianHMM"]


class VariationalCategoricalHMM(BaseCategoricalHMM, VariationalBaseHMM):
    """One symbol a step, with a Dirichlet posterior (`e`) over each state's probabilities.

    Args:
        emissionprob_prior: The prior's concentrations; 1 / `n_features` by default.
        n_features: The number of symbols. By default, the largest in the data is the last.
    """

    emissionprob_prior_: Any
    emissionprob_posterior_: Any
    _stems = *VariationalBaseHMM._stems, "emissionprob"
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
        if is_needed or not hasattr(self, "emissionprob_"):
            self._set_means("emissionprob")
        return chain

    def _check(self) -> None:
        super()._check()
        if self.n_features is None:
            self.n_features = np.shape(self.emissionprob_posterior_)[-1]
        self._check_positive("emissionprob", self.n_components, self.n_features)

    def _estep_begin(self) -> None:
        super()._estep_begin()
        self.emissionprob_log_subnorm_ = self._terms("emissionprob")[0]

    def _expected_log_densities(self, X: Any) -> Any:
        return self.emissionprob_log_subnorm_.T[self._symbols(X)]

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        if "e" in self.params:
            found = _native.dirichlet_posterior(self.emissionprob_prior_, stats["obs"])
            self.emissionprob_posterior_, self.emissionprob_ = found

    def _compute_lower_bound(self, curr_logprob: float) -> float:
        return super()._compute_lower_bound(curr_logprob) - self._terms("emissionprob")[1]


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
    _stems = *VariationalBaseHMM._stems, "means", "beta", "dof", "scale"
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
        visits = np.einsum("ts->s", model.ask("smooth", X, lengths)[1])
        if new_means:
            self.means_prior_ = prior_or(self.means_prior, _column_means(X), states, width)
            self.beta_prior_ = prior_or(self.beta_prior, 1, states)
            self.means_posterior_, self.beta_posterior_ = means, self.beta_prior_ + visits
        if new_spread:
            spread = widened(means, spread, form)
            dof_shape, scale_shape = self._shapes()
            scales = 1e-3 * unit_shares(X)
            default = (
                np.diag(scales) if self._matrices else scales if form == "diag" else scales.min()
            )
            self.dof_prior_ = prior_or(self.dof_prior, width, *dof_shape)
            self.scale_prior_ = prior_or(self.scale_prior, default, *scale_shape)
            self.dof_posterior_ = self.dof_prior_ + (visits.sum() if form == "tied" else visits)
            self.scale_posterior_ = (
                self.scale_prior_ + (np.transpose(spread) * self.dof_posterior_).T
            )
            self._covars_ = self._typical_spread()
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

    def _left_out(self) -> float:
        return float(self.n_features * np.log(2 * np.pi) / 2)

    def _expected_log_densities(self, X: Any) -> Any:
        typical = self.covariance_type, self.means_, self._typical_spread()
        factors = np.add(self._beliefs().normal_terms()[0], self._left_out())
        return _native.log_densities(typical, X) + factors

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        beliefs = self._beliefs()
        beliefs.learn_normal(best_moments(stats, self._sums), self.params)
        self._set_posterior(beliefs.posterior(earlier=False))
        self._set_spread()

    def _set_estimates(self) -> None:
        super()._set_estimates()
        self._set_spread()

    def _set_spread(self) -> None:
        if "c" in self.params:
            self._covars_ = self._typical_spread()

    def _compute_lower_bound(self, curr_logprob: float) -> float:
        return super()._compute_lower_bound(curr_logprob) - self._beliefs().normal_terms()[1]


def _column_means(X: Any) -> Any:
    # Several times quicker than `X.mean(0)` where the columns are few.
    return np.einsum("ti->i", X, dtype=float, casting="unsafe") / len(X)
