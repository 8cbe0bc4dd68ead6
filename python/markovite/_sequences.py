"""Arrays, strings and lists of sequences, as steps end to end and the sequences' lengths."""

import os
import re
from collections.abc import Iterator, Mapping, Sized
from itertools import chain
from typing import Any

import numpy as np

from markovite import _native
from markovite._arrays import numbers
from markovite._symbols import Alphabet, UnknownSymbolError, is_text

# No symbol's name is longer than this, so a longer string is a sequence of letters.
_LONGEST_WORD = 30
_TELLING_WORDS = 1000
_FILE_NAME = re.compile(r"(?i).+\.(csv|tsv|txt|dat|fa|fasta|fna|gz|zst|parquet|npy|conllu|xlsx?)")


def gather(
    data: Any, lengths: Any, width: int | None = None, alphabet: Alphabet | None = None
) -> tuple[Any, Any]:
    """The steps of `data`, and its sequences' lengths. Symbols stay as they are.

    `width` and `alphabet` are the model's, if there is one yet.
    """
    if isinstance(data, bytes):
        data = data.decode(errors="replace")
    if isinstance(data, str):
        if len(data) < 1024 and _FILE_NAME.fullmatch(data) and _is_meant_as_file(data, alphabet):
            raise TypeError(
                f"data: a string is a sequence of symbols; for a file, give Path({data!r})"
            )
        return (alphabet.split(data) if alphabet else data), lengths
    if isinstance(data, tuple | Iterator):
        data = list(data)
    if isinstance(data, os.PathLike):
        raise TypeError("data: this takes no file; read it into a frame, or use the command")
    if isinstance(data, Mapping):
        raise ValueError("data: for a dictionary, give list(data.values()) or a frame of it")
    if not isinstance(data, list):
        data = np.asanyarray(data)
        if data.dtype.kind == "O" and data.ndim == 1 and len(data) and _is_sequence(data[0]):
            return gather(list(data), lengths, width, alphabet)
        if data.ndim == 3 and lengths is None:
            sequences, steps, columns = data.shape
            return data.reshape(sequences * steps, columns), np.full(sequences, steps)
        return data, lengths
    if not data or lengths is not None:
        return data, lengths
    first = data[0]
    if isinstance(first, str) and not _are_words(data, alphabet):
        return _join_strings(data, alphabet)
    # Where a step has several columns, a flat list of numbers is a row and not a sequence.
    if not _is_sequence(first) or ((width or 1) > 1 and np.ndim(first) == 1):
        return data, None
    return _native.join(data) or _join(data)


def encode_symbols(values: Any, lengths: Any, alphabet: Alphabet | None) -> Any:
    """`values`, with any symbols as their indices."""
    try:
        return alphabet.encode(values) if alphabet else values
    except UnknownSymbolError as unknown:
        ends = np.cumsum([0] if lengths is None else [0, *lengths])
        sequence = int(np.searchsorted(ends, unknown.row, "right")) - 1
        place = f"sequence {sequence}, position {unknown.row - ends[sequence]}"
        raise ValueError(f"{place}: {unknown.cause}") from None


def encode(values: Any, lengths: Any, alphabet: Alphabet | None) -> Any:
    """The same, and with whatever a row takes from earlier ones."""
    rows = encode_symbols(values, lengths, alphabet)
    for column in alphabet.delayed if alphabet else ():
        _native.delay(rows, column, [len(rows)] if lengths is None else lengths)
    return alphabet.lagging.with_lags(rows, lengths) if alphabet and alphabet.lagging else rows


def _is_meant_as_file(text: str, alphabet: Alphabet | None) -> bool:
    takes_any_word = alphabet and (alphabet.vocabulary or text in alphabet.index)
    return os.path.isfile(text) or not (takes_any_word or " " in text)


def _is_sequence(item: Any) -> bool:
    if isinstance(item, np.ndarray):
        return item.ndim > 0
    return isinstance(item, Sized) and not isinstance(item, str | bytes)


def _are_words(strings: list[Any], alphabet: Alphabet | None) -> bool:
    """Whether each string is one symbol, and not a sequence of them."""
    # A sequence that comes later is refused as an unknown symbol, so the rest need no look here.
    if alphabet and not alphabet.vocabulary and len(strings) > _TELLING_WORDS:
        first = strings[:_TELLING_WORDS]
        if all(isinstance(item, str) and item in alphabet.index for item in first):
            return True
    distinct = {item for item in _native.distinct_items(strings)[1] if isinstance(item, str)}
    if alphabet:
        spelt = distinct - alphabet.index.keys()
        return not any(len(alphabet.split(text)) > 1 for text in spelt)
    longest = max(map(len, distinct))
    if longest <= 1:
        return True
    if longest > _LONGEST_WORD or len(distinct) in (1, len(strings)):
        return False
    if len(distinct) <= len(set(chain.from_iterable(distinct))):
        return True
    raise ValueError(
        "data: each string could be one symbol or a sequence of letters; "
        "name the symbols with symbols=, or give a list of lists"
    )


def _join_strings(strings: list[Any], alphabet: Alphabet | None) -> tuple[Any, Any]:
    try:
        text = "".join(strings)
    except TypeError as error:
        raise ValueError(f"data: {error}") from None
    if alphabet is None or alphabet.split(text) is text:
        return text, _lengths(strings)
    return _join([alphabet.split(string) for string in strings])


def _lengths(sequences: list[Any]) -> Any:
    try:
        return np.fromiter(map(len, sequences), np.intp, len(sequences))
    except TypeError:
        at = next(at for at, item in enumerate(sequences) if not _is_sequence(item))
        raise ValueError(f"data[{at}]: expected a sequence, found {sequences[at]!r}") from None


def _join(sequences: list[Any]) -> tuple[Any, Any]:
    lengths = _lengths(sequences)
    if set(map(type, sequences)) <= {list, tuple} or is_text(np.asarray(sequences[0])):
        return list(chain.from_iterable(sequences)), lengths
    arrays = [numbers(f"data[{at}]", sequence) for at, sequence in enumerate(sequences)]
    arrays = [array[:, None] if array.ndim == 1 else array for array in arrays]
    for at, array in enumerate(arrays):
        if array.shape[1:] != arrays[0].shape[1:]:
            shapes = f"its shape is {array.shape}, but that of data[0] is {arrays[0].shape}"
            raise ValueError(f"data[{at}]: {shapes}")
    return np.concatenate(arrays), lengths
