"""The array libraries. Each arranges its own arrays, on their own device, and takes answers back."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._classes import is_a

_CUDA_DEVICES = (2, 13)
"""DLPack's `kDLCUDA` and `kDLCUDAManaged`."""

Wider = Mapping[str, str]

_WIDER = {"bool": "uint8"}
"""For each type that the engine lacks, one that holds its values."""

WITHOUT_HALVES = _WIDER | {"float16": "float32", "bfloat16": "float32"}
"""The same for tables and forests, which also lack floats of 16 bits."""

_CODES = {
    "bool": ("u", 1),
    "bfloat16": ("E", 2),
    **{f"float{8 * width}": ("f", width) for width in (2, 4, 8)},
    **{f"int{8 * width}": ("i", width) for width in (1, 2, 4, 8)},
    **{f"uint{8 * width}": ("u", width) for width in (1, 2, 4, 8)},
}
"""The engine's kind and width for each type of a tensor."""


def _type_name(x: Any) -> str:
    return str(x.dtype).rpartition(".")[2]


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

    def compact(self, axes: Sequence[int] | None, wider: Wider = _WIDER) -> _native.Array:
        """Its values with the axes in this order, or in any. It is copied only if it must be."""
        x = self.x.ravel("K") if axes is None else self.x.transpose(axes)
        return native(x, wider.get(x.dtype.name, x.dtype.name))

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

    def compact(self, axes: Sequence[int] | None, wider: Wider = _WIDER) -> _native.Array:
        x: Any = self.x
        space = x.__array_namespace__()
        if axes is not None and list(axes) != sorted(axes):
            x = space.reshape(space.permute_dims(x, tuple(axes)), (-1,))
        if name := wider.get(_type_name(x)):
            x = space.astype(x, getattr(space, name))
        return _export(x, self.gpu)

    def give(self, answer: NDArray[Any], own_type: bool = False) -> Any:
        x: Any = self.x
        dtype = x.dtype if own_type else None
        return x.__array_namespace__().asarray(answer, dtype=dtype, device=x.device)

    def to_host(self) -> NDArray[Any]:
        return numpy.asarray(self.x)


class Writable(Standard, ABC):
    """A CUDA array of a library whose stream and whose new arrays our kernels may use."""

    x: Any

    def code(self) -> tuple[str, int] | None:
        """The engine's type for its values, if there is one."""
        return _CODES.get(_type_name(self.x))

    @abstractmethod
    def strides(self) -> Sequence[int] | None:
        """In values, unless memory does not hold those as they are."""

    @abstractmethod
    def stream(self) -> int:
        """The `CUstream` on which the library would now work."""

    @abstractmethod
    def empty(self, shape: Sequence[int], type_name: str | None = None) -> Any:
        """A new compact array on that stream, by default of its own type."""

    @abstractmethod
    def in_order(self, axes: Sequence[int]) -> "Writable":
        """A compact copy with the axes in this order."""

    @staticmethod
    @abstractmethod
    def address(x: Any) -> int:
        """That of the first value of one of the library's arrays."""


class Torch(Writable):
    def strides(self) -> Sequence[int] | None:
        return None if self.x.is_neg() else tuple(self.x.stride())

    def stream(self) -> int:
        return int(sys.modules["torch"].cuda.current_stream(self.gpu).cuda_stream)

    def empty(self, shape: Sequence[int], type_name: str | None = None) -> Any:
        if type_name is None:
            return self.x.new_empty(shape)
        return self.x.new_empty(shape, dtype=getattr(sys.modules["torch"], type_name))

    def in_order(self, axes: Sequence[int]) -> Writable:
        return Torch(self.x.detach().resolve_neg().permute(axes).contiguous(), self.gpu)

    @staticmethod
    def address(x: Any) -> int:
        return int(x.data_ptr())

    def compact(self, axes: Sequence[int] | None, wider: Wider = _WIDER) -> _native.Array:
        torch, x = sys.modules["torch"], self.x
        if x.requires_grad or x.is_neg():
            x = x.detach().resolve_neg()
        if x.ndim > 1:
            x = x.permute(axes or sorted(range(x.ndim), key=x.stride, reverse=True))
        if name := wider.get(_type_name(x)):
            x = x.to(getattr(torch, name))
        with torch.cuda.device(self.gpu):
            return _export(x.contiguous(), self.gpu)

    def give(self, answer: NDArray[Any], own_type: bool = False) -> Any:
        # The driver has taken its copy of unpinned memory by the time that this returns.
        tensor = sys.modules["torch"].from_numpy(answer).to(self.x.device, non_blocking=True)
        return tensor.to(self.x.dtype) if own_type else tensor

    def to_host(self) -> NDArray[Any]:
        return numpy.asarray(without_torch(self.x))


class CuPy(Writable):
    def strides(self) -> Sequence[int] | None:
        width = self.x.itemsize
        if any(stride % width for stride in self.x.strides):
            return None
        return [stride // width for stride in self.x.strides]

    def stream(self) -> int:
        return int(sys.modules["cupy"].cuda.get_current_stream(self.gpu).ptr)

    def empty(self, shape: Sequence[int], type_name: str | None = None) -> Any:
        with self.x.device:
            return sys.modules["cupy"].empty(shape, type_name or self.x.dtype)

    def in_order(self, axes: Sequence[int]) -> Writable:
        with self.x.device:
            return CuPy(self.x.transpose(tuple(axes)).copy("C"), self.gpu)

    @staticmethod
    def address(x: Any) -> int:
        return int(x.data.ptr)

    def compact(self, axes: Sequence[int] | None, wider: Wider = _WIDER) -> _native.Array:
        x = self.x
        if axes is None:
            axes = sorted(range(x.ndim), key=x.strides.__getitem__, reverse=True)
        with x.device:
            x = x.transpose(tuple(axes))
            return _export(x.astype(wider.get(x.dtype.name, x.dtype), "C", copy=False), self.gpu)

    def give(self, answer: NDArray[Any], own_type: bool = False) -> Any:
        with self.x.device:
            return sys.modules["cupy"].asarray(answer, self.x.dtype if own_type else None)

    def to_host(self) -> NDArray[Any]:
        return numpy.asarray(self.x.get())


def on_gpu(x: Any) -> Standard | None:
    """The way to work on `x`, if it is a CUDA tensor."""
    # PyTorch's own answer takes a tenth of the time of its DLPack one.
    if (torch := sys.modules.get("torch")) and isinstance(x, torch.Tensor):
        # It calls AMD's GPUs CUDA too.
        return Torch(x, x.get_device()) if x.is_cuda and not torch.version.hip else None
    if not hasattr(x, "__dlpack_device__") or not hasattr(x, "ndim"):
        return None
    kind, gpu = x.__dlpack_device__()
    if kind not in _CUDA_DEVICES:
        return None
    if is_a(x, "cupy", "ndarray"):
        return CuPy(x, gpu)
    if not hasattr(x, "__array_namespace__"):
        raise TypeError(
            f"a {type(x).__name__} on a GPU must first become a tensor of PyTorch, CuPy or JAX, "
            "as their from_dlpack makes it"
        )
    return Standard(x, gpu)


def names_gpu(device: str, gpu: int | None) -> bool:
    """Whether a device's name is that of the GPU with this number."""
    return device == f"gpu:{gpu}" or (device == "gpu" and gpu == 0)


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
        columns.append((name, library.compact([0], WITHOUT_HALVES), _type_name(x) == "bool"))
    if len(places) != 1:
        raise ValueError("a table needs one or more tensors, of one length and on one GPU")
    return _native.Table.from_tensors(columns)
