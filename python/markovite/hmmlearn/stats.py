"""Densities as tables, for subclasses."""

from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats

__all__ = ["log_multivariate_normal_density"]


def log_multivariate_normal_density(
    X: Any, means: Any, covars: Any, covariance_type: str = "diag"
) -> Floats:
    """The log-density of each row of `X` under each normal distribution: rows x distributions."""
    if covariance_type == "spherical" and np.ndim(covars) == 2:
        covariance_type, covars = "diag", np.broadcast_to(covars, np.shape(means))
    return _native.log_densities((covariance_type, means, covars), X)
