"""From the same parameters, the drop-in gives hmmlearn's numbers."""

import numpy as np
import pytest
from hmmlearn import hmm as theirs
from numpy.testing import assert_allclose

from markovite.hmmlearn import hmm as ours


def gaussian(module):
    model = module.GaussianHMM(2, init_params="", n_iter=3, covars_prior=1e-2)
    model.means_, model.covars_ = np.array([[1.0], [3.0]]), np.array([[1.0], [2.0]])
    return model


def categorical(module):
    model = module.CategoricalHMM(2, init_params="", n_iter=3)
    model.emissionprob_ = np.array([[0.1, 0.2, 0.3, 0.4], [0.5, 0.25, 0.15, 0.1]])
    return model


def poisson(module):
    model = module.PoissonHMM(2, init_params="", n_iter=3)
    model.lambdas_ = np.array([[1.0], [2.5]])
    return model


@pytest.mark.parametrize("build", [gaussian, categorical, poisson])
def test_same_numbers(build):
    data = np.random.default_rng(0).integers(0, 4, (300, 1)), [100, 200]
    mine, peer = build(ours), build(theirs)
    for model in mine, peer:
        model.startprob_, model.transmat_ = np.array([0.6, 0.4]), np.array([[0.9, 0.1], [0.2, 0.8]])
        model.fit(*data)
    assert_allclose(mine.monitor_.history, peer.monitor_.history, rtol=1e-10)
    assert_allclose(mine.score(*data), peer.score(*data), rtol=1e-10)
    assert_allclose(mine.decode(*data)[0], peer.decode(*data)[0], rtol=1e-10)
    assert_allclose(mine.predict_proba(*data), peer.predict_proba(*data), atol=1e-9)
