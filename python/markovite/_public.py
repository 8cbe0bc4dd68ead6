"""The names that `markovite` gives out."""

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
    "fit",
    "load",
]
