"""Writes the Parquet files that the tests read. It needs Polars."""

from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl

frame = pl.DataFrame(
    {
        "day": [date(1969, 12, 31), date(2024, 2, 29), None],
        "at": [datetime(2024, 1, 31, 9, 30, second, tzinfo=UTC) for second in range(3)],
        "id": [9007199254740993, None, -4],
        "x": [1.5, None, -3.25],
        "price": [Decimal("1.25"), Decimal("-0.50"), None],
        "ball": ["R", None, "G"],
        "list": [[1], [2, 3], []],
    }
)
for codec in ("snappy", "zstd"):
    path = Path(__file__).with_name(f"{codec}.parquet")
    frame.write_parquet(path, compression=codec, row_group_size=2, statistics=False)
