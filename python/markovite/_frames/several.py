"""A list of frames, whose results come in one array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from markovite._frames.frame import Frame


class SeveralFrames(Frame):
    """Frames end to end. It knows only the way between their rows and their steps."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self.by, self.lengths, self.rows = [], None, None
        if any(frame.rows is not None for frame in frames):
            sizes = np.array([len(frame.frame) for frame in frames])
            spans = zip(frames, np.cumsum(sizes), sizes, strict=True)
            rows = [frame.in_step_order(np.arange(end - size, end)) for frame, end, size in spans]
            self.rows = np.concatenate(rows)

    def by_sequence(self, values: NDArray[Any], names: Sequence[str], steps: int = 0) -> Any:
        return values

    def _series(self, name: str, values: NDArray[Any]) -> Any:
        return values

    def _frame(self, values: NDArray[Any], names: list[str]) -> Any:
        return values
