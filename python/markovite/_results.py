"""What decoding, sampling and fitting return."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from markovite._arrays import Floats, Indices

if TYPE_CHECKING:
    from markovite._model import HMM


class Decoded(NamedTuple):
    """A path of states."""

    path: Any
    """A state's index for each step: an array, or a series if the data was a frame."""
    log_probability: float
    """The logarithm of the joint probability of the path and the data."""


class _Drawn(NamedTuple):
    observations: Any
    """A row for each step; for a categorical model, a symbol for each step."""
    states: Indices
    """The hidden state at each step."""


class Sample(_Drawn):
    """Sequences drawn from a model, end to end."""

    lengths: Indices
    """The steps of each sequence, which differ if the model has end probabilities."""


class Candidate(NamedTuple):
    """The best fit with one number of states."""

    states: int
    log_likelihood: float
    aic: float
    bic: float
    icl: float | None
    """BIC with the best path's joint probability for the likelihood; only for a range of counts."""
    held_out: float | None
    """The log-likelihood of the last rows under a fresh fit to the others; likewise."""


class Posterior(NamedTuple):
    """What a variational fit believes of the parameters, whose means the model holds."""

    lower_bound: float
    """A lower bound on the logarithm of the evidence, P(data)."""
    start: Floats
    """The concentrations of a Dirichlet distribution, as are the rows of the next two."""
    transitions: Floats
    symbols: Floats | None
    means_weight: Floats | None
    """How many observations each state's mean is worth."""
    scatter_weight: Floats | None
    """The degrees of freedom of each state's Wishart distribution."""


@dataclass(frozen=True, eq=False)
class FitReport:
    """How a fit went."""

    log_likelihood: float
    aic: float
    bic: float
    parameters: int
    """The number of free parameters."""
    iterations: int
    stopped: str
    """`converged`, `iteration limit` or `interrupted`."""
    warnings: list[str]
    """A sentence for each repair, such as a floored variance or an idle state."""
    candidates: list[Candidate] = field(repr=False)
    """Each number of states that was tried."""
    history: Floats = field(repr=False)
    """The log-likelihood before each round; in a variational fit, the lower bound."""
    posterior: Posterior | None = field(default=None, repr=False)

    @property
    def converged(self) -> bool:
        return self.stopped == "converged"


@dataclass(frozen=True, eq=False)
class Statistics:
    """An E-step's expected counts. Those of several parts of the data add up to the whole's."""

    model: "HMM" = field(repr=False)
    log_likelihood: float
    start: Floats
    """How often each state begins a sequence. In other forms, these are of the inner states."""
    visits: Floats
    transitions: Floats
    """How often each transition that can happen is taken, row by row."""
    emission: Floats
    """The family's own sums."""

    def __add__(self, other: "Statistics") -> "Statistics":
        if not isinstance(other, Statistics):
            return NotImplemented
        if other.model != self.model:
            raise ValueError("statistics of different models do not add")
        sums = (getattr(self, own.name) + getattr(other, own.name) for own in fields(self)[1:])
        return Statistics(self.model, *sums)
