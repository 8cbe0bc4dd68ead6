"""The record of a fit's rounds."""

import sys
from collections import deque


class ConvergenceMonitor:
    """Records the log-likelihood before each round of a fit, and says when it has converged.

    Assign a subclass to an estimator's `monitor_` to stop by another rule.
    """

    _template = "{iter:>10d} {log_prob:>16.8f} {delta:>+16.8f}"

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol = tol
        self.n_iter = n_iter
        self.verbose = verbose
        self.history: deque[float] = deque()
        self.iter = 0

    def __repr__(self) -> str:
        fields = vars(self) | {"history": list(self.history)}
        lines = [f"    {name}={fields[name]},\n" for name in sorted(fields)]
        return f"{type(self).__name__}(\n{''.join(lines)})"

    def _reset(self) -> None:
        self.history.clear()
        self.iter = 0

    def report(self, log_prob: float) -> None:
        """Records a round, and prints it to standard error if `verbose`."""
        self.history.append(log_prob)
        self.iter += 1
        if self.verbose:
            line = self._template.format(iter=self.iter, log_prob=log_prob, delta=self._gain())
            print(line, file=sys.stderr)

    @property
    def converged(self) -> bool:
        """Whether the last round gained less than `tol`. Running out of rounds does not count."""
        return self._gain() < self.tol

    def _gain(self) -> float:
        return self.history[-1] - self.history[-2] if len(self.history) > 1 else float("nan")
