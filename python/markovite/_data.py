"""Whatever a user gives as data, as the steps and lengths that the extension takes."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from markovite import _native
from markovite._errors import FitWarning
from markovite._frames import Frame, SeveralFrames, as_frame, listed, put_in_time_order
from markovite._sequences import gather
from markovite._symbols import Alphabet, columns_of, is_text

# More than the rows that columns are judged by, so that a column is not taken for a constant.
_HEAD_ROWS = 600


class Wanted(NamedTuple):
    """What a model needs of its data. Before a fit, only the family may be known."""

    width: int | None = None
    columns: Sequence[str] | None = None
    alphabet: Alphabet | None = None
    spec: _native.Spec | None = None
    reserved: Sequence[str] = ()
    """Columns that have another use, such as labels."""
    by: Sequence[str] = ()
    """Columns that tell sequences apart, in a frame that has them."""
    covariates: int = 0
    """How many of the last columns drive the transitions."""


class Steps(NamedTuple):
    """Sequences end to end. Symbols are not encoded yet."""

    values: Any
    lengths: Any
    frame: Frame | None = None
    columns: list[str] | None = None
    """The names of the columns that were taken, if they have any."""


def usual_keys(data: Any, by: Any, usual: Sequence[str]) -> Any:
    """`by`; or else, in a frame, the model's `usual` columns or the chromosome of intervals."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    if by is not None or not (usual or hasattr(first, "columns")):
        return by
    levels = getattr(getattr(first, "index", None), "names", ()) if usual else ()
    names = [str(name) for name in (*getattr(first, "columns", ()), *levels)]
    if usual:
        with suppress(ValueError):
            return [names[_native.find_name("column", name, names)] for name in usual]
    chromosome = _native.chromosome_column(names)
    return None if chromosome is None else [names[chromosome]]


def read(
    data: Any, lengths: Any, by: Any, columns: Any, wanted: Wanted, whole: bool = True
) -> Steps:
    """`whole` is false for a part of the data, such as a stream's block or a worker's share."""
    if by is not None and lengths is not None:
        raise TypeError("give either by or lengths")
    if whole and lengths is None:
        by = usual_keys(data, by, wanted.by)
    if isinstance(data, list | tuple) and data and lengths is None and as_frame(data[0]):
        return _read_frames(data, by, columns, wanted, whole)
    frame = as_frame(data, by)
    if frame is None:
        if hasattr(data, "divisions"):
            raise TypeError("data: a Dask frame needs client=, or else its compute()")
        if by is not None or columns is not None:
            raise TypeError("by and columns are for a data frame; an array takes lengths")
        return Steps(*gather(data, lengths, wanted.width, wanted.alphabet))
    if len(frame.frame) == 0 or not frame.names:
        raise ValueError("data: there are no observations")
    named = all(isinstance(label, str) and label for label in frame.frame.columns)
    spec = wanted.spec
    if spec and spec.observed():
        chosen = [frame.find(name) for name in spec.observed()]
        allowed = {*chosen, *map(frame.find, spec.given())}
        for name in [] if columns is None else listed(columns):
            if frame.find(name) not in allowed:
                raise ValueError(f"columns: it has {name!r}, but emission gives that no family")
    elif columns is not None:
        chosen = [frame.find(name) for name in listed(columns)]
    elif wanted.columns and named and (len(data.shape) > 1 or _is_change_of(frame, wanted)):
        chosen = [frame.find(name) for name in wanted.columns]
    else:
        chosen = _choose(frame, named, wanted)
    if spec and spec.given():
        given = set(map(frame.find, spec.given()))
        observed = [frame.names[column] for column in chosen if column not in given]
        chosen = [frame.find(name) for name in spec.plan(observed)[0]]
    names = [frame.names[column] for column in chosen] if named else None
    if frame.changes and not (whole and lengths is None):
        raise ValueError(f"{frame.names[-1]}: changes need a whole frame, and by for its sequences")
    if lengths is None and put_in_time_order(frame, set(chosen)) and not whole:
        raise ValueError("data: its newest rows come first; to read it in parts, sort it by time")
    takes_symbols = spec.takes_symbols_and_numbers()[0] if spec else wanted.width is None
    may_be_text = bool(wanted.alphabet) or takes_symbols
    guess = may_be_text and not (wanted.alphabet or spec)
    values = frame.values(chosen, may_be_text, guess, min(wanted.covariates, len(chosen)))
    return Steps(values, frame.lengths if frame.by else lengths, frame, names)


def _is_change_of(series: Frame, wanted: Wanted) -> bool:
    """Whether a series has the prices, say, whose returns the model describes."""
    return [_native.changed(name) for name in wanted.columns or ()] == series.names


def _read_frames(
    frames: Sequence[Any], by: Any, columns: Any, wanted: Wanted, whole: bool
) -> Steps:
    first = read(frames[0], None, by, columns, wanted, whole)
    if is_text(first.values) or first.values.dtype.names:
        wanted = wanted._replace(alphabet=wanted.alphabet or Alphabet(()))
    wanted = wanted._replace(columns=first.columns, width=len(columns_of(first.values)), spec=None)
    if first.values.dtype.names:
        wanted = wanted._replace(width=None)
    columns = first.columns if first.columns else columns
    parts = [first, *(read(frame, None, by, columns, wanted, whole) for frame in frames[1:])]
    lengths = [[len(part.values)] if part.lengths is None else part.lengths for part in parts]
    pieces = [part.values for part in parts]
    values = np.concatenate(pieces) if first.values.dtype.names else gather(pieces, None)[0]
    several = SeveralFrames([part.frame for part in parts if part.frame])
    return Steps(values, np.concatenate(lengths), several, first.columns)


def _choose(frame: Frame, named: bool, wanted: Wanted) -> list[int]:
    """The columns to model, when nothing names them: those that the command line would take."""
    reserved = set(map(frame.find, wanted.reserved))
    free = [column for column in frame.free_columns() if column not in reserved]
    if not free:
        raise ValueError("data: it has no column beside those of by")
    if len(free) == (wanted.width or 1) or not named:
        return free
    lone_symbols = wanted.alphabet and wanted.alphabet.names
    spec = _native.Spec.of("categorical", None, None) if lone_symbols else wanted.spec
    try:
        names = _native.choose_columns(frame.head(free, _HEAD_ROWS), spec)
    except ValueError as error:
        raise ValueError(str(error).replace("--columns", "columns=")) from None
    chosen = [frame.find(name) for name in names]
    if wanted.width not in (None, len(chosen)):
        advice = "; say which with columns=" if len(free) > (wanted.width or 0) else ""
        cause = f"the model describes {wanted.width} of its columns, and it has {len(free)}{advice}"
        raise ValueError(f"data: {cause}")
    skipped = [frame.names[at] for at in sorted({*free} - {*chosen}) if frame.is_float(at)]
    if skipped and wanted.width is None:
        message = f"modelling {names} and not {skipped}; choose with columns="
        warnings.warn(message, FitWarning, stacklevel=4)
    return chosen
