"""Fits and queries on a Dask cluster. Nothing here is imported until a client is given."""

from markovite._cluster.encoding import Reading, spread
from markovite._cluster.queries import ask

__all__ = ["Reading", "ask", "spread"]
