"""The ways in which people write a decision process, as the extension reads them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovite._arrays import Floats, Indices, numbers

_Codes = NDArray[np.uint32]


def integers(name: str, values: Any) -> Indices:
    """`values`, which must be whole numbers, as an array of indices."""
    array = np.asarray(list(values) if isinstance(values, set | frozenset | range) else values)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name}: expected integers, found {array.dtype}")
    return np.require(array, np.intp, ["C", "A"])


def goal_states(goals: Any, states: int) -> Indices:
    """The numbers of the goals, from a number, several, or a flag for each state."""
    if goals is None:
        return np.empty(0, np.intp)
    flags = np.asarray(goals)
    if flags.dtype == bool and flags.shape == (states,):
        return np.flatnonzero(flags)
    found = integers("goals", goals).ravel()
    if (outside := found[(found < 0) | (found >= states)]).size:
        raise ValueError(f"goals: {outside[0]} is not one of the {states} states")
    return found


def is_gymnasium(P: Any) -> bool:
    """Whether `P[state]` maps each action to its outcomes."""
    is_list = isinstance(P, list | tuple) and len(P) > 0
    first = P[0] if is_list else P
    return isinstance(first, Mapping) and not _is_sparse(first)


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def compressed_rows(P: Any) -> tuple[int, int, _Codes, _Codes, Floats]:
    """The numbers of states and actions, then the row starts, columns and values of `P`."""
    if isinstance(P, list | tuple) and any(_is_sparse(matrix) for matrix in P):
        P = _interleaved(P)
    if not _is_sparse(P):
        P = numbers("P", P, "float64")
    shape = P.shape
    if len(shape) == 3 and shape[0] != shape[1] == shape[2]:
        raise ValueError(
            f"P: expected states x actions x states, found {shape}; "
            "if the action comes first, pass P.transpose(1, 0, 2)"
        )
    states = shape[-1] if shape else 0
    fits = shape[0] == states if len(shape) == 3 else len(shape) == 2
    if not fits or 0 in shape or (len(shape) == 2 and shape[0] % states):
        raise ValueError(
            f"P: expected (states * actions) x states, or states x actions x states, found {shape}"
        )
    actions = shape[1] if len(shape) == 3 else shape[0] // states
    if len(shape) == 3:
        P = P.reshape((states * actions, states))
    if _is_sparse(P):
        P = P.tocsr()
        starts, columns, values = P.indptr, P.indices, P.data
    else:
        rows, columns = np.nonzero(P)
        starts, values = np.searchsorted(rows, np.arange(len(P) + 1)), P[rows, columns]
    if max(len(values), len(starts)) >= 2**31:
        raise ValueError("P: a model holds fewer than 2^31 states and transitions")
    return states, actions, _codes(starts), _codes(columns), numbers("P", values, "float64")


def _codes(indices: NDArray[Any]) -> _Codes:
    return np.require(indices, np.int32, ["C", "A"]).view(np.uint32)


def _interleaved(matrices: Sequence[Any]) -> Any:
    """One matrix for each action, as one with a row for each state and action."""
    from scipy import sparse

    parts = [sparse.csr_matrix(matrix) for matrix in matrices]
    states = parts[0].shape[0]
    for action, part in enumerate(parts):
        if part.shape != (states, states):
            raise ValueError(f"P[{action}]: expected shape {(states, states)}, found {part.shape}")
    rows = np.arange(len(parts) * states).reshape(-1, states).T.ravel()
    return sparse.vstack(parts, format="csr")[rows]


def rewards(R: Any, states: int, actions: int) -> Floats:
    """The reward of each row of `P`."""
    table = numbers("R", R, "float64")
    if table.shape == (states,):
        return np.repeat(table, actions)
    if table.shape not in ((states, actions), (states * actions,)):
        raise ValueError(
            f"R: expected shape {(states, actions)}, as P has {states} states "
            f"and {actions} actions; found {table.shape}"
        )
    return table.ravel()
