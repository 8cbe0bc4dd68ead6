"""pandas and Polars frames in, and frames of the same library out. Neither is imported here."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovite import _native
from markovite._arrays import numbers
from markovite._symbols import distinct, is_text

# Whole numbers under these names are dates.
_YEARS = {"year", "jahr", "date", "timestamp"}
# So few whole numbers, written as text, are symbols.
_MOST_CODES = 12

Rows = Callable[[int | None], NDArray[Any]]
"""Gives a column's first rows, or all of them."""


class Frame:
    """A frame whose rows are steps. The rows of its sequences may be interleaved."""

    def __init__(self, frame: Any, by: Any) -> None:
        self.frame = frame
        self.names = [str(label) for label in frame.columns]
        self.by = [] if by is None else listed(by)
        self.lengths: NDArray[np.intp] | None = None
        self.rows: NDArray[np.intp] | None = None
        """The row of each step, if they differ."""
        self.changes: dict[int, int] = {}
        """For each column such as `log-return(Close)`, which `find` adds, the one that it is of."""
        if self.by and len(frame):
            keys = [np.ascontiguousarray(key, np.int64) for key in self._key_codes()]
            self.lengths, self.rows = _native.group(keys)

    def find(self, name: Any) -> int:
        try:
            return _native.find_name("column", str(name), self.names)
        except ValueError:
            if (source := _native.changed(str(name))) is None:
                raise
        own = self.names[: len(self.frame.columns)]
        self.changes[len(self.names)] = _native.find_name("column", source, own)
        self.names.append(str(name))
        return len(self.names) - 1

    def free_columns(self) -> list[int]:
        """The columns that do not tell sequences apart."""
        keys = {self.find(name) for name in self.by if not self._is_index_level(name)}
        return [column for column in range(len(self.frame.columns)) if column not in keys]

    def values(
        self, columns: Sequence[int], text: bool = True, guess: bool = False
    ) -> NDArray[Any]:
        """These columns, in the order of the steps. Text beside others makes an array of fields.

        Text is read as numbers, as a spreadsheet writes them, unless `text` allows symbols; with
        `guess`, also where it looks like numbers.
        """
        parts = [self._read(column, text, guess) for column in columns]
        if len(parts) == 1:
            values = parts[0]
        elif any(map(is_text, parts)):
            values = np.asarray(np.rec.fromarrays(parts))
        else:
            values = np.empty((len(self.frame), len(columns)))
            for at, column in enumerate(columns):
                values[:, at] = numbers(f"column {self.names[column]!r}", parts[at])
        return self.in_step_order(values)

    def _read(self, column: int, text: bool, guess: bool) -> NDArray[Any]:
        if column in self.changes:
            steps = np.array(self.values([self.changes[column]], text=False), float)
            lengths = [len(steps)] if self.lengths is None else self.lengths
            _native.take_changes(self.names[column], steps, lengths)
            return self._in_row_order(steps)
        values = self.column(column)
        if (text and not guess) or not is_text(values):
            return values
        codes, items = distinct(values)
        texts = ["" if item is None else str(item) for item in items]
        are_codes = len(texts) <= _MOST_CODES and "".join(texts).isdigit()
        if text and (are_codes or not _native.are_numbers(texts)):
            return values
        return np.array(_native.read_numbers(f"column {self.names[column]!r}", texts))[codes]

    def in_step_order(self, rows: NDArray[Any]) -> NDArray[Any]:
        return rows if self.rows is None else rows[self.rows]

    def path(self, states: NDArray[Any]) -> Any:
        return self._series("state", self._in_row_order(states))

    def table(self, probabilities: NDArray[Any], states: Sequence[str]) -> Any:
        return self._frame(self._in_row_order(probabilities), list(states))

    def each(self, scores: NDArray[Any]) -> Any:
        """A log-likelihood for each sequence, labelled by its key."""
        if self.lengths is None:
            return scores
        return self._keyed(self._first_rows(), scores)

    def by_sequence(self, values: NDArray[Any], names: Sequence[str], steps: int = 0) -> Any:
        """A frame with a row for each sequence, or for each of `steps` after it, under its key."""
        rows = (
            np.zeros(len(values), np.intp)
            if self.lengths is None
            else self._first_rows().repeat(steps or 1)
        )
        ahead = np.arange(len(values)) % steps + 1 if steps else None
        return self._labelled(rows, ahead, values, list(names))

    def first_values(self, column: NDArray[Any]) -> list[Any]:
        """What `column` holds in the first row of each sequence."""
        return list(column[self._first_rows()].tolist())

    def where(self, rows: NDArray[np.bool_]) -> Any:
        """The frame of only these rows."""
        raise NotImplementedError

    def _first_rows(self) -> NDArray[np.intp]:
        assert self.lengths is not None
        firsts = np.cumsum(self.lengths) - self.lengths
        return firsts if self.rows is None else self.rows[firsts]

    def _labelled(
        self, rows: NDArray[np.intp], steps: Any, values: NDArray[Any], names: list[str]
    ) -> Any:
        raise NotImplementedError

    def _in_row_order(self, steps: NDArray[Any]) -> NDArray[Any]:
        if self.rows is None:
            return steps
        rows = np.empty_like(steps)
        rows[self.rows] = steps
        return rows

    def _is_index_level(self, name: Any) -> bool:
        return False

    def column(self, column: int) -> NDArray[Any]:
        """Numbers with NaN for what is missing, or objects with `None`."""
        raise NotImplementedError

    def is_float(self, column: int) -> bool:
        raise NotImplementedError

    def head(self, columns: Sequence[int], rows: int) -> str:
        """The first rows as CSV."""
        raise NotImplementedError

    def possible_dates(self) -> Iterator[tuple[str, Rows]]:
        """The name and the rows of each column, or index level, that could hold dates."""
        raise NotImplementedError

    def _key_codes(self) -> list[Any]:
        """For each of `by`, integers that are equal where its values are."""
        raise NotImplementedError

    def _series(self, name: str, values: NDArray[Any]) -> Any:
        raise NotImplementedError

    def _frame(self, values: NDArray[Any], names: list[str]) -> Any:
        raise NotImplementedError

    def _keyed(self, rows: NDArray[np.intp], scores: NDArray[Any]) -> Any:
        raise NotImplementedError


class _Pandas(Frame):
    def column(self, column: int) -> NDArray[Any]:
        return self._array(self.frame.iloc[:, column])

    @staticmethod
    def _array(series: Any) -> NDArray[Any]:
        if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
            return np.asarray(series)
        if series.dtype.kind in "biuf":
            return np.asarray(series.to_numpy(float, na_value=np.nan))
        if series.dtype.kind == "M":
            return np.asarray(series.to_numpy("datetime64[us]"))
        if series.dtype == object:
            return np.asarray(series.to_numpy(object, na_value=None))
        # One object for each distinct value is far quicker to make, and to look up, than one a row.
        codes, items = series.factorize()
        if series.dtype.name == "category":
            items = items.astype(object).infer_objects()
        if items.dtype.kind in "biuf":
            table = np.asarray(items) if codes.min(initial=0) >= 0 else np.append(items, np.nan)
            return np.asarray(table[codes])
        return np.asarray(np.append(items.to_numpy(object), np.array([None]))[codes])

    def possible_dates(self) -> Iterator[tuple[str, Rows]]:
        def rows(level: Any) -> Rows:
            return lambda count: self._array(level[:count])

        def cells(column: int) -> Rows:
            return lambda count: self._array(self.frame.iloc[:count, column])

        index = self.frame.index
        for level in map(index.get_level_values, range(index.nlevels)):
            if level.name not in self.by and _may_be_dates(level.name, level.dtype.kind in "biufc"):
                yield "the index", rows(level)
        for column, dtype in enumerate(self.frame.dtypes.tolist()):
            name = self.names[column]
            if name not in self.by and _may_be_dates(name, dtype.kind in "biufc"):
                yield repr(name), cells(column)

    def is_float(self, column: int) -> bool:
        return bool(self.frame.dtypes.iloc[column].kind == "f")

    def head(self, columns: Sequence[int], rows: int) -> str:
        return str(self.frame.iloc[:rows, list(columns)].to_csv(index=False))

    def _is_index_level(self, name: Any) -> bool:
        return name in self.frame.index.names and str(name) not in self.names

    def _keys(self) -> list[Any]:
        def key(name: Any) -> Any:
            if self._is_index_level(name):
                return self.frame.index.get_level_values(name)
            return self.frame.iloc[:, self.find(name)]

        return [key(name) for name in self.by]

    def _key_codes(self) -> list[Any]:
        def is_code(key: Any) -> bool:
            return isinstance(key.dtype, np.dtype) and key.dtype.kind in "iu"

        return [key if is_code(key) else key.factorize()[0] for key in self._keys()]

    def _series(self, name: str, values: NDArray[Any]) -> Any:
        return sys.modules["pandas"].Series(values, self.frame.index, name=name, copy=False)

    def _frame(self, values: NDArray[Any], names: list[str]) -> Any:
        return sys.modules["pandas"].DataFrame(values, self.frame.index, names, copy=False)

    def _keyed(self, rows: NDArray[np.intp], scores: NDArray[Any]) -> Any:
        return self._labelled(rows, None, scores, ["log_likelihood"])["log_likelihood"]

    def _labelled(
        self, rows: NDArray[np.intp], steps: Any, values: NDArray[Any], names: list[str]
    ) -> Any:
        pandas, keys = sys.modules["pandas"], [key.take(rows) for key in self._keys()]
        keys += [] if steps is None else [pandas.Index(steps, name="step")]
        index = pandas.MultiIndex.from_arrays(keys) if len(keys) > 1 else pandas.Index(keys[0])
        return pandas.DataFrame(values, index, names)

    def where(self, rows: NDArray[np.bool_]) -> Any:
        return self.frame[rows]


class _Polars(Frame):
    def column(self, column: int) -> NDArray[Any]:
        series = self.frame.to_series(column)
        if series.dtype.base_type().__name__ not in ("String", "Categorical", "Enum"):
            return np.asarray(series.to_numpy())
        codes, items = self._coded(series)
        return np.array([*items.to_list(), None], object)[codes]

    @staticmethod
    def _coded(series: Any) -> tuple[NDArray[np.intp], Any]:
        """Text as indices among its distinct values, where a null's is one past the last."""
        polars = sys.modules["polars"]
        series = series.cast(polars.String)
        items = series.unique().drop_nulls()
        codes = series.cast(polars.Enum(items)).to_physical().cast(polars.Int64)
        return codes.fill_null(len(items)).to_numpy(), items

    def possible_dates(self) -> Iterator[tuple[str, Rows]]:
        def rows(series: Any) -> Rows:
            return lambda count: np.asarray(series[:count].to_numpy())

        for series in self.frame.get_columns():
            if series.name not in self.by and _may_be_dates(series.name, series.dtype.is_numeric()):
                yield repr(series.name), rows(series)

    def is_float(self, column: int) -> bool:
        return bool(self.frame.dtypes[column].is_float())

    def head(self, columns: Sequence[int], rows: int) -> str:
        return str(self.frame[:rows, list(columns)].write_csv())

    def _keys(self) -> Any:
        return self.frame[:, [self.find(name) for name in self.by]]

    def _key_codes(self) -> list[Any]:
        def codes(key: Any) -> Any:
            if key.dtype.is_integer() and not key.null_count():
                return key.to_numpy()
            return self._coded(key.to_physical() if key.dtype.is_temporal() else key)[0]

        return [codes(key) for key in self._keys().get_columns()]

    def _series(self, name: str, values: NDArray[Any]) -> Any:
        return sys.modules["polars"].Series(name, values)

    def _frame(self, values: NDArray[Any], names: list[str]) -> Any:
        return sys.modules["polars"].DataFrame(values, names, orient="row")

    def _keyed(self, rows: NDArray[np.intp], scores: NDArray[Any]) -> Any:
        return self._keys()[rows].with_columns(self._series("log_likelihood", scores))

    def _labelled(
        self, rows: NDArray[np.intp], steps: Any, values: NDArray[Any], names: list[str]
    ) -> Any:
        keys = self._keys()[rows].get_columns() if self.by else []
        if steps is not None:
            keys.append(self._series("ahead" if "step" in [*names, *self.by] else "step", steps))
        return sys.modules["polars"].DataFrame(keys + self._frame(values, names).get_columns())

    def where(self, rows: NDArray[np.bool_]) -> Any:
        return self.frame.filter(rows)


def _may_be_dates(name: Any, is_numeric: bool) -> bool:
    return not is_numeric or str(name).lower() in _YEARS


_LIBRARIES = {"pandas": _Pandas, "polars": _Polars}


def as_frame(data: Any, by: Any = None) -> Frame | None:
    """`data`, if it is a frame or a series."""
    for library, adapter in _LIBRARIES.items():
        if (module := sys.modules.get(library)) is None:
            continue
        if isinstance(data, module.Series):
            return adapter(data.to_frame(), by)
        if isinstance(data, module.DataFrame):
            return adapter(data, by)
    return None


def listed(names: Any) -> list[Any]:
    """One name, or several, as a list."""
    return [names] if isinstance(names, str | int) else list(names)
