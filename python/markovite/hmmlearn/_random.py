"""Seeds, samples and starting values."""

from bisect import bisect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from markovite import _native
from markovite._arrays import Floats, Indices, whole


def generator(random_state: Any) -> Any:
    """A NumPy generator of either kind."""
    is_modern = isinstance(random_state, np.random.Generator)
    return random_state if is_modern else check_random_state(random_state)


def seed(random_state: Any) -> int:
    """A seed for the core. Making a generator from an integer takes longer than a small fit."""
    if isinstance(random_state, int | np.integer):
        return whole("random_state", random_state, 0, 2**64 - 1)
    return int.from_bytes(generator(random_state).bytes(8), "little")


def chooser(probabilities: Any) -> Callable[[float], int]:
    """From a uniform draw to an index. The last possible index takes what rounding leaves over."""
    bounds = np.cumsum(probabilities)[: np.flatnonzero(probabilities)[-1]].tolist()
    return lambda uniform: bisect(bounds, uniform)


def walk(
    start: Any,
    transitions: Any,
    steps: int,
    state: int | None,
    source: Any,
    draw: Callable[[int], Any],
) -> tuple[list[Any], Indices]:
    """Draws a state and then its observation, in turn: the order in which hmmlearn does."""
    moves = [chooser(row) for row in transitions]
    states = [state := chooser(start)(source.random()) if state is None else state]
    draws = [draw(state)]
    for _ in range(steps - 1):
        states.append(state := moves[state](source.random()))
        draws.append(draw(state))
    return draws, np.array(states, np.intp)


def starting_model(
    X: Any,
    lengths: Any,
    states: int,
    kind: str,
    seed: int,
    symbols: int | None = None,
    **parts: Any,
) -> _native.Model:
    """The core's one good start, around whichever `parts` are given."""
    states = whole("n_components", states, 1)
    request = {
        "states": (states, states),
        "kind": kind,
        "alphabet": symbols,
        "parts": parts,
        "plain": True,
        "iterations": 0,
        "seed": seed,
    }
    return _native.fit_model(X, None if lengths is None else np.atleast_1d(lengths), request)[0]


def widened(means: Floats, spread: Floats, form: str) -> Floats:
    """Starting covariances that reach towards the other states, so that EM can still move them."""
    between = 0.1 * means.var(0)
    extra = (
        between if form == "diag" else between.mean() if form == "spherical" else np.diag(between)
    )
    return np.asarray(spread + extra)


def sticky_chain(states: int, random_state: Any) -> tuple[Floats, Floats]:
    """A start for a chain whose emissions only a subclass knows: nothing is nearly ruled out."""
    noise = generator(random_state).dirichlet(np.ones(states), states)
    return np.full(states, 1 / states), (np.eye(states) + 1 / states + noise) / 3
