"""The extension module, built from crates/markovite-py. It is private."""

from collections.abc import Sequence
from typing import Any, TypeAlias, final

from markovite._arrays import Floats, Indices

__version__: str

# The number of states, the start, the transitions, and the emission's kind, table and spread.
_Given: TypeAlias = tuple[int, Any, Any, str, Any, Any]

@final
class Emission:
    def __new__(
        cls, kind: str, table: Any, spread: Any = None, symbols: Sequence[str] | None = None
    ) -> Emission: ...
    @property
    def kind(self) -> str: ...
    @property
    def symbols(self) -> list[str] | None: ...
    @property
    def parameters(self) -> int: ...
    def arrays(self) -> tuple[Floats, Floats | None]: ...

class Model:
    def __new__(
        cls,
        start: Any,
        transitions: Any,
        emission: Emission,
        states: Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        metadata: str | None = None,
    ) -> Model: ...
    def start(self) -> Floats: ...
    def transitions(self) -> Floats: ...
    def emission(self) -> Emission: ...
    def states(self) -> list[str]: ...
    def columns(self) -> list[str] | None: ...
    def metadata(self) -> str | None: ...
    def ask(
        self, question: str, values: Any, lengths: Any, threads: int | None = None, /
    ) -> Any: ...
    def sample(self, lengths: Any, seed: int) -> tuple[Floats, Indices]: ...

@final
class Snapshot(Model): ...

def snapshot(previous: Snapshot | None, given: _Given, /) -> Snapshot: ...
def ask_tables(
    question: str,
    log_start: Any,
    log_transitions: Any,
    log_scores: Any,
    lengths: Any,
    threads: int | None = None,
) -> Any: ...
def train(
    given: _Given,
    values: Any,
    lengths: Any,
    letters: str,
    priors: dict[str, Any],
    rounds: int,
    tolerance: float,
    /,
) -> tuple[Floats, Floats, Floats, Floats | None, list[float], list[str]]: ...
