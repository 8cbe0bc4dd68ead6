"""Encoded data on the workers, and the requests that the core's fitting loop makes of it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from distributed import wait

from markovite import _native
from markovite._arrays import Floats, Indices
from markovite._cluster.layout import Origin, mapped, placed, threads_each

_Result = TypeVar("_Result")


class Shard(NamedTuple):
    """Whole sequences, as the core takes them."""

    values: Any
    """Steps x columns."""
    lengths: Indices
    coded: bool = False
    """Whether the values are bytes of which 255 is a missing symbol."""


class Shards:
    """Each shard is the result of a task, so Dask makes it again if its worker is lost."""

    def __init__(
        self, client: Any, shards: Sequence[Any], origins: Sequence[Origin], threads: int | None
    ) -> None:
        self.client, self.origins = client, list(origins)
        shapes = client.gather(mapped(client, _shape, shards))
        self.width: int = shapes[0][1]
        self.lengths = np.concatenate([lengths for lengths, _ in shapes])
        sizes = [int(lengths.sum()) for lengths, _ in shapes]
        self.bounds = np.cumsum([0, *sizes])
        self.shards = _balanced(client, list(shards), sizes)
        self.threads = threads_each(client, len(sizes)) if threads is None else threads
        self.interrupted = False

    def ask(self, question: str, given: Any, width: int) -> list[Any]:
        """Each shard's answer, from its first `width` columns."""
        asked = {"question": question, "given": given, "width": width, "threads": self.threads}
        return self._gather(
            lambda: mapped(self.client, _answer, self.shards, self.origins, **asked)
        )

    def rows(self, runs: Sequence[tuple[int, int]], width: int) -> Floats:
        """These runs of rows, end to end."""
        wanted: dict[int, list[tuple[int, int]]] = {}
        order = []
        for first, end in runs:
            while first < end:
                shard = int(np.searchsorted(self.bounds, first, "right")) - 1
                offset, last = int(self.bounds[shard]), min(end, int(self.bounds[shard + 1]))
                wanted.setdefault(shard, []).append((first - offset, last - offset))
                order.append((shard, last - first))
                first = last

        def request(shard: int) -> Any:
            asked = self.shards[shard], self.origins[shard], "rows", wanted[shard], width
            return self.client.submit(_answer, *asked, pure=False)

        rest = dict(zip(wanted, self._gather(lambda: list(map(request, wanted))), strict=True))
        pieces = []
        for shard, count in order:
            pieces.append(rest[shard][:count])
            rest[shard] = rest[shard][count:]
        return np.concatenate(pieces)

    def listener(self, meter: Callable[..., None] | None) -> Callable[..., None]:
        """What tells the fit, between rounds, of a Ctrl-C that came during one."""

        def listen(*progress: Any) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            if meter:
                meter(*progress)

        return listen

    def _gather(self, request: Callable[[], list[Any]]) -> list[Any]:
        """The first Ctrl-C lets the round end, so that the fit has a model to leave."""
        futures = None
        while True:
            try:
                futures = futures or request()
                return list(self.client.gather(futures))
            except KeyboardInterrupt:
                if self.interrupted:
                    raise
                self.interrupted = True


def _shape(shard: Shard) -> tuple[Indices, int]:
    return shard.lengths, shard.values.shape[1]


def _answer(
    shard: Shard, origin: Origin, question: str, given: Any, width: int, threads: int = 1
) -> Any:
    own = shard.values[:, :width], shard.lengths, shard.coded
    return placed(origin, _native.ask_shard, question, given, own, threads)


def _moved(shard: _Result) -> _Result:
    return shard


def _balanced(client: Any, shards: list[Any], sizes: list[int]) -> list[Any]:
    """Moves shards once, if that evens the workers' rows: a round lasts as long as its slowest."""
    threads, holders = client.nthreads(), client.who_has(shards)
    homes = [next(iter(holders.get(shard.key, ())), None) for shard in shards]
    loads = dict.fromkeys(threads, 0.0)
    known = [at for at, home in enumerate(homes) if home in loads]
    for at in known:
        loads[homes[at]] += sizes[at] / threads[homes[at]]
    for at in sorted(known, key=lambda at: -sizes[at]):
        home, idlest = homes[at], min(loads, key=loads.__getitem__)
        if loads[idlest] + sizes[at] / threads[idlest] < 0.95 * loads[home]:
            loads[home] -= sizes[at] / threads[home]
            loads[idlest] += sizes[at] / threads[idlest]
            where = {"workers": [idlest], "allow_other_workers": True}
            shards[at] = client.submit(_moved, shards[at], pure=False, **where)
    wait(shards)
    return shards
