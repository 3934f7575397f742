"""Each library gets its own arrays back, with the answers that NumPy's arrays get."""

import gc

import argreduce as ar
import numpy as np
import pytest
from libraries import BFLOAT16, Foreign, assert_same
from strategies import DTYPES

RNG = np.random.default_rng(1)
X = RNG.standard_normal((5, 300)).astype(np.float32)
MASK = RNG.random(X.shape) < 0.5
INDICES = RNG.integers(0, 300, (5, 4))

# Each takes `put`, which makes an array of the library.
EXACT = {
    "argmax": lambda put: ar.argmax(put(X), -1),
    "argmin over all": lambda put: ar.argmin(put(X)),
    "max_indexed": lambda put: ar.max_indexed(put(X), 0),
    "topk": lambda put: ar.topk(put(X), 50),
    "top 0": lambda put: ar.topk(put(X), 0),
    "take_along_axis": lambda put: ar.take_along_axis(put(X), put(INDICES)),
    "sum": lambda put: ar.sum(put(X), 0, keepdims=True),
    "sum past 32 bits": lambda put: ar.sum(put(np.full(4, 2**31 - 1, np.int32))),
    "sum as float64": lambda put: ar.sum(put(X), dtype="float64"),
    "mean of bfloat16": lambda put: ar.mean(put(X.astype(BFLOAT16)), -1),
    "min_max": lambda put: ar.min_max(put(X), -1),
    "min_max over all": lambda put: ar.min_max(put(X)),
    "any": lambda put: ar.any(put(MASK), 0),
    "rank 0": lambda put: ar.max_indexed(put(np.array(2.5, np.float32))),
    "where": lambda put: ar.argmax(put(X), -1, where=put(MASK)),
    "bitmask": lambda put: ar.argmax(put(X), -1, bitmask=put(np.arange(10, dtype=np.int32))),
    "lengths": lambda put: ar.max(put(X), -1, lengths=put(np.array([0, 1, 7, 300, 999]))),
    "segments": lambda put: ar.max(put(X), -1, segments=put(np.array([0, 10, 10, 300]))),
    "no rows": lambda put: ar.argmax(put(X[:0]), -1),
    "an empty axis": lambda put: ar.sum(put(X[:0]), 0),
}
INEXACT = {
    "prod": lambda put: ar.prod(put(X), 0),
    "mean_var": lambda put: ar.mean_var(put(X), -1, correction=1),
    "vector_norm": lambda put: ar.vector_norm(put(X), -1),
    "logsumexp": lambda put: ar.logsumexp(put(X), -1),
    "log_softmax_at": lambda put: ar.log_softmax_at(put(X), put(INDICES)),
    "sample with logprobs": lambda put: ar.sample(put(X), seed=put(np.arange(5)), top_p=0.9, logprobs=True),
}


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("name", EXACT | INEXACT)
def test_a_call(library, name):
    call = (EXACT | INEXACT)[name]
    for found, expected in zip(as_tuple(call(library.put)), as_tuple(call(np.asarray)), strict=True):
        if name in EXACT:
            assert_same(library.get(found), expected)
        else:
            np.testing.assert_allclose(library.get(found), expected, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_type(library, dtype):
    values, indices = ar.max_indexed(library.put(np.array([[0, 1, 0], [1, 1, 0]]).astype(dtype)), -1)
    assert_same(library.get(values), np.ones(2, dtype))
    assert_same(library.get(indices), [1, 0])


def test_results_outlive_their_input_and_their_plan(library):
    x = library.put(X)
    values, indices = ar.topk(x, 3)
    del x
    for length in range(1, 140):
        ar.argmax(library.put(X[0, :length]))
    gc.collect()
    assert_same(library.get(values), -np.sort(-X)[:, :3])
    assert_same(library.get(indices), np.argsort(-X)[:, :3])


def test_an_unknown_library_gets_results_that_lend_themselves(library):
    values, _ = ar.topk(Foreign(library.put(X)), 3)
    assert (type(values), values.shape, values.dtype) == (ar.Array, (5, 3), "float32")
    assert values.__dlpack_device__() == library.put(X).__dlpack_device__()
    module = pytest.importorskip({"jax": "jax.numpy"}.get(name := library.name.partition("-")[0], name))
    assert_same(library.get(module.from_dlpack(ar.min(values, -1))), np.sort(X)[:, -3])
