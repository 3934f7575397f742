"""The array libraries behind one face, so that a test is written once for all of them."""

from collections.abc import Callable
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
NAMES = ["numpy", "torch-cpu", "torch-cuda", "jax-cpu", "jax-cuda", "cupy-cuda"]


@dataclass
class Library:
    name: str
    # A NumPy array's elements as an array of this library.
    put: Callable
    # The reverse, which asserts that it is given an array of this library on this device.
    get: Callable


def open_library(name):
    module, _, device = name.partition("-")
    return Library(name, *{"numpy": _numpy, "torch": _torch, "jax": _jax, "cupy": _cupy}[module](device))


def _numpy(_):
    def get(x):
        assert type(x) is np.ndarray
        return x

    return np.asarray, get


def _torch(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")

    def put(x):
        if x.dtype == BFLOAT16:
            return put(x.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(x.copy()).to(device)

    def get(x):
        assert type(x) is torch.Tensor and x.device.type == device
        return get(x.view(torch.int16)).view(BFLOAT16) if x.dtype == torch.bfloat16 else x.cpu().numpy()

    return put, get


def _jax(platform):
    jax = pytest.importorskip("jax")
    try:
        device = jax.devices(platform)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")

    def put(x):
        with jax.enable_x64(True):
            return jax.device_put(x, device)

    def get(x):
        assert isinstance(x, jax.Array) and x.device == device
        return np.asarray(x)

    return put, get


def _cupy(_):
    cupy = pytest.importorskip("cupy")
    if not cupy.is_available():
        pytest.skip("CuPy has no GPU")

    def get(x):
        assert type(x) is cupy.ndarray
        return x.get()

    return cupy.asarray, get


class Foreign:
    """An array of a library that argreduce has never heard of."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def assert_same(found, expected):
    """The same type, shape and values, with NaNs equal."""
    expected = np.asarray(expected)
    assert found.dtype == expected.dtype
    if expected.dtype == BFLOAT16:
        found, expected = found.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(found, expected, strict=True)
