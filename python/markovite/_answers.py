"""What a model tells beyond its states: forecasts, the long run, residuals, and uncertainty."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import Floats, numbers, whole
from markovite._data import Wanted
from markovite._errors import FitWarning
from markovite._frames import Frame, listed
from markovite._queries import steps_of

if TYPE_CHECKING:
    from markovite._model import HMM, Names


class Forecast(NamedTuple):
    """Tables with a row for each step ahead, sequence after sequence. A frame in gives frames."""

    states: Any
    """P(state | the sequence)."""
    mean: Any
    """A column for each of the emission's: NaN for symbols, and for those that are not modelled."""
    quantiles: dict[float, Any]
    """For each level, a table like `mean`."""
    symbols: dict[str, Any]
    """For each column of symbols, P(symbol | the sequence)."""


class Estimate(NamedTuple):
    """One parameter. Unless it is `estimated`, its error and its interval are NaN."""

    value: float
    standard_error: float
    low: float
    high: float
    standing: str
    """`estimated`, `boundary`, `undetermined` or `fixed`."""


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How sure the data is of a model's parameters."""

    estimates: dict[str, Estimate]
    """By name. `pandas.DataFrame.from_dict(estimates, "index")` makes them a frame."""
    covariance: Floats = field(repr=False)
    """In the same order, with zeros for those that are not `estimated`."""

    def __str__(self) -> str:
        width = max(map(len, self.estimates))
        lines = [" " * width + "".join(f"{heading:>15}" for heading in Estimate._fields)]
        for name, (*figures, standing) in self.estimates.items():
            cells = "".join(" " * 15 if np.isnan(x) else f"{x:15.6g}" for x in np.array(figures))
            lines.append(f"{name:{width}}{cells}{standing:>15}")
        return "\n".join(lines)


class Answers:
    """These methods of `HMM` take `data` and its keywords as its other queries do."""

    _core: _native.Model
    if TYPE_CHECKING:

        @property
        def _wanted(self) -> Wanted: ...
        @classmethod
        def _wrap(cls, core: _native.Model) -> "HMM": ...

    def forecast(
        self,
        data: Any,
        steps: int,
        lengths: ArrayLike | None = None,
        *,
        quantiles: Iterable[float] = (0.025, 0.5, 0.975),
        by: "Names" = None,
        columns: "Names" = None,
        threads: int | None = None,
    ) -> Forecast:
        """The states and the observations of the `steps` steps after each sequence.

        Covariates, trials and exposures keep the values of a sequence's last row.
        """
        steps, levels = whole("steps", steps, 1), [float(level) for level in quantiles]
        given, frame = self._given(data, lengths, by, columns, threads)
        states, predictions = _native.forecast(given, steps, levels)

        def table(values: Floats, names: Sequence[str]) -> Any:
            return frame.by_sequence(values, names, steps) if frame else values

        names = [name for name, _, _ in predictions]
        figures = np.full((1 + len(levels), len(states), len(names)), np.nan)
        symbols = {}
        for at, (name, alphabet, values) in enumerate(predictions):
            if alphabet:
                symbols[name] = table(values, alphabet)
            elif values is not None:
                figures[:, :, at] = values.T
        mean, *rest = (table(values, names) for values in figures)
        return Forecast(
            table(states, self._core.states()), mean, dict(zip(levels, rest, strict=True)), symbols
        )

    def stationary(self) -> Floats:
        """The share of the steps that each state takes in the long run, from the model's start."""
        return np.array(_native.stationary(self._core))

    def dwell_times(self) -> Floats:
        """The mean number of steps in a visit to each state: infinite if it is never left."""
        return np.array(_native.dwell_times(self._core))

    def residuals(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        seed: int | None = None,
        by: "Names" = None,
        columns: "Names" = None,
        threads: int | None = None,
    ) -> Any:
        """Pseudo-residuals, steps x columns: independent and standard normal if the model is right.

        A count or a symbol takes the middle of its range of probability, or with a `seed` a random
        point in it.
        """
        given, frame = self._given(data, lengths, by, columns, threads)
        seed = None if seed is None else whole("seed", seed, 0, 2**64 - 1)
        names, table = _native.residuals(given, seed)
        return frame.table(table, names) if frame else table

    def parameters(self) -> dict[str, float]:
        """Every number that a fit estimates, by a name such as `transitions[S0, S1]`."""
        return dict(_native.parameters(self._core))

    def with_values(self, values: Mapping[str, float] | ArrayLike) -> "HMM":
        """A copy with other values for all of `parameters()`, or for those that a mapping names."""
        if isinstance(values, Mapping):
            own = self.parameters()
            for name in values.keys() - own.keys():
                raise ValueError(f"values: {_native.unknown_name(str(name), list(own))}")
            values = list((own | dict(values)).values())
        return self._wrap(
            _native.with_values(self._core, numbers("values", values).ravel().tolist())
        )

    def gradient(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        by: "Names" = None,
        columns: "Names" = None,
        threads: int | None = None,
    ) -> dict[str, float]:
        """The exact derivative of the log-likelihood by each of `parameters()`.

        Within a distribution, only the differences between derivatives have a meaning.
        """
        slopes = _native.gradient(self._given(data, lengths, by, columns, threads)[0])
        return dict(zip(self.parameters(), slopes, strict=True))

    def uncertainty(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        level: float = 0.95,
        fixed: "Names" = None,
        tied: Iterable[Iterable[str]] = (),
        by: "Names" = None,
        columns: "Names" = None,
        threads: int | None = None,
    ) -> Uncertainty:
        """Standard errors and confidence intervals, for a model that was fitted to `data`.

        Args:
            level: How often an interval should hold the truth.
            fixed: The parameters, or whole arrays, that the fit did not estimate.
            tied: Groups of parameters that the fit kept equal.
        """
        given = self._given(data, lengths, by, columns, threads)[0]
        held = [] if fixed is None else listed(fixed)
        rows, covariance, doubts = _native.uncertainty(
            given, level, held, [listed(group) for group in tied]
        )
        for doubt in doubts:
            warnings.warn(doubt, FitWarning, stacklevel=2)
        return Uncertainty({name: Estimate(*row) for name, row in rows}, covariance)

    def _given(
        self, data: Any, lengths: Any, by: Any, columns: Any, threads: int | None
    ) -> tuple["_native._Applied", Frame | None]:
        values, lengths, frame = steps_of(self, data, lengths, by, columns)
        return (self._core, values, lengths, threads), frame
