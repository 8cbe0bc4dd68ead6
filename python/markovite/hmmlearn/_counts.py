"""`PoissonHMM` and `MultinomialHMM`."""

from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats, Indices, whole
from markovite._emission import Multinomial
from markovite._model import HMM
from markovite.hmmlearn import _hooks, _random
from markovite.hmmlearn._core import CoreHMM, spread_over
from markovite.hmmlearn._emissions import chain_scalars, check_counts
from markovite.hmmlearn._estimator import log
from markovite.hmmlearn._statistics import Stats
from markovite.hmmlearn.base import BaseHMM

# Beyond this, NumPy draws a binomial by a method that the extension lacks.
_MOST_TRIALS = 60
_ONE_NUMBER = "n_trials: sampling needs one number of trials for all steps"


class _CountsHMM(CoreHMM):
    """Its sums are each state's visits (`post`) and total counts (`obs`)."""

    def _initialize_sufficient_statistics(self) -> Stats:
        shape = self.n_components, self.n_features
        stats = super()._initialize_sufficient_statistics()
        stats.update(post=np.zeros(shape[0]), obs=np.zeros(shape))
        return stats

    def _accumulate_sufficient_statistics(
        self, stats: Stats, X: Any, lattice: Any, posteriors: Any, fwdlattice: Any, bwdlattice: Any
    ) -> None:
        super()._accumulate_sufficient_statistics(
            stats, X, lattice, posteriors, fwdlattice, bwdlattice
        )
        self._add_sums(stats, (posteriors.sum(0), posteriors.T @ X), X)

    def _add_sums(self, stats: Stats, sums: tuple[Floats, ...], X: Any) -> None:
        stats["post"] += sums[0]
        stats["obs"] += sums[1]


class PoissonHMM(_CountsHMM):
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

    def _given_emission(self) -> "_native._GivenEmission":
        return "poisson", self.lambdas_, None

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

    def _priors(self, width: int, rows: Any) -> dict[str, Any]:
        return {
            "events": spread_over(self.lambdas_prior, self.n_components, width),
            "exposure": spread_over(self.lambdas_weight, self.n_components, width),
            "against_all_steps": True,
        }

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        if "l" in self.params:
            self._maximise([None, stats["post"], stats["obs"], None])

    def _emitter(self) -> _random.Emitter:
        return "counts", self.lambdas_, None, None

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        return _random.generator(random_state).poisson(self.lambdas_[state])


class MultinomialHMM(_CountsHMM):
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

    def _given_emission(self) -> "_native._GivenEmission":
        return "multinomial", self.emissionprob_, None

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        return chain_scalars(self.n_components) | {"e": self.n_components * (self.n_features - 1)}

    def _check_and_set_n_features(self, X: Any) -> None:
        super()._check_and_set_n_features(X)
        check_counts(X)
        if X.shape[1] == 1:
            log.warning("one column of counts says nothing: for symbols, use CategoricalHMM")
        totals = np.einsum("ti->t", X, dtype=np.int64, casting="unsafe")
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

    def _check_rows(self, X: Any) -> None:
        self._check_and_set_n_features(X)

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        if "e" in self.params:
            self.emissionprob_ = _native.distribution(stats["obs"], self.emissionprob_)

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[Any, Indices]:
        """One sequence's observations and states. It begins in `currstate`, if that is given."""
        if _hooks.SAMPLER.intact(self) and self.n_trials is not None and np.ptp(self.n_trials):
            raise ValueError(_ONE_NUMBER)
        return super().sample(n_samples, random_state, currstate)

    def _trials(self) -> int:
        trials = self._trials_to_sample if self.n_trials is None else self.n_trials
        if trials is None:
            raise ValueError(_ONE_NUMBER)
        return whole("n_trials", trials if isinstance(trials, int) else int(np.ravel(trials)[0]), 0)

    def _emitter(self) -> _random.Emitter | None:
        trials = self._trials()
        return ("trials", self.emissionprob_, [trials], None) if trials <= _MOST_TRIALS else None

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        probs = self.emissionprob_[state]
        return _random.generator(random_state).multinomial(self._trials(), probs / probs.sum())
