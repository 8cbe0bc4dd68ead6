"""Seeds, samples and starting values."""

from bisect import bisect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from markovite import _native
from markovite._arrays import Floats, Indices, whole

# The start, the first state if it is given, and the transitions.
Chain = tuple[Any, int | None, Any]
# A kind of draw, and up to three arrays.
Emitter = tuple[str, Any, Any, Any]


def generator(random_state: Any) -> Any:
    """A NumPy generator of either kind."""
    is_modern = isinstance(random_state, np.random.Generator)
    return random_state if is_modern else check_random_state(random_state)


def seed(random_state: Any) -> int:
    """A seed for the core. Making a generator from an integer takes longer than a small fit."""
    if isinstance(random_state, int | np.integer):
        return whole("random_state", random_state, 0, 2**64 - 1)
    return int.from_bytes(generator(random_state).bytes(8), "little")


def sample(chain: Chain, emitter: Emitter, steps: int, source: Any) -> tuple[Any, Indices]:
    """The observations and the states that hmmlearn draws from `source`."""
    if emitter[0] != "normals":
        values, states, _ = _native.sample_stream(chain, emitter, steps, source.random, None)
        return values.astype(int), states
    # A RandomState keeps the second of each pair of normal numbers for the next call.
    keeps = isinstance(source, np.random.RandomState)
    before = source.get_state(legacy=False) if keeps else {}
    given = before["gauss"] if before.get("has_gauss") else None
    values, states, spare = _native.sample_stream(chain, emitter, steps, source.random, given)
    if keeps and spare != given:
        kept = {"has_gauss": int(spare is not None), "gauss": spare or 0.0}
        source.set_state(source.get_state(legacy=False) | kept)
    return values, states


def chooser(probabilities: Any) -> Callable[[float], int]:
    """From a uniform draw to an index. The last possible index takes what rounding leaves over."""
    bounds = np.cumsum(probabilities)[: np.flatnonzero(probabilities)[-1]].tolist()
    return lambda uniform: bisect(bounds, uniform)


def walk(chain: Chain, hook: Callable[..., Any], steps: int, source: Any) -> tuple[Any, Indices]:
    """Like `sample`, with a `hook` that draws each observation."""
    start, state, transitions = chain
    moves = [chooser(row) for row in transitions]
    states = [state := chooser(start)(source.random()) if state is None else state]
    draws = [hook(state, random_state=source)]
    for _ in range(steps - 1):
        states.append(state := moves[state](source.random()))
        draws.append(hook(state, random_state=source))
    values = np.array(draws)
    return values[:, None] if values.ndim == 1 else values, np.array(states, np.intp)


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


def sticky_chain(states: int, random_state: Any) -> tuple[Floats, Floats]:
    """A start for a chain whose emissions only a subclass knows: nothing is nearly ruled out."""
    noise = generator(random_state).dirichlet(np.ones(states), states)
    return np.full(states, 1 / states), (np.eye(states) + 1 / states + noise) / 3
