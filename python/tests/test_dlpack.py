"""Borrowing arrays, and lending results."""

import doctest
import gc
import sys
import tracemalloc
import types

import argreduce as ar
import numpy as np
import pytest
from libraries import Foreign, assert_same


class Unversioned(Foreign):
    """A producer from before DLPack 1."""

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def test_the_example_of_the_package():
    assert doctest.testmod(ar)[:2] == (0, 2)


def test_the_input_is_not_copied():
    x = np.ones((1000, 2000), np.float32)[::-1, ::2].T
    tracemalloc.start()
    total = ar.sum(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 10**6 and peak < x.nbytes / 100


def test_every_array_is_given_back():
    x, mask = np.ones(4, np.float32), np.ones(4, bool)
    before = sys.getrefcount(x), sys.getrefcount(mask)
    result = ar.sample(x, seed=1, where=mask)
    with pytest.raises(ValueError):
        ar.topk(x, 5, where=mask)
    assert (sys.getrefcount(x), sys.getrefcount(mask)) == before
    assert result.flags.owndata and result.flags.writeable


def test_a_mapped_read_only_file(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[1, 9], [7, 2]]))
    assert_same(ar.argmax(np.load(tmp_path / "x.npy", mmap_mode="r")[::-1], 1), [0, 1])


def test_rank_0_and_numpys_scalars():
    assert_same(ar.sum(np.array(3, np.uint8), axis=-1), np.uint64(3))
    assert_same(ar.max(np.float32(2.5)), np.float32(2.5))


def test_a_bool_is_true_unless_its_byte_is_0():
    assert ar.sum(np.array([0, 2, 255], np.uint8).view(bool)) == 2


def test_a_producer_and_a_consumer_from_before_dlpack_1():
    least, greatest = ar.min_max(Unversioned(np.array([[3, 1], [4, 9]])[:, ::-1]), 1)
    assert_same(np.from_dlpack(Unversioned(least)), [1, 4])
    assert_same(np.from_dlpack(Unversioned(greatest)), [3, 9])


def test_a_library_with_a_namespace_gets_its_own_arrays():
    class Standard(Foreign):
        def __array_namespace__(self):
            return types.SimpleNamespace(from_dlpack=lambda x: Standard(np.from_dlpack(x)))

    result = ar.sum(Standard(np.arange(6).reshape(2, 3)), 1)
    assert type(result) is Standard and result.array.tolist() == [3, 12]


def test_a_lent_result_outlives_our_object():
    result = ar.sum(Foreign(np.ones((2, 5000))), 0)
    result.__dlpack__()
    lent = np.from_dlpack(result)
    del result
    gc.collect()
    ar.sum(Foreign(np.zeros((2, 5000))), 0)
    assert_same(lent, np.full(5000, 2.0))


def test_a_result_is_not_copied_or_moved():
    result = ar.sum(Foreign(np.ones(3)))
    for options in [{"copy": True}, {"dl_device": (2, 0)}]:
        with pytest.raises(BufferError, match="never copied"):
            result.__dlpack__(**options)
