"""The same tokens as from Rust, from every library."""

import ast
import json
import re
from pathlib import Path

import argreduce as ar
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from libraries import BFLOAT16, assert_same
from strategies import FLOATS, one_axis, views, widened

REPOSITORY = Path(__file__).parents[2]

logits = views([dtype for dtype in FLOATS if dtype != np.float64], least_rank=1)


def stored_logits():
    """The rows of bfloat16 that examples/sampled_decode.rs reads."""
    stored = (REPOSITORY / "samples/logits-bf16.safetensors").read_bytes()
    start = 8 + int.from_bytes(stored[:8], "little")
    entry = json.loads(stored[8:start])["logits"]
    return np.frombuffer(stored[start:][slice(*entry["data_offsets"])], BFLOAT16).reshape(entry["shape"])


def test_the_requests_of_the_rust_example_give_its_tokens(library):
    source = (REPOSITORY / "examples/sampled_decode.rs").read_text()
    expected = ast.literal_eval(re.search(r"const EXPECTED[^=]*=\s*([^;]*);", source)[1])
    requests = {
        "seed": library.put(np.array([0, 7, 2027])),
        "temperature": library.put(np.array([0.0, 0.8, 1.2], np.float32)),
        "top_k": library.put(np.array([0, 50, 0], np.int32)),
        "top_p": library.put(np.array([1.0, 0.9, 1.0], np.float32)),
    }
    batches = [library.put(np.broadcast_to(row, (3, len(row)))) for row in stored_logits()]
    tokens = [library.get(ar.sample(batch, step=step, **requests)).tolist() for step, batch in enumerate(batches)]
    assert tokens == expected


def test_scalar_settings_give_the_tokens_of_the_manual(library):
    rows = library.put(np.tile((37 * np.arange(1000) % 101 / 16 - 3).astype(np.float32), (6, 1)))
    tokens = ar.sample(rows, seed=7, step=np.int64(3), temperature=np.float32(0.8), min_p=0.3, top_k=120, top_p=0.6)
    assert library.get(tokens).tolist() == [494, 696, 191, 382, 232, 150]


@given(st.data(), logits, st.integers(0, 2**64 - 1))
def test_greedy_settings_give_the_argmax(data, x, seed):
    axis = data.draw(one_axis(x))
    for greedy in [{"temperature": 0}, {"top_k": 1}, {"top_p": 1e-9}]:
        assert_same(ar.sample(x, axis, seed=seed, **greedy), np.argmax(widened(x), axis))


@given(st.data(), logits, st.integers(0, 2**64 - 1))
def test_logprobs_are_the_models_own(data, x, seed):
    axis = data.draw(one_axis(x))
    tokens, logprobs = ar.sample(x, axis, seed=seed, temperature=2, logprobs=True, keepdims=True)
    assert_same(tokens.squeeze(axis), ar.sample(x.astype(np.float32), axis, seed=seed, temperature=2))
    expected = widened(x) - np.log(np.exp(widened(x)).sum(axis, keepdims=True))
    assert logprobs.dtype == np.float32
    np.testing.assert_allclose(logprobs, np.take_along_axis(expected, tokens, axis), atol=1e-5)


def test_an_array_of_a_setting_acts_as_its_numbers_do():
    row = stored_logits()[0, :5000]
    settings = {"seed": [5, 6, 7, 8], "step": [1, 2, 3, 4], "min_p": np.float32([0, 0.5, 0.01, 0])}
    tokens = ar.sample(np.broadcast_to(row, (4, 5000)), **{name: np.array(each) for name, each in settings.items()})
    for number, token in enumerate(tokens):
        assert token == ar.sample(row, **{name: each[number] for name, each in settings.items()})


def test_a_grammar_limits_the_tokens():
    tokens = ar.sample(np.zeros((200, 40), np.float32), seed=1, bitmask=np.array([0b1010, 0b1], np.int32))
    assert set(tokens.tolist()) == {1, 3, 32}
