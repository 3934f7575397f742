"""Reductions to a value, against NumPy."""

import math

import argreduce as ar
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libraries import BFLOAT16, assert_same
from strategies import DTYPES, FLOATS, INTEGERS, any_axes, views, widened

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SPECIALS = (math.nan, math.inf, -math.inf)


def draw_call(data, dtypes=DTYPES, **options):
    x = data.draw(views(dtypes, **options))
    return x, {"axis": data.draw(any_axes(x)), "keepdims": data.draw(st.booleans())}


def real_type(x):
    return np.float32 if x.dtype in FLOATS and x.itemsize <= 4 else np.float64


def assert_close(found, expected, dtype):
    assert (found.dtype, found.shape) == (dtype, np.shape(expected))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@given(st.data(), st.booleans(), st.booleans())
def test_sum(data, ignores, fast):
    x, over = draw_call(data, least_length=0, specials=SPECIALS)
    expected = (np.nansum if ignores else np.sum)(widened(x), **over)
    found = ar.sum(x, nan="ignore" if ignores else "propagate", fast=fast, **over)
    assert_same(found, expected.astype(real_type(x)) if x.dtype in FLOATS else expected)


@given(st.data())
def test_prod_of_integers(data):
    x, over = draw_call(data, [*INTEGERS, np.dtype(bool)], least_length=0)
    assert_same(ar.prod(x, **over), np.prod(x, **over))


@given(st.data())
def test_prod_of_floats(data):
    x, over = draw_call(data, FLOATS, least_length=0)
    x = np.asarray(1 + widened(x) / 32).astype(x.dtype)
    assert_close(ar.prod(x, **over), np.prod(widened(x), **over), real_type(x))


@given(st.data())
def test_wrapping(data):
    x, over = draw_call(data, INTEGERS, least_length=0)
    assert_same(ar.wrapping_sum(x, **over), np.sum(x, dtype=x.dtype, **over))
    assert_same(ar.wrapping_prod(x, **over), np.prod(x, dtype=x.dtype, **over))


@given(st.data())
def test_mean(data):
    x, over = draw_call(data, least_length=0, specials=SPECIALS)
    expected = np.mean(x.astype(np.float64), **over)
    assert ar.mean(x, **over).dtype == (x.dtype if x.dtype in FLOATS else np.float64)
    assert_close(ar.mean(x, dtype=real_type(x), **over), expected, real_type(x))


@given(st.data(), st.sampled_from([0, 1, 0.5]))
def test_variance(data, correction):
    x, over = draw_call(data)
    exact = x.astype(np.float64)
    expected = np.var(exact, ddof=correction, **over)
    mean, var = ar.mean_var(x, correction=correction, **over)
    assert_close(mean, np.mean(exact, **over), real_type(x))
    assert_close(var, expected, real_type(x))
    assert_close(ar.var(x, correction=correction, **over), expected, real_type(x))
    assert_close(ar.std(x, correction=correction, **over), np.sqrt(expected), real_type(x))


@given(st.data(), st.sampled_from([1, 2, math.inf]))
def test_vector_norm(data, order):
    x, over = draw_call(data, FLOATS, least_rank=1)
    expected = np.linalg.vector_norm(widened(x), ord=order, **over)
    assert_close(ar.vector_norm(x, ord=order, **over), expected, real_type(x))


@given(st.data())
def test_logsumexp(data):
    x, over = draw_call(data, FLOATS, least_length=0, specials=SPECIALS)
    assert_close(ar.logsumexp(x, **over), np.log(np.sum(np.exp(widened(x)), **over)), real_type(x))


@given(st.data(), st.booleans())
def test_extremes(data, ignores):
    x, over = draw_call(data, specials=SPECIALS)
    nan = "ignore" if ignores else "propagate"
    least, greatest = (np.nanmin, np.nanmax) if ignores else (np.min, np.max)
    expected = [np.asarray(extreme(widened(x), **over)).astype(x.dtype) for extreme in (least, greatest)]
    for found in [(ar.min(x, nan=nan, **over), ar.max(x, nan=nan, **over)), ar.min_max(x, nan=nan, **over)]:
        assert_same(found[0], expected[0])
        assert_same(found[1], expected[1])


@given(st.data())
def test_truth(data):
    x, over = draw_call(data, least_length=0, specials=SPECIALS)
    assert_same(ar.any(x, **over), np.any(widened(x), **over))
    assert_same(ar.all(x, **over), np.all(widened(x), **over))
    assert_same(ar.count_nonzero(x, **over), np.sum(widened(x) != 0, dtype=np.int64, **over))


@given(st.lists(st.floats(-1e300, 1e300), max_size=50))
def test_a_sum_is_the_true_value_rounded_once(terms):
    assert ar.sum(np.array(terms, np.float64)) == math.fsum(terms)


@pytest.mark.parametrize("dtype", [np.float64, np.dtype("float64"), "float64", "f8", float])
def test_dtype_is_named_as_in_numpy(dtype):
    assert_same(ar.sum(np.array([1, 2**-30], np.float32), dtype=dtype), 1 + 2**-30)


def test_a_sum_of_halves_is_float32_unless_asked_otherwise():
    ones = np.ones(1001, BFLOAT16)
    assert_same(ar.sum(ones), np.float32(1001))
    assert_same(ar.sum(ones, dtype=BFLOAT16), np.array(1000, BFLOAT16))
