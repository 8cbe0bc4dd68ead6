"""A Dask frame's partitions, regrouped so that each sequence is whole on one worker."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from markovite._errors import ImpossibleDataError
from markovite._frames import Frame, as_frame


class Origin(NamedTuple):
    """Where a shard is in the whole data."""

    sequence: int = 0
    row: int = 0
    file: str | None = None


def placed(origin: Origin, job: Callable[..., Any], *arguments: Any) -> Any:
    """Runs `job` on a shard, and gives any error its place in the whole data."""
    try:
        return job(*arguments)
    except ValueError as error:
        found = re.match(r"sequence (\d+)", message := str(error))
        if not found:
            raise
        sequence = origin.sequence + int(found[1])
        message = f"{origin.file}, " * bool(origin.file) + f"sequence {sequence}"
        message += str(error)[found.end() :]
        if isinstance(error, ImpossibleDataError):
            row = origin.row + error.row
            raise ImpossibleDataError(message, sequence, error.position, row) from None
        raise ValueError(message) from None


def mapped(client: Any, job: Callable[..., Any], *each: Sequence[Any], **common: Any) -> list[Any]:
    """A new task for each item.

    `Client.map` would file a large keyword under its name alone, where the next round could find
    the last one's model. So the keywords travel inside the function.
    """
    return list(client.map(partial(job, **common), *each, pure=False))


def paths_of(data: Any) -> list[str] | None:
    """The files that `data` names, or `None` if it is a Dask frame."""
    if hasattr(data, "to_delayed") and hasattr(data, "divisions"):
        return None
    paths = [data] if isinstance(data, str | os.PathLike) else data
    is_list = isinstance(paths, list | tuple) and paths
    if not is_list or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError("data: with client, give a Dask data frame or a list of files")
    return [os.fspath(path) for path in paths]


def threads_each(client: Any, shards: int) -> int:
    """The threads for one shard's task, such that all of them together fill the workers."""
    counts = list(client.nthreads().values()) or [1]
    return int(max(1, min(sum(counts) // shards, *counts)))


class Layout:
    """Shards are runs of whole sequences, in the order in which those first appear.

    A sequence goes to the shard of the partition in which it would begin if the rows were in that
    order. So sorted data moves only at the seams, and interleaved data is shared out evenly.
    """

    def __init__(self, client: Any, data: Any, by: Any) -> None:
        self.client, self.by = client, by
        self.parts = client.compute(data.to_delayed())
        counted = client.gather(mapped(client, _lengths, self.parts, by=by))
        self.sizes = np.array([0 if each is None else each.sum() for each in counted])
        filled = [part for part, each in enumerate(counted) if each is not None]
        if not filled:
            raise ValueError("data: there are no observations")
        if by is None and len(filled) > 1:
            cause = "without by, all partitions are one sequence, and one worker does all the work"
            warnings.warn(cause, stacklevel=5)
        pieces = pd.concat([counted[part] for part in filled])
        levels = list(range(pieces.index.nlevels))
        groups = pieces.groupby(level=levels, sort=False, dropna=False, observed=True)
        sequences = groups.ngroup().to_numpy()
        self.lengths = np.bincount(sequences, pieces.to_numpy()).astype(np.intp)
        firsts = np.cumsum(self.lengths) - self.lengths
        homes = np.searchsorted(np.cumsum(self.sizes), firsts, "right")
        _, leaders, shard_of = np.unique(homes, return_index=True, return_inverse=True)
        self.origins = [Origin(int(leader), int(firsts[leader])) for leader in leaders]

        # For each partition: its rows' shards if they differ, and how many go to each shard.
        self._routes: dict[int, tuple[Any, list[tuple[int, int]]]] = {}
        sources: list[list[Any]] = [[] for _ in leaders]
        ends = np.cumsum([len(counted[part]) for part in filled])
        for part, targets in zip(filled, np.split(shard_of[sequences], ends[:-1]), strict=True):
            rows, frame = np.bincount(targets, counted[part].to_numpy()), self.parts[part]
            shares = [(int(shard), int(rows[shard])) for shard in np.flatnonzero(rows)]
            route = self.submit(_route, frame, by, targets) if len(shares) > 1 else None
            self._routes[part] = route, shares
            for shard, _ in shares:
                sources[shard].append(self.submit(_piece, frame, route, shard) if route else frame)
        self.frames = [own[0] if len(own) == 1 else self.submit(pd.concat, own) for own in sources]

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(job, *arguments, pure=False)

    def head(self, rows: int) -> Any:
        """The first rows, as one frame."""
        wanted = np.minimum(self.sizes, rows - (np.cumsum(self.sizes) - self.sizes))
        pairs = zip(self.parts, wanted.tolist(), strict=True)
        heads = [self.submit(_slice, part, 0, count) for part, count in pairs if count > 0]
        return pd.concat(self.client.gather(heads))

    def restored(self, results: Sequence[Any]) -> list[Any]:
        """From each shard's result, with a row for each of its own, that of each partition."""
        done, parts = [0] * len(results), []
        for part in range(len(self.parts)):
            route, shares = self._routes.get(part, (None, [(0, 0)]))
            pieces = []
            for shard, count in shares:
                pieces.append(self.submit(_slice, results[shard], done[shard], count))
                done[shard] += count
            parts.append(self.submit(_interleaved, pieces, route) if route else pieces[0])
        return parts


def _frame(part: Any, by: Any) -> Frame:
    frame = as_frame(part, by)
    if frame is None:
        raise TypeError(f"data: expected partitions of pandas, found {type(part).__name__}")
    return frame


def _lengths(part: Any, by: Any) -> Any:
    """Each sequence's number of rows here, under its key."""
    frame = _frame(part, by)
    if not len(part):
        return None
    return pd.Series([len(part)]) if frame.lengths is None else frame.each(frame.lengths)


def _route(part: Any, by: Any, targets: NDArray[np.intp]) -> Any:
    frame = _frame(part, by)
    assert frame.lengths is not None
    return frame.path(targets.astype(np.int32).repeat(frame.lengths)).to_numpy()


def _piece(part: Any, route: NDArray[np.int32], shard: int) -> Any:
    return part[route == shard]


def _slice(part: Any, first: int, count: int) -> Any:
    return part.iloc[first : first + count]


def _interleaved(pieces: list[Any], route: NDArray[np.int32]) -> Any:
    return pd.concat(pieces).iloc[np.argsort(np.argsort(route, kind="stable"))]
