"""Anything array-like, as an array that the extension reads in place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# The narrowest readable type that holds each (kind, size) exactly. The rest become doubles.
_READABLE = {
    ("f", 2): "float32",
    ("f", 4): "float32",
    ("b", 1): "uint8",
    ("u", 1): "uint8",
    ("u", 2): "int32",
    ("u", 4): "int64",
    ("i", 1): "int32",
    ("i", 2): "int32",
    ("i", 4): "int32",
    ("i", 8): "int64",
}


def numbers(name: str, values: Any, dtype: str | None = None) -> NDArray[Any]:
    """`values` as an aligned, C-ordered array. Masked entries and `None` become NaN."""
    if values is None:
        raise ValueError(f"{name}: expected numbers, found None")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            found = "text" if array.dtype.kind in "SUT" else array.dtype
            raise TypeError(f"found {found}")
        if np.ma.is_masked(values):
            array = np.where(values.mask, np.nan, array)
        dtype = dtype or _READABLE.get((array.dtype.kind, array.dtype.itemsize), "float64")
        return np.require(array, dtype, ["C", "A", "E"])
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name}: expected an array of numbers: {error}") from None


def frozen(array: Floats) -> Floats:
    """`array`, which can no longer be written to."""
    array.flags.writeable = False
    return array


def whole(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    """`value`, checked to be an integer in this range."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name}: expected an integer, found {value!r}")
    if not least <= value <= most:
        bound = f"at least {least}" if value < least else f"at most {most}"
        raise ValueError(f"{name}: it must be {bound}, not {value}")
    return int(value)


class Immutable:
    """Refuses assignment. `functools.cached_property` still works."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: use replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")
