"""From `fit`'s keywords and its data to the family that is fitted."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from markovite import _native
from markovite._arrays import numbers, whole
from markovite._data import Steps, Wanted
from markovite._emission import Emission
from markovite._frames import listed
from markovite._sequences import encode
from markovite._symbols import Alphabet, RowAlphabet, alphabet_of, columns_of, is_text

Families = str | Mapping[Any, str] | None


class Choice(NamedTuple):
    """A family, and the data as it takes them."""

    family: _native.Family
    values: Any
    columns: list[str] | None
    symbols: list[str] | None
    """Those of a lone categorical family."""
    alphabet: Alphabet | None = None
    """What encoded the values."""


def wanted_by(
    emission: Families,
    covariance: str | None,
    components: int | None,
    symbols: Iterable[str | int] | None,
    given: Emission | None,
    parts: Mapping[str, Any],
) -> Wanted:
    """What the keywords, and the starting emission or `parts`, ask of the data."""
    asked: Any = emission
    if isinstance(emission, Mapping):
        asked = [([str(name) for name in listed(key)], text) for key, text in emission.items()]
    elif not isinstance(emission, str | None):
        hint = "; for the sequences' lengths, write lengths=" * hasattr(emission, "__len__")
        raise TypeError(
            f"emission: expected a family's name, found {type(emission).__name__}{hint}"
        )
    if parts.keys() & {"means", "variances", "covariances"} and not given:
        covariance = covariance or ("full" if "covariances" in parts else "diagonal")
    alphabet = None if symbols is None else Alphabet([str(symbol) for symbol in symbols])
    components = None if components is None else whole("components", components, 1)
    spec = _native.Spec.of(asked or ("categorical" if alphabet else None), covariance, components)
    if alphabet and spec and spec.takes_symbols_and_numbers()[1]:
        raise ValueError("emission and symbols do not agree")
    if not given:
        return Wanted(alphabet=alphabet, spec=spec)
    if spec and (keyword := spec.disagreement(given._core)):
        raise ValueError(f"{keyword} and init do not agree on the emission")
    own = alphabet_of(given._core, None)
    if alphabet and own and getattr(given, "symbols", None) and alphabet.names != own.names:
        raise ValueError("symbols: they do not agree with init")
    return Wanted(given._core.width, alphabet=alphabet or own)


def choose(steps: Steps, wanted: Wanted, given: Emission | None) -> Choice:
    """The family that was asked for, or else one that suits the data."""
    if given:
        values = encode(steps.values, steps.lengths, wanted.alphabet)
        lone = wanted.alphabet.names or None if wanted.alphabet else None
        return Choice(given._core.family(), values, steps.columns, lone)
    shape = getattr(steps.values, "shape", ())
    lone_text = is_text(steps.values) and shape[1:] in ((), (1,))
    is_lone = lone_text or wanted.alphabet
    steps = steps if is_lone else steps._replace(values=_rows(steps.values))
    parts = [steps.values] if is_lone else columns_of(steps.values)
    spec = wanted.spec or _suggest(steps.values, parts)
    extra = spec.given()
    names = steps.columns or spec.observed() or [str(at) for at in range(len(parts) - len(extra))]
    columns, family = spec.plan(observed_among(names, spec))
    if len(columns) != len(parts):
        raise ValueError(f"data: it has {len(parts)} columns, but emission describes {columns}")
    named = steps.columns or (columns if spec.observed() else None)
    kinds = family.columns(len(parts))
    alphabets = [
        wanted.alphabet or (Alphabet.of(part) if is_text(part) else None)
        if kind == "symbols"
        else None
        for kind, part in zip(kinds, parts, strict=True)
    ]
    symbols = [alphabet.names if alphabet else None for alphabet in alphabets]
    by_row = family.lags or (len(parts) > 1 and any(map(is_text, parts)))
    alphabet = RowAlphabet(alphabets, named, family) if by_row else alphabets[0]
    values = encode(steps.values, steps.lengths, alphabet)
    lone = symbols[0] if len(parts) == 1 else None
    return Choice(family.with_symbols(symbols), values, named, lone, alphabet)


def observed_among(names: list[str], spec: _native.Spec) -> list[str]:
    """The columns that are modelled, and not given as trials or regressors are."""
    return spec.observed() or [name for name in names if not _among(name, spec.given())]


def _rows(values: Any) -> Any:
    """`values`, as an array of numbers if it is a list of them."""
    try:
        return numbers("data", values) if isinstance(values, list) else values
    except ValueError:
        return values


def _among(name: str, names: list[str]) -> bool:
    try:
        _native.find_name("column", name, sorted(set(names)))
    except ValueError:
        return False
    return True


def _suggest(values: Any, parts: list[Any]) -> _native.Spec:
    if any(map(is_text, parts)):
        each = ["categorical" if is_text(part) else _native.choose_family(part) for part in parts]
    else:
        each = [_native.choose_family(values)]
    spec = _native.Spec.of(",".join(each), None, None)
    assert spec is not None
    return spec
