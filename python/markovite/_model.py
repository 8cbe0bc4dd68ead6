"""The model."""

import json
import os
import secrets
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._answers import Answers
from markovite._arrays import Floats, Immutable, frozen, whole
from markovite._data import Wanted
from markovite._emission import Emission, call_text, wrap
from markovite._form import form_of, form_text, wanted_by_model
from markovite._frames import listed
from markovite._hints import Hints
from markovite._inference import Inference
from markovite._queries import Queries
from markovite._results import FitReport, Sample

Names = str | Iterable[str] | None


class HMM(Inference, Answers, Queries, Hints, Immutable):
    """A hidden Markov model. It is checked when it is made, and never changes.

    Each query takes `data` and the same keywords:

    - `data`: an array with a row for each step, a string of symbols, a list of sequences, or a
      pandas or Polars frame. Results for several sequences come end to end, and a frame in
      gives a frame out. It may also be a `Path`, or a list of them, or a memory-mapped array.
    - `lengths`: divides one array into sequences.
    - `by`: the frame's column, or columns, that tell sequences apart.
    - `columns`: the frame's columns to use, if not those that the model names.
    - `threads`: the most threads to use. It changes no bit of the result.

    `score`, `score_each`, `decode`, `smooth`, `filter` and `statistics` also take:

    - `client`: a Dask client, for `data` that is a Dask frame or a list of files on its workers.
    - `memory`: the most to use, as in `"4G"`. Larger files and answers go through temporary files.

    Args:
        start: P(first state).
        transitions: P(next state | state), a row for each state.
        emission: A family, such as a `Categorical`, a `Gaussian` or a `Product` of several.
        states: The states' names.
        columns: The names of the columns that the model describes.
        metadata: Anything that JSON can hold. It is saved with the model and never read.
        by: The columns that tell sequences apart, in a frame or a file that has them.
        labels: The column in which data gives its true states.
        prior_state: Whether `start` is of the state before the first observation.
        end: P(the sequence ends | state), which each row of transitions leaves room for.
        later: For order k, the tables P(next state | last 2 states) up to the last k.
        emits: With `"arcs"`, the emission's row `from * states + to` is that of a move.
        durations: How long each state lasts, with the model file's keys.
        covariates: The columns that the transitions follow, with the model file's keys.
        switching: Hamilton's autoregression: the emission's intercepts are the states' means.
    """

    _core: _native.Model
    report: FitReport | None = None
    """How the fit went, if `fit` made this model."""

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        emission: Emission,
        *,
        states: Iterable[str] | None = None,
        columns: Names = None,
        metadata: Mapping[str, Any] | None = None,
        by: Names = None,
        labels: str | None = None,
        prior_state: bool = False,
        end: ArrayLike | None = None,
        later: Iterable[ArrayLike] | None = None,
        emits: Literal["states", "arcs"] | None = None,
        durations: Mapping[str, Any] | None = None,
        covariates: Mapping[str, Any] | None = None,
        switching: Literal["mean", "mean-and-variance"] | None = None,
    ) -> None:
        if not isinstance(emission, Emission):
            found = type(emission).__name__
            raise TypeError(f"emission: expected a family such as Gaussian, found {found}")
        tables = None if later is None else list(later)
        form = form_text(
            prior_state,
            end=end,
            later=tables,
            emits=emits,
            durations=durations,
            covariates=covariates,
            switching=switching,
        )
        core = _native.Model(
            start,
            transitions,
            emission._core,
            None if states is None else [str(name) for name in states],
            None if columns is None else [str(name) for name in listed(columns)],
            None if metadata is None else json.dumps(dict(metadata), allow_nan=False),
            form,
        )
        if by is not None:
            core = core.with_sequence_columns([str(name) for name in listed(by)])
        vars(self)["_core"] = core if labels is None else core.with_label_column(labels)

    @classmethod
    def from_arcs(cls, start: ArrayLike, arcs: Mapping[str, ArrayLike]) -> "HMM":
        """The model with, for each symbol, this matrix of P(symbol, next state | state)."""
        table = {
            "symbols": list(map(str, arcs)),
            "probs": np.array([*arcs.values()], float).tolist(),
        }
        return cls.from_json(
            json.dumps({"format": 1, "start": np.array(start, float).tolist(), "arcs": table})
        )

    @classmethod
    def _wrap(cls, core: _native.Model, report: FitReport | None = None) -> "HMM":
        model = object.__new__(cls)
        vars(model).update(_core=core, report=report)
        return model

    @cached_property
    def start(self) -> Floats:
        """P(first state)."""
        return frozen(self._core.start())

    @cached_property
    def transitions(self) -> Floats:
        """P(next state | state): states x states."""
        return frozen(self._core.transitions())

    @cached_property
    def emission(self) -> Any:
        """P(observation | state): a family, such as a `Gaussian`."""
        return wrap(self._core.emission())

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The states' names: `S0`, `S1` and so on, unless others were given."""
        return tuple(self._core.states())

    @cached_property
    def columns(self) -> tuple[str, ...] | None:
        """The names of the columns that the model describes, if it has any."""
        names = self._core.columns()
        return None if names is None else tuple(names)

    @cached_property
    def form(self) -> Mapping[str, Any]:
        """The constructor's keywords that make the chain other than plain, such as `end`."""
        return MappingProxyType(form_of(self._core))

    @property
    def order(self) -> int:
        """How many states the next one depends on."""
        return 1 + len(self.form.get("later", ()))

    @property
    def metadata(self) -> dict[str, Any] | None:
        """A copy of the user's own data."""
        text = self._core.metadata()
        return None if text is None else dict(json.loads(text))

    def replace(self, **changes: Any) -> "HMM":
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**(self._arguments() | changes))

    def reordered(self, order: Iterable[int | str]) -> "HMM":
        """The model with these states, given by index or by name, in this order."""

        def index(state: int | str) -> int:
            return (
                _native.find_name("order", state, self.states) if isinstance(state, str) else state
            )

        return self._wrap(self._core.reordered([index(state) for state in order]))

    def sorted_by(self, keys: ArrayLike | None = None) -> "HMM":
        """The model with its states in increasing order of `keys`, or else as `fit` orders them."""
        return self._wrap(self._core.sorted_by(keys))

    def aligned_with(self, earlier: "HMM") -> "HMM":
        """The model with its states in the order in which they are most like `earlier`'s.

        They take its names too, so that a state keeps its meaning from one refit to the next.
        """
        return self._wrap(self._core.aligned_with(earlier._core))

    def sample(self, steps: int, sequences: int = 1, *, seed: int | None = None) -> Sample:
        """Draws `sequences` sequences of `steps` steps each. A seed always gives the same.

        With end probabilities each sequence ends by itself, and `steps` is only a limit.
        """
        lengths = np.full(whole("sequences", sequences, 1), whole("steps", steps, 1))
        seed = secrets.randbits(64) if seed is None else whole("seed", seed, 0, 2**64 - 1)
        values, states, drawn, unfinished = self._core.sample(lengths, seed)
        if unfinished:
            warnings.warn(f"steps cut short {unfinished} that had not ended", stacklevel=2)
        observations: Any = values
        if alphabet := self._wanted.alphabet:
            observations = alphabet.decode(values)
        elif "covariates" not in self.form:
            counts = set(self.emission._core.family().columns(values.shape[1])) == {"counts"}
            observations = values.astype(np.int64) if counts else values
        sample = Sample(observations, states)
        sample.lengths = drawn
        return sample

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file. If that fails, whatever was at `path` is still there."""
        self._core.save(path)

    def summary(self) -> str:
        """The parameters as small tables for a person to read, as `markovite show` prints them."""
        return self._core.to_text()

    def to_json(self) -> str:
        """The text of the model file."""
        return self._core.to_json()

    @classmethod
    def from_json(cls, text: str) -> "HMM":
        """The model that the text of a model file describes."""
        return cls._wrap(_native.from_json(text))

    @cached_property
    def _wanted(self) -> Wanted:
        return wanted_by_model(self._core, self.emission._core, self.columns)

    def _arguments(self) -> dict[str, Any]:
        numbered = all(name == f"S{state}" for state, name in enumerate(self.states))
        return {
            "start": self.start,
            "transitions": self.transitions,
            "emission": self.emission,
            "states": None if numbered else self.states,
            "columns": self.columns,
            "metadata": self.metadata,
            "by": self._core.sequence_columns() or None,
            "labels": self._core.label_column(),
            **{key: dict(x) if isinstance(x, Mapping) else x for key, x in self.form.items()},
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HMM) and self._core == other._core

    def __hash__(self) -> int:
        return hash(tuple(self.start))

    # The model file's format is the one that every later release reads.
    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.to_json(), "report": self.report}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_core=_native.from_json(state["model"]), report=state["report"])

    def __repr__(self) -> str:
        given = {name: value for name, value in self._arguments().items() if value is not None}
        return call_text(type(self).__name__, given)

    def _repr_html_(self) -> str:
        return self._core.to_html()


def load(path: str | os.PathLike[str]) -> HMM:
    """Reads a model file."""
    return HMM._wrap(_native.load(path))
