"""What every estimator shares: the queries, the fitting loop, and the hooks that they call.

An estimator whose hooks are all its class's own hands its parameters to the kernels, which
compute the emissions too. Once a hook is overridden, by a subclass or by assignment, the hooks
are called a sequence at a time, and the kernels run on the tables that they return.
"""

import logging
from collections.abc import Callable
from itertools import pairwise
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from markovite import _native
from markovite._arrays import Floats, Indices, numbers, whole
from markovite._model import HMM
from markovite.hmmlearn import _hmmc, _hooks, _random
from markovite.hmmlearn._chain import Lattice, Trellis
from markovite.hmmlearn._monitor import ConvergenceMonitor
from markovite.hmmlearn._statistics import Statistics, Stats

# Programs silence hmmlearn's warnings by this name.
log = logging.getLogger("hmmlearn.base")

DECODER_ALGORITHMS = frozenset({"viterbi", "map"})

Self = TypeVar("Self", bound="Estimator")


class Estimator(BaseEstimator):  # type: ignore[misc]
    """`X` has a row for each step, and `lengths` divides it into sequences."""

    n_components: int
    algorithm: str
    random_state: Any
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: str
    n_features: Any
    startprob_: Any
    transmat_: Any
    monitor_: ConvergenceMonitor

    _built_in: ClassVar[dict[_hooks.Hooks, Any]] = {}
    # Whether the kernels know this class's emissions.
    _fused: ClassVar[bool] = False
    _snapshot: _native.Snapshot | None = None
    _monitored: tuple[float, int, bool] | None = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__module__.startswith("markovite.hmmlearn."):
            cls._built_in = _hooks.methods_of(cls)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_snapshot"}

    def score(self, X: Any, lengths: Any = None) -> float:
        """The log-likelihood."""
        log_likelihood: float = self._ask("score", X, lengths)
        return log_likelihood

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Floats]:
        """The log-likelihood, and P(state | the whole sequence) at each step."""
        answer: tuple[float, Floats] = self._ask("smooth", X, lengths)
        return answer

    def predict_proba(self, X: Any, lengths: Any = None) -> Floats:
        """P(state | the whole sequence) at each step."""
        return self.score_samples(X, lengths)[1]

    def filter(self, X: Any, lengths: Any = None) -> Floats:
        """P(state | the sequence up to that step): what could be known at the time."""
        table: Floats = self._ask("filter", X, lengths)[1]
        return table

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, Indices]:
        """A path's log-probability, and the path.

        `viterbi` gives the likeliest path, and `map` the likeliest state at each step.
        """
        algorithm = algorithm or self.algorithm
        if algorithm not in DECODER_ALGORITHMS:
            raise ValueError(f"algorithm: {algorithm!r} is not 'viterbi' or 'map'")
        answer: tuple[float, Indices] = self._ask(algorithm, X, lengths)
        return answer

    def predict(self, X: Any, lengths: Any = None) -> Indices:
        """The path that `decode` gives."""
        return self.decode(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[Any, Indices]:
        """One sequence's observations and states. It begins in `currstate`, if that is given."""
        self._check_fitted()
        steps = whole("n_samples", n_samples, 1)
        if currstate is not None:
            currstate = whole("currstate", currstate, 0, self.n_components - 1)
        generator = _random.generator(self.random_state if random_state is None else random_state)
        chain = self.startprob_, currstate, self.transmat_
        if _hooks.SAMPLER.intact(self) and (emitter := self._emitter()):
            return _random.sample(chain, emitter, steps, generator)
        return _random.walk(chain, self._generate_sample_from_state, steps, generator)

    def to_model(self) -> HMM:
        """The same model as a `markovite.HMM`, which can be saved for the command line."""
        if not (self._fused and _hooks.QUERY.intact(self)):
            raise TypeError(f"a native model cannot hold this {type(self).__name__}'s emissions")
        return HMM._wrap(self._model())

    def fit(self: Self, X: Any, lengths: Any = None) -> Self:
        """Starts the parameters that `init_params` names or that are unset, then runs EM."""
        X = self._rows(X)
        lengths = np.array([len(X)]) if lengths is None else lengths
        self._init(X, lengths)
        self._check()
        self._fit_rounds(X, lengths)
        return self

    # The documented hooks.

    def _init(self, X: Any, lengths: Any = None) -> None:
        """Sets the starting values."""
        self._check_and_set_n_features(X)
        self._warn_if_degenerate(X)

    def _check(self) -> None:
        """Raises `ValueError` unless the parameters are valid."""
        raise NotImplementedError

    def _compute_log_likelihood(self, X: Any) -> Any:
        """log P(observation | state): steps x states. Override this or `_compute_likelihood`."""
        if self._fused or _hooks.LIKELIHOOD.intact(self):
            return self._log_densities(X)
        return _hmmc.log(self._compute_likelihood(X))

    def _compute_likelihood(self, X: Any) -> Any:
        """P(observation | state): steps x states."""
        if self._fused or _hooks.LOG_LIKELIHOOD.intact(self):
            return _hmmc.exp(self._log_densities(X))
        return _hmmc.exp(self._compute_log_likelihood(X))

    def _generate_sample_from_state(self, state: int, random_state: Any) -> Any:
        """One observation."""
        return ()

    def _initialize_sufficient_statistics(self) -> Stats:
        """The sums of an E-step, at zero."""
        states = self.n_components
        return Statistics(nobs=0, start=np.zeros(states), trans=np.zeros((states, states)))

    def _accumulate_sufficient_statistics(
        self, stats: Stats, X: Any, lattice: Any, posteriors: Any, fwdlattice: Any, bwdlattice: Any
    ) -> None:
        """Adds one sequence to `stats`."""
        stats["nobs"] += 1
        if "s" in self.params:
            stats["start"] += posteriors[0]
        if "t" in self.params and len(posteriors) > 1:
            if isinstance(fwdlattice, Lattice):
                trellis = fwdlattice.trellis
            else:
                logs = _hmmc.log(lattice) if self.implementation == "scaling" else lattice
                trellis = Trellis(*self._fitting_chain(), logs)
            stats["trans"] += trellis.moves()

    def _do_mstep(self, stats: Stats) -> None:
        """Sets the parameters that `params` names from `stats`."""

    def _get_n_fit_scalars_per_param(self) -> dict[str, int] | None:
        """The number of free values for each letter of `params`."""
        return None

    # hmmlearn's other methods that subclasses call or override.

    def _needs_init(self, code: str, name: str) -> bool:
        is_set = hasattr(self, name)
        if is_set and code in self.init_params:
            log.warning("%s is set, but will be overwritten: init_params has %r", name, code)
        return code in self.init_params or not is_set

    def _check_and_set_n_features(self, X: Any) -> None:
        width = np.shape(X)[1]
        if getattr(self, "n_features", None) is None:
            self.n_features = width
        elif self.n_features != width:
            raise ValueError(f"X: it has {width} columns, but n_features is {self.n_features}")

    def _check_sum_1(self, name: str) -> None:
        table = np.atleast_2d(getattr(self, name))
        totals = table.sum(-1)
        if abs(totals - 1).max() <= 1e-5 and table.min() >= 0:
            return
        if len(wrong := np.flatnonzero(~(abs(totals - 1) <= 1e-5) | (table < 0).any(-1))):
            place = name if np.ndim(getattr(self, name)) == 1 else f"{name}[{wrong[0]}]"
            found = (
                f"they sum to {totals[wrong[0]]:.6f}, and the least is {table[wrong[0]].min():g}"
            )
            raise ValueError(f"{place}: probabilities must sum to 1 and not be negative; {found}")

    def _estep_begin(self) -> None:
        """Prepares for an E-step."""

    def _do_estep(self, X: Any, lengths: Any) -> tuple[Stats, float]:
        stats = self._initialize_sufficient_statistics()
        self._estep_begin()
        if self._fuses_estep():
            total, start, moves, sums = self._expect(X, lengths)
            stats["nobs"] += 1 if lengths is None else len(lengths)
            stats["start"] += start
            stats["trans"] += moves
            self._add_sums(stats, sums, X)
            return stats, total
        total = 0.0
        infer = self._fit_scaling if self.implementation == "scaling" else self._fit_log
        for part in split(X, lengths):
            lattice, log_likelihood, posteriors, forward, backward = infer(part)
            self._accumulate_sufficient_statistics(
                stats, part, lattice, posteriors, forward, backward
            )
            total += log_likelihood
        return stats, total

    def _fit_log(self, X: Any) -> tuple[Any, float, Floats, Any, Any]:
        trellis = Trellis(*self._fitting_chain(), self._fitting_scores(X))
        total, posteriors = trellis.ask("smooth")
        return trellis.log_scores, total, posteriors, *trellis.lattices(scaled=False)

    def _fit_scaling(self, X: Any) -> tuple[Any, float, Floats, Any, Any]:
        trellis = Trellis(*self._fitting_chain(), self._fitting_scores(X))
        total, posteriors = trellis.ask("smooth")
        return _hmmc.exp(trellis.log_scores), total, posteriors, *trellis.lattices(scaled=True)

    def _compute_lower_bound(self, curr_logprob: float) -> float:
        return curr_logprob

    # What a class whose emissions the kernels know provides.

    def _given_emission(self) -> "_native._GivenEmission":
        """Their parameters, as the extension takes them."""
        raise NotImplementedError("override _compute_log_likelihood or _compute_likelihood")

    def _add_sums(self, stats: Stats, sums: tuple[Floats, ...], X: Any) -> None:
        """Adds to `stats` the emissions' sums over `X`, as the extension gives them."""
        raise NotImplementedError

    def _emitter(self) -> _random.Emitter | None:
        """What to draw in each state, if the extension can."""
        return None

    # The machinery.

    def _given(self) -> "_native._Given":
        return self.n_components, self.startprob_, self.transmat_, self._given_emission()

    def _expect(self, X: Any, lengths: Any) -> "_native._Expected":
        return _native.expect(self._given(), X, lengths)

    def _rows(self, X: Any) -> Any:
        """`X` as a matrix."""
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind != "O":
            return X
        X = numbers("X", X)
        if X.ndim not in (1, 2):
            raise ValueError(f"X: expected shape (n_samples, n_features), found {X.shape}")
        return X[:, None] if X.ndim == 1 else X

    def _ask(self, question: str, X: Any, lengths: Any) -> Any:
        if self._fused and _hooks.QUERY.intact(self):
            return self._model().ask(question, self._rows(X), lengths)
        self._check_fitted()
        scores = [self._scores(part) for part in split(self._rows(X), lengths)]
        chain = _hmmc.log(self.startprob_), _hmmc.log(self.transmat_)
        return _native.ask_tables(question, *chain, np.concatenate(scores), list(map(len, scores)))

    def _model(self) -> _native.Model:
        """The model that the attributes describe at this moment."""
        try:
            model = _native.snapshot(self._snapshot, self._given())
        except AttributeError as missing:
            raise self._not_fitted(missing) from None
        if model is not self._snapshot:
            self._settle()
            self._snapshot = model
        return model

    def _settle(self) -> None:
        """What `_check` does, beyond what building the model checks."""
        self._check()

    def _check_fitted(self) -> None:
        try:
            self.startprob_, self.transmat_  # noqa: B018
        except AttributeError as missing:
            raise self._not_fitted(missing) from None
        self._check()

    def _not_fitted(self, missing: AttributeError) -> Exception:
        name = {"_covars_": "covars_"}.get(missing.name or "", missing.name)
        error: Exception = NotFittedError(
            f"this {type(self).__name__} is not fitted: call fit, or set {name}"
        )
        return error

    def _check_shape(self, name: str, *shape: int) -> Floats:
        """Makes an attribute an array of doubles, which must have this shape."""
        array = numbers(name, getattr(self, name), "float64")
        if array.shape != shape:
            raise ValueError(f"{name}: expected shape {shape}, found {array.shape}")
        setattr(self, name, array)
        return array

    def _log_densities(self, X: Any) -> Any:
        """The built-in class's log-likelihoods, which both hooks give unless overridden."""
        return _native.log_densities(self._given_emission(), X)

    def _scores(self, X: Any) -> Any:
        """One sequence's log-likelihoods, from whichever hook was overridden."""
        either = _hooks.LOG_LIKELIHOOD.intact(self) or self.implementation == "scaling"
        plain = either and not _hooks.LIKELIHOOD.intact(self)
        return _hmmc.log(self._compute_likelihood(X)) if plain else self._compute_log_likelihood(X)

    def _fitting_chain(self) -> tuple[Any, Any]:
        return self.startprob_, self.transmat_

    def _fitting_scores(self, X: Any) -> Any:
        return self._scores(X)

    def _fuses_estep(self) -> bool:
        return self._fused and _hooks.E_STEP.intact(self)

    def _fuses_rounds(self) -> bool:
        """Whether nothing looks at the estimator, or steps in, between the halves of rounds."""
        return (
            self._fuses_estep()
            and _hooks.ROUND.intact(self)
            and type(self.monitor_) is ConvergenceMonitor
        )

    def _fit_rounds(self, X: Any, lengths: Any) -> None:
        self._run_rounds(lambda: self._hooked_round(X, lengths))

    def _hooked_round(self, X: Any, lengths: Any) -> float:
        stats, log_likelihood = self._do_estep(X, lengths)
        objective = self._compute_lower_bound(log_likelihood)
        self._do_mstep(stats)
        return objective

    def _run_rounds(self, run_round: Callable[[], float]) -> None:
        monitor, rounds = self._fresh_monitor()
        for _ in range(rounds):
            monitor.report(run_round())
            if monitor.converged:
                break

    def _fresh_monitor(self) -> tuple[ConvergenceMonitor, int]:
        """The monitor, told of any settings that have changed, and the most rounds."""
        monitor, settings = self.monitor_, (self.tol, self.n_iter, self.verbose)
        if settings != self._monitored:
            monitor.tol, monitor.n_iter, monitor.verbose = self._monitored = settings
        if self.implementation not in ("log", "scaling"):
            raise ValueError(f"implementation: {self.implementation!r} is not 'log' or 'scaling'")
        monitor._reset()
        return monitor, max(min(self.n_iter, monitor.n_iter), 0)

    def _free_parameters(self) -> int | None:
        counts = self._get_n_fit_scalars_per_param()
        return (
            None if counts is None else sum(counts[code] for code in counts if code in self.params)
        )

    def _warn_if_degenerate(self, X: Any) -> None:
        if np.size(X) < (parameters := self._free_parameters() or 0):
            message = "%d values cannot settle %d free parameters: expect a degenerate solution"
            log.warning(message, np.size(X), parameters)


def split(X: Any, lengths: Any) -> list[Any]:
    """The sequences of `X`."""
    if len(X) == 0:
        raise ValueError("X: there are no observations")
    counts = numbers("lengths", [len(X)] if lengths is None else lengths)
    if counts.ndim != 1 or not ((counts >= 1) & (counts % 1 == 0)).all():
        raise ValueError("lengths: expected a list of whole numbers from 1")
    if counts.sum() != len(X):
        raise ValueError(f"lengths: they add up to {counts.sum()}, but X has {len(X)} rows")
    return [X[first:end] for first, end in pairwise([0, *counts.astype(int).cumsum().tolist()])]
