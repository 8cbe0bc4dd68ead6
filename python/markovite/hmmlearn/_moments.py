"""A Gaussian's weighted sums, held as deviations so that a large mean costs no precision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from markovite._arrays import Floats

COVARIANCE_TYPES = frozenset({"spherical", "diag", "full", "tied"})
# A variance's floor, as a share of its column's variance, or of a constant column's square.
_FLOOR_SHARE = 1e-10


@dataclass
class Moments:
    """Sums for each state. `second` has whole matrices of products, or only their diagonals."""

    centres: Floats
    weights: Floats
    first: Floats
    second: Floats

    @classmethod
    def of(cls, X: Any, posteriors: Any, centres: Any, matrices: bool) -> "Moments":
        first, second = [], []
        with np.errstate(under="ignore"):
            for centre, weights in zip(centres, np.transpose(posteriors), strict=True):
                deviations = X - centre
                weighted = deviations.T * weights
                first.append(weighted.sum(1))
                second.append(
                    weighted @ deviations if matrices else (weighted * deviations.T).sum(1)
                )
        return cls(
            np.array(centres, float), np.sum(posteriors, 0), np.array(first), np.array(second)
        )

    @classmethod
    def from_kernel(cls, centres: Any, visits: Floats, sums: Floats, matrices: bool) -> "Moments":
        """The kernels give each state's deviations, then their squares or lower triangle."""
        states, width = np.shape(centres)
        sums = sums.reshape(len(visits), -1)[:states]
        second = sums[:, width:]
        if matrices:
            lower = second.reshape(states, width, width)
            second = np.where(np.tri(width, dtype=bool), lower, lower.swapaxes(1, 2))
        return cls(np.array(centres, float), visits[:states], sums[:, :width], second)

    def __add__(self, other: "Moments") -> "Moments":
        other = other.about(self.centres)
        sums = self.weights + other.weights, self.first + other.first, self.second + other.second
        return Moments(self.centres, *sums)

    def product(self, a: Any, b: Any) -> Any:
        """For each state, the products of two vectors, in the form of `second`."""
        return a[:, :, None] * b[:, None, :] if self.second.ndim == 3 else a * b

    def about(self, centres: Any) -> "Moments":
        """The same sums, as deviations from other centres."""
        shift = self.centres - centres
        with np.errstate(under="ignore"):
            first = self.first + self.weights[:, None] * shift
            second = self.second + self.product(self.first, shift) + self.product(shift, first)
        return Moments(np.broadcast_to(centres, shift.shape), self.weights, first, second)

    def pooled(self) -> tuple[Floats, Floats]:
        """Each column's mean and variance over all states."""
        total = self.weights.sum()
        with np.errstate(under="ignore"):
            mean = (self.weights @ self.centres + self.first.sum(0)) / total
        squares = self.about(mean).second.sum(0)
        return mean, (squares.diagonal() if squares.ndim == 2 else squares).clip(0) / total

    def floors(self) -> Floats:
        """The least variance of each column."""
        mean, variances = self.pooled()
        floors = _FLOOR_SHARE * np.where(variances > (1e-15 * mean) ** 2, variances, mean**2)
        return np.where(floors > 1e-300, floors, _FLOOR_SHARE)


def floored(covariances: Floats, floors: Floats, matrices: bool) -> tuple[Floats, bool]:
    """Covariances with no direction's variance below `floors`, and whether any was."""
    if not matrices:
        return np.maximum(covariances, floors), bool((covariances < floors).any())
    units = np.sqrt(np.outer(floors, floors))
    values, vectors = np.linalg.eigh(covariances / units)
    least = np.maximum(1, 1e-12 * values[..., -1:])
    if (values >= least).all():
        return covariances, False
    missing = (vectors * (least - values).clip(0)[..., None, :]) @ vectors.swapaxes(-1, -2)
    raised = covariances + missing * units
    return (raised + raised.swapaxes(-1, -2)) / 2, True


def column_variances(X: Any) -> Floats:
    """From at most some thousands of rows."""
    rows = np.asarray(X[:: max(len(X) // 2000, 1)], float)
    with np.errstate(all="ignore"):
        deviations = rows - rows.sum(0) / len(rows)
        return np.asarray((deviations * deviations).sum(0) / len(rows))


def unit_shares(variances: Floats) -> Floats:
    """How much of a default prior on its variance each column can bear: all, unless in small units.

    hmmlearn's defaults are absolute, and outweigh data such as daily returns. They are kept for a
    column whose variance is at least 0.05, and fade with the square of the variance below that.
    """
    return np.array([min(v / 0.05, 1) ** 2 if v > 0 else 1.0 for v in variances.tolist()])
