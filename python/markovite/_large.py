"""Data files and memory-mapped arrays, which may be larger than memory."""

import math
import os
import tempfile
import warnings
from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import numbers
from markovite._frames import listed

Size = int | str | None

_PIECE_VALUES = 1 << 20


def are_paths(data: Any) -> bool:
    """Whether `data` names files. A plain string does not: it is a sequence of symbols."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, os.PathLike)


def _text(memory: Size) -> str | None:
    return None if memory is None else str(memory)


def open_files(
    data: Any,
    lengths: Any,
    names: tuple[Any, Any],
    limits: tuple[Size, int | None],
    model: _native.Model | None,
    spec: _native.Spec | None = None,
    beside: tuple[list[str], list[str]] = ([], []),
) -> _native.DataFiles:
    """The files that `data` names, read as the command reads them.

    `names` are `by` and `columns`, and `limits` are `memory` and `threads`. `beside` are the
    columns of a fit's labels and weights, and those of its covariates.
    """
    if lengths is not None:
        raise TypeError("lengths is for an array; in a file, by tells sequences apart")
    paths = [data] if isinstance(data, os.PathLike) else list(data)
    by, columns = ([] if given is None else list(map(str, listed(given))) for given in names)
    # No columns at all, as against the model's, are asked for as the command's --by '' does.
    by = by or ([] if names[0] is None else [""])
    limited = _text(limits[0]), limits[1]
    files = _native.DataFiles(paths, (by, columns, *beside), limited, model, spec)
    for note in files.notes():
        warnings.warn(note, stacklevel=4)
    return files


def readable(data: Any, memory: Size) -> Any:
    """`data`; but of a large mapped array that must be converted, a copy in a temporary file."""
    if not isinstance(data, np.memmap) or data.dtype.kind not in "biuf" or not data.ndim:
        return data
    dtype = numbers("data", data[:0]).dtype
    in_place = dtype == data.dtype and data.flags.c_contiguous and data.flags.aligned
    if in_place or 4 * data.size * dtype.itemsize <= _native.memory_bytes(_text(memory)):
        return data
    with tempfile.TemporaryFile() as file:
        rows = max(1, _PIECE_VALUES * len(data) // data.size)
        for first in range(0, len(data), rows):
            file.write(numbers("data", data[first : first + rows]).data)
        file.flush()
        return np.memmap(file, dtype, "r", shape=data.shape)


def is_table(question: str) -> bool:
    """Whether the answer has a probability for each step and state."""
    return question.startswith(("smooth", "filter", "lag"))


def answer(
    model: _native.Model,
    question: str,
    values: Any,
    lengths: Any,
    limits: tuple[Size, int | None],
) -> Any:
    """As `Model.ask`, but an answer that would take over half of the memory is a mapped file."""
    memory, threads = _text(limits[0]), limits[1]
    is_files, states = isinstance(values, _native.DataFiles), len(model.states())
    steps = values.steps() if is_files else len(values)
    shape = (steps, states) if is_table(question) else (steps,)
    size = 0 if question.startswith(("score", "statistics")) else 8 * math.prod(shape)
    # These two work on whole tables: one of the filter's, or one of a sequence's choices.
    keyword = question.partition("=")[0] if "=" in question else None
    if keyword == "min_run":
        each = values.lengths() if is_files else lengths
        size += 6 * states * (steps if each is None else int(np.max(each)))
    size *= 2 if keyword == "lag" else 1
    if 2 * size <= _native.memory_bytes(memory):
        if is_files:
            return values.ask(model, question, threads)
        return model.ask(question, values, lengths, threads)
    if keyword:
        raise ValueError(f"{keyword}: it needs {2 * size >> 20} MiB here; allow that with memory=")
    dtype = "float64" if is_table(question) else "uint8" if states <= 256 else "uint16"
    with tempfile.NamedTemporaryFile() as file:
        log = _native.answer_to_file(
            (model, question), values, lengths, (memory, threads), file.name
        )
        return log, np.memmap(file, dtype, "r+", shape=shape)
