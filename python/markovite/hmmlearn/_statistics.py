"""The sums of an E-step, as hooks see them."""

from typing import Any

import numpy as np

from markovite._arrays import Floats

Stats = dict[str, Any]


class Statistics(Stats):
    """hmmlearn's dictionary. What the M-step needs beside that is kept out of its keys."""

    def __init__(self, *given: Any, **sums: Any) -> None:
        super().__init__(*given, **sums)
        self.parts: list[Any] = []
        # A Gaussian's means; the sums about zero as they were gathered; and those about the means.
        self.precise: tuple[Floats, list[Floats], list[Floats]] | None = None


def note_rows(stats: Stats, X: Any) -> None:
    """Remembers that `X` was summed: it gives variances their floors and their default prior."""
    if isinstance(stats, Statistics):
        stats.parts.append(np.asarray(X))


def summed_rows(stats: Stats) -> Any:
    parts = getattr(stats, "parts", None)
    return None if not parts else parts[0] if len(parts) == 1 else np.concatenate(parts)


def add_moments(stats: Stats, keys: tuple[str, ...], means: Any, sums: tuple[Floats, ...]) -> None:
    """Adds to hmmlearn's sums about zero. Far from zero those lose their digits, so the sums about
    the `means` are kept too."""
    for key, term in zip(keys, sums, strict=False):
        stats[key] += term.reshape(stats[key].shape)
    if not isinstance(stats, Statistics):
        return
    if stats.precise is None:
        stats.precise = np.array(means, float), list(sums[:3]), list(sums[3:])
    elif _same(stats.precise[0], means):
        for total, term in zip(stats.precise[1] + stats.precise[2], sums, strict=True):
            total += term


def best_moments(stats: Stats, keys: tuple[str, ...]) -> list[Any]:
    """The centres, visits and sums: the precise ones, unless a hook has changed the others."""
    raw, precise = [stats[key] for key in keys], getattr(stats, "precise", None)
    if precise and all(map(_same, precise[1], raw)):
        return [precise[0], raw[0], *precise[2]]
    return [None, *raw]


def _same(known: Floats, other: Any) -> bool:
    return known.tobytes() == np.asarray(other, float).tobytes()
