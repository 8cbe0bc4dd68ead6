"""hmmlearn's forms of covariance, and the defaults that go with them."""

from typing import Any

import numpy as np

from markovite._arrays import Floats

COVARIANCE_TYPES = frozenset({"spherical", "diag", "full", "tied"})


def check_form(form: str) -> str:
    if form not in COVARIANCE_TYPES:
        raise ValueError(f"covariance_type: {form!r} is not diag, spherical, full or tied")
    return form


def covariance_scalars(form: str, count: int, width: int) -> int:
    """The free values in the covariances of `count` Gaussians."""
    triangle = width * (width + 1) // 2
    return {"spherical": count, "diag": count * width, "full": count * triangle, "tied": triangle}[
        check_form(form)
    ]


def one_each(variances: Any) -> Any:
    """A spherical variance for each state. hmmlearn's fits repeat it for each column."""
    variances = np.asarray(variances)
    if variances.ndim < 2 or variances.size == 0:
        return variances
    rows = variances.reshape(len(variances), -1)
    first = rows[:, 0].copy()
    if rows.tobytes() != first.repeat(rows.shape[1]).tobytes():
        raise ValueError("covars_: a spherical state has one variance for all of its columns")
    return first


def normal_factors(covariances: Any) -> Floats:
    """What NumPy's `multivariate_normal` multiplies its standard normal draws by."""
    _, values, vectors = np.linalg.svd(covariances)
    return np.asarray(np.sqrt(values)[..., None] * vectors)


def widened(means: Floats, spread: Floats, form: str) -> Floats:
    """Starting covariances that reach towards the other states, so that EM can still move them."""
    between = 0.1 * means.var(0)
    extra = (
        between if form == "diag" else between.mean() if form == "spherical" else np.diag(between)
    )
    return np.asarray(spread + extra)


def unit_shares(X: Any) -> Floats:
    """How much of a default prior on its variance each column can bear: all, unless in small units.

    hmmlearn's defaults are absolute, and outweigh data such as daily returns. They are kept for a
    column whose variance is at least 0.05, and fade with the square of the variance below that.
    """
    rows = np.asarray(X[:: max(len(X) // 2000, 1)], float)
    with np.errstate(all="ignore"):
        deviations = rows - rows.sum(0) / len(rows)
        variances = (deviations * deviations).sum(0) / len(rows)
    return np.array([min(v / 0.05, 1) ** 2 if v > 0 else 1.0 for v in variances.tolist()])
