import os
from pathlib import Path

import numpy as np
import pytest

import markovite as mk

STICKY = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]


@pytest.fixture
def reference_data():
    """The folder of real data sets, which are not ours to ship."""
    folder = os.environ.get("MARKOVITE_REFERENCE_DATA")
    if not folder:
        pytest.skip("MARKOVITE_REFERENCE_DATA is not set")
    return Path(folder, "data")


@pytest.fixture
def urns():
    transitions = [[0.1, 0.4, 0.5], [0.6, 0.2, 0.2], [0.3, 0.4, 0.3]]
    colours = mk.Categorical([[0.3, 0.5, 0.2], [0.1, 0.4, 0.5], [0.6, 0.1, 0.3]], "RGB")
    return mk.HMM(np.full(3, 1 / 3), transitions, colours, states=["U1", "U2", "U3"])


@pytest.fixture
def levels():
    """Two Gaussian states, at 0 and 10."""
    return mk.HMM(*STICKY, mk.Gaussian([0, 10], [1, 1]))


@pytest.fixture
def coins():
    """Two categorical states that never emit symbol 2."""
    return mk.HMM(*STICKY, mk.Categorical([[0.7, 0.3, 0], [0.2, 0.8, 0]]))


@pytest.fixture
def wave():
    """Twenty steps around 0, then twenty around 10, each with variance 0.5."""
    return np.array([-1.0, 0, 1, 0] * 5 + [9, 10, 11, 10] * 5)
