"""pandas's frames. The library is never imported here: a user who has a frame has done that."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovite._frames.frame import Frame, Rows, is_word, may_be_dates

_FEW_COLUMNS = 2


class PandasFrame(Frame):
    def column(self, column: int) -> NDArray[Any]:
        return self._array(self.frame.iloc[:, column])

    def _block(self, columns: Sequence[int]) -> NDArray[Any] | None:
        dtypes = set(self.frame.dtypes.values[list(columns)])
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        return np.ascontiguousarray(self.frame.take(list(columns), axis=1).to_numpy(float))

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

    def possible_dates(self, spare: list[int]) -> Iterator[tuple[str, Rows]]:
        def rows(values: Any) -> Rows:
            if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
                return lambda rows: np.asarray(values)[rows]
            return lambda rows: self._array(getattr(values, "iloc", values)[rows])

        index = self.frame.index
        for level in map(index.get_level_values, range(index.nlevels)):
            if level.name not in self.by and may_be_dates(level.name, level.dtype.kind in "biufc"):
                yield "the index", rows(level)
        # One cell takes less time than the types of all columns, but many cells take more.
        if len(spare) > _FEW_COLUMNS:
            dtypes = self.frame.dtypes.values
            spare = [at for at in spare if may_be_dates(self.names[at], dtypes[at].kind in "biufc")]
        for column in spare:
            name, first = self.names[column], self.frame.iat[0, column]
            if may_be_dates(name, isinstance(first, np.number | np.bool_)) and not is_word(first):
                yield repr(name), rows(self.frame.iloc[:, column])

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
