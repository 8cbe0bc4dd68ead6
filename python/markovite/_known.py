"""What a fit is given beside its observations: labels, weights, covariates and constraints."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from markovite import _native
from markovite._arrays import numbers, whole
from markovite._data import Steps
from markovite._frames import SeveralFrames, as_frame, listed, put_in_time_order
from markovite._symbols import Alphabet, UnknownSymbolError, is_text

_UNLABELLED = 2**32 - 1

Move = tuple[int | str, int | str]


class Labels(NamedTuple):
    codes: NDArray[np.uint32]
    names: list[str] | None
    """Those of new states, if the labels are text."""
    states: int


class Columns:
    """Values that go with each step: a frame's column by its name, or else as they are given."""

    def __init__(self, data: Any, by: Any) -> None:
        several = isinstance(data, list | tuple) and data and as_frame(data[0])
        frames = (as_frame(part, by) for part in (data if several else [data]))
        self._frames = [frame for frame in frames if frame]

    def follow(self, steps: Steps) -> None:
        """Puts the rows in the order of time that `steps` were read in."""
        for frame in self._frames:
            modelled = {frame.find(name) for name in steps.columns or ()}
            put_in_time_order(frame, modelled, quiet=True)

    def names(self, given: Any) -> list[str]:
        """The columns that `given` names, if it is names."""
        is_names = isinstance(given, str) or (isinstance(given, list | tuple) and is_text(given))
        return listed(given) if self._frames and is_names else []

    def get(self, given: Any, covariates: int = 0) -> Any:
        if self._frames and isinstance(given, str):
            return np.concatenate(
                [frame.values([frame.find(given)], covariates=covariates) for frame in self._frames]
            )
        given = _joined(given)
        if self._frames and len(given) == sum(len(frame.frame) for frame in self._frames):
            return SeveralFrames(self._frames).in_step_order(np.asarray(given))
        return given


def _joined(given: Any) -> Any:
    """A frame's values, or those of several sequences end to end."""
    if frame := as_frame(given):
        return frame.values(range(len(frame.names)))
    if isinstance(given, list | tuple) and given and np.ndim(given[0]) > 0:
        return list(chain.from_iterable(given))
    return given


def read_labels(values: Any, states: Sequence[str] | None) -> Labels:
    """Text names states. A number is a state's index, and -1, NaN and `None` are not known."""
    if not is_text(values):
        indices = np.nan_to_num(np.asarray(values, float).ravel(), nan=-1, posinf=0.5, neginf=0.5)
        wrong = np.flatnonzero((indices < -1) | (indices > 65_000) | (indices % 1 != 0))
        if len(wrong):
            raise ValueError(f"labels[{wrong[0]}]: expected a state's index, or -1 if not known")
        return Labels(indices.astype(np.int64).astype(np.uint32), None, int(indices.max()) + 1)
    alphabet = Alphabet(states) if states else Alphabet.of(values)
    try:
        codes = alphabet.encode(list(values) if isinstance(values, str) else values)
    except UnknownSymbolError as unknown:
        cause = unknown.cause.removeprefix("unknown symbol: ")
        raise ValueError(f"labels[{unknown.row}]: {cause}") from None
    codes = np.nan_to_num(codes, nan=_UNLABELLED).astype(np.uint32)
    return Labels(codes, None if states else alphabet.names, len(alphabet.names))


def read_weights(given: Any, columns: Columns, steps: Steps) -> NDArray[np.float64]:
    """A weight for each sequence, from a list of them or from a column."""
    if not isinstance(given, str):
        return np.ascontiguousarray(numbers("weights", given), float).ravel()
    each = np.asarray(numbers("weights", columns.get(given)), float)
    lengths = [len(each)] if steps.lengths is None else steps.lengths
    weights = each[np.cumsum(lengths) - lengths]
    if not np.array_equal(np.repeat(weights, lengths), each, equal_nan=True):
        raise ValueError(f"weights: {given!r} changes within a sequence")
    return np.asarray(weights)


def with_covariates(
    values: Any, lengths: Any, given: Any, columns: Columns, modelled: Sequence[str] | None
) -> tuple[NDArray[np.float64], list[str]]:
    """`values` with the covariates as their last columns, and the names of those."""
    if names := columns.names(given):
        if own := set(names) & set(modelled or ()):
            raise ValueError(
                f"covariates: {own.pop()!r} is modelled, so only its lag(...) can be one"
            )
        parts = [columns.get(_native.lagged(name) or name, covariates=1) for name in names]
    elif isinstance(given, str) or is_text(given):
        raise TypeError("covariates: names are for a data frame; an array takes an array")
    elif isinstance(given, Mapping):
        names, parts = [str(name) for name in given], [columns.get(x) for x in given.values()]
    else:
        table = numbers("covariates", _joined(given))
        parts = [columns.get(part) for part in table.reshape(len(table), -1).T]
        names = [f"x{at}" for at in range(len(parts))]
    parts = [numbers(f"covariate {name!r}", part) for name, part in zip(names, parts, strict=True)]
    if any(part.shape != (len(values),) for part in parts):
        raise ValueError(f"covariates: each needs a value for each of the {len(values)} steps")
    rows = np.ascontiguousarray(np.column_stack([values, *parts]), float)
    for at, name in enumerate(names, rows.shape[1] - len(names)):
        if _native.lagged(name):
            _native.delay(rows, at, [len(rows)] if lengths is None else lengths)
    return rows, names


def constraints(
    fix: Mapping[Any, float] | None,
    tie: str | Iterable[str | Iterable[Move | str]] | None,
    states: Sequence[str] | None,
    count: int,
) -> dict[str, Any]:
    """The keywords `fix` and `tie`, as the extension takes them."""

    def index(state: int | str) -> int:
        if isinstance(state, str):
            return _native.find_name("state", state, states or ())
        return whole("state", state, 0)

    def entry(move: Any) -> tuple[int, int]:
        if not isinstance(move, tuple | list) or len(move) != 2:
            raise TypeError(f"fix and tie: expected a pair (from, to), found {move!r}")
        return index(move[0]), index(move[1])

    given = [tie] if isinstance(tie, str) else list(tie or ())
    if sum(isinstance(group, str) and "[" in group and "*" not in group for group in given) > 1:
        raise ValueError("tie: put the names that share a value in a list of their own")
    groups = [[group] if isinstance(group, str) else list(group) for group in given]
    named = [group for group in groups if all(isinstance(name, str) for name in group)]
    fixed = dict(fix or {})
    if (stay := fixed.pop("stay", None)) is not None:
        fixed |= {(state, state): stay for state in range(count)}
    values = fixed.items()
    return {
        "fixed": [(entry(move), value) for move, value in values if not isinstance(move, str)],
        "tied": [list(map(entry, group)) for group in groups if group not in named],
        "shared_stay": ["stay"] in named,
        "fixed_emission": [(name, value) for name, value in values if isinstance(name, str)],
        "tied_emission": [group for group in named if group not in ([], ["stay"])],
    }
