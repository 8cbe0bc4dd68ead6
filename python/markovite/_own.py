"""Families of a user's own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from markovite import _native
from markovite._arrays import Floats

_REQUIRED = ("log_density", "statistics", "estimate")


class Law:
    """The base of your own distribution of one number: `class Mine(Law, name="mine")`.

    That name then serves wherever a family's does. Each method takes the parameters in order after
    its first argument, all as arrays that broadcast. Three are required:

    - `log_density(x, ...)`.
    - `statistics(x, ...)`: a list of the terms whose means the M-step needs.
    - `estimate(means, ...)`: better parameters, from the weighted means of those terms.

    `cdf(x, ...)` and `mean(...)` serve forecasts and residuals, `quantile(share, ...)` sampling,
    and `gradient(means, ...)` standard errors.
    """

    parameters: ClassVar[Mapping[str, str]]
    """Each one's name, and `real`, `scale`, `shape`, `rate`, `probability` or `angle`."""
    support: ClassVar[str] = "reals"
    """Or `positive`, `non-negative`, `fractions`, `angles`, `binary` or `counts`."""

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is None:
            return
        if lacking := [part for part in ("parameters", *_REQUIRED) if not hasattr(cls, part)]:
            raise TypeError(f"{cls.__name__} needs {' and '.join(lacking)}")
        call = partial(_call, cls())
        _rehearse(call, len(cls.parameters))
        _native.register_law(name, list(cls.parameters.items()), cls.support, call)


def _rehearse(call: Callable[..., Floats], count: int) -> None:
    """Calls the required methods here, where a slip in them can raise its own exception."""
    states, x = np.full(2 * count, 0.5), np.ones(3)
    call("log_density", [states, x])
    means = call("statistics", [states, x, np.full(6, 1 / 3)])[0]
    if (found := call("estimate", [states[:count], means]).size) != count:
        raise TypeError(f"estimate must return {count} parameters, not {found}")


def _call(law: Any, method: str, arrays: Sequence[Floats]) -> Floats:
    """One method's result, with a row for each state whose parameters are in the first array."""
    if not hasattr(law, method):
        return np.empty(0)
    states = arrays[0].reshape(-1, len(law.parameters))
    with np.errstate(all="ignore"):
        if method in ("estimate", "gradient", "mean"):
            return np.asarray(getattr(law, method)(*arrays[1:], *states[0]), float)
        result = getattr(law, method)(arrays[1], *states.T[:, :, None])
        shape = len(states), len(arrays[1])
        if method != "statistics":
            return np.array(np.broadcast_to(result, shape), float)
        weights = arrays[2].reshape(shape)
        # Steps without weight may hold a stand-in, whose terms need not be finite.
        sums = [np.where(weights > 0, term * weights, 0).sum(1) for term in result]
        return np.stack(sums, 1)
