"""`GaussianHMM`."""

from typing import Any

import numpy as np

from markovite._arrays import Floats
from markovite.hmmlearn._core import CoreHMM, spread_over
from markovite.hmmlearn._covariances import COVARIANCE_TYPES, check_form, unit_shares, widened
from markovite.hmmlearn._emissions import BaseGaussianHMM
from markovite.hmmlearn._statistics import Stats, best_moments, summed_rows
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

    def _priors(self, width: int, rows: Any) -> dict[str, Any]:
        states, form, matrices = self.n_components, self.covariance_type, self._matrices
        scatter = self.covars_prior
        if scatter is DEFAULT_PRIOR and rows is not None:
            shares = unit_shares(rows)
            scatter = DEFAULT_PRIOR * (np.outer(shares**0.5, shares**0.5) if matrices else shares)
        elif not isinstance(scatter, float):
            shape = (states, width, width) if matrices else (states, width)
            scatter = spread_over(scatter, *shape[form == "tied" :])
        return {
            "means": spread_over(self.means_prior, states, width),
            "means_weight": spread_over(self.means_weight, states, width),
            "scatter": scatter,
            "scatter_weight": max(self.covars_weight - (width if matrices else 1), 0),
        }

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        if "m" in self.params or "c" in self.params:
            self._maximise(best_moments(stats, self._sums), summed_rows(stats))
