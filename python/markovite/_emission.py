"""Emission families: P(observation | state)."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import Floats, Immutable, frozen, numbers, whole

_Family = TypeVar("_Family", bound="Emission")
_ZERO_INFLATED = "zero-inflated-"


class Emission(Immutable):
    """Any family, from its name and its keys in the model file, which read back as attributes.

    A family is checked when it is made, and never changes.
    """

    _core: _native.Emission
    _name: ClassVar[str]
    _classes: ClassVar[dict[str, type["Emission"]]] = {}

    def __init__(self, family: str, **keys: Any) -> None:
        self._build(family, **keys)

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name:
            cls._name, cls._classes[name] = name, cls

    def _build(self, family: str | None = None, **keys: Any) -> None:
        keys = {key: value for key, value in keys.items() if value is not None}
        if isinstance(keys.get("given"), str):
            keys["given"] = [keys["given"]]
        family = family or (_ZERO_INFLATED if "zero_probs" in keys else "") + self._name
        vars(self)["_core"] = _native.Emission(family, keys)

    @property
    def family(self) -> str:
        """The name that the model file and `emission=` use."""
        return self._core.name

    def cdf(self, values: ArrayLike, column: int = 0) -> Floats:
        """P(`column` is at most each of `values` | state), with the states on the last axis."""
        return self._core.cdf(values, whole("column", column, 0))

    def mean(self) -> Floats:
        """Each state's mean of each column: states x columns."""
        return self._core.mean()

    def replace(self: _Family, **changes: Any) -> _Family:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**(self._arguments() | changes))

    def _arguments(self) -> dict[str, Any]:
        return ({"family": self.family} if type(self) is Emission else {}) | self._keys

    @cached_property
    def _keys(self) -> dict[str, Any]:
        keys = self._core.describe()
        keys |= {key: int(keys[key]) for key in keys.keys() & {"trials", "lags"}}
        return {
            key: frozen(value) if isinstance(value, np.ndarray) else value
            for key, value in keys.items()
        }

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._keys:
            raise AttributeError(f"this {type(self).__name__} has no attribute {name!r}")
        return self._keys[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._keys]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Emission) and self._core == other._core

    def __hash__(self) -> int:
        return hash((self.family, self._core.parameters))

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments()

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        type(self).__init__(self, **arguments)

    def __repr__(self) -> str:
        given = {name: value for name, value in self._arguments().items() if value is not None}
        return call_text(type(self).__name__, given)


class Categorical(Emission, name="categorical"):
    """One symbol a step.

    Args:
        probs: States x symbols; each row sums to 1.
        symbols: The symbols' names, such as `"ACGT"`, `["walk", "shop"]` or `range(1, 7)`.
    """

    probs: Floats

    def __init__(self, probs: ArrayLike, symbols: Iterable[str | int] | None = None) -> None:
        names = None if symbols is None else [str(symbol) for symbol in symbols]
        self._build(probs=numbers("probs", probs), symbols=names)

    @property
    def symbols(self) -> tuple[str, ...] | None:
        """The symbols' names, if they have any."""
        return self._keys.get("symbols")

    def _arguments(self) -> dict[str, Any]:
        return {"probs": self.probs, "symbols": self.symbols}


class Gaussian(Emission, name="gaussian"):
    """Real numbers. Give either `variances` or `covariances`; the shape names the form.

    Args:
        means: States x columns, or a vector if there is one column.
        variances: States x columns (diagonal), or one for each state (spherical).
        covariances: States x columns x columns (full), or one matrix for all states (tied).
    """

    means: Floats

    def __init__(
        self,
        means: ArrayLike,
        variances: ArrayLike | None = None,
        *,
        covariances: ArrayLike | None = None,
    ) -> None:
        if (variances is None) == (covariances is None):
            raise TypeError("give either variances or covariances")
        centres = numbers("means", means)
        if variances is None:
            spread = numbers("covariances", covariances)
            key = "covariance" if spread.ndim == 2 else "covariances"
        else:
            spread, key = numbers("variances", variances), "variances"
            spread = spread[:, None] if centres.ndim == spread.ndim == 1 else spread
        self._build(None, means=centres, **{key: spread})

    @property
    def covariance(self) -> str:
        """The form of the spread: `diagonal`, `spherical`, `full` or `tied`."""
        return "diagonal" if self._core.kind == "diag" else self._core.kind

    @property
    def _spread(self) -> Any:
        return next(value for key, value in self._keys.items() if key != "means")

    @cached_property
    def variances(self) -> Floats:
        """States x columns, whatever the form."""
        spread = self._spread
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
            return np.broadcast_to(self._spread, (states, width, width))
        return frozen(self.variances[:, :, None] * np.eye(width))

    def replace(self, **changes: Any) -> "Gaussian":
        """A copy with new `means`, or with new `variances` or `covariances`, or both."""
        respread = changes.keys() & {"variances", "covariances"}
        return Gaussian(**(({"means": self.means} if respread else self._arguments()) | changes))

    def _arguments(self) -> dict[str, Any]:
        name = "covariances" if self.covariance in ("full", "tied") else "variances"
        return {"means": self.means, name: self._spread}


class Mixture(Emission, name="mixture"):
    """Real numbers, from several Gaussians in each state.

    Args:
        weights: States x components; each row sums to 1.
        components: A `Gaussian` with a state for each of those entries, row by row.
    """

    weights: Floats

    def __init__(self, weights: ArrayLike, components: Gaussian) -> None:
        if not isinstance(components, Gaussian):
            raise TypeError(f"components: expected a Gaussian, found {type(components).__name__}")
        self._build(weights=numbers("weights", weights), **components._keys)

    @cached_property
    def components(self) -> Gaussian:
        """All of the components, state by state."""
        keys = {key: value for key, value in self._keys.items() if key != "weights"}
        gaussian: Gaussian = wrap(_native.Emission("gaussian", keys))
        return gaussian

    def _arguments(self) -> dict[str, Any]:
        return {"weights": self.weights, "components": self.components}


class Poisson(Emission, name="poisson"):
    """Counts. With any of the keywords, there is one column of them.

    Args:
        rates: States x columns, or a vector if there is one column.
        exposure: What every step's rate is multiplied by.
        given: `"exposure"`, if each step has its own in a second column.
        zero_probs: Each state's probability of an extra zero.
    """

    rates: Floats

    def __init__(
        self,
        rates: ArrayLike,
        *,
        exposure: float | None = None,
        given: Iterable[str] | None = None,
        zero_probs: ArrayLike | None = None,
    ) -> None:
        rates = numbers("rates", rates)
        self._build(rates=rates, exposure=exposure, given=given, zero_probs=zero_probs)


class Multinomial(Emission, name="multinomial"):
    """Counts of several outcomes, a column for each, given their total.

    Args:
        probs: States x outcomes; each row sums to 1.
        trials: The total of each sampled row.
    """

    probs: Floats
    trials: int

    def __init__(self, probs: ArrayLike, trials: int = 1) -> None:
        self._build(probs=numbers("probs", probs), trials=trials)


class Product(Emission, name="product"):
    """Several evidence variables a step, independent of one another given the state.

    Args:
        parts: Families with the same number of states, which take the columns in order.
    """

    def __init__(self, parts: Iterable[Emission]) -> None:
        parts = list(parts)
        for at, part in enumerate(parts):
            if not isinstance(part, Emission):
                raise TypeError(f"parts[{at}]: expected a family, found {type(part).__name__}")
        vars(self)["_core"] = _native.Emission.product([part._core for part in parts])

    @cached_property
    def parts(self) -> list[Any]:
        """The families, in the order of their columns."""
        return [wrap(part) for part in self._keys["parts"]]

    def _arguments(self) -> dict[str, Any]:
        return {"parts": self.parts}


def wrap(core: _native.Emission) -> Any:
    """The family that presents `core`."""
    import markovite._laws  # noqa: F401  # Its classes enter themselves in the table.

    emission = object.__new__(
        Emission._classes.get(core.name.removeprefix(_ZERO_INFLATED), Emission)
    )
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
