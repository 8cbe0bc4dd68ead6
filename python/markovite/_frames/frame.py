"""What is done with a frame, whichever library it is of."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovite import _native
from markovite._arrays import numbers
from markovite._symbols import distinct, is_text

# So few whole numbers, written as text, are symbols.
_MOST_CODES = 12

Rows = Callable[[slice | NDArray[np.intp]], NDArray[Any]]
"""Gives some rows of a column."""


class Frame:
    """A frame whose rows are steps. The rows of its sequences may be interleaved."""

    def __init__(self, frame: Any, by: Any) -> None:
        self.frame = frame
        self.names = [str(label) for label in frame.columns]
        self._places = {name: at for at, name in enumerate(self.names)}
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
        # A search of all names for each name would be slow in a wide frame.
        if len(self._places) == len(self.names) and str(name) in self._places:
            return self._places[str(name)]
        try:
            return _native.find_name("column", str(name), self.names)
        except ValueError:
            if (source := _native.changed(str(name))) is None:
                raise
        own = self.names[: len(self.frame.columns)]
        self.changes[len(self.names)] = _native.find_name("column", source, own)
        self._places[str(name)] = len(self.names)
        self.names.append(str(name))
        return len(self.names) - 1

    def free_columns(self) -> list[int]:
        """The columns that do not tell sequences apart."""
        keys = {self.find(name) for name in self.by if not self._is_index_level(name)}
        return [column for column in range(len(self.frame.columns)) if column not in keys]

    def values(
        self, columns: Sequence[int], text: bool = True, guess: bool = False, covariates: int = 0
    ) -> NDArray[Any]:
        """These columns, in the order of the steps. Text beside others makes an array of fields.

        Text is read as numbers, as a spreadsheet writes them, unless `text` allows symbols; with
        `guess`, also where it looks like numbers. The last `covariates` cannot be missing, so in
        those a sequence begins with a change of 0.
        """
        if len(columns) > 1 and not self.changes and (block := self._block(columns)) is not None:
            return self.in_step_order(block)
        parts = [self._read(column, text, guess) for column in columns]
        for at in range(len(columns) - covariates, len(columns)):
            if columns[at] in self.changes:
                parts[at][self._first_rows()] = 0
        if len(parts) == 1:
            values = parts[0]
        elif any(map(is_text, parts)):
            values = np.asarray(np.rec.fromarrays(parts))
        else:
            values = np.empty((len(self.frame), len(columns)))
            for at, column in enumerate(columns):
                values[:, at] = numbers(f"column {self.names[column]!r}", parts[at])
        return self.in_step_order(values)

    def _block(self, columns: Sequence[int]) -> NDArray[Any] | None:
        """These columns as one matrix, if the library gives that sooner than one by one."""
        return None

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

    def end_rows(self) -> NDArray[np.intp]:
        """The first row of each sequence, and then the last row of each."""
        lasts = np.cumsum([len(self.frame)] if self.lengths is None else self.lengths) - 1
        return np.append(self._first_rows(), lasts if self.rows is None else self.rows[lasts])

    def where(self, rows: NDArray[np.bool_]) -> Any:
        """The frame of only these rows."""
        raise NotImplementedError

    def _first_rows(self) -> NDArray[np.intp]:
        lengths = np.array([len(self.frame)]) if self.lengths is None else self.lengths
        firsts = np.cumsum(lengths) - lengths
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

    def possible_dates(self, spare: list[int]) -> Iterator[tuple[str, Rows]]:
        """The name and the rows of each index level, or `spare` column, that could hold dates."""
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


def may_be_dates(name: Any, is_numeric: bool) -> bool:
    return not is_numeric or _native.is_name_of_dates(str(name))


def is_word(first: Any) -> bool:
    """Whether a column's first value shows that it holds no dates, which saves reading more."""
    return isinstance(first, str) and bool(first) and _native.seconds([first]) is None


def listed(names: Any) -> list[Any]:
    """One name, or several, as a list."""
    return [names] if isinstance(names, str | int) else list(names)
