"""From a Dask frame or files to shards that all have the same columns, family and symbols."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from markovite import _native
from markovite._arrays import numbers
from markovite._cluster.layout import Layout, Origin, mapped, paths_of, placed
from markovite._cluster.shards import Shard, Shards
from markovite._data import Steps, Wanted, read
from markovite._emission import Emission
from markovite._family import Choice, choose, observed_among, wanted_by
from markovite._frames import listed
from markovite._known import Columns, with_covariates
from markovite._model import HMM
from markovite._sequences import encode
from markovite._symbols import Alphabet, columns_of, is_text

# The rows by which the columns and the family are chosen, beside each shard's unusual ones.
HEAD_ROWS = 4096
_MISSING_CODE = 255


@dataclass(frozen=True)
class Reading:
    """The keywords of `fit` that say how data is read, in a form that reaches a worker."""

    family: tuple[Any, Any, Any, Any]
    """`emission`, `covariance`, `components` and `symbols`."""
    model: HMM | None
    given: Emission | None
    parts: dict[str, Any]
    by: Any
    columns: Any
    covariates: list[str]

    def wanted(self) -> Wanted:
        own = self.model._wanted if self.model else wanted_by(*self.family, self.given, self.parts)
        return own._replace(reserved=[_native.lagged(name) or name for name in self.covariates])

    def steps(self, frame: Any) -> Steps:
        return read(frame, None, self.by, self.columns, self.wanted(), whole=False)


def spread(client: Any, data: Any, reading: Reading, threads: int | None) -> Choice:
    """The family, with `Shards` for its values."""
    paths = paths_of(data)
    shards, origins, choice = (
        _from_files(client, paths, reading) if paths else _from_frame(client, data, reading)
    )
    return choice._replace(values=Shards(client, shards, origins, threads))


def _from_frame(client: Any, data: Any, reading: Reading) -> tuple[list[Any], list[Origin], Choice]:
    layout = Layout(client, data, reading.by)
    sample = layout.head(HEAD_ROWS)
    reading = replace(reading, columns=reading.steps(sample).columns)
    if not reading.given and layout.sizes.sum() > HEAD_ROWS:
        unusual = mapped(client, _unusual_rows, layout.frames, reading=reading)
        sample = pd.concat([sample, _unusual_rows(pd.concat(client.gather(unusual)), reading)])
    asked = {"sample": None if reading.given else sample, "reading": reading}
    shards = mapped(client, _frame_shard, layout.frames, layout.origins, **asked)
    if reading.given:
        return shards, layout.origins, _given_choice(reading, reading.columns)
    return shards, layout.origins, choose(reading.steps(sample), reading.wanted(), None)


def _given_choice(reading: Reading, columns: list[str] | None) -> Choice:
    assert reading.given
    alphabet = reading.wanted().alphabet
    return Choice(
        reading.given._core.family(), None, columns, (alphabet and alphabet.names) or None
    )


def _unusual_rows(frame: Any, reading: Reading) -> Any:
    """Rows that show each symbol, and each column's extremes and whether it has fractions."""
    rows: list[Any] = []
    steps = reading.steps(frame)
    for column in columns_of(steps.values):
        if is_text(column):
            rows.extend(np.flatnonzero(~pd.Series(column, dtype=object).duplicated().to_numpy()))
        elif not np.isnan(values := numbers("data", column)).all():
            rows += [
                np.nanargmin(values),
                np.nanargmax(values),
                np.argmax(values > np.floor(values)),
            ]
    assert steps.frame
    return frame.iloc[np.unique(steps.frame.in_step_order(np.arange(len(frame)))[rows])]


def _frame_shard(frame: Any, origin: Origin, sample: Any, reading: Reading) -> Shard:
    wanted, steps = reading.wanted(), reading.steps(frame)
    alphabet = (
        wanted.alphabet if sample is None else choose(reading.steps(sample), wanted, None).alphabet
    )
    lengths = np.array([len(frame)]) if steps.lengths is None else steps.lengths
    values = placed(origin, encode, steps.values, lengths, alphabet)
    if reading.covariates:
        beside = Columns(frame, reading.by)
        values, _ = with_covariates(values, lengths, reading.covariates, beside, steps.columns)
    return Shard(numbers("data", values).reshape(len(frame), -1), lengths)


def _from_files(
    client: Any, paths: list[str], reading: Reading
) -> tuple[list[Any], list[Origin], Choice]:
    """As in the command, the first file settles the columns; here it settles the family too."""
    if reading.given and not reading.model:
        raise TypeError("init: with files, give a whole model, or parts without an emission")
    origins = [Origin(file=path) for path in paths]
    files = [client.submit(_read, paths[0], reading, pure=False)]
    first = client.submit(_outline, files[0], pure=False).result()
    names = first["columns"] if first["named"] else None
    if not reading.model:
        family = reading.family if reading.wanted().spec else (first["family"], *reading.family[1:])
        reading = replace(reading, family=family, columns=names or reading.columns)
    files += mapped(client, _read, paths[1:], reading=reading)
    if reading.model:
        shards = mapped(client, _file_shard, files, origins, symbols=None)
        return shards, origins, _given_choice(reading, names)

    outlines, wanted = client.gather(mapped(client, _outline, files)), reading.wanted()
    for path, outline in zip(paths, outlines, strict=True):
        if len(outline["symbols"]) != len(first["symbols"]):
            raise ValueError(f"{path}: it has another number of columns than {paths[0]}")
    symbols: list[list[str] | None] = [
        (wanted.alphabet or Alphabet.of([name for own in each for name in own])).names
        if each[0] is not None
        else None
        for each in zip(*(outline["symbols"] for outline in outlines), strict=True)
    ]
    shards = mapped(client, _file_shard, files, origins, symbols=symbols)
    assert wanted.spec
    _, kind = wanted.spec.plan(observed_among(first["columns"], wanted.spec))
    own = [symbols[column] for column in first["places"]]
    choice = Choice(kind.with_symbols(own), None, names, own[0] if len(own) == 1 else None)
    return shards, origins, choice


def _read(path: str, reading: Reading) -> dict[str, Any]:
    by, columns = (
        [] if given is None else list(map(str, listed(given)))
        for given in (reading.by, reading.columns)
    )
    model, spec = reading.model._core if reading.model else None, reading.wanted().spec
    return _native.read_shard(path, (by, columns, reading.covariates), model, spec)


def _outline(file: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in file.items() if key not in ("values", "lengths")}


def _file_shard(file: dict[str, Any], origin: Origin, symbols: list[Any] | None) -> Shard:
    """The file's own numbers for its symbols become those of all files."""
    values, coded = file["values"], file["coded"]
    for column, (own, common) in enumerate(zip(file["symbols"], symbols or (), strict=False)):
        if own == common:
            continue
        index = Alphabet(common).index
        if unknown := [name for name in own if name not in index]:
            cause = _native.unknown_name(unknown[0], common)
            raise ValueError(f"{origin.file}: unknown symbol: {cause}")
        codes = [index[name] for name in own]
        if coded:
            coded = len(common) <= _MISSING_CODE
            table = np.full(256, _MISSING_CODE, np.uint8) if coded else np.full(256, np.nan)
            table[: len(codes)] = codes
            values = table[values]
        else:
            values = values.copy() if values is file["values"] else values
            present = np.nan_to_num(values[:, column], nan=len(codes)).astype(np.intp)
            values[:, column] = np.array([*codes, np.nan])[present]
    return Shard(values, file["lengths"], coded)
