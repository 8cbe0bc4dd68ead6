"""The methods that a subclass may override, grouped by the shortcuts that each rules out."""

from operator import attrgetter
from typing import Any


class Hooks:
    """Some methods, and a quick test of whether an estimator still has its built-in class's."""

    def __init__(self, *names: str) -> None:
        self.names = names
        self._of = attrgetter(*names)

    def intact(self, estimator: Any) -> bool:
        inherited: bool = self._of(type(estimator)) == estimator._built_in.get(self)
        return inherited and vars(estimator).keys().isdisjoint(self.names)


LOG_LIKELIHOOD = Hooks("_compute_log_likelihood")
LIKELIHOOD = Hooks("_compute_likelihood")
LOG_SUBNORM = Hooks("_compute_subnorm_log_likelihood")
SUBNORM = Hooks("_compute_subnorm_likelihood")
SAMPLER = Hooks("_generate_sample_from_state")
QUERY = Hooks(*LOG_LIKELIHOOD.names, *LIKELIHOOD.names, "_check")
E_STEP = Hooks(
    *LOG_LIKELIHOOD.names,
    *LIKELIHOOD.names,
    "_accumulate_sufficient_statistics",
    "_fit_log",
    "_fit_scaling",
)
VARIATIONAL_E_STEP = Hooks("_estep_begin", *LOG_SUBNORM.names, *SUBNORM.names)
ROUND = Hooks(
    *E_STEP.names,
    "_initialize_sufficient_statistics",
    "_estep_begin",
    "_do_estep",
    "_do_mstep",
    "_compute_lower_bound",
)
START = Hooks("_check", "_init")


def methods_of(cls: type) -> dict[Hooks, Any]:
    """Those of each group that `cls` has."""
    single = LOG_LIKELIHOOD, LIKELIHOOD, LOG_SUBNORM, SUBNORM, SAMPLER
    groups = *single, QUERY, E_STEP, VARIATIONAL_E_STEP, ROUND, START
    return {hooks: hooks._of(cls) for hooks in groups if hasattr(cls, hooks.names[-1])}
