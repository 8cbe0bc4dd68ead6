"""pandas and Polars frames in, and frames of the same library out."""

import sys
from typing import Any

from markovite._frames.frame import Frame, listed
from markovite._frames.pandas import PandasFrame
from markovite._frames.polars import PolarsFrame
from markovite._frames.several import SeveralFrames
from markovite._frames.time_order import put_in_time_order

__all__ = ["Frame", "SeveralFrames", "as_frame", "listed", "put_in_time_order"]

_LIBRARIES = {"pandas": PandasFrame, "polars": PolarsFrame}


def as_frame(data: Any, by: Any = None) -> Frame | None:
    """`data`, if it is a frame or a series."""
    for library, adapter in _LIBRARIES.items():
        if (module := sys.modules.get(library)) is None:
            continue
        if isinstance(data, module.Series):
            return adapter(data.to_frame(), by)
        if isinstance(data, module.DataFrame):
            return adapter(data, by)
    return None
