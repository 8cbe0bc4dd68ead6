"""`GMMHMM`."""

from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite._model import HMM
from markovite.hmmlearn import _random
from markovite.hmmlearn._core import CoreHMM, pseudo_counts, spread_over
from markovite.hmmlearn._covariances import check_form, covariance_scalars, normal_factors, widened
from markovite.hmmlearn._emissions import chain_scalars
from markovite.hmmlearn._statistics import Stats, note_rows, summed_rows
from markovite.hmmlearn.base import BaseHMM
from markovite.hmmlearn.utils import fill_covars


class GMMHMM(CoreHMM):
    """A mixture of Gaussians in each state: `weights_` (`w`), `means_` (`m`), `covars_` (`c`).

    Args:
        n_mix: The number of Gaussians in each state.
        min_covar: Has no effect: variances have a floor that is relative to the data's spread.
        weights_prior: The concentrations of a Dirichlet prior on each state's weights.
        means_prior: Where the means are drawn to.
        means_weight: How many observations that is worth.
        covars_prior: An inverse Wishart prior's scale, or for variances an inverse gamma's shape.
        covars_weight: The Wishart's degrees of freedom, or the gamma's scale.
        covariance_type: `diag`, `spherical`, `full`, or `tied` within each state.
    """

    weights_: Any
    means_: Any
    covars_: Any
    _kind = "mixture"

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float = 1e-3,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        weights_prior: Any = 1.0,
        means_prior: Any = 0.0,
        means_weight: Any = 0.0,
        covars_prior: Any = None,
        covars_weight: Any = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float = 1e-2,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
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
        self.n_mix = n_mix
        self.min_covar = min_covar
        self.weights_prior = weights_prior
        self.means_prior = means_prior
        self.means_weight = means_weight
        self.covars_prior = covars_prior
        self.covars_weight = covars_weight
        self.covariance_type = covariance_type

    def _take(self, model: HMM) -> None:
        self._take_kind(model.emission._core.kind)
        components, weights = model.emission.components._core, model.emission.weights
        form, (means, spread) = components.kind, components.arrays()
        states, self.n_mix = weights.shape
        if form == "tied":
            spread = spread[None].repeat(states, 0)
        elif (self.covariance_type, form) == ("tied", "full"):
            first = spread[:: self.n_mix]
            if (first.repeat(self.n_mix, 0) == spread).all():
                form, spread = "tied", first
        self.covariance_type, self.n_features = form, means.shape[1]
        self.weights_, self.means_ = weights.copy(), means.reshape(states, self.n_mix, -1)
        self.covars_ = spread.reshape(self._covars_shape())

    @property
    def _matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    def _covars_shape(self) -> tuple[int, ...]:
        states, mix, width = self.n_components, self.n_mix, self.n_features
        return {
            "spherical": (states, mix),
            "diag": (states, mix, width),
            "full": (states, mix, width, width),
            "tied": (states, width, width),
        }[check_form(self.covariance_type)]

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        states, mix, width = self.n_components, self.n_mix, self.n_features
        spread = states * covariance_scalars(self.covariance_type, mix, width)
        return chain_scalars(states) | {
            "m": states * mix * width,
            "c": spread,
            "w": states * (mix - 1),
        }

    def _settle_emissions(self) -> None:
        self.n_features = np.atleast_1d(self.means_).shape[-1]
        self._check_shape("weights_", self.n_components, self.n_mix)
        self._check_shape("means_", self.n_components, self.n_mix, self.n_features)
        self._check_shape("covars_", *self._covars_shape())

    def _check_rows(self, X: Any) -> None:
        self._settle_emissions()

    def _adopt(self, table: Any, spread: Any) -> None:
        (self.weights_, self.means_), self.covars_ = table, spread

    def _start_emissions(
        self, X: Any, lengths: Any, chain: dict[str, Any]
    ) -> tuple[Floats, Floats] | None:
        states, mix, form = self.n_components, self.n_mix, check_form(self.covariance_type)
        if self._needs_init("w", "weights_"):
            self.weights_ = np.full((states, mix), 1 / mix)
        new_means, new_spread = self._needs_init("m", "means_"), self._needs_init("c", "covars_")
        if not (new_means or new_spread):
            return None
        # One Gaussian for each state, or for all if the means are given; then `mix` within each.
        kind, seed = "full" if form == "tied" else form, _random.seed(self.random_state)
        model = _random.starting_model(X, None, states if new_means else 1, kind, seed)
        centres, spread = model.emission().arrays()
        if new_spread:
            spread = widened(centres, spread, kind)
            spread = spread if form == "tied" else spread[:, None]
            self.covars_ = np.broadcast_to(spread, self._covars_shape()).copy()
        if not new_means:
            return None
        path = model.ask("viterbi", X, None)[1]
        self.means_ = centres[:, None].repeat(mix, 1)
        for state in np.unique(path):
            within = _random.starting_model(X[path == state], None, mix, "diag", seed)
            self.means_[state] = within.emission().arrays()[0]
        return model.start(), model.transitions()

    def _given_emission(self) -> "_native._GivenEmission":
        return f"mixture of {self.covariance_type}", (self.weights_, self.means_), self.covars_

    def _priors(self, width: int, rows: Any) -> dict[str, Any]:
        shape = self.n_components, self.n_mix
        weight = self.means_weight
        if not isinstance(weight, float | int):
            weight = np.broadcast_to(weight, shape).repeat(width)
        return {
            "symbols": pseudo_counts(self.weights_prior, *shape),
            "means": spread_over(self.means_prior, *shape, width),
            "means_weight": weight,
            "mixture_rule": (self.covariance_type == "tied", *self._spread_priors(width)),
        }

    def _spread_priors(self, width: int) -> tuple[Any, Any]:
        """What is added to each product's sum, and to its count."""
        form, mix = self.covariance_type, self.n_mix
        prior, weight = self.covars_prior, self.covars_weight
        if prior is None and weight is None:
            return 0.0, 1 - mix / width if form == "spherical" else 0.0
        if self._matrices:
            fewest = width + 1 + (mix if form == "tied" else 1)
            scatter = 0.0 if prior is None else prior
            extra = 0.0 if weight is None else np.asarray(weight)[..., None, None] + fewest
        else:
            scatter = 0.0 if weight is None else 2 * np.asarray(weight)
            if form == "diag":
                extra = 0.0 if prior is None else 2 * np.asarray(prior) + 3
            else:
                extra = width + (-mix if prior is None else 2 * np.asarray(prior) + 2)
                scatter, extra = scatter / width, extra / width
        return self._by_product(scatter), self._by_product(extra)

    def _by_product(self, values: Any) -> Any:
        """Values for the entries of `covars_`, repeated for each component and column."""
        values = np.broadcast_to(values, self._covars_shape())
        if self.covariance_type == "tied":
            return values.repeat(self.n_mix, 0)
        return values.repeat(self.n_features) if self.covariance_type == "spherical" else values

    def _imagined_sums(self) -> Any:
        """What the prior adds to the sums of the observations."""
        return np.asarray(self.means_weight)[..., None] * self.means_prior

    def _initialize_sufficient_statistics(self) -> Stats:
        stats, shape = super()._initialize_sufficient_statistics(), (self.n_components, self.n_mix)
        stats.update(post_mix_sum=np.zeros(shape), post_sum=np.zeros(shape[0]))
        stats["m_n"] = np.zeros(self.means_.shape) + self._imagined_sums()
        stats["c_n"] = np.zeros(self.covars_.shape)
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
        shape = self.n_components, self.n_mix
        visits, products = sums[0].reshape(shape), sums[4].reshape(*shape, -1)
        if axis := {"spherical": 2, "tied": 1}.get(self.covariance_type):
            products = products.sum(axis)
        stats["post_mix_sum"] += visits
        stats["post_sum"] += visits.sum(1)
        stats["m_n"] += sums[1].reshape(*shape, -1)
        stats["c_n"] += products.reshape(stats["c_n"].shape)

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        copies = {"spherical": self.n_features, "tied": self.n_mix}.get(self.covariance_type, 1)
        first, second = (
            stats["m_n"] - self._imagined_sums(),
            self._by_product(stats["c_n"] / copies),
        )
        self._maximise([None, stats["post_mix_sum"], first, second], summed_rows(stats))

    def _covariances(self) -> Floats:
        """A matrix for each component of each state, as one list."""
        form, spread = self.covariance_type, np.asarray(self.covars_)
        if form == "tied":
            return spread.repeat(self.n_mix, 0)
        spread = spread.reshape(-1, *spread.shape[2:])
        return np.asarray(fill_covars(spread, form, len(spread), np.shape(self.means_)[-1]))

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        source = _random.generator(random_state)
        component = _random.chooser(self.weights_[state])(source.random())
        covariance = self._covariances()[state * self.n_mix + component]
        return source.multivariate_normal(self.means_[state][component], covariance)

    def _emitter(self) -> _random.Emitter:
        means = self.means_.reshape(-1, self.n_features)
        return "normals", means, self.weights_, normal_factors(self._covariances())
