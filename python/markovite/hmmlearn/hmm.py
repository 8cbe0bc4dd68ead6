"""hmmlearn's estimators."""

from typing import Any

import numpy as np

from markovite.hmmlearn.base import BaseHMM

__all__ = ["CategoricalHMM", "GaussianHMM", "PoissonHMM"]


class CategoricalHMM(BaseHMM):
    """One symbol a step."""

    emissionprob_: Any

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        *,
        emissionprob_prior: Any = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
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
        self.emissionprob_prior = emissionprob_prior
        self.n_features = n_features

    def _given(self) -> tuple[int, Any, Any, str, Any, Any]:
        return (
            self.n_components,
            self.startprob_,
            self.transmat_,
            "categorical",
            self.emissionprob_,
            None,
        )

    def _priors(self) -> dict[str, Any]:
        return {"symbols": self.emissionprob_prior - 1}

    def _adopt(self, table: Any, spread: Any) -> None:
        self.emissionprob_ = table


class GaussianHMM(BaseHMM):
    """Normally distributed observations."""

    means_: Any

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = 1e-3,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        means_prior: Any = 0,
        means_weight: Any = 0,
        covars_prior: Any = 1e-2,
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
    def covars_(self) -> Any:
        """The covariances, in the form that `covariance_type` names."""
        return self._covars_

    @covars_.setter
    def covars_(self, covars: Any) -> None:
        self._covars_ = np.array(covars)

    def _given(self) -> tuple[int, Any, Any, str, Any, Any]:
        return (
            self.n_components,
            self.startprob_,
            self.transmat_,
            self.covariance_type,
            self.means_,
            self._covars_,
        )

    def _priors(self) -> dict[str, Any]:
        least = self.means_.shape[1] if self.covariance_type in ("full", "tied") else 1
        return {
            "means": self.means_prior,
            "means_weight": self.means_weight,
            "scatter": self.covars_prior,
            "scatter_weight": max(self.covars_weight - least, 0),
        }

    def _adopt(self, table: Any, spread: Any) -> None:
        self.means_, self._covars_ = table, spread


class PoissonHMM(BaseHMM):
    """Counts."""

    lambdas_: Any

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        lambdas_prior: Any = 0.0,
        lambdas_weight: Any = 0.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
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
        self.lambdas_prior = lambdas_prior
        self.lambdas_weight = lambdas_weight

    def _given(self) -> tuple[int, Any, Any, str, Any, Any]:
        return self.n_components, self.startprob_, self.transmat_, "poisson", self.lambdas_, None

    def _priors(self) -> dict[str, Any]:
        return {
            "events": self.lambdas_prior,
            "exposure": self.lambdas_weight,
            "against_all_steps": True,
        }

    def _adopt(self, table: Any, spread: Any) -> None:
        self.lambdas_ = table
