"""Selection from a CUDA tensor that only queues kernels, on its library's stream and with its memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import _native
from ._libraries import Writable
from ._rows import Rows

_SAMPLED = 1 << 26
"""In a row so long, a sample spares more time than a wait for the GPU takes."""


class Queue:
    """It keeps a call's working memory until all is queued. The library may then reuse that, on the same stream."""

    rows: _native.QueuedRows

    def __init__(self, tensor: Writable) -> None:
        self.tensor = tensor
        self._lent: list[Any] = []

    def _rows_of(
        self, reduced: Sequence[int], in_order: bool, largest: bool
    ) -> _native.QueuedRows | None:
        tensor = self.tensor
        code = tensor.code()
        strides = tensor.strides()
        if code is None or strides is None:
            return None
        if not in_order:
            reduced = sorted(reduced, key=lambda axis: -abs(strides[axis]))

        # It must not refer to the queue, or the two would keep each other's memory until a collection.
        lent = self._lent

        def lend(size: int) -> int:
            lent.append(tensor.empty((size,), "uint8"))
            return tensor.address(lent[-1])

        place = (tensor.gpu, tensor.stream(), tensor.address(tensor.x))
        return _native.QueuedRows.of(*place, *code, tensor.x.shape, strides, reduced, largest, lend)

    @classmethod
    def of(cls, rows: Rows, largest: bool = False, in_order: bool = False) -> Queue | None:
        """It gives nothing if the answers must come by way of the host."""
        tensor = rows.array
        if not isinstance(tensor, Writable) or not rows.is_on_own_gpu():
            return None
        # Only the way that waits can keep to a limit on memory.
        is_limited = rows.resources.gpu_memory is not None
        if is_limited or rows.count == 0 or not 0 < rows.length < _SAMPLED:
            return None
        queue = cls(tensor)
        found = queue._rows_of(rows.reduced, in_order, largest)
        if found is None and tensor.code() is not None:
            queue.tensor = tensor.in_order(rows.kept + rows.reduced)
            last = range(len(rows.kept), len(rows.shape))
            found = queue._rows_of(last, in_order, largest)
        if found is None:
            return None
        queue.rows = found
        return queue

    def new(self, shape: Sequence[int], type_name: str | None = None) -> tuple[Any, int]:
        """An array for answers, and its address."""
        answers = self.tensor.empty(shape, type_name)
        return answers, self.tensor.address(answers)
