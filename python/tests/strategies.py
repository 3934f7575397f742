"""Random views and axes, for hypothesis."""

import math

import numpy as np
from hypothesis import strategies as st
from libraries import BFLOAT16

FLOATS = [np.dtype(name) for name in ["float32", "float64", "float16"]] + [BFLOAT16]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ["", "u"] for bits in [8, 16, 32, 64]]
DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]

generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def views(draw, dtypes=DTYPES, least_rank=0, least_length=1, specials=()):
    """An array that may be stepped, flipped, transposed, broadcast and read-only.

    Its floats are a few multiples of 1/4, so there are ties and NumPy's sums in float64 are exact, and some `specials`.
    """
    dtype, rng = draw(st.sampled_from(dtypes)), draw(generators)
    lengths = st.lists(st.sampled_from([3, 2, 5, 37, 1, least_length]), min_size=least_rank, max_size=4)
    shape = draw(lengths.filter(lambda shape: math.prod(shape) < 2000))
    steps = [draw(st.sampled_from([1, -1, 2, -3])) for _ in shape]
    stored = [length * abs(step) for length, step in zip(shape, steps, strict=True)]
    if dtype in FLOATS:
        x = np.asarray(rng.integers(-12, 13, stored) / 4)
        if specials and draw(st.booleans()):
            x = np.where(rng.random(stored) < 0.2, rng.choice(specials, stored), x)
    elif dtype in INTEGERS and draw(st.booleans()):
        x = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, stored, dtype, endpoint=True)
    else:
        x = rng.integers(0, 3, stored)
    x = np.asarray(x).astype(dtype)[(*(slice(None, None, step) for step in steps), ...)]
    x = x.transpose(draw(st.permutations(range(x.ndim))))
    if x.ndim and draw(st.integers(0, 4)) == 4:
        x = np.broadcast_to(x[:1], x.shape)
    x.flags.writeable = x.flags.writeable and draw(st.booleans())
    return x


def one_axis(x):
    return st.integers(-x.ndim, x.ndim - 1)


def any_axes(x):
    if x.ndim == 0:
        return st.none()
    several = st.lists(one_axis(x), min_size=1, unique_by=lambda axis: axis % x.ndim).map(tuple)
    return one_axis(x) | several | st.none()


def widened(x):
    """`x` in a type that NumPy computes well in."""
    return x.astype(np.float64) if x.dtype in FLOATS else x
