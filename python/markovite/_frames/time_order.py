"""Frames whose newest rows come first, as many exports of prices have them."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import Floats
from markovite._frames.frame import Frame
from markovite._symbols import distinct, is_text

_SAMPLE_ROWS = 64


def put_in_time_order(frame: Frame, modelled: Collection[int], quiet: bool = False) -> bool:
    """Turns round each sequence whose dates only go back, and says whether there was any."""
    spare = [column for column in frame.free_columns() if column not in modelled]
    for name, read in frame.possible_dates(spare):
        if (sample := _times(read(_SAMPLE_ROWS))) is not None:
            in_doubt = frame.changes or _native.often_go_back(sample.tolist())
            times = _times(read(None)) if in_doubt else None
            return times is not None and _turn(frame, name, times, quiet)
    return False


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
    order, row, cause = _native.put_in_order(times, lengths, rows, bool(frame.changes))
    message = f"data: row {row} of {name}: {cause}; sort the rows, or tell sequences apart with by="
    if order == "wrong":
        raise ValueError(message)
    if order == "doubtful" and not quiet:
        warnings.warn(message, stacklevel=6)
    if order == "turned":
        frame.rows = rows
    return order == "turned"
