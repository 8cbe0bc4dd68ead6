"""Categorical and Gaussian emissions, as EM and variational Bayes both need them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats, Indices, numbers
from markovite.hmmlearn import _hmmc, _random
from markovite.hmmlearn._estimator import Estimator, Stats
from markovite.hmmlearn._moments import COVARIANCE_TYPES, Moments
from markovite.hmmlearn.stats import log_multivariate_normal_density
from markovite.hmmlearn.utils import fill_covars

Sampler = tuple[Callable[[int], Any], Callable[[Any, Indices], Any]]


def expect(
    stats: Stats, given: "_native._Given", X: Any, lengths: Any
) -> tuple[float, Floats, Floats]:
    """Adds the chain's counts to `stats`; returns the log-likelihood, visits and emission sums.

    States beyond those of `stats` are left out of the chain's counts.
    """
    log_likelihood, start, visits, moves, sums = _native.expect(given, X, lengths)
    states = len(stats["start"])
    stats["start"] += start[:states]
    stats["trans"] += moves[:states, :states]
    return log_likelihood, visits, sums


def chain_scalars(states: int) -> dict[str, int]:
    return {"s": states - 1, "t": states * (states - 1)}


def covariance_scalars(form: str, count: int, width: int) -> int:
    """The free values in the covariances of `count` Gaussians."""
    triangle = width * (width + 1) // 2
    return {"spherical": count, "diag": count * width, "full": count * triangle, "tied": triangle}[
        check_form(form)
    ]


def check_form(form: str) -> str:
    if form not in COVARIANCE_TYPES:
        raise ValueError(f"covariance_type: {form!r} is not diag, spherical, full or tied")
    return form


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


def normal_factors(covariances: Any) -> Floats:
    """What NumPy's `multivariate_normal` multiplies its standard normal draws by."""
    _, values, vectors = np.linalg.svd(covariances)
    return np.asarray(np.sqrt(values)[..., None] * vectors)


class BaseCategoricalHMM(Estimator):
    """One symbol a step: `X` has one column, of integers from 0."""

    emissionprob_: Any
    _kind = "categorical"

    def _rows(self, X: Any) -> Any:
        X = super()._rows(X)
        return X if X.shape[1] == 1 else X.reshape(-1, 1)

    def _given(self) -> "_native._Given":
        return (
            self.n_components,
            self.startprob_,
            self.transmat_,
            "categorical",
            self.emissionprob_,
            None,
        )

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
        counts = np.zeros((self.n_components, self.n_features))
        return super()._initialize_sufficient_statistics() | {"obs": counts}

    def _accumulate_sufficient_statistics(
        self, stats: Stats, X: Any, lattice: Any, posteriors: Any, fwdlattice: Any, bwdlattice: Any
    ) -> None:
        super()._accumulate_sufficient_statistics(
            stats, X, lattice, posteriors, fwdlattice, bwdlattice
        )
        np.add.at(stats["obs"].T, self._symbols(X), posteriors)

    def _count(self, stats: Stats, given: "_native._Given", X: Any, lengths: Any) -> float:
        log_likelihood, visits, sums = expect(stats, given, X, lengths)
        states, symbols = stats["obs"].shape
        stats["obs"] += sums.reshape(-1, len(visits))[:symbols, :states].T
        return log_likelihood

    def _generate_sample_from_state(self, state: int, random_state: Any = None) -> Any:
        uniform = _random.generator(random_state).random()
        return [_random.chooser(self.emissionprob_[state])(uniform)]

    def _sampler(self, generator: Any) -> Sampler:
        rows = [_random.chooser(row) for row in self.emissionprob_]
        return lambda state: rows[state](generator.random()), lambda draws, _: draws[:, None]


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
            form, self.n_components, _one_each(array) if form == "spherical" else array
        )
        self._covars_ = array

    @property
    def _matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    def _given(self) -> "_native._Given":
        form = self.covariance_type
        return self.n_components, self.startprob_, self.transmat_, form, self.means_, self._spread()

    def _spread(self) -> Any:
        return _one_each(self._covars_) if self.covariance_type == "spherical" else self._covars_

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        states, width = self.n_components, self.n_features
        spread = covariance_scalars(self.covariance_type, states, width)
        return chain_scalars(states) | {"m": states * width, "c": spread}

    def _log_densities(self, X: Any) -> Any:
        return log_multivariate_normal_density(X, self.means_, self._covars_, self.covariance_type)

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
        self._add_moments(stats, Moments.of(X, posteriors, self.means_, self._matrices))

    def _count(self, stats: Stats, given: "_native._Given", X: Any, lengths: Any) -> float:
        log_likelihood, visits, sums = expect(stats, given, X, lengths)
        self._add_moments(stats, Moments.from_kernel(self.means_, visits, sums, self._matrices))
        return log_likelihood

    def _raw_sums(self, stats: Stats) -> list[Floats]:
        return [stats["post"], stats["obs"], stats["obs*obs.T" if self._matrices else "obs**2"]]

    def _add_moments(self, stats: Stats, moments: Moments) -> None:
        """Adds to hmmlearn's sums about zero, and keeps the precise ones beside them."""
        raw = moments.about(0.0)
        terms = [raw.weights, raw.first, raw.second]
        for total, term in zip(self._raw_sums(stats), terms, strict=True):
            total += term
        if earlier := stats.get("_moments"):
            moments = earlier[0] + moments
            terms = [total + term for total, term in zip(earlier[1], terms, strict=True)]
        stats["_moments"] = moments, terms

    def _moments(self, stats: Stats) -> Moments:
        """The precise sums, unless a hook has changed those about zero."""
        raw = self._raw_sums(stats)
        precise: Moments | None = stats.get("_moments", [None])[0]
        if precise and all(map(np.array_equal, raw, stats["_moments"][1])):
            return precise
        return Moments(np.zeros_like(raw[1]), *raw)

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        source = _random.generator(random_state)
        return source.multivariate_normal(self.means_[state], self.covars_[state])

    def _sampler(self, generator: Any) -> Sampler:
        means, factors = np.asarray(self.means_), normal_factors(self.covars_)

        def finish(noise: Floats, states: Indices) -> Floats:
            for state in np.unique(states):
                noise[states == state] = noise[states == state] @ factors[state] + means[state]
            return noise

        return lambda _: generator.standard_normal(means.shape[1]), finish


def _one_each(variances: Any) -> Any:
    """A spherical variance for each state. hmmlearn's fits repeat it for each column."""
    if np.ndim(variances) < 2 or np.size(variances) == 0:
        return variances
    rows = np.reshape(variances, (len(variances), -1))
    if (rows != rows[:, :1]).any():
        raise ValueError("covars_: a spherical state has one variance for all of its columns")
    return rows[:, 0]
