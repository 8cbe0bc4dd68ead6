"""KL(q || p) for the variational bound. Leading axes are separate distributions."""

from typing import Any

import numpy as np
from scipy.special import digamma, gammaln


def expected_log(counts: Any) -> Any:
    """E[log p] under a Dirichlet distribution."""
    counts = np.asarray(counts, float)
    return digamma(counts) - digamma(counts.sum(-1, keepdims=True))


def kl_dirichlet(q: Any, p: Any) -> Any:
    def log_beta(counts: Any) -> Any:
        return gammaln(counts).sum(-1) - gammaln(np.sum(counts, -1))

    return log_beta(p) - log_beta(q) + (np.subtract(q, p) * expected_log(q)).sum(-1)


def halves(dof: Any, width: int) -> Any:
    """The arguments of the terms of the multivariate gamma function."""
    return (np.asarray(dof, float)[..., None] - np.arange(width)) / 2


def kl_wishart_distribution(dof_q: Any, scale_q: Any, dof_p: Any, scale_p: Any) -> Any:
    """Each scale is the inverse of the Wishart distribution's matrix."""
    ratio = np.linalg.solve(scale_q, scale_p)
    width = ratio.shape[-1]
    q, p = halves(dof_q, width), halves(dof_p, width)
    gammas = (gammaln(p) - gammaln(q) + (q - p) * digamma(q)).sum(-1)
    trace, log_determinant = np.trace(ratio, axis1=-2, axis2=-1), np.linalg.slogdet(ratio)[1]
    return gammas + (dof_q * (trace - width) - dof_p * log_determinant) / 2
