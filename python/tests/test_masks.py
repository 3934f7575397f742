"""Masks, lengths and segments, against NumPy's `where`."""

import itertools
import math

import argreduce as ar
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from libraries import assert_same
from strategies import any_axes, generators, one_axis, views

floats = views([np.dtype(np.float64)], least_rank=1)
length_types = st.sampled_from([np.int32, np.uint32, np.int64, np.uint64])


def check(x, axis, kept, **masks):
    """`masks` keep the elements where `kept` is true. The others become NaN, which must have no effect."""
    kept = np.broadcast_to(kept, x.shape)
    x = np.where(kept, x, math.nan)
    assert_same(ar.sum(x, axis, **masks), np.sum(x, axis, where=kept))
    assert_same(ar.max(x, axis, **masks), np.max(x, axis, where=kept, initial=-math.inf))
    if isinstance(axis, int):
        winners = np.where(kept, x, -math.inf).argmax(axis)
        assert_same(ar.argmax(x, axis, **masks), np.where(kept.any(axis), winners, -1))


def positions(x, axis):
    return np.indices(x.shape)[axis]


@given(st.data(), floats, generators)
def test_where(data, x, rng):
    shape = [data.draw(st.sampled_from([length, 1])) for length in x.shape]
    mask = np.asarray(rng.random(shape[data.draw(st.integers(0, x.ndim)) :]) < 0.6)
    check(x, data.draw(any_axes(x)), mask, where=mask)


@given(st.data(), floats, generators, length_types)
def test_lengths_alone_and_with_a_mask(data, x, rng, dtype):
    axis = data.draw(one_axis(x))
    lengths = rng.integers(0, x.shape[axis] + 2, np.delete(x.shape, axis), dtype)
    kept, mask = positions(x, axis) < np.expand_dims(lengths, axis), rng.random(x.shape) < 0.6
    check(x, axis, kept, lengths=lengths, where=None)
    check(x, axis, kept & mask, lengths=lengths, where=mask)


@given(st.data(), floats, generators, st.sampled_from([np.int32, np.uint32]))
def test_bitmask(data, x, rng, dtype):
    axis = data.draw(one_axis(x))
    shape = list(x.shape)
    shape[axis] = math.ceil(shape[axis] / 32)
    words, at = rng.integers(0, 2**32, shape, np.uint32), positions(x, axis)
    check(x, axis, np.take_along_axis(words, at // 32, axis) >> at % 32 & 1 == 1, bitmask=words.view(dtype))


@given(st.data(), floats, length_types)
def test_segments(data, x, dtype):
    axis = data.draw(one_axis(x))
    offsets = sorted(data.draw(st.lists(st.integers(0, x.shape[axis]), min_size=2, max_size=6)))
    sums = [x.take(range(start, end), axis).sum(axis) for start, end in itertools.pairwise(offsets)]
    assert_same(ar.sum(x, axis, segments=np.array(offsets, dtype)), np.stack(sums, axis))


def test_places_that_a_mask_leaves_unfilled_come_last():
    values, indices = ar.topk(np.array([-3.0, -1, -2, -7]), 3, where=np.array([True, False, True, False]))
    assert (values.tolist(), indices.tolist()) == ([-2, -3, -math.inf], [2, 0, -1])


def test_one_view_has_a_plan_for_each_kind_of_mask():
    x = np.array([1, 2, 4, 8])
    assert ar.sum(x, 0) == 15
    assert ar.sum(x, 0, where=x > 2) == 12
    assert ar.sum(x, 0, bitmask=np.array([0b0101], np.int32)) == 5
    assert ar.sum(x, 0, lengths=np.array(3)) == 7
    assert ar.sum(x, 0, segments=np.array([0, 2])).tolist() == [3]
    assert ar.sum(x, 0, segments=np.array([0, 2, 4])).tolist() == [3, 12]
