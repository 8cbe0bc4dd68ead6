"""Hidden Markov models: fast, exact inference and fitting."""

from markovite._errors import ImpossibleDataError
from markovite._native import __version__

__all__ = ["ImpossibleDataError", "__version__"]
