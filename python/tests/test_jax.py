"""What only JAX has, on the CPU and on CUDA."""

import argreduce as ar
import numpy as np
import pytest
from libraries import assert_same, open_library

jax = pytest.importorskip("jax")


@pytest.fixture(params=["jax-cpu", "jax-cuda"])
def library(request):
    return open_library(request.param)


def test_a_call_waits_for_its_input(library):
    steps = 20 if library.name == "jax-cpu" else 5000
    slowly = jax.jit(lambda x: jax.lax.fori_loop(0, steps, lambda _, x: jax.numpy.roll(x, 1), x))
    x = np.zeros(1 << 20, np.float32)
    for start in range(3):
        x[start] = start + 1
        assert library.get(ar.argmax(slowly(library.put(x.copy())))) == start + steps


def test_results_serve_in_jaxs_own_operations(library):
    x = library.put(np.array([[1, 5, 2], [7, 0, 3]], np.float32))
    best = ar.argmax(x, -1, keepdims=True, dtype=jax.numpy.int32)
    assert_same(library.get(jax.numpy.take_along_axis(x, best, -1)), np.float32([[5], [7]]))
    assert library.get(jax.jit(lambda indices: indices + 1)(ar.argmax(x, -1))).tolist() == [2, 1]


def test_a_tracer_is_refused(library):
    with pytest.raises(TypeError, match="outside `jit`"):
        jax.jit(lambda x: ar.sum(x))(library.put(np.ones(3, np.float32)))
