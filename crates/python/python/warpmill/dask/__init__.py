"""The same answers from a dask.distributed cluster.

Every worker must see the files under the same paths. A file of plain text is divided into portions
of about `block_size` bytes, and any other file is one portion. `client` is by default the current
one. `device`, `threads` and `gpu_memory` are for each task, and the other arguments are those of the
functions on one machine.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy
from numpy.typing import ArrayLike

try:
    from distributed import Client, get_client
except ImportError as error:
    raise ImportError("warpmill.dask needs dask.distributed: install warpmill[dask]") from error

from .. import _sql
from .._request import Conversion, Items, Options, Quantiles, choice, grouping, whole
from .._table import Table
from . import _aggregation, _dataset, _scans, _training
from ._portions import Divided, Paths

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._forest.fitting import ExtraTrees
    from .._sources import Path, Source

__all__ = ["agg", "fit", "groupby", "quantile", "sql", "to_parquet"]

_BLOCK_SIZE = 1 << 30
_Estimator = TypeVar("_Estimator", bound="ExtraTrees")


def groupby(
    paths: Paths,
    keys: Items,
    aggregates: Items,
    *,
    where: str | None = None,
    having: str | None = None,
    sort: Items | None = None,
    limit: int | None = None,
    columns: Items | None = None,
    exclude: Items | None = None,
    client: Client | None = None,
    block_size: int = _BLOCK_SIZE,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives the table of `warpmill.groupby`."""
    query = grouping(keys, aggregates, having, sort, choice(where, limit, columns, exclude))
    return _aggregation.run(Divided(paths, query, client, block_size, device, options), query)


def agg(
    paths: Paths,
    aggregates: Items,
    *,
    where: str | None = None,
    client: Client | None = None,
    block_size: int = _BLOCK_SIZE,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives the table of `warpmill.agg`."""
    query = grouping(None, aggregates, None, None, choice(where, None, None, None))
    return _aggregation.run(Divided(paths, query, client, block_size, device, options), query)


def quantile(
    paths: Paths,
    column: str,
    q: ArrayLike,
    *,
    method: str = "linear",
    where: str | None = None,
    client: Client | None = None,
    block_size: int = _BLOCK_SIZE,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives the table of the `quantile` command, with the columns `quantile` and `value`.

    The values stay on the workers that read them, and only histograms travel.
    """
    query = Quantiles(column, numpy.asarray(q, float).ravel().tolist(), method, where)
    return _aggregation.run(Divided(paths, query, client, block_size, device, options), query)


def sql(
    query: str,
    *,
    tables: Mapping[str, Source] | Path | None = None,
    client: Client | None = None,
    block_size: int = _BLOCK_SIZE,
    device: str = "auto",
    **options: Unpack[Options],
) -> Table:
    """Gives the table of `warpmill.sql`.

    The workers scan and filter a table of more than `block_size` bytes, and where the query groups
    it, join the small tables to it and group it. This process must see the files too. It reads the
    small tables, and works on the rows that come back. A join of two large tables is refused.
    """
    size = whole("block_size", block_size, 1)
    scan = partial(_scans.run, client or get_client(), size, device, options)
    return _sql.run(query, tables, device, options, _sql.Cluster(size, scan))


def to_parquet(
    paths: Paths,
    folder: Path,
    *,
    columns: Items | None = None,
    exclude: Items | None = None,
    where: str | None = None,
    compression: str = "snappy",
    client: Client | None = None,
    block_size: int = _BLOCK_SIZE,
    device: str = "auto",
    **options: Unpack[Options],
) -> list[str]:
    """Writes the rows of `warpmill.read` into a new or empty folder, a file for each portion.

    It gives the files' paths, in the order of their rows. All have the same types. `compression` is
    "snappy", "zstd" or "none".
    """
    query = Conversion(choice(where, None, columns, exclude))
    with Divided(paths, query, client, block_size, device, options) as files:
        return _dataset.write(files, query, folder, compression)


def fit(
    estimator: _Estimator,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    client: Client | None = None,
    device: str = "auto",
) -> _Estimator:
    """Fits one of Warpmill's estimators as its own `fit` does, and gives it back.

    Every worker gets all the rows, and grows some of the trees. With "auto", the device is the
    estimator's.
    """
    from .._forest.fitting import ExtraTrees

    if not isinstance(estimator, ExtraTrees):
        raise TypeError("the estimator must be Warpmill's ExtraTreesClassifier or its regressor")
    grower = _training.grower(
        client or get_client(), estimator.device if device == "auto" else device
    )
    return estimator._fit(X, y, sample_weight, grower)
