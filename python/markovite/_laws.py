"""Families of one column. Each parameter is a vector with a number for each state.

`zero_probs` adds extra zeros. `trials` or `exposure` is that of every step; with `given="trials"`
or `given="exposure"` each step has its own in a second column, and that one is for sampling.
"""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from markovite._arrays import Floats
from markovite._emission import Emission


class StudentT(Emission, name="student-t"):
    """Real numbers with heavy tails: location + scale x Student's t."""

    locations: Floats
    scales: Floats
    degrees: Floats

    def __init__(self, locations: ArrayLike, scales: ArrayLike, degrees: ArrayLike) -> None:
        self._build(locations=locations, scales=scales, degrees=degrees)


class Gamma(Emission, name="gamma"):
    """Positive numbers, with mean shape x scale."""

    shapes: Floats
    scales: Floats

    def __init__(
        self, shapes: ArrayLike, scales: ArrayLike, *, zero_probs: ArrayLike | None = None
    ) -> None:
        self._build(shapes=shapes, scales=scales, zero_probs=zero_probs)


class LogNormal(Emission, name="log-normal"):
    """Positive numbers whose logarithms are normal."""

    log_means: Floats
    log_deviations: Floats

    def __init__(
        self,
        log_means: ArrayLike,
        log_deviations: ArrayLike,
        *,
        zero_probs: ArrayLike | None = None,
    ) -> None:
        self._build(log_means=log_means, log_deviations=log_deviations, zero_probs=zero_probs)


class Exponential(Emission, name="exponential"):
    """Waiting times, with mean 1 / rate."""

    rates: Floats

    def __init__(self, rates: ArrayLike, *, zero_probs: ArrayLike | None = None) -> None:
        self._build(rates=rates, zero_probs=zero_probs)


class Beta(Emission, name="beta"):
    """Fractions, with mean alpha / (alpha + beta)."""

    alphas: Floats
    betas: Floats

    def __init__(
        self, alphas: ArrayLike, betas: ArrayLike, *, zero_probs: ArrayLike | None = None
    ) -> None:
        self._build(alphas=alphas, betas=betas, zero_probs=zero_probs)


class VonMises(Emission, name="von-mises"):
    """Angles in radians, in a bell around a direction."""

    directions: Floats
    concentrations: Floats

    def __init__(self, directions: ArrayLike, concentrations: ArrayLike) -> None:
        self._build(directions=directions, concentrations=concentrations)


class Bernoulli(Emission, name="bernoulli"):
    """0 or 1."""

    probs: Floats

    def __init__(self, probs: ArrayLike) -> None:
        self._build(probs=probs)


class Binomial(Emission, name="binomial"):
    """Successes out of some trials."""

    probs: Floats

    def __init__(
        self,
        probs: ArrayLike,
        trials: int | None = None,
        *,
        given: Iterable[str] | None = None,
        zero_probs: ArrayLike | None = None,
    ) -> None:
        self._build(probs=probs, trials=trials, given=given, zero_probs=zero_probs)


class BetaBinomial(Emission, name="beta-binomial"):
    """Successes out of some trials, whose probability is drawn from a beta at each step."""

    alphas: Floats
    betas: Floats

    def __init__(
        self,
        alphas: ArrayLike,
        betas: ArrayLike,
        trials: int | None = None,
        *,
        given: Iterable[str] | None = None,
        zero_probs: ArrayLike | None = None,
    ) -> None:
        self._build(alphas=alphas, betas=betas, trials=trials, given=given, zero_probs=zero_probs)


class NegativeBinomial(Emission, name="negative-binomial"):
    """Counts whose variance is mean + mean² / size."""

    means: Floats
    sizes: Floats

    def __init__(
        self,
        means: ArrayLike,
        sizes: ArrayLike,
        *,
        exposure: float | None = None,
        given: Iterable[str] | None = None,
        zero_probs: ArrayLike | None = None,
    ) -> None:
        self._build(means=means, sizes=sizes, exposure=exposure, given=given, zero_probs=zero_probs)


class GaussianRegression(Emission, name="gaussian-regression"):
    """A number whose mean is an intercept + slopes x (the covariates, then its earlier values).

    Args:
        slopes: States x (covariates + lags). The covariates are the data's later columns.
        lags: How many of the slopes are on earlier values, the latest first.
        usual: A value of each covariate and lag, with which to sample; 0 by default.
    """

    intercepts: Floats
    slopes: Floats
    variances: Floats

    def __init__(
        self,
        intercepts: ArrayLike,
        slopes: ArrayLike,
        variances: ArrayLike,
        *,
        lags: int | None = None,
        usual: ArrayLike | None = None,
    ) -> None:
        self._build(
            intercepts=intercepts, slopes=slopes, variances=variances, lags=lags, usual=usual
        )


class PoissonRegression(Emission, name="poisson-regression"):
    """A count whose rate is exp(intercept + slopes x covariates).

    Args:
        slopes: States x covariates. The covariates are the data's later columns.
        given: `"exposure"`, if that is in the second column, before the covariates.
        usual: A value of each later column, with which to sample.
    """

    intercepts: Floats
    slopes: Floats

    def __init__(
        self,
        intercepts: ArrayLike,
        slopes: ArrayLike,
        *,
        given: Iterable[str] | None = None,
        usual: ArrayLike | None = None,
    ) -> None:
        self._build(intercepts=intercepts, slopes=slopes, given=given, usual=usual)
