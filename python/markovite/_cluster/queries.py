"""A model's queries, mapped over shards. Each worker calls the model's own method."""

import math
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from markovite._cluster.encoding import HEAD_ROWS
from markovite._cluster.layout import Layout, Origin, mapped, paths_of, placed, threads_each
from markovite._data import read, usual_keys
from markovite._large import Size, is_table
from markovite._model import HMM
from markovite._results import Decoded


def ask(
    client: Any,
    model: HMM,
    question: str,
    data: Any,
    lengths: Any,
    by: Any,
    columns: Any,
    threads: int | None,
    memory: Size,
) -> Any:
    """Totals come back. What has a row for each step stays on the workers."""
    if lengths is not None:
        raise TypeError("lengths is for an array; with client, by tells sequences apart")
    layout = None
    if paths := paths_of(data):
        shards, origins = list(map(Path, paths)), [Origin(file=path) for path in paths]
    else:
        by = usual_keys(data, by, model._wanted.by)
        layout = Layout(client, data, by)
        shards, origins = layout.frames, layout.origins
        columns = read(
            layout.head(HEAD_ROWS), None, layout.by, columns, model._wanted, whole=False
        ).columns
    threads = threads_each(client, len(shards)) if threads is None else threads
    asked = {"model": model, "question": question, "reading": (by, columns, threads, memory)}
    answers = mapped(client, _answer, shards, origins, **asked)
    if question == "score":
        return math.fsum(client.gather(answers))
    if question == "statistics":
        first, *rest = client.gather(answers)
        return sum(rest, first)
    if question == "score_each":
        each = client.gather(answers)
        return pd.concat(each) if isinstance(each[0], pd.Series) else np.concatenate(each)
    if is_table(question):
        return _collection(layout, data, answers) if layout else answers
    logs, found = (mapped(client, itemgetter(at), answers) for at in (1, 0))
    log_probability = math.fsum(client.gather(logs))
    return Decoded(_collection(layout, data, found) if layout else found, log_probability)


def _answer(shard: Any, origin: Origin, model: HMM, question: str, reading: tuple[Any, ...]) -> Any:
    return placed(origin, model._answer, question, shard, None, *reading)


def _collection(layout: Layout, data: Any, results: list[Any]) -> Any:
    """A Dask series or frame with the partitions and the index of `data`."""
    import dask.dataframe as dd

    meta = layout.submit(lambda result: result.iloc[:0], results[0]).result()
    divisions = data.divisions if data.known_divisions else None
    return dd.from_delayed(layout.restored(results), meta, divisions, verify_meta=False)
