"""`CategoricalHMM`."""

from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite.hmmlearn._core import CoreHMM, pseudo_counts
from markovite.hmmlearn._emissions import BaseCategoricalHMM
from markovite.hmmlearn._statistics import Stats
from markovite.hmmlearn.base import BaseHMM


class CategoricalHMM(BaseCategoricalHMM, CoreHMM):
    """One symbol a step. `emissionprob_` (`e`) is states x symbols.

    Args:
        emissionprob_prior: The concentrations of a Dirichlet prior on its rows.
        n_features: The number of symbols. By default, the largest in the data is the last.
    """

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

    def _start_emissions(
        self, X: Any, lengths: Any, chain: dict[str, Any]
    ) -> tuple[Floats, Floats] | None:
        if not self._needs_init("e", "emissionprob_"):
            return None
        return self._start_from_core(self._rows(X), lengths, int(self.n_features), **chain)

    def _settle_emissions(self) -> None:
        self._adopt(np.atleast_2d(self.emissionprob_), None)

    def _adopt(self, table: Floats, spread: Any) -> None:
        if self.n_features not in (None, table.shape[1]):
            cause = f"it has {table.shape[1]} symbols, but n_features is {self.n_features}"
            raise ValueError(f"emissionprob_: {cause}")
        self.emissionprob_, self.n_features = table, table.shape[1]

    def _priors(self, width: int, rows: Any) -> dict[str, Any]:
        return {"symbols": pseudo_counts(self.emissionprob_prior, *np.shape(self.emissionprob_))}

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        if "e" in self.params:
            counts = stats["obs"] + self.emissionprob_prior - 1
            self.emissionprob_ = _native.distribution(counts, self.emissionprob_)
