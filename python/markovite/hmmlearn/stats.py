"""Densities as tables, for subclasses. The built-in estimators compute theirs in the kernels."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from markovite._arrays import Floats
from markovite.hmmlearn.utils import fill_covars

__all__ = ["log_multivariate_normal_density"]


def log_multivariate_normal_density(
    X: Any, means: Any, covars: Any, covariance_type: str = "diag"
) -> Floats:
    """The log-density of each row of `X` under each normal distribution: rows x distributions."""
    X, means = np.asarray(X, float), np.asarray(means, float)
    count, width = means.shape
    if X.shape[1:] != (width,):
        raise ValueError(f"X: expected {width} columns, found shape {X.shape}")
    matrices = fill_covars(covars, covariance_type, count, width)
    try:
        roots = np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        raise ValueError("covars: they must be symmetric and positive definite") from None
    logs = np.empty((count, len(X)))
    columns = np.ascontiguousarray(X.T)
    with np.errstate(over="ignore", under="ignore"):
        for out, mean, root in zip(logs, means, roots, strict=True):
            white = columns - mean[:, None]
            if covariance_type in ("full", "tied"):
                white = solve_triangular(root, np.eye(width), lower=True) @ white
            else:
                white /= root.diagonal()[:, None]
            np.einsum("it,it->t", white, white, out=out)
            out += 2 * np.log(root.diagonal()).sum() + width * np.log(2 * np.pi)
    logs *= -0.5
    return logs.T
