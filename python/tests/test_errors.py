"""Bad input raises what NumPy would, and the message names the cause."""

import argreduce as ar
import numpy as np
import pytest
from libraries import Foreign
from numpy.exceptions import AxisError

X = np.ones((2, 3), np.float32)
INDICES = np.zeros((2, 1), np.int64)


class NoCapsule(Foreign):
    def __dlpack__(self, **options):
        return "a capsule"


ERRORS = [
    (AxisError, "axis 2 is out of range", lambda: ar.sum(X, 2)),
    (AxisError, "axis -3 is out of range", lambda: ar.take_along_axis(X, INDICES, -3)),
    (ValueError, "given twice", lambda: ar.sum(X, (0, -2))),
    (ValueError, "list of axes is empty", lambda: ar.sum(X, ())),
    (TypeError, "integer", lambda: ar.sum(X, 1.5)),
    (ValueError, "axis is empty", lambda: ar.argmax(X[:0], 0)),
    (ValueError, "k is 4", lambda: ar.topk(X, 4)),
    (ValueError, "k is -1", lambda: ar.topk(X, -1)),
    (TypeError, "k is 1.5", lambda: ar.topk(X, 1.5)),
    (ValueError, 'nan is "skip"', lambda: ar.sum(X, nan="skip")),
    (ValueError, 'tie is "any"', lambda: ar.argmax(X, tie="any")),
    (ValueError, "ord is 3", lambda: ar.vector_norm(X, ord=3)),
    (ValueError, "correction is -1", lambda: ar.var(X, correction=-1)),
    (TypeError, "keyword argument 'out'", lambda: ar.sum(X, out=X)),
    # Types
    (TypeError, "needs floats", lambda: ar.logsumexp(INDICES)),
    (TypeError, "needs integers", lambda: ar.wrapping_sum(X)),
    (TypeError, "can't give", lambda: ar.sum(X, dtype=np.int8)),
    (TypeError, "wrapping_sum", lambda: ar.sum(X.astype(np.int8), dtype=np.int8)),
    (TypeError, "complex64", lambda: ar.sum(X, dtype=np.complex64)),
    (TypeError, "dtype is 'real'", lambda: ar.sum(X, dtype="real")),
    (ValueError, "too narrow", lambda: ar.argmax(np.ones(300), dtype=np.uint8)),
    (TypeError, "indices is float32", lambda: ar.take_along_axis(X, X)),
    (ValueError, "needs the 2 axes", lambda: ar.take_along_axis(X, INDICES[0])),
    # Arrays
    (TypeError, "not list", lambda: ar.sum([1, 2])),
    (TypeError, "where=", lambda: ar.sum(np.ma.masked_array(X, X > 0))),
    (TypeError, "masked array", lambda: ar.sum(X, where=np.ma.masked_array(X > 0))),
    (TypeError, "type code 5", lambda: ar.sum(X.astype(np.complex64))),
    (TypeError, "array of object", lambda: ar.sum(X.astype(object))),
    (TypeError, "datetime64", lambda: ar.max(np.zeros(2, "datetime64[s]"))),
    (TypeError, "byte order", lambda: ar.sum(X.astype(X.dtype.newbyteorder()))),
    (ValueError, "not aligned", lambda: ar.sum(np.zeros(9, np.uint8)[1:].view(np.float32))),
    (BufferError, "multiple of itemsize", lambda: ar.sum(np.zeros(3, "f4,u1")["f0"])),
    (ValueError, "rank 17", lambda: ar.sum(np.ones([1] * 17))),
    (BufferError, "no unused DLPack capsule", lambda: ar.sum(NoCapsule(X))),
    (MemoryError, "allocate", lambda: ar.max(np.broadcast_to(X[0], (2**56, 3)), 1)),
    (MemoryError, "out of memory", lambda: ar.max(Foreign(np.broadcast_to(X[0], (2**56, 3))), 1)),
    # Masks
    (TypeError, "where is float32, but bool", lambda: ar.sum(X, where=X)),
    (ValueError, "don't broadcast", lambda: ar.sum(X, where=np.ones(2, bool))),
    (ValueError, "two masks", lambda: ar.sum(X, 1, where=X > 0, bitmask=np.ones(1, np.int32))),
    (ValueError, "bit mask", lambda: ar.sum(np.ones(33), 0, bitmask=np.ones(1, np.int32))),
    (TypeError, "lengths is int8", lambda: ar.sum(X, 1, lengths=np.ones(2, np.int8))),
    (ValueError, "exactly one axis", lambda: ar.sum(X, lengths=np.array(1))),
    (ValueError, "offset 2 is below offset 1", lambda: ar.sum(X, 1, segments=np.array([0, 2, 1]))),
    (ValueError, r"m \+ 1 offsets", lambda: ar.sum(X, 1, segments=np.zeros(0, int))),
    (ValueError, "segments", lambda: ar.sum(X, 1, segments=np.array([0, 2]), lengths=np.array(1))),
    (ValueError, "takes no segments", lambda: ar.topk(X, 1, segments=np.array([0, 2]))),
    # Sampling
    (TypeError, "not f64", lambda: ar.sample(X.astype(float), seed=1)),
    (ValueError, "seed is -1", lambda: ar.sample(X, seed=-1)),
    (TypeError, "seed is 0.5", lambda: ar.sample(X, seed=0.5)),
    (TypeError, "NoneType", lambda: ar.sample(X, seed=None)),
    (ValueError, "temperature is -1", lambda: ar.sample(X, seed=1, temperature=-1)),
    (ValueError, "is 1.5", lambda: ar.sample(X, seed=1, top_p=1.5)),
    (TypeError, "temperature is float64, but float32", lambda: ar.sample(X, seed=1, temperature=np.ones(2))),
    (ValueError, "shape of the seed", lambda: ar.sample(X, seed=np.arange(3))),
]


@pytest.mark.parametrize(("kind", "cause", "call"), ERRORS, ids=[cause for _, cause, _ in ERRORS])
def test_an_error(kind, cause, call):
    with pytest.raises(kind, match=cause):
        call()
