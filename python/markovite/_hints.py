"""What to write instead, for those who come with hmmlearn's names."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NoReturn

_KEYWORDS = {
    "n_components": "states",
    "n_states": "states",
    "n_iter": "iterations",
    "tol": "tolerance",
    "random_state": "seed",
    "covariance_type": "covariance",
    "n_mix": "components",
    "verbose": "progress",
    "params": "freeze",
    "init_params": "init",
}

_ATTRIBUTES = {
    "fit": "markovite.fit(data, init=model), which gives a new model",
    "predict": "decode(data).path",
    "predict_proba": "smooth(data)",
    "score_samples": "score(data) and smooth(data)",
    "get_stationary_distribution": "stationary()",
    "n_components": "len(model.states)",
    "startprob_": "start",
    "transmat_": "transitions",
    "emissionprob_": "emission.probs",
    "means": "emission.means",
    "means_": "emission.means",
    "covars_": "emission.covariances",
    "lambdas_": "emission.rates",
    "weights_": "emission.weights",
    "monitor_": "report",
    "aic": "report.aic",
    "bic": "report.bic",
}


def refuse_keywords(unknown: Mapping[str, Any], known: Any) -> NoReturn:
    name = next(iter(unknown))
    meant = _KEYWORDS.get(name) or next(iter(get_close_matches(name, known)), None)
    hint = f"; use {meant}=" if meant else ""
    raise TypeError(f"fit() got an unexpected keyword argument {name!r}{hint}")


class Hints:
    """A part of `HMM`."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            hint = f"; use {_ATTRIBUTES[name]}" if name in _ATTRIBUTES else ""
            message = f"{type(self).__name__!r} object has no attribute {name!r}{hint}"
            raise AttributeError(message, name=name, obj=self)
