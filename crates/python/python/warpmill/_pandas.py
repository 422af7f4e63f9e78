"""Makes a pandas frame fit for Arrow.

Arrow would have a period as a bare count and an interval as a struct, and refuses objects of mixed
types. Each of those becomes its text, as it would in a CSV file.
"""

from collections.abc import Callable
from typing import Any


def _is_only_pandas(cells: Any) -> bool:
    import pandas

    if isinstance(cells.dtype, pandas.CategoricalDtype):
        return _is_only_pandas(cells.dtype.categories)
    return isinstance(cells.dtype, pandas.PeriodDtype | pandas.IntervalDtype)


def _lacks_arrow_type(cells: Any) -> bool:
    import pyarrow

    if _is_only_pandas(cells):
        return True
    try:
        pyarrow.array(cells, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError, TypeError):
        return True
    return False


def _as_text(cells: Any) -> Any:
    import pandas

    gaps = pandas.isna(cells)
    texts = [None if is_gap else str(cell) for cell, is_gap in zip(cells, gaps, strict=True)]
    return pandas.array(texts, "string")


def _with_text(frame: Any, needs_text: Callable[[Any], bool]) -> Any:
    """The frame with text in those columns, and levels of its index, that `needs_text` picks."""
    import pandas

    # The caller's own frame must stay as it is.
    frame = frame.copy(deep=False)
    for at, (_, cells) in enumerate(list(frame.items())):
        if needs_text(cells):
            frame.isetitem(at, _as_text(cells))
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    if any(map(needs_text, levels)):
        levels = [_as_text(level) if needs_text(level) else level for level in levels]
        frame.index = pandas.MultiIndex.from_arrays(levels, names=frame.index.names)
    return frame


def stream_of(frame: Any) -> object:
    """The capsule of a frame's Arrow stream."""
    try:
        return _with_text(frame, _is_only_pandas).__arrow_c_stream__()
    except (ValueError, TypeError, OverflowError, NotImplementedError):
        # Trying each column costs a conversion, so that waits until the whole has failed.
        return _with_text(frame, _lacks_arrow_type).__arrow_c_stream__()
