"""All that differs between array libraries, for the native module to call. None is imported before its user has."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from . import _native

Shape = tuple[int, ...]

DLPACK_VERSION = (1, 0)
# DLPack's codes for a GPU's own memory and for managed memory.
CUDA_DEVICE_TYPES = (2, 13)


def _export(x: Any, stream: int | None) -> object:
    try:
        return x.__dlpack__(stream=stream, max_version=DLPACK_VERSION)
    except TypeError:  # The producer is older than DLPack 1.
        return x.__dlpack__(stream=stream)


class Library:
    """Any producer of DLPack. On CUDA its calls run on a stream of ours, and wait for that before they return."""

    def export(self, x: Any) -> object:
        """A capsule of `x`, whose elements are ready on the stream that the call will run on."""
        device_type, ordinal = x.__dlpack_device__()
        return _export(x, _native.own_stream(ordinal) if device_type in CUDA_DEVICE_TYPES else None)

    def current_stream(self, ordinal: int) -> int | None:
        """The handle of the stream that the library's own work on this GPU goes to now, if it tells that."""
        return None

    def empty(self, shape: Shape, dtype: str, like: Any) -> tuple[Any, object] | None:
        """A new contiguous array on the device of `like`, and its capsule, if we may write the library's arrays."""
        return None

    def adopt(self, result: _native.Array, like: Any) -> Any:
        """If `empty` gives nothing: a finished result, as an array of the library."""
        if hasattr(like, "__array_namespace__"):
            namespace = like.__array_namespace__()
        else:
            namespace = sys.modules.get(type(like).__module__.partition(".")[0])
        from_dlpack = getattr(namespace, "from_dlpack", None)
        return from_dlpack(result) if from_dlpack else result

    def check_capture(self) -> None:
        """Raises, unless a CUDA graph keeps the memory that the library allocates during its capture."""
        raise RuntimeError("the current stream is being captured, and only `torch.cuda.graph` can capture argreduce")


class NumPy(Library):
    def __init__(self) -> None:
        self.numpy: Any = sys.modules["numpy"]

    def export(self, x: Any) -> object:
        try:
            return x.__dlpack__(max_version=DLPACK_VERSION)
        except (AttributeError, BufferError, TypeError):
            pass
        # This is a scalar, an array that NumPy can't export, or one from before NumPy 2.1.
        x = self.numpy.asarray(x)
        if not x.dtype.isnative:
            raise TypeError("the array is not in native byte order; pass `x.astype(x.dtype.newbyteorder('='))`")
        if x.dtype.name == "bfloat16":
            return _native.relabel_as_bfloat16(self.export(x.view("uint16")))
        if x.dtype.kind not in "biuf" or x.itemsize > 8:
            raise TypeError(f"an array of {x.dtype} can't be reduced; convert it to floats, integers or bool")
        return _export(x, None)

    def empty(self, shape: Shape, dtype: str, like: Any) -> tuple[Any, object]:
        # Only an input of ml_dtypes' bfloat16 has such a result.
        array = self.numpy.empty(shape, like.dtype if dtype == "bfloat16" else dtype)
        return array, self.export(array)


class PyTorch(Library):
    def __init__(self) -> None:
        torch = self.torch = sys.modules["torch"]
        # `Tensor.__dlpack__` and `cuda.current_stream` each take microseconds more than these.
        self.to_dlpack = importlib.import_module("torch.utils.dlpack").to_dlpack
        self.raw_stream = getattr(
            torch._C, "_cuda_getCurrentRawStream", lambda n: torch.cuda.current_stream(n).cuda_stream
        )
        self.is_tracing = getattr(torch._C, "_is_tracing", torch.jit.is_tracing)

    def export(self, x: Any) -> object:
        if x.requires_grad:
            raise RuntimeError("the tensor requires a gradient, and argreduce computes none; pass `x.detach()`")
        if x.is_neg():
            raise RuntimeError("the tensor is negated lazily, so its memory has other signs; pass `x.resolve_neg()`")
        if self.is_tracing():
            raise RuntimeError("`torch.jit.trace` can't record argreduce; call it outside the traced function")
        try:
            return self.to_dlpack(x)
        except RuntimeError as error:
            raise BufferError(f"only a dense tensor with memory of its own can be reduced: {error}") from error

    def current_stream(self, ordinal: int) -> int:
        handle: int = self.raw_stream(ordinal)
        return handle

    def empty(self, shape: Shape, dtype: str, like: Any) -> tuple[Any, object]:
        array = like.new_empty(shape, dtype=getattr(self.torch, dtype))
        return array, self.to_dlpack(array)

    def check_capture(self) -> None:
        """A graph has a memory pool of its own."""

    def workspace(self, size: int, zeroed: bool, like: Any) -> object:
        """During a capture: the capsule of `size` new bytes. If they are `zeroed`, each replay clears them."""
        array, capsule = self.empty((size,), "uint8", like)
        if zeroed:
            array.zero_()
        return capsule


class CuPy(Library):
    def __init__(self) -> None:
        self.cupy: Any = sys.modules["cupy"]

    def export(self, x: Any) -> object:
        # -1 asks for no waiting, since the call runs on the current stream.
        return _export(x, -1)

    def current_stream(self, ordinal: int) -> int:
        return int(self.cupy.cuda.get_current_stream(ordinal).ptr)

    def empty(self, shape: Shape, dtype: str, like: Any) -> tuple[Any, object]:
        with like.device:
            array = self.cupy.empty(shape, like.dtype if dtype == "bfloat16" else dtype)
        return array, self.export(array)


class Jax(Library):
    def adopt(self, result: _native.Array, like: Any) -> Any:
        jax = sys.modules["jax"]
        # By default JAX would cut 64 bits to 32, and a sum could wrap.
        with jax.enable_x64(True):
            # Freeing borrowed memory waits for the whole GPU. With a copy that happens now, and not at any time later.
            borrowed = jax.dlpack.from_dlpack(result)
            return jax.device_put(borrowed, like.device, may_alias=False).block_until_ready()


def _is(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def _library_of(kind: type) -> Callable[[], Library]:
    if _is(kind, "numpy.ma", "MaskedArray"):
        raise TypeError("the mask of a masked array would be lost; pass `x.data` and `where=~np.ma.getmaskarray(x)`")
    if _is(kind, "jax.core", "Tracer"):
        raise TypeError("a JAX tracer has no memory; call argreduce outside `jit`, `vmap` and `grad`")
    for module, name, library in [
        ("numpy", "ndarray", NumPy),
        ("numpy", "generic", NumPy),
        ("torch", "Tensor", PyTorch),
        ("cupy", "ndarray", CuPy),
        ("jax", "Array", Jax),
    ]:
        if _is(kind, module, name):
            return library
    if not hasattr(kind, "__dlpack__"):
        raise TypeError(f"an array with `__dlpack__` is needed, not {kind.__name__}; convert it, as with `np.asarray`")
    return Library


@functools.cache
def _only(library: Callable[[], Library]) -> Library:
    """The one instance of a library's class."""
    return library()


class _ByType(dict[type, Library]):
    def __missing__(self, kind: type) -> Library:
        return self.setdefault(kind, _only(_library_of(kind)))


# The library of each type of array.
BY_TYPE = _ByType()


def dtype_name(dtype: Any) -> str:
    """The name of any library's dtype, such as "float32"."""
    if _is(type(dtype), "torch", "dtype"):
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and (dtype == "bfloat16" or "numpy" not in sys.modules):
        return dtype
    try:
        return str(sys.modules["numpy"].dtype(dtype).name)
    except (KeyError, TypeError):
        raise TypeError(f"dtype is {dtype!r}; give a name such as 'float32'") from None


def axis_error(message: str) -> ValueError:
    """NumPy's `AxisError`, which is a `ValueError` and an `IndexError`, or without NumPy the first of those."""
    kind: type[ValueError] = getattr(sys.modules.get("numpy.exceptions"), "AxisError", ValueError)
    return kind(message)
