"""From named symbols to their indices, and back."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovite import _native
from markovite._arrays import numbers

_UNKNOWN, _MISSING = 255, 254
_BASES = frozenset("ACGTU")
# N, IUPAC's other uncertain bases, and gaps.
_UNSURE_BASES = frozenset("NRYKMSWBDHV-")
# Symbols that are integers within this span are looked up in a table.
_WIDEST_SPAN = 1 << 16
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


class UnknownSymbolError(Exception):
    """The caller, who knows the sequences, turns `row` into a place."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause


class Alphabet:
    """A categorical model's symbols.

    Text is matched by name. So are numbers if all names are integers, as a die's are; otherwise
    numbers are the symbols' indices. `None` and NaN are missing. DNA and RNA in a string are read
    as in FASTA: in either case, with `N` and the other uncertain bases missing.
    """

    vocabulary: _native.Vocabulary | None = None
    """The model's rule for words that it lacks, if it has one."""
    delayed: Sequence[int] = ()
    """The columns that are taken from the step before."""
    lagging: _native.Family | None = None
    """The family, if it has lags to add as columns."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.index = {name: at for at, name in enumerate(names)}
        self.letters = all(len(name) == 1 for name in names)
        numeric = all(_INTEGER.fullmatch(name) for name in names)
        self.integers = np.array([int(name) for name in names]) if numeric else None
        self.renumbered = numeric and self.names != [str(at) for at in range(len(names))]

    @classmethod
    def of(cls, values: Any) -> "Alphabet":
        """The symbols that occur in text, in order: by value if all are integers."""
        if isinstance(values, str) and values.isascii():
            found = [letter for letter in map(chr, range(128)) if letter in values]
            if _are_bases(found):
                found = list(_BASES & {letter.upper() for letter in found})
        else:
            found = list({_name(item) for item in distinct(values)[1] if not _is_missing(item)})
            if len(found) > 1 and all(name == "." or _INTEGER.fullmatch(name) for name in found):
                found = [name for name in found if name != "."]
        if not found:
            raise ValueError("data: there are no observations")
        numeric = all(_INTEGER.fullmatch(name) for name in found)
        return cls(sorted(found, key=int) if numeric else sorted(found))

    def split(self, text: str) -> Any:
        """One string's symbols: its letters, or else its words."""
        if self.letters and (" " in self.index or " " not in text):
            return text
        return [text] if text in self.index else text.split()

    def encode(self, values: Any) -> Any:
        """The index of each symbol in a string, a list or an array."""
        if isinstance(values, str) and values.isascii() and len(self.names) <= _MISSING:
            codes = values.encode().translate(self._letter_codes)
            if (row := codes.find(_UNKNOWN)) >= 0:
                raise self._unknown(row, values[row])
            indices = np.frombuffer(codes, np.uint8)
            if _MISSING in codes:
                return np.where(indices == _MISSING, np.float32("nan"), indices)
            return indices
        if is_text(values):
            return self._encode_items(values)
        return self._encode_integers(numbers("data", values)) if self.renumbered else values

    def decode(self, indices: NDArray[Any]) -> NDArray[Any]:
        names = np.array(self.names) if self.integers is None else self.integers
        return names[indices.reshape(len(indices)).astype(np.intp)]

    @cached_property
    def _letter_codes(self) -> bytes:
        index = self.index
        if _are_bases(self.names):
            bases = dict.fromkeys(_UNSURE_BASES, _MISSING) | {
                name.upper(): at for name, at in index.items()
            }
            index = bases | {name.lower(): code for name, code in bases.items()} | index
        return bytes(index.get(chr(letter), _UNKNOWN) for letter in range(256))

    def _encode_items(self, values: Any) -> NDArray[Any]:
        codes, items = distinct(values)
        found: list[float] = []
        for item in items:
            index = self.index.get(item)
            if index is None and (index := self._look_harder(item)) is None:
                raise self._unknown(int(np.argmax(codes == len(found))), item)
            found.append(index)
        table = np.array(found)
        return table.astype(np.float64 if table.dtype.kind == "f" else np.int32).take(codes)

    def _look_harder(self, item: Any) -> Any:
        """The index of an item that is not itself among the names, if any; NaN if it is missing."""
        # Among numbers, a lone point is missing, as in a file.
        if _is_missing(item) or (self.integers is not None and item == "."):
            return np.nan
        name = item if type(item) is str else _name(item)
        if self.vocabulary:
            return self.vocabulary.find(name)
        return self.index.get(name)

    def _encode_integers(self, values: NDArray[Any]) -> NDArray[Any]:
        assert self.integers is not None
        low, high = self.integers.min() - 1, self.integers.max() + 1
        if values.dtype.kind == "i" and high - low < _WIDEST_SPAN:
            table = np.full(high - low + 1, -1, np.int32)
            table[self.integers - low] = np.arange(len(self.integers))
            if (found := table.take(values - low, mode="clip")).min(initial=0) >= 0:
                return np.asarray(found)
        order = np.argsort(self.integers)
        indices = order.take(np.searchsorted(self.integers[order], values), mode="clip")
        missing = np.isnan(values)
        if len(unknown := np.flatnonzero((self.integers[indices] != values) & ~missing)):
            raise self._unknown(int(unknown[0]), values.flat[unknown[0]].item())
        return np.where(missing, np.nan, indices) if missing.any() else indices

    def _unknown(self, row: int, item: Any) -> UnknownSymbolError:
        cause = _native.unknown_name(_name(item).encode(errors="replace").decode(), self.names)
        return UnknownSymbolError(row, f"unknown symbol: {cause}")


class RowAlphabet(Alphabet):
    """The symbols of several columns, of which some may hold numbers instead."""

    def __init__(
        self,
        columns: Sequence[Alphabet | None],
        names: Sequence[str] | None,
        family: _native.Family,
    ) -> None:
        super().__init__([])
        self.lagging = family if family.lags else None
        self.columns, self.letters = columns, False
        self.renumbered = bool(family.lags) or any(
            column and column.renumbered for column in columns
        )
        self.places = [f"column {name!r}" for name in names or range(len(columns))]

    def encode(self, values: Any) -> Any:
        parts = columns_of(values)
        if len(parts) != len(self.columns):
            cause = f"it has {len(parts)} columns, but the model describes {len(self.columns)}"
            raise ValueError(f"data: {cause}")
        is_plain = isinstance(values, np.ndarray) and values.dtype.kind in "fiu"
        if is_plain and not any(self.columns) and not self.delayed:
            return values
        rows = np.empty((len(parts[0]), len(parts)))
        for at, (alphabet, part) in enumerate(zip(self.columns, parts, strict=True)):
            try:
                rows[:, at] = numbers(self.places[at], alphabet.encode(part) if alphabet else part)
            except UnknownSymbolError as unknown:
                raise UnknownSymbolError(
                    unknown.row, f"{self.places[at]}: {unknown.cause}"
                ) from None
        return rows

    def decode(self, indices: NDArray[Any]) -> NDArray[Any]:
        if self.lagging:
            indices = indices[:, self.lagging.without_lags(range(indices.shape[1]))]
        if not any(self.columns):
            return indices.astype(float)
        # A value that recurs is made into an object only once.
        rows = np.empty(indices.shape, object)
        for at, (alphabet, values) in enumerate(zip(self.columns, indices.T, strict=True)):
            if alphabet:
                names = alphabet.decode(np.arange(len(alphabet.names))).astype(object)
                rows[:, at] = names[values.astype(np.intp)]
            else:
                rows[:, at] = values[0].item() if (values == values[0]).all() else values
        return rows


def alphabet_of(emission: _native.Emission, names: Sequence[str] | None) -> Alphabet | None:
    """What encodes the data of a family whose columns have these `names`, if it needs that."""
    columns = [Alphabet(symbols) if symbols else None for symbols in emission.symbols()]
    family = emission.family()
    by_row = family.lags or (len(columns) > 1 and any(columns))
    return RowAlphabet(columns, names, family) if by_row else columns[0]


def columns_of(values: Any) -> list[Any]:
    """Each column of an array of rows, of a list of rows, or of an array with fields."""
    rows = values if isinstance(values, np.ndarray) else np.array(values, object)
    if rows.dtype.names:
        return [rows[name] for name in rows.dtype.names]
    if rows.ndim not in (1, 2):
        raise ValueError(f"data: expected steps x columns, found shape {rows.shape}")
    return [rows] if rows.ndim == 1 else list(rows.T)


def is_text(values: Any) -> bool:
    """Whether the first item that is not missing is a string."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind != "O":
            return values.dtype.kind in "SUT"
        values = values.flat
    elif not isinstance(values, str | list | tuple):
        return False
    first = next((item for item in values if not _is_missing(item)), None)
    return isinstance(first, str | bytes)


def distinct(values: Any) -> tuple[NDArray[np.intp], list[Any]]:
    """For each symbol, its index among the distinct ones; and those, as they first appear."""
    if isinstance(values, np.ndarray):
        if values.size != len(values):
            raise ValueError(f"data: expected one symbol a step, found shape {values.shape}")
        values = values.ravel()
        if values.dtype.kind in "SU" and values.itemsize and not np.ma.isMaskedArray(values):
            codes, firsts = _native.distinct_strings(values.view(np.uint8), values.itemsize)
            return codes, values[firsts].tolist()
        values = values.tolist()
    try:
        return _native.distinct_items(values if type(values) is list else list(values))
    except TypeError as error:
        raise ValueError(f"data: expected symbols: {error}") from None


def _are_bases(letters: Sequence[str]) -> bool:
    upper = {letter.upper() for letter in letters}
    return len(upper & _BASES) >= 4 and upper <= _BASES | _UNSURE_BASES


def _is_missing(item: Any) -> bool:
    return item is None or (isinstance(item, float) and item != item)


def _name(item: Any) -> str:
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    return str(int(item) if isinstance(item, float) and item.is_integer() else item)
