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
    from markovite import infer, mdp, plan
    from markovite._answers import Estimate, Forecast, Uncertainty
    from markovite._classifier import Classifier
    from markovite._emission import (
        Categorical,
        Emission,
        Gaussian,
        Mixture,
        Multinomial,
        Poisson,
        Product,
    )
    from markovite._errors import FitInterrupted, FitWarning, ImpossibleDataError
    from markovite._fit import fit
    from markovite._laws import (
        Bernoulli,
        Beta,
        BetaBinomial,
        Binomial,
        Exponential,
        Gamma,
        GaussianRegression,
        LogNormal,
        NegativeBinomial,
        PoissonRegression,
        StudentT,
        VonMises,
    )
    from markovite._model import HMM, load
    from markovite._native import __version__
    from markovite._online import OnlineEM
    from markovite._own import Law
    from markovite._results import Decoded, FitReport, Sample, Statistics
    from markovite._streams import Filter, FixedLag, OnlineViterbi

__all__ = [
    "HMM",
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "Classifier",
    "Decoded",
    "Emission",
    "Estimate",
    "Exponential",
    "Filter",
    "FitInterrupted",
    "FitReport",
    "FitWarning",
    "FixedLag",
    "Forecast",
    "Gamma",
    "Gaussian",
    "GaussianRegression",
    "ImpossibleDataError",
    "Law",
    "LogNormal",
    "Mixture",
    "Multinomial",
    "NegativeBinomial",
    "OnlineEM",
    "OnlineViterbi",
    "Poisson",
    "PoissonRegression",
    "Product",
    "Sample",
    "Statistics",
    "StudentT",
    "Uncertainty",
    "VonMises",
    "__version__",
    "fit",
    "infer",
    "load",
    "mdp",
    "plan",
]

# Names load on first use, so that the command starts without NumPy.
_SUBMODULES = {"hmmlearn", "infer", "mdp", "plan"}
_HOMES = {
    "HMM": "_model",
    "Categorical": "_emission",
    "Emission": "_emission",
    "Mixture": "_emission",
    "Multinomial": "_emission",
    "Product": "_emission",
    "Bernoulli": "_laws",
    "Beta": "_laws",
    "BetaBinomial": "_laws",
    "Binomial": "_laws",
    "Exponential": "_laws",
    "Gamma": "_laws",
    "GaussianRegression": "_laws",
    "PoissonRegression": "_laws",
    "Law": "_own",
    "LogNormal": "_laws",
    "NegativeBinomial": "_laws",
    "StudentT": "_laws",
    "VonMises": "_laws",
    "Classifier": "_classifier",
    "Decoded": "_results",
    "Estimate": "_answers",
    "Forecast": "_answers",
    "Uncertainty": "_answers",
    "Filter": "_streams",
    "FixedLag": "_streams",
    "OnlineViterbi": "_streams",
    "OnlineEM": "_online",
    "Statistics": "_results",
    "FitInterrupted": "_errors",
    "FitReport": "_results",
    "FitWarning": "_errors",
    "Gaussian": "_emission",
    "ImpossibleDataError": "_errors",
    "Poisson": "_emission",
    "Sample": "_results",
    "__version__": "_native",
    "fit": "_fit",
    "load": "_model",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"markovite.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'markovite' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"markovite.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return sorted({*_HOMES, *_SUBMODULES})
