"""KL(q || p), under the names by which subclasses reach into hmmlearn for their bounds."""

from typing import Any

import numpy as np

from markovite import _native


def kl_dirichlet(q: Any, p: Any) -> float:
    return _native.dirichlet_terms(p, q)[1]


def kl_wishart_distribution(dof_q: Any, scale_q: Any, dof_p: Any, scale_p: Any) -> float:
    """Each scale is the inverse of the Wishart distribution's matrix."""
    alike = [1.0], [1.0], np.zeros(len(scale_q)), 1.0
    q, p = (*alike, dof_q, scale_q), (*alike, dof_p, scale_p)
    found, rounding = (_native.Beliefs("full", prior, q).normal_terms()[1] for prior in (p, q))
    return found - rounding
