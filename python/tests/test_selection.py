"""Argmax, top-k and gathers, against NumPy's stable sort."""

import math

import argreduce as ar
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libraries import assert_same
from strategies import FLOATS, any_axes, generators, one_axis, views, widened

SPECIALS = (math.nan, math.inf, -math.inf)
policies = st.fixed_dictionaries(
    {"nan": st.sampled_from(["propagate", "ignore"]), "tie": st.sampled_from(["first", "last"])}
)


def ranking(x, axis, largest, nan, tie):
    """The indices along `axis`, best first."""
    x = widened(x)
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    keys = np.where(x != x, math.inf if nan == "ignore" else -math.inf, -ranks if largest else ranks)
    if tie == "first":
        return np.argsort(keys, axis, stable=True)
    return x.shape[axis] - 1 - np.argsort(np.flip(keys, axis), axis, stable=True)


@given(st.data(), views(specials=SPECIALS), st.booleans())
def test_the_defaults_are_numpys(data, x, keepdims):
    axis = data.draw(one_axis(x) | st.none()) if x.ndim else None
    assert_same(ar.argmax(x, axis, keepdims=keepdims), np.argmax(widened(x), axis, keepdims=keepdims))
    assert_same(ar.argmin(x, axis, keepdims=keepdims), np.argmin(widened(x), axis, keepdims=keepdims))


@given(st.data(), views(specials=SPECIALS), st.booleans(), policies)
def test_winners_over_any_axes(data, x, largest, policy):
    axis = data.draw(any_axes(x))
    axes = list(range(x.ndim)) if axis is None else sorted(np.atleast_1d(axis) % x.ndim)
    kept = x.ndim - len(axes)
    rows = np.moveaxis(x, axes, range(kept, x.ndim))
    rows = rows.reshape(*rows.shape[:kept], -1)
    best = ranking(rows, -1, largest, **policy)[..., :1]

    values, indices = (ar.max_indexed if largest else ar.min_indexed)(x, axis, **policy)
    assert_same(indices, best[..., 0])
    assert_same(values, np.take_along_axis(rows, best, -1)[..., 0])
    assert_same((ar.argmax if largest else ar.argmin)(x, axis, **policy), indices)


@given(st.data(), views(least_rank=1, specials=SPECIALS), st.booleans(), st.booleans(), policies)
def test_topk(data, x, largest, is_sorted, policy):
    axis = data.draw(one_axis(x))
    k = x.shape[axis] - data.draw(st.integers(0, x.shape[axis]))
    best = ranking(x, axis, largest, **policy).take(range(k), axis)
    best = best if is_sorted else np.sort(best, axis)

    values, indices = ar.topk(x, k, axis, largest=largest, sorted=is_sorted, **policy)
    assert_same(indices, best)
    assert_same(values, np.take_along_axis(x, best, axis))


def draw_indices(data, x, axis):
    """Indices that broadcast against `x`, and `x` against them."""
    shape = [data.draw(st.sampled_from([length, 1] if length > 1 else [1, 3])) for length in x.shape]
    shape[axis] = 4
    dtype = data.draw(st.sampled_from([np.int64, np.int32, np.uint32, np.uint16, np.uint8]))
    return data.draw(generators).integers(0, x.shape[axis], shape, dtype)


@given(st.data(), views(least_rank=1))
def test_take_along_axis(data, x):
    axis = data.draw(one_axis(x))
    indices = draw_indices(data, x, axis)
    assert_same(ar.take_along_axis(x, indices, axis), np.take_along_axis(x, indices, axis))


@given(st.data(), views(FLOATS, least_rank=1))
def test_log_softmax_at(data, x):
    axis = data.draw(one_axis(x))
    indices = draw_indices(data, x, axis)
    logprobs = widened(x) - np.log(np.exp(widened(x)).sum(axis, keepdims=True))
    expected = np.take_along_axis(logprobs, indices, axis)
    np.testing.assert_allclose(ar.log_softmax_at(x, indices, axis), expected, atol=1e-5)


def test_an_index_out_of_range_takes_no_element():
    assert_same(ar.take_along_axis(np.array([1.0, 2.0]), np.array([-1, 1, 2])), [math.nan, 2.0, math.nan])


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.uint16, np.uint8])
def test_narrower_indices(dtype):
    x = np.array([1.0, 7.0, 3.0])
    assert_same(ar.argmax(x, dtype=dtype), dtype(1))
    assert_same(ar.topk(x, 2, dtype=dtype)[1], np.array([1, 2], dtype))
