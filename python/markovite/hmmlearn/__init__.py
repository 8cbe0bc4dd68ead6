"""hmmlearn 0.3.3's interface, on Markovite's kernels.

    from markovite.hmmlearn import hmm

Like hmmlearn, it needs scikit-learn and SciPy: `pip install markovite[hmmlearn]`.
"""

import sys
from importlib import import_module

__all__ = ["install"]
__version__ = "0.3.3"

_MODULES = ("_hmmc", "_kl_divergence", "base", "hmm", "stats", "utils", "vhmm")


def install() -> None:
    """Makes `import hmmlearn` resolve to this package, for the rest of this process.

    Call it before loading a pickle that hmmlearn wrote, or importing a library that uses hmmlearn.
    """
    sys.modules["hmmlearn"] = sys.modules[__name__]
    for name in _MODULES:
        sys.modules[f"hmmlearn.{name}"] = import_module(f"{__name__}.{name}")
