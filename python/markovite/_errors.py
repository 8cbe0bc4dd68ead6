"""The exceptions and the warning that a program may want to tell from others."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markovite._model import HMM


class ImpossibleDataError(ValueError):
    """The model gives a sequence probability zero. Positions count from 0."""

    def __init__(self, message: str, sequence: int, position: int, row: int) -> None:
        super().__init__(message, sequence, position, row)
        self.sequence = sequence
        self.position = position
        self.row = row

    def __str__(self) -> str:
        return str(self.args[0])


class FitWarning(UserWarning):
    """A fit repaired something that the data could not settle, or ran out of rounds."""


class FitInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped a fit. `model` is the best so far."""

    def __init__(self, message: str, model: "HMM") -> None:
        super().__init__(message, model)
        self.model = model

    def __str__(self) -> str:
        return str(self.args[0])
