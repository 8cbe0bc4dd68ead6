"""The keywords of `HMM` that make its chain other than the plain one."""

import json
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import frozen
from markovite._data import Wanted
from markovite._symbols import RowAlphabet, alphabet_of


def form_text(prior_state: bool, **keys: Any) -> str | None:
    """The model file's keys for a form, unless it is the plain one."""
    given = {key: value for key, value in keys.items() if value is not None}
    if not given and not prior_state:
        return None

    def plain(value: Any) -> Any:
        return dict(value) if isinstance(value, Mapping) else np.asarray(value).tolist()

    for key, value in given.items():
        try:
            given[key] = json.dumps(value, default=plain, allow_nan=False)
        except ValueError:
            raise ValueError(f"{key}: expected finite numbers") from None
    given["prior"] = json.dumps(bool(prior_state))
    return "{" + ", ".join(f'"{key}": {text}' for key, text in given.items()) + "}"


def form_of(core: _native.Model) -> dict[str, Any]:
    """The keywords that give a model `core`'s form, with arrays that cannot be changed."""

    def held(value: Any) -> Any:
        if isinstance(value, dict):
            return MappingProxyType({key: held(item) for key, item in value.items()})
        if isinstance(value, list):
            return tuple(value) if isinstance(value[0], str) else frozen(np.array(value, float))
        return value

    keys = json.loads(core.form())
    form = {"prior_state": True} if keys.pop("prior") else {}
    later = {"later": tuple(map(held, keys.pop("later")))} if "later" in keys else {}
    return form | later | {key: held(value) for key, value in keys.items()}


def wanted_by_model(
    core: _native.Model, emission: _native.Emission, own: Sequence[str] | None
) -> Wanted:
    """What a model needs of its data: the emission's columns, and then any covariates."""
    family = emission.family()
    own = own and family.without_lags(own)
    alphabet, covariates = alphabet_of(emission, own), core.covariates()
    if alphabet and emission.width == 1:
        alphabet.vocabulary = _native.Vocabulary.of(core)
    by = core.sequence_columns()
    if not covariates:
        return Wanted(emission.width, own, alphabet, by=by)
    names = own and [*own, *(_native.lagged(name) or name for name in covariates)]
    delayed = [at for at, name in enumerate(covariates, emission.width) if _native.lagged(name)]
    if alphabet or delayed:
        each = (
            alphabet.columns if isinstance(alphabet, RowAlphabet) else [alphabet] * emission.width
        )
        alphabet = RowAlphabet([*each, *[None] * len(covariates)], names, family)
        alphabet.delayed = delayed
        alphabet.renumbered |= bool(delayed)
    return Wanted(
        emission.width + len(covariates), names, alphabet, by=by, covariates=len(covariates)
    )
