"""`PoissonHMM` and `MultinomialHMM`."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from markovite import _native
from markovite._arrays import Floats
from markovite._emission import Multinomial
from markovite._model import HMM
from markovite.hmmlearn import _hmmc, _random
from markovite.hmmlearn._core import CoreHMM, spread_over
from markovite.hmmlearn._emissions import chain_scalars, check_counts, expect
from markovite.hmmlearn._estimator import Stats
from markovite.hmmlearn.base import BaseHMM, distribution


class _CountsHMM(BaseHMM):
    """Its sums are each state's visits (`post`) and total counts (`obs`)."""

    _fused = True

    def _initialize_sufficient_statistics(self) -> Stats:
        shape = self.n_components, self.n_features
        sums = {"post": np.zeros(shape[0]), "obs": np.zeros(shape)}
        return super()._initialize_sufficient_statistics() | sums

    def _accumulate_sufficient_statistics(
        self, stats: Stats, X: Any, lattice: Any, posteriors: Any, fwdlattice: Any, bwdlattice: Any
    ) -> None:
        super()._accumulate_sufficient_statistics(
            stats, X, lattice, posteriors, fwdlattice, bwdlattice
        )
        stats["post"] += posteriors.sum(0)
        stats["obs"] += posteriors.T @ X

    def _fused_estep(self, stats: Stats, X: Any, lengths: Any) -> float:
        log_likelihood, visits, sums = expect(stats, self._given(), X, lengths)
        stats["post"] += visits
        stats["obs"] += sums.reshape(stats["obs"].shape)
        return log_likelihood


def _log_poisson(X: Any, rates: Any) -> Floats:
    X, rates = np.asarray(X), np.asarray(rates, float)
    check_counts(X)
    logs = X @ _hmmc.log(np.where(rates > 0, rates, 1)).T - rates.sum(1)
    logs[(X > 0) @ (rates == 0).T] = -np.inf
    return np.asarray(logs - gammaln(X + 1.0).sum(1, keepdims=True))


class PoissonHMM(_CountsHMM, CoreHMM):
    """Independent counts. `lambdas_` (`l`) is states x columns.

    Args:
        lambdas_prior: The shape of a gamma prior on the rates.
        lambdas_weight: Its rate.
    """

    lambdas_: Any
    _kind = "poisson"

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

    def _given(self) -> "_native._Given":
        return self.n_components, self.startprob_, self.transmat_, "poisson", self.lambdas_, None

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        return chain_scalars(self.n_components) | {"l": self.n_components * self.n_features}

    def _start_emissions(
        self, X: Any, lengths: Any, chain: dict[str, Any]
    ) -> tuple[Floats, Floats] | None:
        is_needed = self._needs_init("l", "lambdas_")
        return self._start_from_core(X, lengths, **chain) if is_needed else None

    def _settle_emissions(self) -> None:
        self._adopt(np.atleast_2d(self.lambdas_), None)

    def _adopt(self, table: Floats, spread: Any) -> None:
        self.lambdas_, self.n_features = table, table.shape[1]

    def _priors(self, X: Any) -> dict[str, Any]:
        return {
            "events": spread_over(self.lambdas_prior, self.n_components, X.shape[1]),
            "exposure": spread_over(self.lambdas_weight, self.n_components, X.shape[1]),
            "against_all_steps": True,
        }

    def _log_densities(self, X: Any) -> Any:
        return _log_poisson(X, self.lambdas_)

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        if "l" in self.params:
            visits, steps = stats["post"][:, None], stats["post"].sum()
            means = stats["obs"] / np.maximum(visits, 1e-300)
            rates = (self.lambdas_prior + steps * means) / (self.lambdas_weight + steps)
            self.lambdas_ = np.where(visits > 1e-300, rates, self.lambdas_)

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        # A draw for each column is the same stream as one for the row, and much quicker.
        source = _random.generator(random_state) if random_state is None else random_state
        return [source.poisson(rate) for rate in self.lambdas_[state].tolist()]


class MultinomialHMM(_CountsHMM, CoreHMM):
    """A row of counts a step. `emissionprob_` (`e`) is states x symbols.

    Args:
        n_trials: The total of each row. Only `sample` needs it; `fit` sets it if it is `None`.
    """

    emissionprob_: Any
    _kind = "multinomial"
    _trials_to_sample: int | None = None

    def __init__(
        self,
        n_components: int = 1,
        n_trials: Any = None,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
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
        self.n_trials = n_trials

    def to_model(self) -> HMM:
        """The native model's `trials`, which only sampling reads, is the median of `n_trials`."""
        trials = int(
            np.median(self._trials_to_sample or 1 if self.n_trials is None else self.n_trials)
        )
        return super().to_model().replace(emission=Multinomial(self.emissionprob_, trials))

    def _take(self, model: HMM) -> None:
        super()._take(model)
        self._trials_to_sample = model.emission.trials

    def _given(self) -> "_native._Given":
        return (
            self.n_components,
            self.startprob_,
            self.transmat_,
            "multinomial",
            self.emissionprob_,
            None,
        )

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        return chain_scalars(self.n_components) | {"e": self.n_components * (self.n_features - 1)}

    def _check_and_set_n_features(self, X: Any) -> None:
        super()._check_and_set_n_features(X)
        check_counts(X)
        totals = _totals(X).astype(np.int64)
        if self.n_trials is None:
            self.n_trials = totals
        elif np.size(self.n_trials) not in (1, len(X)) or (totals != self.n_trials).any():
            raise ValueError("X: the counts in each row must add up to n_trials")

    def _start_emissions(
        self, X: Any, lengths: Any, chain: dict[str, Any]
    ) -> tuple[Floats, Floats] | None:
        is_needed = self._needs_init("e", "emissionprob_")
        return self._start_from_core(X, lengths, **chain) if is_needed else None

    def _settle_emissions(self) -> None:
        self._adopt(np.atleast_2d(self.emissionprob_), None)

    def _adopt(self, table: Floats, spread: Any) -> None:
        self.emissionprob_, self.n_features = table, table.shape[1]

    def _priors(self, X: Any) -> dict[str, Any]:
        self._check_and_set_n_features(X)
        return {}

    def _log_densities(self, X: Any) -> Any:
        # These differ from Poisson counts with the probabilities for rates only by a factor.
        return _log_poisson(X, self.emissionprob_) + gammaln(_totals(X) + 1)[:, None] + 1

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        if "e" in self.params:
            self.emissionprob_ = distribution(stats["obs"], self.emissionprob_)

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        trials = np.ravel(self._trials_to_sample or [] if self.n_trials is None else self.n_trials)
        if not len(trials) or (trials != trials[0]).any():
            raise ValueError("n_trials: sampling needs one number of trials for all steps")
        probs = self.emissionprob_[state]
        return _random.generator(random_state).multinomial(trials[0], probs / probs.sum())


def _totals(X: Any) -> Floats:
    return np.asarray(np.einsum("ti->t", X, dtype=float, casting="unsafe"))
