"""Frames whose newest rows come first, as many exports of prices have them."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite._frames.frame import Frame, Rows
from markovite._symbols import distinct, is_text

_SAMPLE_ROWS = 64


def put_in_time_order(frame: Frame, modelled: Collection[int], quiet: bool = False) -> bool:
    """Turns round each sequence whose dates only go back, and says whether there was any."""
    spare = [column for column in frame.free_columns() if column not in modelled]
    found = None
    for name, read in frame.possible_dates(spare):
        if (sample := _times(read(slice(_SAMPLE_ROWS)))) is not None:
            # A date that never changes, such as an expiry, gives way to a later one that does.
            if (sample != sample[0]).any():
                found = name, read, sample
                break
            found = found or (name, read, sample)
    if found is None:
        return False
    name, read, sample = found
    in_doubt = frame.changes or _may_go_back(frame, read, sample)
    times = _times(read(slice(None))) if in_doubt else None
    return times is not None and _turn(frame, name, times, quiet)


def _may_go_back(frame: Frame, read: Rows, sample: Floats) -> bool:
    """Whether the first rows often go back, or some sequence may end before it begins."""
    if _native.often_go_back(sample.tolist()):
        return True
    if frame.lengths is None and sample[-1] > sample[0]:
        return False
    # The first rows help to tell the day from the month.
    times = _times(read(np.append(np.arange(len(sample)), frame.end_rows())))
    return times is None or not np.less_equal(*times[len(sample) :].reshape(2, -1)).all()


def _times(values: Any) -> Floats | None:
    """Numbers that rise with the time, if `values` are dates or years."""
    if values.dtype.kind == "M":
        return np.where(np.isnat(values), np.nan, values.view(np.int64))
    if values.dtype.kind in "iuf":
        return np.asarray(values, float)
    if not is_text(values) and not hasattr(values[0], "year"):
        return None
    try:
        codes, texts = distinct(values)
    except ValueError:
        return None
    seconds = _native.seconds([str(text) for text in texts])
    return None if seconds is None else np.array(seconds)[codes]


def _turn(frame: Frame, name: str, times: Floats, quiet: bool) -> bool:
    rows = frame.in_step_order(np.arange(len(times)))
    lengths = [len(times)] if frame.lengths is None else frame.lengths
    is_turned, doubt, fault = _native.put_in_order(times, lengths, rows, bool(frame.changes))

    def message(row: int, cause: str) -> str:
        advice = "sort the rows, or tell sequences apart with by= or lengths="
        return f"data: row {row} of {name}: {cause}; {advice}"

    if fault:
        raise ValueError(message(*fault))
    if doubt and not quiet:
        warnings.warn(message(*doubt), stacklevel=6)
    if is_turned:
        frame.rows = rows
    return is_turned
