"""`GaussianHMM`."""

from typing import Any

import numpy as np

from markovite._arrays import Floats
from markovite.hmmlearn._core import CoreHMM, spread_over
from markovite.hmmlearn._emissions import BaseGaussianHMM, check_form
from markovite.hmmlearn._estimator import Stats, log
from markovite.hmmlearn._moments import (
    COVARIANCE_TYPES,
    Moments,
    column_variances,
    floored,
    unit_shares,
)
from markovite.hmmlearn._random import widened
from markovite.hmmlearn.base import BaseHMM


class _DefaultPrior(float):
    """Equal to hmmlearn's default, but known not to be the user's choice."""

    def __reduce__(self) -> str:
        return "DEFAULT_PRIOR"


DEFAULT_PRIOR = _DefaultPrior(1e-2)


class GaussianHMM(BaseGaussianHMM, CoreHMM):
    """Normally distributed observations, with `means_` (`m`) and `covars_` (`c`).

    Args:
        covariance_type: `diag`, `spherical`, `full` or `tied`.
        min_covar: Has no effect: variances have a floor that is relative to the data's spread.
        means_prior: Where the means are drawn to.
        means_weight: How many observations that is worth.
        covars_prior: Added to the sums of squared deviations. The default fades for data in
            small units, which it would swamp; a value that is given is used as it is.
        covars_weight: The prior's degrees of freedom.
    """

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = 1e-3,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        means_prior: Any = 0,
        means_weight: Any = 0,
        covars_prior: Any = DEFAULT_PRIOR,
        covars_weight: Any = 1,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
    ) -> None:
        BaseHMM.__init__(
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
        self.min_covar = min_covar
        self.means_prior = means_prior
        self.means_weight = means_weight
        self.covars_prior = covars_prior
        self.covars_weight = covars_weight

    @property
    def _kind(self) -> str:
        return check_form(self.covariance_type)

    def _take_kind(self, kind: str) -> None:
        if kind in COVARIANCE_TYPES:
            self.covariance_type = kind
        super()._take_kind(kind)

    def _start_emissions(
        self, X: Any, lengths: Any, chain: dict[str, Any]
    ) -> tuple[Floats, Floats] | None:
        kept: dict[str, Any] = {}
        if not self._needs_init("m", "means_"):
            kept["means"] = self._check_shape("means_", self.n_components, self.n_features)
        if not self._needs_init("c", "covars_"):
            kept["covariances"] = self._spread()
        if len(kept) == 2:
            return None
        suggested = self._start_from_core(X, lengths, **chain, **kept)
        if "covariances" not in kept:
            self._covars_ = widened(self.means_, self._covars_, self.covariance_type)
        return suggested

    def _settle_emissions(self) -> None:
        self.means_ = np.asarray(self.means_)
        self.n_features = self.means_.shape[-1]

    def _adopt(self, table: Floats, spread: Any) -> None:
        self.means_, self.n_features = table, table.shape[1]
        spherical = self.covariance_type == "spherical"
        self._covars_ = spread[:, None].repeat(table.shape[1], 1) if spherical else spread

    def _priors(self, X: Any) -> dict[str, Any]:
        states, width, form = self.n_components, X.shape[1], self.covariance_type
        scatter = self.covars_prior
        matrices = form in ("full", "tied")
        if scatter is DEFAULT_PRIOR:
            scatter = self._default_scatter(column_variances(X))
        elif not isinstance(scatter, float):
            shape = (states, width, width) if matrices else (states, width)
            scatter = spread_over(scatter, *shape[form == "tied" :])
        return {
            "means": spread_over(self.means_prior, states, width),
            "means_weight": spread_over(self.means_weight, states, width),
            "scatter": scatter,
            "scatter_weight": max(self.covars_weight - (width if matrices else 1), 0),
        }

    def _default_scatter(self, variances: Floats) -> Floats:
        shares = unit_shares(variances)
        return DEFAULT_PRIOR * (np.outer(shares**0.5, shares**0.5) if self._matrices else shares)

    def _fused_estep(self, stats: Stats, X: Any, lengths: Any) -> float:
        return self._count(stats, self._given(), X, lengths)

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        moments = self._moments(stats)
        visits = moments.weights[:, None]
        if "m" in self.params:
            pull = moments.first + self.means_weight * (self.means_prior - moments.centres)
            weights = np.broadcast_to(visits + self.means_weight, pull.shape)
            used = weights > 1e-300
            self.means_ = np.where(
                used, moments.centres + pull / np.where(used, weights, 1), self.means_
            )
        if "c" in self.params:
            self._covars_ = self._likeliest_spread(moments)

    def _likeliest_spread(self, moments: Moments) -> Floats:
        form, matrices = self.covariance_type, self._matrices
        prior = self.covars_prior
        if prior is DEFAULT_PRIOR:
            prior = self._default_scatter(moments.pooled()[1])
        drift = np.sqrt(self.means_weight) * (self.means_ - self.means_prior)
        scatter = moments.about(self.means_).second + moments.product(drift, drift)
        extra = max(self.covars_weight - (self.n_features if matrices else 1), 0)
        if form == "tied":
            spread = (prior + scatter.sum(0)) / (extra + moments.weights.sum())
        else:
            weights = (extra + moments.weights).reshape(-1, *[1] * (scatter.ndim - 1))
            old = self.covars_ if matrices else self.covars_.diagonal(axis1=1, axis2=2)
            spread = np.where(weights > 1e-300, (prior + scatter) / np.maximum(weights, 1e-5), old)
        floors = moments.floors()
        if form == "spherical":
            spread, floors = spread.mean(1, keepdims=True).repeat(self.n_features, 1), floors.min()
        spread, raised = floored(spread, floors, matrices)
        if raised:
            log.warning("a variance was raised to a floor: its state has too few distinct values")
        return spread
