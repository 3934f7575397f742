"""CuPy's views and streams."""

import argreduce as ar
import numpy as np
import pytest
from libraries import assert_same, open_library

X = np.random.default_rng(0).standard_normal((3, 100_000)).astype(np.float32)


@pytest.fixture
def cupy():
    open_library("cupy-cuda")
    return pytest.importorskip("cupy")


def test_negative_strides(cupy):
    assert_same(ar.argmax(cupy.asarray(X)[::-1, ::-3], -1).get(), X[::-1, ::-3].argmax(-1))


def test_streams_come_and_go(cupy):
    for length in range(1, 20):
        with cupy.cuda.Stream(non_blocking=True):
            assert_same(ar.argmax(cupy.asarray(X)[:, length:], -1).get(), X[:, length:].argmax(-1))


def test_the_per_thread_stream_is_refused(cupy):
    x = cupy.asarray(X)
    with cupy.cuda.Stream.ptds, pytest.raises(NotImplementedError, match="per-thread"):
        ar.argmax(x)


def test_a_capture_is_refused(cupy):
    x = cupy.asarray(X)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        try:
            with pytest.raises(RuntimeError, match="being captured"):
                ar.argmax(x)
        finally:
            stream.end_capture()


def test_a_mask_of_another_library_is_refused(cupy):
    with pytest.raises(TypeError, match="input's library"):
        ar.sum(cupy.asarray(X), where=open_library("torch-cuda").put(X > 0))
