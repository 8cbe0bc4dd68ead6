"""Categorical and Gaussian emissions, as EM and variational Bayes both need them."""

from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats, Indices, numbers
from markovite.hmmlearn import _hmmc, _random
from markovite.hmmlearn._covariances import covariance_scalars, normal_factors, one_each
from markovite.hmmlearn._estimator import Estimator
from markovite.hmmlearn._statistics import Stats, add_moments, note_rows
from markovite.hmmlearn.utils import fill_covars


def chain_scalars(states: int) -> dict[str, int]:
    return {"s": states - 1, "t": states * (states - 1)}


def check_counts(X: Any) -> None:
    """Checks that `X` holds whole numbers from 0."""
    if X.size == 0:
        raise ValueError("X: there are no observations")
    if X.dtype.kind in "iub" and X.min() >= 0:
        return
    with np.errstate(invalid="ignore"):
        wrong = np.argwhere(~((X >= 0) & (X % 1 == 0)))
    if len(wrong):
        row, column = wrong[0]
        raise ValueError(f"X[{row}, {column}]: {X[row, column]} is not a whole number from 0")


class BaseCategoricalHMM(Estimator):
    """One symbol a step: `X` has one column, of integers from 0."""

    emissionprob_: Any
    _kind = "categorical"

    def _rows(self, X: Any) -> Any:
        X = super()._rows(X)
        return X if X.shape[1] == 1 else X.reshape(-1, 1)

    def _given_emission(self) -> "_native._GivenEmission":
        return "categorical", self.emissionprob_, None

    def _check_and_set_n_features(self, X: Any) -> None:
        if X.dtype.kind not in "iub":
            raise ValueError(f"X: symbols must be integers, not {X.dtype}")
        check_counts(X)
        symbols = int(X.max()) + 1
        if self.n_features is None:
            keeps_table = "e" not in self.init_params and hasattr(self, "emissionprob_")
            self.n_features = np.shape(self.emissionprob_)[-1] if keeps_table else symbols
        if symbols > self.n_features:
            raise ValueError(
                f"X: there is no symbol {symbols - 1}: n_features is {self.n_features}"
            )

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        return chain_scalars(self.n_components) | {"e": self.n_components * (self.n_features - 1)}

    def _log_densities(self, X: Any) -> Any:
        return _hmmc.log(np.transpose(self.emissionprob_))[self._symbols(X)]

    def _symbols(self, X: Any) -> Indices:
        X = self._rows(X)
        check_counts(X)
        if self.n_features is not None and X.max() >= self.n_features:
            raise ValueError(f"X: there is no symbol {X.max()}: n_features is {self.n_features}")
        return np.asarray(X[:, 0], np.intp)

    def _initialize_sufficient_statistics(self) -> Stats:
        stats = super()._initialize_sufficient_statistics()
        stats["obs"] = np.zeros((self.n_components, self.n_features))
        return stats

    def _accumulate_sufficient_statistics(
        self, stats: Stats, X: Any, lattice: Any, posteriors: Any, fwdlattice: Any, bwdlattice: Any
    ) -> None:
        super()._accumulate_sufficient_statistics(
            stats, X, lattice, posteriors, fwdlattice, bwdlattice
        )
        np.add.at(stats["obs"].T, self._symbols(X), posteriors)

    def _add_sums(self, stats: Stats, sums: tuple[Floats, ...], X: Any) -> None:
        stats["obs"] += sums[1]

    def _generate_sample_from_state(self, state: int, random_state: Any = None) -> Any:
        uniform = _random.generator(random_state).random()
        return [_random.chooser(self.emissionprob_[state])(uniform)]

    def _emitter(self) -> _random.Emitter:
        return "symbols", self.emissionprob_, None, None


class BaseGaussianHMM(Estimator):
    """Normally distributed observations."""

    covariance_type: str
    means_: Any
    _covars_: Any

    @property
    def covars_(self) -> Any:
        """A covariance matrix for each state. It is set in the form of `covariance_type`."""
        has_means = hasattr(self, "means_")
        width = np.shape(self.means_)[-1] if has_means else getattr(self, "n_features", 1)
        form = self.covariance_type
        return fill_covars(self._covars_, form, self.n_components, width)

    @covars_.setter
    def covars_(self, covars: Any) -> None:
        form = self.covariance_type
        array = np.array(
            covars if type(covars) is np.ndarray else numbers("covars_", covars), float
        )
        _native.check_covariances(
            form, self.n_components, one_each(array) if form == "spherical" else array
        )
        self._covars_ = array

    @property
    def _matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    @property
    def _sums(self) -> tuple[str, ...]:
        return "post", "obs", "obs*obs.T" if self._matrices else "obs**2"

    def _given_emission(self) -> "_native._GivenEmission":
        return self.covariance_type, self.means_, self._spread()

    def _spread(self) -> Any:
        return one_each(self._covars_) if self.covariance_type == "spherical" else self._covars_

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        states, width = self.n_components, self.n_features
        spread = covariance_scalars(self.covariance_type, states, width)
        return chain_scalars(states) | {"m": states * width, "c": spread}

    def _initialize_sufficient_statistics(self) -> Stats:
        shape = self.n_components, self.n_features
        stats = super()._initialize_sufficient_statistics()
        stats |= {"post": np.zeros(shape[0]), "obs": np.zeros(shape), "obs**2": np.zeros(shape)}
        if self._matrices:
            stats["obs*obs.T"] = np.zeros((*shape, shape[1]))
        return stats

    def _accumulate_sufficient_statistics(
        self, stats: Stats, X: Any, lattice: Any, posteriors: Any, fwdlattice: Any, bwdlattice: Any
    ) -> None:
        super()._accumulate_sufficient_statistics(
            stats, X, lattice, posteriors, fwdlattice, bwdlattice
        )
        self._add_sums(stats, _native.weigh(self._given_emission(), X, posteriors), X)

    def _add_sums(self, stats: Stats, sums: tuple[Floats, ...], X: Any) -> None:
        note_rows(stats, X)
        add_moments(stats, self._sums, self.means_, sums)

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        source = _random.generator(random_state)
        return source.multivariate_normal(self.means_[state], self.covars_[state])

    def _emitter(self) -> _random.Emitter:
        return "normals", self.means_, None, normal_factors(self.covars_)
