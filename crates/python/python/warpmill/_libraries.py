"""The array libraries. Each arranges its own arrays, on their own device, and takes answers back."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from numpy.typing import DTypeLike, NDArray

from . import _native

_CUDA_DEVICES = (2, 13)
"""DLPack's `kDLCUDA` and `kDLCUDAManaged`."""

_WIDER = {"bool": "uint8", "float16": "float32", "bfloat16": "float32"}
"""For each type that the engine lacks, one that holds its values."""


def _type_name(x: Any) -> str:
    return str(x.dtype).rpartition(".")[2]


def is_a(x: Any, module: str, *names: str) -> bool:
    """Whether `x` is of one of these classes, without importing their module."""
    return isinstance(x, tuple(getattr(sys.modules.get(module), name, ()) for name in names))


def without_torch(x: Any) -> Any:
    """A tensor of PyTorch as NumPy can hold it, and anything else as it is."""
    if not is_a(x, "torch", "Tensor"):
        return x
    return (x.float() if _type_name(x) == "bfloat16" else x).numpy(force=True)


def native(array: Any, dtype: DTypeLike) -> _native.Array:
    """An array on the host as the engine takes it. It is copied only if it must be."""
    return _native.Array.from_numpy(numpy.require(array, dtype, ["C", "A"]))


def _export(x: Any, gpu: int) -> _native.Array:
    """A compact CUDA tensor. Its library makes our stream wait for the work that it has queued."""
    stream = _native.gpu_stream(gpu)
    try:
        capsule = x.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # The protocol's way with a producer from before version 1.
        capsule = x.__dlpack__(stream=stream)
    return _native.Array.from_dlpack(capsule)


class Host:
    """An array in host memory, which is anything that NumPy can make one of."""

    gpu: int | None = None

    def __init__(self, x: Any) -> None:
        self.x = numpy.asarray(x)
        if self.x.dtype.kind not in "biuf" or self.x.dtype.itemsize > 8:
            raise TypeError(f"the values must be integers or floats, not {self.x.dtype}")

    def compact(self, axes: Sequence[int] | None) -> _native.Array:
        """Its values with the axes in this order, or in any. It is copied only if it must be."""
        x = self.x.ravel("K") if axes is None else self.x.transpose(axes)
        return native(x, _WIDER.get(x.dtype.name, x.dtype.name))

    def give(self, answer: NDArray[Any], own_type: bool = False) -> Any:
        """An answer as an array of this library on this device, and perhaps of this type."""
        return (answer.astype(self.x.dtype.name, copy=False) if own_type else answer)[()]

    def to_host(self) -> NDArray[Any]:
        return self.x


class Standard(Host):
    """A CUDA array of a library that follows the array API standard, as JAX does."""

    gpu: int

    def __init__(self, x: Any, gpu: int) -> None:
        self.x, self.gpu = x, gpu

    def compact(self, axes: Sequence[int] | None) -> _native.Array:
        x: Any = self.x
        space = x.__array_namespace__()
        if axes is not None and list(axes) != sorted(axes):
            x = space.reshape(space.permute_dims(x, tuple(axes)), (-1,))
        if wider := _WIDER.get(_type_name(x)):
            x = space.astype(x, getattr(space, wider))
        return _export(x, self.gpu)

    def give(self, answer: NDArray[Any], own_type: bool = False) -> Any:
        x: Any = self.x
        dtype = x.dtype if own_type else None
        return x.__array_namespace__().asarray(answer, dtype=dtype, device=x.device)

    def to_host(self) -> NDArray[Any]:
        return numpy.asarray(self.x)


class Torch(Standard):
    x: Any

    def compact(self, axes: Sequence[int] | None) -> _native.Array:
        torch, x = sys.modules["torch"], self.x
        if x.requires_grad or x.is_neg():
            x = x.detach().resolve_neg()
        if x.ndim > 1:
            x = x.permute(axes or sorted(range(x.ndim), key=x.stride, reverse=True))
        if wider := _WIDER.get(_type_name(x)):
            x = x.to(getattr(torch, wider))
        with torch.cuda.device(self.gpu):
            return _export(x.contiguous(), self.gpu)

    def give(self, answer: NDArray[Any], own_type: bool = False) -> Any:
        # The driver has taken its copy of unpinned memory by the time that this returns.
        tensor = sys.modules["torch"].from_numpy(answer).to(self.x.device, non_blocking=True)
        return tensor.to(self.x.dtype) if own_type else tensor

    def to_host(self) -> NDArray[Any]:
        return numpy.asarray(without_torch(self.x))


class CuPy(Standard):
    x: Any

    def compact(self, axes: Sequence[int] | None) -> _native.Array:
        x = self.x
        if axes is None:
            axes = sorted(range(x.ndim), key=x.strides.__getitem__, reverse=True)
        with x.device:
            x = x.transpose(tuple(axes))
            return _export(x.astype(_WIDER.get(x.dtype.name, x.dtype), "C", copy=False), self.gpu)

    def give(self, answer: NDArray[Any], own_type: bool = False) -> Any:
        with self.x.device:
            return sys.modules["cupy"].asarray(answer, self.x.dtype if own_type else None)

    def to_host(self) -> NDArray[Any]:
        return numpy.asarray(self.x.get())


def on_gpu(x: Any) -> Standard | None:
    """The way to work on `x`, if it is a CUDA tensor."""
    if not hasattr(x, "__dlpack_device__") or not hasattr(x, "ndim"):
        return None
    kind, gpu = x.__dlpack_device__()
    if kind not in _CUDA_DEVICES:
        return None
    for module, name, library in (("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy)):
        if is_a(x, module, name):
            return library(x, gpu)
    if not hasattr(x, "__array_namespace__"):
        raise TypeError(
            f"a {type(x).__name__} on a GPU must first become a tensor of PyTorch, CuPy or JAX, "
            "as their from_dlpack makes it"
        )
    return Standard(x, gpu)


def table_of(tensors: Mapping[str, Any]) -> _native.Table:
    """A table with a column for each CUDA tensor. It is a copy, which stays on their GPU."""
    columns = []
    places = set()
    for name, x in tensors.items():
        library = on_gpu(x)
        if library is None or x.ndim != 1:
            raise TypeError(
                f"a dict is a table if it has CUDA tensors of one axis, but {name!r} is not one; "
                "pyarrow.table makes a table of other values"
            )
        places.add((library.gpu, x.shape[0]))
        columns.append((name, library.compact([0]), _type_name(x) == "bool"))
    if len(places) != 1:
        raise ValueError("a table needs one or more tensors, of one length and on one GPU")
    return _native.Table.from_tensors(columns)
