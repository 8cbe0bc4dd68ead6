"""Polars's frames. The library is never imported here: a user who has a frame has done that."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovite._frames.frame import Frame, Rows, is_word, may_be_dates


class PolarsFrame(Frame):
    def column(self, column: int) -> NDArray[Any]:
        series = self.frame.to_series(column)
        if series.dtype.base_type().__name__ not in ("String", "Categorical", "Enum"):
            return np.asarray(series.to_numpy())
        # One object for each distinct value is far quicker to make, and to look up, than one a row.
        polars = sys.modules["polars"]
        series = series.cast(polars.String)
        items = series.unique().drop_nulls()
        codes = series.cast(polars.Enum(items)).to_physical().cast(polars.Int64)
        table = np.array([*items.to_list(), None], object)
        return np.asarray(table[codes.fill_null(len(items)).to_numpy()])

    def possible_dates(self, spare: list[int]) -> Iterator[tuple[str, Rows]]:
        def rows(series: Any) -> Rows:
            return lambda rows: np.asarray(series[rows].to_numpy())

        for series in map(self.frame.to_series, spare):
            if may_be_dates(series.name, series.dtype.is_numeric()) and not is_word(series[0]):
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
            first_row = sys.modules["polars"].col("row").min().over("key")
            return (
                key.to_frame("key").with_row_index("row").select(first_row).to_series().to_numpy()
            )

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
