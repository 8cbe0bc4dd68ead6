"""Small array helpers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

__all__ = ["fill_covars", "log_normalize", "normalize"]


def normalize(a: NDArray[Any], axis: int | None = None) -> None:
    """Scales `a` in place to sum to 1 along `axis`. What sums to 0 is left alone."""
    totals = a.sum(axis, keepdims=True)
    np.divide(a, totals, out=a, where=totals != 0)


def log_normalize(a: NDArray[Any], axis: int | None = None) -> None:
    """Shifts `a` in place so that its exponential sums to 1 along `axis`."""
    if axis is not None and a.shape[axis] == 1:
        # A lone entry has all the probability, even if it is minus infinity.
        a.fill(0)
        return
    with np.errstate(under="ignore"):
        a -= logsumexp(a, axis, keepdims=True)


def fill_covars(
    covars: Any, covariance_type: str = "full", n_components: int = 1, n_features: int = 1
) -> Any:
    """Covariances in any form, as a matrix for each state."""
    covars = np.asarray(covars)
    if covariance_type == "full":
        return covars
    if covariance_type == "tied":
        return np.repeat(covars[None], n_components, axis=0)
    if covariance_type == "diag":
        return covars[:, :, None] * np.eye(covars.shape[1], dtype=covars.dtype)
    if covariance_type == "spherical":
        return covars.reshape(len(covars), -1, 1) * np.eye(n_features)
    raise ValueError(f"covariance_type: {covariance_type!r} is not diag, spherical, full or tied")
