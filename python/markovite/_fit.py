"""Estimating a model from data."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NoReturn

from numpy.typing import ArrayLike

from markovite import _native
from markovite._arrays import whole
from markovite._data import Steps, read, usual_keys
from markovite._emission import Emission
from markovite._errors import FitInterrupted, FitWarning
from markovite._family import Families, choose, wanted_by
from markovite._frames import listed
from markovite._hints import refuse_keywords
from markovite._known import (
    Columns,
    Labels,
    Move,
    constraints,
    read_labels,
    read_weights,
    with_covariates,
)
from markovite._large import Size, are_paths, open_files, readable
from markovite._model import HMM, Names, load
from markovite._progress import Meter
from markovite._results import Candidate, FitReport
from markovite._symbols import is_text


def fit(
    data: Any,
    states: int | range | str | None = None,
    emission: Families = None,
    *,
    covariance: Literal["diagonal", "spherical", "full", "tied"] | None = None,
    components: int | None = None,
    symbols: Iterable[str | int] | None = None,
    lengths: ArrayLike | None = None,
    by: Names = None,
    columns: Names = None,
    order: int | None = None,
    prior_state: bool = False,
    end: bool = False,
    emits: Literal["states", "arcs"] | None = None,
    durations: Literal["poisson", "negative-binomial", "free"] | None = None,
    longest: int | None = None,
    covariates: Any = None,
    switching: Literal["mean", "mean-and-variance"] | None = None,
    structure: str | None = None,
    fix: Mapping[Any, float] | None = None,
    tie: str | Iterable[str | Iterable[Move | str]] | None = None,
    labels: Any = None,
    weights: ArrayLike | str | None = None,
    tagger: bool = False,
    init: HMM | str | os.PathLike[str] | Mapping[str, Any] | None = None,
    start: Literal["free", "stationary"] | None = None,
    held_out: float | None = None,
    plain: bool = False,
    variational: bool = False,
    iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    seed: int = 0,
    freeze: Names = None,
    sticky: float | None = None,
    priors: Mapping[str, ArrayLike] | None = None,
    threads: int | None = None,
    memory: Size = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = 10,
    resume: bool = False,
    client: Any = None,
    **unknown: NoReturn,
) -> HMM:
    """Fits a model, whose `report` says how the fit went. Each repair is also a `FitWarning`.

    Args:
        data: With `lengths`, `by`, `columns`, `threads` and `memory`, as for the queries of `HMM`.
        states: How many. `range(2, 7)` or `"2..6"` fits each count and keeps the best by BIC.
        emission: A family, or one for each column: `"step=gamma,angle=von-mises"`, or the same as
            a dictionary. The default suits the data.
        covariance: The form of a Gaussian's spread; diagonal by default.
        components: How many Gaussians each state of a mixture has; 2 by default.
        symbols: A categorical model's symbols, in order. The default is those in the data.
        order: How many states the next one depends on.
        prior_state: Puts the first distribution on the state before the first observation.
        end: Gives each state a probability of ending the sequence.
        emits: What emits the observations.
        durations: How long a state lasts, if not geometrically; `longest` is its most steps.
        covariates: What drives the move into each step: a frame's columns, where `"lag(x)"` is
            the row before; a dictionary of arrays; or an array with a row for each step.
        switching: Asks for Hamilton's form of `emission="gaussian:lags=P"`, in which this switches.
        structure: `"left-to-right"` or `"banded"`, with a reach as in `"banded:2"`.
        fix: Transitions and emission parameters that keep a value, as in
            `{(0, 1): 0.05, "means[S0]": 0}`. The key `"stay"` is each state's move to itself.
        tie: Lists of transitions, or of emission parameters, that share a value; `"stay"`, for the
            transitions of staying; or an array such as `"variances"`, which all states share.
        labels: Each step's state, by name or index, or a frame's column. `None`, NaN and -1 are
            not known.
        weights: How many times each sequence counts, or a frame's column.
        tagger: Counts a tagger from words and `labels`, which also takes unknown words.
        init: Starting values, used as given: a model, a model file, a fitted estimator, or a
            dictionary with any of `start`, `transitions`, `emission`, `means`, and `variances`
            or `covariances`.
        start: Asks for the textbook maximum-likelihood estimate, with this kind of start.
        held_out: With a range, the share of the rows that a second fit of each count holds out.
        plain: Textbook Baum-Welch rounds: no prior, acceleration or restart.
        variational: Variational Bayes: spare states fall idle, and the model holds the means of
            `report.posterior`.
        iterations: The most rounds.
        tolerance: A round that gains less log-likelihood than this ends the fit.
        restarts: How many starts race.
        seed: One seed always gives the same model.
        freeze: Groups that keep their starting values: `start`, `transitions`, `emission`,
            `means`, `covariances`.
        sticky: Imagined steps added to each state's transition to itself.
        priors: Conjugate priors, as imagined data; the manual lists the keys.
        progress: Whether a long fit shows its progress. The default is to do so on a terminal.
        checkpoint: A model file that gets the model so far, `checkpoint_every` seconds or more
            apart, and at the end.
        resume: Carries on from the checkpoint, if it is there.
        client: A Dask client. `data` is then a Dask frame or a list of files, which stay on its
            workers.

    Raises:
        FitInterrupted: On Ctrl-C. Its `model` is the best so far.
    """
    if unknown:
        refuse_keywords(unknown, fit.__annotations__)
    if hasattr(init, "to_model"):
        init = init.to_model()  # type: ignore[union-attr]
    if _resumes(checkpoint, checkpoint_every, resume):
        init = checkpoint
    if client is not None:
        _check_for_cluster(
            covariates, lengths=lengths, labels=labels, weights=weights, memory=memory
        )
        symbols = None if symbols is None else list(symbols)
    model = load(init) if isinstance(init, str | os.PathLike) else init
    model, parts = (model, {}) if isinstance(model, HMM) else (None, dict(model or {}))
    given = model.emission if model else parts.get("emission")
    if not isinstance(given, Emission | None):
        raise TypeError("init: emission must be a family, such as a Gaussian")
    wanted = wanted_by(emission, covariance, components, symbols, given, parts)
    if model:
        if (
            symbols is not None
            and wanted.alphabet
            and wanted.alphabet.names != model._core.symbols()
        ):
            raise ValueError("symbols: they do not agree with init")
        wanted = model._wanted
    if lengths is None:
        by = usual_keys(data, by, wanted.by)

    if emits not in (None, "states", "arcs"):
        raise ValueError(f"emits: {emits!r} is not 'states' or 'arcs'")
    beside = Columns(
        data if any(x is not None for x in (labels, weights, covariates)) else None, by
    )
    named = [x for x in (labels, weights) if isinstance(x, str)] + beside.names(covariates)
    wanted = wanted._replace(reserved=[_native.lagged(name) or name for name in named])
    values: Any
    driving: list[str] = []
    if client is not None:
        from markovite._cluster import Reading, spread

        if covariates is not None and not (model and "covariates" in model.form):
            driving, covariates = listed(covariates), None
        asked = emission, covariance, components, symbols
        reading = Reading(asked, model, given, dict.fromkeys(parts), by, columns, driving)
        family, values, names, alphabet, _ = spread(client, data, reading, threads)
        steps = Steps(values, None, columns=names)
    elif are_paths(data):
        if parts or symbols is not None:
            raise TypeError("a file takes no symbols, and no dictionary as init")
        reserved: list[Any] = [name for name in (labels, weights) if name is not None]
        if covariates is not None and not (model and "covariates" in model.form):
            driving, covariates = listed(covariates), None
        if not all(isinstance(name, str) for name in (*reserved, *driving)):
            raise TypeError("with a file, labels, weights and covariates are names of its columns")
        core, limits = model._core if model else None, (memory, threads)
        values = open_files(
            data, lengths, (by, columns), limits, core, wanted.spec, (reserved, driving)
        )
        family, names, alphabet = values.choice()
        steps = Steps(values, None, columns=names)
    else:
        steps = read(readable(data, memory), lengths, by, columns, wanted)
        if lengths is None:
            beside.follow(steps)
        family, values, names, alphabet, _ = choose(steps, wanted, given)
    if model and steps.columns and (columns is not None or not model.columns):
        model = model.replace(columns=steps.columns[: model.emission._core.width])
    if covariates is not None and not (model and "covariates" in model.form):
        values, driving = with_covariates(values, steps.lengths, covariates, beside, names)
    own = model.states if model else None
    in_files = isinstance(values, _native.DataFiles)
    if in_files and labels is not None:
        codes, found = values.labels(labels, own)
        known: Labels | None = Labels(codes, None if own else found, len(found))
    else:
        known = None if labels is None else read_labels(beside.get(labels), own)
    if in_files and weights is not None:
        weights = values.weights(weights)
    if known and states is None and not given and not parts:
        states = known.states or None
    counts = _states(states, len(own) if own else given._core.states if given else None, parts)
    if known and (counts[0] < known.states or (known.names and counts[0] != counts[1])):
        raise ValueError(
            f"states: the labels have {known.states}, so it must be one count of at least that"
        )
    chain = constraints(fix, tie, own or (known.names if known else None), counts[1]) | {
        "order": None if order is None else whole("order", order, 1),
        "prior_state": bool(prior_state),
        "end": bool(end),
        "arcs": None if emits is None else emits == "arcs",
        "durations": durations,
        "longest": None if longest is None else whole("longest", longest, 1),
        "covariates": driving,
        "switching": switching,
        "structure": structure,
        "tagger": bool(tagger),
        "label_names": known and known.names,
        "labels": known and known.codes,
        "weights": None if weights is None else read_weights(weights, beside, steps),
    }
    if sticky is not None:
        priors = {**(priors or {}), "sticky": sticky}
    label_column = (
        labels if isinstance(labels, str) and (in_files or beside.names(labels)) else None
    )
    with Meter(progress) as meter:
        request = {
            "states": counts,
            "chain": chain,
            "kind": family,
            "symbols": alphabet,
            "columns": names,
            "model": model._core if model else None,
            "parts": parts | ({"emission": given._core} if given else {}),
            "start": start,
            "held_out": held_out,
            "plain": bool(plain),
            "variational": bool(variational),
            "iterations": None if iterations is None else whole("iterations", iterations, 0),
            "tolerance": tolerance,
            "restarts": None if restarts is None else whole("restarts", restarts, 1),
            "seed": whole("seed", seed, 0, 2**64 - 1),
            "threads": threads,
            "freeze": [] if freeze is None else listed(freeze),
            "priors": None if priors is None else dict(priors),
            "progress": meter if client is None else values.listener(meter),
            "checkpoint": checkpoint and (checkpoint, checkpoint_every, label_column),
        }
        if client is None:
            core, fields = _native.fit_model(values, steps.lengths, request)
        else:
            core, fields = _native.fit_shards(values, request)
            fields |= {"stopped": "interrupted"} if values.interrupted else {}
    fields["candidates"] = [Candidate(*candidate) for candidate in fields["candidates"]]
    report = FitReport(**fields)
    if by is not None and all(isinstance(name, str) for name in listed(by)):
        core = core.with_sequence_columns(listed(by))
    fitted = HMM._wrap(core.with_label_column(label_column) if label_column else core, report)
    if report.stopped == "interrupted":
        message = (
            f"interrupted after {report.iterations} rounds; the best model so far is this "
            "exception's model (sys.last_value.model at a prompt)"
        )
        raise FitInterrupted(message, fitted)
    for sentence in report.warnings:
        warnings.warn(sentence, FitWarning, stacklevel=2)
    if not report.converged and iterations is None:
        message = f"the limit of {report.iterations} rounds stopped the fit before it converged"
        warnings.warn(message, FitWarning, stacklevel=2)
    return fitted


def _resumes(checkpoint: str | os.PathLike[str] | None, every: float, resume: bool) -> bool:
    """Whether there is a checkpoint to start from. One that cannot be written is refused now."""
    if checkpoint is None:
        if resume:
            raise TypeError("resume: it needs a checkpoint")
        return False
    if not every >= 0:
        raise ValueError(f"checkpoint_every: {every} is not a number of seconds from 0")
    _native.probe_file(checkpoint)
    return resume and os.path.exists(checkpoint)


def _check_for_cluster(covariates: Any, **by_step: Any) -> None:
    if given := [name for name, value in by_step.items() if value is not None]:
        raise TypeError(f"{given[0]}: it does not go with client")
    if covariates is not None and not is_text(covariates):
        raise TypeError("covariates: with client, give the names of columns")


def _states(states: Any, given: int | None, parts: dict[str, Any]) -> tuple[int, int]:
    """The least and the most states."""
    tables = [parts[name] for name in ("start", "transitions", "means") if name in parts]
    implied = given or (len(tables[0]) if tables else None)
    if states is None and implied is None:
        raise TypeError("states: say how many, or give a starting model with init")
    if isinstance(states, str):
        first, _, last = states.partition("..")
        if not (first + last).isdecimal() or not first:
            raise ValueError(f"states: {states!r} is not a count, or a range such as '2..6'")
        states = range(int(first), int(last or first) + 1)
    if isinstance(states, range) and (not states or states.step != 1):
        raise ValueError(f"states: {states} is not a run of counts")
    count = implied if states is None else states
    least, most = (count[0], count[-1]) if isinstance(count, range) else (count, count)
    if implied is not None and (least, most) != (implied, implied):
        raise ValueError(f"states: it does not agree with init, which has {implied}")
    return whole("states", least, 1), whole("states", most, 1)
