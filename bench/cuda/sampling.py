"""Sampling for peers.py: FlashInfer's draw, and the check of any peer's tokens."""

import ctypes
from collections.abc import Callable
from typing import Any

from bench.cuda.libraries import succeed
from bench.harness.operations import Draw

WORD, FLOAT = ctypes.c_uint64, ctypes.c_float


def are_kept(tokens: Any, logits: Any, draw: Draw) -> bool:
    """Whether the filters keep each row's token. Each peer has noise of its own, so any such token is right."""
    tokens, logits = tokens.long().reshape(-1, 1), logits.double()
    if not 0 <= tokens.min() <= tokens.max() < logits.shape[1]:
        return False
    best = logits.topk(draw.top_k or logits.shape[1]).values
    drawn = logits.gather(1, tokens)
    mass_above = ((best / draw.temperature).softmax(1) * (best > drawn)).sum(1)
    return bool((drawn >= best[:, -1:]).all() and (mass_above < draw.top_p + 1e-3).all())


def flashinfer(
    torch: Any, topk: ctypes.CDLL, draws: ctypes.CDLL, inputs: list[Any], draw: Draw, stable: bool
) -> Callable[[int], Any]:
    """The kernels of FlashInfer's Python API, for a call's number, with its settings as scalars.

    With no filter it takes no temperature, and is spared it. With top-k it draws from the k best alone. Unless it is
    to be `stable`, as it is by default, it needn't sort them or repeat its answer.
    """
    draws.launch_softmax.argtypes = [WORD] * 4 + [FLOAT, WORD]
    draws.launch_draw.argtypes = [WORD] * 7
    draws.launch_top_p.argtypes = [WORD] * 5 + [FLOAT] + [WORD] * 3
    topk.launch_topk.argtypes = [ctypes.c_char_p] + [WORD] * 10
    (rows, length), dtype, stream = inputs[0].shape, inputs[0].dtype, torch.cuda.current_stream().cuda_stream
    name, kept = b"f32" if dtype == torch.float32 else b"bf16", draw.top_k or length

    def zeros(dtype: Any, *shape: int) -> Any:
        return torch.zeros(shape, dtype=dtype, device="cuda")

    tokens, valid, states = zeros(torch.int64, rows, 1), zeros(torch.bool, rows), zeros(torch.uint8, 16 << 20)
    indices, values = zeros(torch.int32, rows, draw.top_k), zeros(dtype, rows, draw.top_k)
    probabilities = zeros(torch.float32, rows, kept)

    def launch(call: int) -> Any:
        logits, seed = inputs[call % len(inputs)], call + 1
        if draw.top_k:
            pointers = [each.data_ptr() for each in (logits, indices, values, states)]
            succeed(topk.launch_topk(name, *pointers, rows, length, kept, stable, stable, stream))
            logits = values
        logits = logits.float()
        if not draw.top_k and draw.top_p == 1:
            succeed(draws.launch_draw(logits.data_ptr(), tokens.data_ptr(), rows, length, stable, seed, stream))
            return tokens
        succeed(draws.launch_softmax(logits.data_ptr(), probabilities.data_ptr(), rows, kept, draw.temperature, stream))
        pointers = [each.data_ptr() for each in (probabilities, tokens, valid)]
        succeed(draws.launch_top_p(*pointers, rows, kept, draw.top_p, stable, seed, stream))
        return indices.gather(1, tokens) if draw.top_k else tokens

    return launch
