"""Telling whole sequences apart by the model that each came from."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import numbers
from markovite._fit import fit
from markovite._frames import as_frame, listed
from markovite._model import HMM, Names

_READING = ("by", "columns", "emission", "covariance", "components", "symbols")


class Classifier:
    """A model for each class of sequence.

    Args:
        models: Each class's model, by its name.
        priors: How common each class is, in any unit. By default they are alike.
    """

    def __init__(
        self, models: Mapping[Any, HMM], priors: Mapping[Any, float] | None = None
    ) -> None:
        self.models = dict(models)
        if not self.models or not all(isinstance(model, HMM) for model in self.models.values()):
            raise TypeError("models: expected a model for each class")
        if priors is not None and priors.keys() != self.models.keys():
            raise ValueError(f"priors: expected one for each of {list(self.models)}")
        self.priors = {name: 1.0 if priors is None else float(priors[name]) for name in self.models}

    @classmethod
    def fit(
        cls, data: Any, classes: Any, states: int | range | str, **options: Any
    ) -> "Classifier":
        """Fits each class's sequences, and takes their numbers for the priors.

        Args:
            data: A list of sequences, an array with `lengths=`, or a frame with `by=`.
            classes: Each sequence's class, or the frame's column that holds it.
            states: With `options`, as for `markovite.fit`.
        """
        frame = as_frame(data, options.get("by"))
        if frame and isinstance(classes, str):
            column = frame.find(classes)
            rows = frame.column(column)
            if not frame.by:
                raise TypeError("by: name the column that tells the frame's sequences apart")
            names = frame.first_values(rows)
            # As one more key, the column of classes is not modelled.
            options["by"] = [*(key for key in listed(options["by"]) if key != classes), classes]
            if len(as_frame(data, options["by"]).lengths) != len(names):  # type: ignore[union-attr, arg-type]
                raise ValueError(f"classes: {classes!r} changes within a sequence")
            parts = {name: frame.where(rows == name) for name in dict.fromkeys(names)}
        elif frame:
            raise TypeError("classes: name the frame's column that holds them")
        else:
            if (lengths := options.pop("lengths", None)) is not None:
                ends = np.cumsum(numbers("lengths", lengths)).astype(int)
                if ends[-1] != len(data):
                    raise ValueError(f"lengths: they add up to {ends[-1]}, not to {len(data)} rows")
                data = np.split(np.asarray(data), ends[:-1])
            names, data = np.asarray(classes, object).tolist(), list(data)
            if len(names) != len(data):
                raise ValueError(f"classes: there are {len(names)}, for {len(data)} sequences")
            parts = {name: [] for name in names}
            for name, sequence in zip(names, data, strict=True):
                parts[name].append(sequence)

        # Likelihoods compare only in one family, over the same columns and symbols.
        shared = fit(data, 1, **{key: options[key] for key in _READING if key in options})
        each = [
            part.family
            for part in getattr(shared.emission, "parts", ())
            for _ in range(part._core.width)
        ]
        options["emission"] = options.get("emission") or ",".join(each) or shared.emission.family
        if frame and not (options.get("columns") or options.get("covariates")):
            options["columns"] = shared.columns
        if getattr(shared.emission, "symbols", None):
            options["symbols"] = shared.emission.symbols
        models = {name: fit(part, states, **options) for name, part in parts.items()}
        if frame:
            keys = [str(key) for key in options["by"][:-1]]
            models = {
                name: HMM._wrap(model._core.with_sequence_columns(keys), model.report)
                for name, model in models.items()
            }
        return cls(models, {name: names.count(name) for name in parts})

    def probabilities(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        by: Names = None,
        columns: Names = None,
        threads: int | None = None,
    ) -> Any:
        """P(class | sequence): sequences x classes. With `by`, it is a frame with their keys."""
        table, frame = self._table(data, lengths, by, columns, threads)
        return (
            frame.by_sequence(table, [str(name) for name in self.models])
            if frame and frame.by
            else table
        )

    def predict(
        self,
        data: Any,
        lengths: ArrayLike | None = None,
        *,
        by: Names = None,
        columns: Names = None,
        threads: int | None = None,
    ) -> list[Hashable]:
        """The likeliest class of each sequence."""
        names = list(self.models)
        return [names[at] for at in self._table(data, lengths, by, columns, threads)[0].argmax(1)]

    def _table(self, data: Any, lengths: Any, by: Any, *rest: Any) -> tuple[Any, Any]:
        models = list(self.models.values())
        if (
            lengths is None
            and len({tuple(model._wanted.by) for model in models}) > 1
            and by is None
        ):
            raise TypeError("by: the models divide their data in different ways, so say which")
        answers = [model._ask("score_each", data, lengths, by, *rest) for model in models]
        scores = [scores for scores, _ in answers]
        return _native.class_probabilities(scores, list(self.priors.values())), answers[0][1]

    def __repr__(self) -> str:
        return f"Classifier({self.models!r}, priors={self.priors!r})"
