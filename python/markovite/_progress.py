"""The progress of a long fit."""

import sys
import time


class Meter:
    """One line on standard error, rewritten as a long fit goes on, and erased at its end."""

    def __init__(self, wanted: bool | None) -> None:
        self.wanted = bool(sys.stderr and sys.stderr.isatty()) if wanted is None else wanted
        self.due = time.monotonic() + 0.5
        self.width = 0

    def __enter__(self) -> "Meter | None":
        return self if self.wanted else None

    def __call__(self, states: int, searching: bool, rounds: int, log_likelihood: float) -> None:
        if time.monotonic() >= self.due:
            stage = "racing starts" if searching else "fitting"
            self._show(
                f"{states} states, {stage}: round {rounds}, log-likelihood {log_likelihood:.3f}"
            )
            self.due = time.monotonic() + 0.1

    def __exit__(self, *_: object) -> None:
        if self.width:
            self._show("")

    def _show(self, line: str) -> None:
        print(line.ljust(self.width), end="\r", file=sys.stderr, flush=True)
        self.width = len(line)
