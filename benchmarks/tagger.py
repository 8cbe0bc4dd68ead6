"""Trains a second-order tagger and NLTK's TnT on one CoNLL-U file, and tags another with each.

    pip install nltk
    python benchmarks/tagger.py TRAIN.conllu[.gz] TEST.conllu[.gz]

Both take lists of words and give lists of tags, on one thread, timed by CPU time.
"""

import gzip
import sys
import time
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
from nltk.tag.tnt import TnT

import markovite as mk

Sentences = list[list[str]]


def read(path: str) -> tuple[Sentences, Sentences]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        blocks = [block.split("\n") for block in file.read().strip().split("\n\n")]
    rows = [
        [line.split("\t") for line in block if line.split("\t")[0].isdigit()] for block in blocks
    ]
    return [[row[1] for row in s] for s in rows], [[row[3] for row in s] for s in rows]


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    before = time.process_time()
    return call(), time.process_time() - before


def ours(words: Sentences, tags: Sentences) -> Callable[[Sentences], list[str]]:
    model = mk.fit(words, labels=tags, order=2, tagger=True, threads=1)
    names = np.array(model.states, object)
    return lambda text: names[model.decode(text, threads=1).path].tolist()


def theirs(words: Sentences, tags: Sentences) -> Callable[[Sentences], list[str]]:
    model = TnT()
    model.train([list(zip(*pair, strict=True)) for pair in zip(words, tags, strict=True)])
    return lambda text: [tag for sentence in model.tag_sents(text) for _, tag in sentence]


def main() -> None:
    training, (words, tags) = read(sys.argv[1]), read(sys.argv[2])
    truth = np.array(list(chain.from_iterable(tags)))
    print("| tagger | accuracy | seconds to train | tokens a second: first call | later calls |")
    print("|---" * 5 + "|")
    for name, train in ("NLTK's TnT", theirs), ("Markovite", ours):
        tag, training_time = timed(lambda train=train: train(*training))
        runs = [timed(lambda tag=tag: tag(words)) for _ in range(4)]
        first, later = len(truth) / runs[0][1], len(truth) / min(run[1] for run in runs[1:])
        accuracy = np.mean(truth == runs[0][0])
        print(f"| {name} | {accuracy:.2%} | {training_time:.2f} | {first:,.0f} | {later:,.0f} |")


if __name__ == "__main__":
    main()
