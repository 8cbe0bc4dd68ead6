"""Hidden Markov models: fast, exact inference and fitting.

>>> import markovite as mk
>>> chain = [0.5, 0.5], [[0.7, 0.3], [0.3, 0.7]]
>>> weather = mk.HMM(*chain, mk.Categorical([[0.9, 0.1], [0.2, 0.8]], symbols="yn"))
>>> weather.decode("yynyy").path.tolist()
[0, 0, 1, 0, 0]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markovite import hmmlearn as hmmlearn
    from markovite import infer as infer
    from markovite import mdp as mdp
    from markovite import plan as plan
    from markovite._native import __version__ as __version__
    from markovite._public import *  # noqa: F403

_SUBMODULES = ("hmmlearn", "infer", "mdp", "plan")

if not TYPE_CHECKING:
    # Names load on first use, so that the command starts without NumPy.
    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"markovite.{name}")
        if name == "__version__":
            return import_module("markovite._native").__version__
        if name == "__all__" or not name.startswith("_"):
            public = import_module("markovite._public")
            if name == "__all__" or name in public.__all__:
                globals()[name] = value = getattr(public, name)
                return value
        is_estimator = name == "hmm" or name.endswith("HMM")
        hint = "; for hmmlearn's classes: from markovite.hmmlearn import hmm" * is_estimator
        raise AttributeError(f"module 'markovite' has no attribute {name!r}{hint}")


def __dir__() -> list[str]:
    return sorted([*import_module("markovite._public").__all__, *_SUBMODULES, "__version__"])
