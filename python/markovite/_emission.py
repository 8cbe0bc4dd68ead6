"""Emission families: P(observation | state)."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import Floats, Immutable, frozen, numbers

_Family = TypeVar("_Family", bound="Emission")


class Emission(Immutable):
    """What every family has. A family is checked when it is made, and never changes."""

    _core: _native.Emission

    def replace(self: _Family, **changes: Any) -> _Family:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**(self._arguments() | changes))

    def _arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    @cached_property
    def _arrays(self) -> tuple[Floats, Any]:
        table, spread = self._core.arrays()
        return frozen(table), None if spread is None else frozen(spread)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Emission) and self._core == other._core

    def __hash__(self) -> int:
        return hash((self._core.kind, self._core.parameters))

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments()

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        type(self).__init__(self, **arguments)

    def __repr__(self) -> str:
        given = {name: value for name, value in self._arguments().items() if value is not None}
        return call_text(type(self).__name__, given)


class Categorical(Emission):
    """One symbol a step.

    Args:
        probs: States x symbols; each row sums to 1.
        symbols: The symbols' names, such as `"ACGT"`, `["walk", "shop"]` or `range(1, 7)`.
    """

    def __init__(self, probs: ArrayLike, symbols: Iterable[str | int] | None = None) -> None:
        names = None if symbols is None else [str(symbol) for symbol in symbols]
        vars(self)["_core"] = _native.Emission("categorical", probs, None, names)

    @property
    def probs(self) -> Floats:
        """States x symbols."""
        return self._arrays[0]

    @cached_property
    def symbols(self) -> tuple[str, ...] | None:
        """The symbols' names, if they have any."""
        names = self._core.symbols
        return None if names is None else tuple(names)

    def _arguments(self) -> dict[str, Any]:
        return {"probs": self.probs, "symbols": self.symbols}


class Gaussian(Emission):
    """Real numbers. Give either `variances` or `covariances`; the shape names the form.

    Args:
        means: States x columns, or a vector if there is one column.
        variances: States x columns (diagonal), or one for each state (spherical).
        covariances: States x columns x columns (full), or one matrix for all states (tied).
    """

    def __init__(
        self,
        means: ArrayLike,
        variances: ArrayLike | None = None,
        *,
        covariances: ArrayLike | None = None,
    ) -> None:
        if (variances is None) == (covariances is None):
            raise TypeError("give either variances or covariances")
        one_column = numbers("means", means).ndim == 1
        if variances is None:
            spread = numbers("covariances", covariances)
            kind = "tied" if spread.ndim == 2 else "full"
        else:
            spread = (
                _table("variances", variances) if one_column else numbers("variances", variances)
            )
            kind = "spherical" if spread.ndim == 1 else "diag"
        vars(self)["_core"] = _native.Emission(kind, _table("means", means), spread)

    @property
    def means(self) -> Floats:
        """States x columns."""
        return self._arrays[0]

    @property
    def covariance(self) -> str:
        """The form of the spread: `diagonal`, `spherical`, `full` or `tied`."""
        return "diagonal" if self._core.kind == "diag" else self._core.kind

    @cached_property
    def variances(self) -> Floats:
        """States x columns, whatever the form."""
        spread = self._arrays[1]
        if self.covariance in ("full", "tied"):
            spread = np.diagonal(spread, axis1=-2, axis2=-1)
        elif self.covariance == "spherical":
            spread = spread[:, None]
        return np.broadcast_to(spread, self.means.shape)

    @cached_property
    def covariances(self) -> Floats:
        """States x columns x columns, whatever the form."""
        states, width = self.means.shape
        if self.covariance in ("full", "tied"):
            return np.broadcast_to(self._arrays[1], (states, width, width))
        return frozen(self.variances[:, :, None] * np.eye(width))

    def replace(self, **changes: Any) -> "Gaussian":
        """A copy with new `means`, or with new `variances` or `covariances`, or both."""
        respread = changes.keys() & {"variances", "covariances"}
        return Gaussian(**(({"means": self.means} if respread else self._arguments()) | changes))

    def _arguments(self) -> dict[str, Any]:
        name = "covariances" if self.covariance in ("full", "tied") else "variances"
        return {"means": self.means, name: self._arrays[1]}


class Poisson(Emission):
    """Counts.

    Args:
        rates: States x columns, or a vector if there is one column.
    """

    def __init__(self, rates: ArrayLike) -> None:
        vars(self)["_core"] = _native.Emission("poisson", _table("rates", rates))

    @property
    def rates(self) -> Floats:
        """States x columns."""
        return self._arrays[0]

    def _arguments(self) -> dict[str, Any]:
        return {"rates": self.rates}


def wrap(core: _native.Emission) -> Any:
    """The family that presents `core`."""
    family = {"categorical": Categorical, "poisson": Poisson}.get(core.kind, Gaussian)
    emission: Emission = object.__new__(family)
    vars(emission)["_core"] = core
    return emission


def call_text(name: str, arguments: dict[str, Any]) -> str:
    """A constructor's call, an argument a line, with long arrays and lists cut short."""

    def text(value: Any) -> str:
        if isinstance(value, np.ndarray | tuple):
            return np.array2string(np.asarray(value), separator=", ", precision=6, threshold=200)
        return repr(value)

    lines = []
    for key, value in arguments.items():
        indent = 4 if isinstance(value, Emission) else 5 + len(key)
        lines.append(f"    {key}=" + text(value).replace("\n", "\n" + " " * indent) + ",\n")
    return f"{name}(\n{''.join(lines)})"


def _table(name: str, values: ArrayLike) -> Any:
    array = numbers(name, values)
    return array[:, None] if array.ndim == 1 else array
