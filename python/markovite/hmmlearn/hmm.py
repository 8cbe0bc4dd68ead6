"""The estimators that EM fits. `base.BaseHMM` describes the parameters that they share."""

from markovite.hmmlearn._categorical import CategoricalHMM
from markovite.hmmlearn._counts import MultinomialHMM, PoissonHMM
from markovite.hmmlearn._covariances import COVARIANCE_TYPES
from markovite.hmmlearn._gaussian import GaussianHMM
from markovite.hmmlearn._mixture import GMMHMM
from markovite.hmmlearn.base import BaseHMM

__all__ = [
    "COVARIANCE_TYPES",
    "GMMHMM",
    "BaseHMM",
    "CategoricalHMM",
    "GaussianHMM",
    "MultinomialHMM",
    "PoissonHMM",
]

# Pickles name this module, which stays when the private ones move.
for _estimator in CategoricalHMM, GaussianHMM, GMMHMM, MultinomialHMM, PoissonHMM:
    _estimator.__module__ = __name__
