"""`GMMHMM`. Its M-step is here, since hmmlearn's differs from the core's in priors and centres."""

from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite._model import HMM
from markovite.hmmlearn import _hmmc, _random
from markovite.hmmlearn._emissions import (
    Sampler,
    chain_scalars,
    check_form,
    covariance_scalars,
    expect,
    normal_factors,
)
from markovite.hmmlearn._estimator import Stats, log
from markovite.hmmlearn._moments import Moments, floored
from markovite.hmmlearn.base import BaseHMM, distribution
from markovite.hmmlearn.stats import log_multivariate_normal_density
from markovite.hmmlearn.utils import fill_covars


class GMMHMM(BaseHMM):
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
    _fused = True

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
        if model.emission.family != "mixture":
            super()._take(model)
        form, (means, spread) = (
            model.emission.components._core.kind,
            model.emission.components._core.arrays(),
        )
        states, self.n_mix = model.emission.weights.shape
        matrices = spread.reshape(states, self.n_mix, -1) if form == "full" else None
        if form == "tied":
            spread = spread[None].repeat(states, 0)
        elif (
            self.covariance_type == "tied"
            and matrices is not None
            and (matrices == matrices[:, :1]).all()
        ):
            form, spread = "tied", spread[:: self.n_mix]
        self.covariance_type, self.n_features = form, means.shape[1]
        self.weights_, self.means_ = (
            model.emission.weights.copy(),
            means.reshape(states, self.n_mix, -1),
        )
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

    def _check(self) -> None:
        super()._check()
        self.n_features = np.atleast_1d(self.means_).shape[-1]
        self._check_shape("weights_", self.n_components, self.n_mix)
        self._check_sum_1("weights_")
        self._check_shape("means_", self.n_components, self.n_mix, self.n_features)
        self._check_shape("covars_", *self._covars_shape())
        form, means, spread = self._gaussians()
        _native.check_covariances(form, len(means), spread)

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
            spread = _random.widened(centres, spread, kind)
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

    def _gaussians(self) -> tuple[str, Floats, Floats]:
        """The form, means and spread of all states' components, as one list."""
        form, spread = self.covariance_type, np.asarray(self.covars_)
        if form == "tied":
            form, spread = "full", spread[:, None].repeat(self.n_mix, 1)
        means = np.reshape(self.means_, (-1, self.n_features))
        return form, means, spread.reshape(-1, *spread.shape[2:])

    def _given(self) -> "_native._Given":
        form, means, spread = self._gaussians()
        chain = self.n_components, self.startprob_, self.transmat_
        return *chain, f"mixture of {form}", (self.weights_, means), spread

    def _model(self) -> _native.Model:
        self._check_fitted()
        return super()._model()

    def _settle(self) -> None:
        """`_model` has checked everything."""

    def _log_components(self, X: Any) -> Floats:
        """log(weight x density): states x mix x steps."""
        form, means, spread = self._gaussians()
        logs = log_multivariate_normal_density(X, means, spread, form).T
        logs += _hmmc.log(self.weights_).reshape(-1, 1)
        return logs.reshape(self.n_components, self.n_mix, -1)

    def _log_densities(self, X: Any) -> Any:
        logs = self._log_components(X)
        peaks = logs.max(1).clip(-1e300)
        logs -= peaks[:, None]
        return (_hmmc.log(_hmmc.exp(logs).sum(1)) + peaks).T

    def _initialize_sufficient_statistics(self) -> Stats:
        shape = self.n_components, self.n_mix
        return super()._initialize_sufficient_statistics() | {
            "post_mix_sum": np.zeros(shape),
            "post_sum": np.zeros(shape[0]),
            "m_n": np.broadcast_to(self.means_weight, shape)[..., None] * self.means_prior
            + np.zeros(self.means_.shape),
            "c_n": np.zeros(self.covars_.shape),
        }

    def _accumulate_sufficient_statistics(
        self, stats: Stats, X: Any, lattice: Any, posteriors: Any, fwdlattice: Any, bwdlattice: Any
    ) -> None:
        super()._accumulate_sufficient_statistics(
            stats, X, lattice, posteriors, fwdlattice, bwdlattice
        )
        logs = self._log_components(X)
        shares = _hmmc.exp(logs - logs.max(1, keepdims=True).clip(-1e300))
        with np.errstate(under="ignore"):
            shares *= posteriors.T[:, None] / shares.sum(1, keepdims=True).clip(1)
        weights = shares.reshape(-1, len(X)).T
        self._add_moments(stats, Moments.of(X, weights, self._gaussians()[1], self._matrices))

    def _fused_estep(self, stats: Stats, X: Any, lengths: Any) -> float:
        log_likelihood, _, sums = expect(stats, self._given(), X, lengths)
        means = self._gaussians()[1]
        visits, moments = sums[: len(means)], sums[len(means) :]
        self._add_moments(stats, Moments.from_kernel(means, visits, moments, self._matrices))
        return log_likelihood

    def _add_moments(self, stats: Stats, moments: Moments) -> None:
        shape = self.n_components, self.n_mix
        stats["post_mix_sum"] += moments.weights.reshape(shape)
        stats["post_sum"] += moments.weights.reshape(shape).sum(1)
        stats["m_n"] += moments.about(0.0).first.reshape(self.means_.shape)
        stats["c_n"] += self._as_covars(moments.second)
        stats["_moments"] = stats["_moments"] + moments if "_moments" in stats else moments

    def _as_covars(self, products: Floats) -> Any:
        """Each component's products, summed into the shape of `covars_`."""
        products = products.reshape(self.n_components, self.n_mix, *products.shape[1:])
        axis = {"spherical": 2, "tied": 1}.get(self.covariance_type)
        return products if axis is None else products.sum(axis)

    def _do_mstep(self, stats: Stats) -> None:
        super()._do_mstep(stats)
        visits = stats["post_mix_sum"]
        if "w" in self.params:
            self.weights_ = distribution(visits + self.weights_prior - 1, self.weights_)
        if "m" in self.params:
            weights = (visits + self.means_weight)[..., None]
            self.means_ = np.where(
                weights > 1e-300, stats["m_n"] / weights.clip(1e-300), self.means_
            )
        if "c" in self.params:
            self.covars_ = self._likeliest_spread(stats)

    def _likeliest_spread(self, stats: Stats) -> Floats:
        form, mix, width = self.covariance_type, self.n_mix, self.n_features
        moments: Moments = stats["_moments"]
        pull = np.sqrt(np.broadcast_to(self.means_weight, self.weights_.shape))[..., None]
        drift = (pull * (self.means_ - self.means_prior)).reshape(-1, width)
        scatter = stats["c_n"] + self._as_covars(moments.product(drift, drift))
        prior, weight = self.covars_prior, self.covars_weight
        visits = stats["post_sum"] if form == "tied" else stats["post_mix_sum"]
        # Without a prior the extra count is zero, but for hmmlearn's spherical default.
        if self._matrices:
            scatter += (
                0 if prior is None else np.broadcast_to(prior, scatter.shape).swapaxes(-1, -2)
            )
            extra = 0 if weight is None else weight + width + 1 + (mix if form == "tied" else 1)
            counts, extra = visits[..., None, None], np.asarray(extra)[..., None, None]
        else:
            scatter += 0 if weight is None else 2 * np.asarray(weight)
            if form == "diag":
                counts, extra = visits[..., None], 0 if prior is None else 2 * np.asarray(prior) + 3
            else:
                counts = width * visits
                extra = width + (-mix if prior is None else 2 * np.asarray(prior) + 2)
        # A negative extra count must not take a rare component's divisor to zero or below.
        counts = np.maximum(counts + extra, counts / 2)
        spread = np.where(counts > 1e-300, scatter / counts.clip(1e-300), self.covars_)
        floors = moments.floors()
        spread, raised = floored(
            spread, floors.min() if form == "spherical" else floors, self._matrices
        )
        if raised:
            log.warning(
                "a variance was raised to a floor: its component has too few distinct values"
            )
        return spread

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        return self._sampler(_random.generator(random_state))[0](state)

    def _sampler(self, generator: Any) -> Sampler:
        form, means, spread = self._gaussians()
        factors = normal_factors(fill_covars(spread, form, len(means), self.n_features))
        components = [_random.chooser(row) for row in self.weights_]

        def draw(state: int) -> Any:
            at = state * self.n_mix + components[state](generator.random())
            return generator.standard_normal(self.n_features) @ factors[at] + means[at]

        return draw, lambda draws, _: draws
