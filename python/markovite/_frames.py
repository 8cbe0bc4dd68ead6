"""pandas and Polars frames in, and frames of the same library out. Neither is imported here."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovite import _native
from markovite._arrays import numbers
from markovite._symbols import is_text


class Frame:
    """A frame whose rows are steps. The rows of its sequences may be interleaved."""

    def __init__(self, frame: Any, by: Any) -> None:
        self.frame = frame
        self.names = [str(label) for label in frame.columns]
        self.by = [] if by is None else listed(by)
        self.lengths: NDArray[np.intp] | None = None
        # The row of each step, if they differ.
        self._rows: NDArray[np.intp] | None = None
        if self.by and len(frame):
            sequences = self._sequence_of_each_row()
            self.lengths = np.bincount(sequences)
            if (sequences[1:] < sequences[:-1]).any():
                self._rows = np.argsort(sequences, kind="stable")

    def find(self, name: Any) -> int:
        return _native.find_name("column", str(name), self.names)

    def free_columns(self) -> list[int]:
        """The columns that do not tell sequences apart."""
        keys = {self.find(name) for name in self.by if not self._is_index_level(name)}
        return [column for column in range(len(self.names)) if column not in keys]

    def values(self, columns: Sequence[int], mixed: bool = False) -> NDArray[Any]:
        """These columns, in the order of the steps. Text beside others makes an array of fields."""
        parts = [self.column(column) for column in columns]
        if len(parts) == 1:
            values = parts[0]
        elif mixed and any(map(is_text, parts)):
            values = np.asarray(np.rec.fromarrays(parts))
        else:
            values = np.empty((len(self.frame), len(columns)))
            for at, column in enumerate(columns):
                values[:, at] = numbers(f"column {self.names[column]!r}", parts[at])
        return self.in_step_order(values)

    def in_step_order(self, rows: NDArray[Any]) -> NDArray[Any]:
        return rows if self._rows is None else rows[self._rows]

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
        return firsts if self._rows is None else self._rows[firsts]

    def _labelled(
        self, rows: NDArray[np.intp], steps: Any, values: NDArray[Any], names: list[str]
    ) -> Any:
        raise NotImplementedError

    def _in_row_order(self, steps: NDArray[Any]) -> NDArray[Any]:
        if self._rows is None:
            return steps
        rows = np.empty_like(steps)
        rows[self._rows] = steps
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

    def _sequence_of_each_row(self) -> NDArray[np.intp]:
        """Sequences are numbered in the order in which they first appear."""
        raise NotImplementedError

    def _series(self, name: str, values: NDArray[Any]) -> Any:
        raise NotImplementedError

    def _frame(self, values: NDArray[Any], names: list[str]) -> Any:
        raise NotImplementedError

    def _keyed(self, rows: NDArray[np.intp], scores: NDArray[Any]) -> Any:
        raise NotImplementedError


class _Pandas(Frame):
    def column(self, column: int) -> NDArray[Any]:
        series = self.frame.iloc[:, column]
        if series.dtype.name == "category":
            series = series.astype(object).infer_objects()
        if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
            return np.asarray(series)
        if series.dtype.kind in "biuf":
            return np.asarray(series.to_numpy(float, na_value=np.nan))
        return np.asarray(series.to_numpy(object, na_value=None))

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

    def _sequence_of_each_row(self) -> NDArray[np.intp]:
        groups = self.frame.groupby(self._keys(), sort=False, dropna=False, observed=True)
        return np.asarray(groups.ngroup(), np.intp)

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
        return np.asarray(self.frame.to_series(column).to_numpy())

    def is_float(self, column: int) -> bool:
        return bool(self.frame.dtypes[column].is_float())

    def head(self, columns: Sequence[int], rows: int) -> str:
        return str(self.frame[:rows, list(columns)].write_csv())

    def _keys(self) -> Any:
        return self.frame[:, [self.find(name) for name in self.by]]

    def _sequence_of_each_row(self) -> NDArray[np.intp]:
        polars, keys = sys.modules["polars"], self._keys()
        name = max(keys.columns, key=len) + " row"
        first_row = polars.col(name).min().over(keys.columns)
        firsts = keys.with_row_index(name).select(first_row).to_series().to_numpy()
        return (np.cumsum(firsts == np.arange(len(firsts))) - 1)[firsts]  # type: ignore[no-any-return]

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
