"""PyTorch's streams, graphs and current device."""

import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor

import argreduce as ar
import pytest
from libraries import Foreign

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")

# Rows this long are shared among blocks, so their plans have workspaces.
SHAPE = (2, 150_000)
CALLS = {
    "argmax": lambda x: (ar.argmax(x, -1),),
    "sum": lambda x: (ar.sum(x),),
    "topk": lambda x: ar.topk(x, 50),
    "large topk": lambda x: ar.topk(x, 3000),
    "min_max": lambda x: ar.min_max(x, -1),
    "masked": lambda x: (ar.argmax(x, -1, where=x < 1),),
    "sample": lambda x: ar.sample(x, seed=3, top_k=50, top_p=0.9, logprobs=True),
}


def random(seed, shape=SHAPE):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def assert_as_on_the_cpu(found, name, x):
    for ours, expected in zip(found, CALLS[name](x), strict=True):
        torch.testing.assert_close(ours.cpu(), expected, rtol=0, atol=1e-4 if name == "sample" else 0)


def stall():
    """Keeps the current stream busy, so that work which is not ordered with it would run too early."""
    torch.cuda._sleep(200_000_000)


@pytest.mark.parametrize("side", [False, True], ids=["default stream", "side stream"])
def test_work_is_queued_on_the_current_stream(side):
    x, later = torch.zeros(SHAPE, device="cuda"), random(1).cuda()
    stream = torch.cuda.Stream() if side else torch.cuda.default_stream()
    with torch.cuda.stream(stream):
        for _ in range(2):  # The first round loads the kernels, which may wait for the GPU.
            x.zero_()
            torch.cuda.synchronize()
            stall()
            x.copy_(later)
            found = ar.argmax(x, -1) + 0
            x.zero_()
        assert not stream.query(), "the call waited for the stream"
        assert torch.equal(found, later.argmax(-1))


def test_a_lent_result_outlives_the_kernels_that_read_it():
    first, second = (Foreign(random(seed).cuda()) for seed in range(2))
    expected = first.array.amax(0) + 1
    borrowed = torch.from_dlpack(ar.max(first, 0))
    with torch.cuda.stream(torch.cuda.Stream()):
        stall()
        found = borrowed + 1
    del borrowed
    ar.max(second, 0)
    torch.cuda.synchronize()
    assert torch.equal(found, expected)


def test_streams_share_no_workspace():
    inputs, streams = [random(seed).cuda() for seed in range(3)], [torch.cuda.Stream() for _ in range(3)]
    torch.cuda.synchronize()
    found = []
    for _ in range(30):
        for x, stream in zip(inputs, streams, strict=True):
            with torch.cuda.stream(stream):
                found.append(ar.argmax(x, -1))
    torch.cuda.synchronize()
    assert torch.equal(torch.stack(found), torch.stack([x.argmax(-1) for x in inputs] * 30))


@pytest.mark.parametrize("name", CALLS)
def test_a_graph_replays_a_call_with_no_warm_up(name):
    x, graph = random(0).cuda(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        # The workspace may get this memory, which each replay then soils.
        torch.full((1 << 18,), -1, dtype=torch.int8, device="cuda")
        found = CALLS[name](x)
    for seed in range(1, 4):
        x.copy_(random(seed))
        graph.replay()
        assert_as_on_the_cpu(found, name, random(seed))


def test_a_graph_outlives_the_cached_plans():
    x, stream, graph = random(0).cuda(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        CALLS["topk"](x)
        with torch.cuda.graph(graph, stream=stream):
            found = CALLS["topk"](x)
        for length in range(1, 200):
            ar.argmax(x[:, length:], -1)
        assert max(ar._native.cached_plans()) == 128
        gc.collect()
        torch.cuda.empty_cache()
        x.copy_(random(1))
        graph.replay()
        assert_as_on_the_cpu(found, "topk", random(1))


def test_a_graph_reads_its_settings_at_each_replay():
    logits, graph = random(0, (4, 1000)), torch.cuda.CUDAGraph()
    x, steps = logits.cuda(), torch.zeros(4, dtype=torch.int64, device="cuda")
    with torch.cuda.graph(graph):
        tokens = ar.sample(x, seed=7, step=steps)
        steps += 1
    for step in range(5):
        graph.replay()
        assert torch.equal(tokens.cpu(), ar.sample(logits, seed=7, step=step))


def test_a_refused_call_leaves_the_capture_valid():
    x, graph = random(0).cuda(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(ValueError, match="temperature"):
            ar.sample(x, seed=1, temperature=-1)
        found = ar.argmax(x, -1)
    graph.replay()
    assert torch.equal(found, x.argmax(-1))


def test_a_thread_keeps_a_context_of_its_own():
    driver, x, stream = ctypes.CDLL("libcuda.so.1"), random(0).cuda(), torch.cuda.Stream()
    torch.cuda.synchronize()

    def current():
        context = ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    def call():
        # With one GPU, a second context on it stands in for another current device.
        with torch.cuda.stream(stream):
            ar.argmax(x, -1)  # PyTorch's allocator now has a block for the result.
            other = ctypes.c_void_p()
            assert driver.cuCtxCreate_v2(ctypes.byref(other), 0, 0) == 0
            found = ar.argmin(x, -1)
            after = current()
            assert driver.cuCtxDestroy_v2(other) == 0
        return found, other.value, after

    with ThreadPoolExecutor(1) as pool:
        found, before, after = pool.submit(call).result()
    torch.cuda.synchronize()
    assert after == before
    assert torch.equal(found, x.argmin(-1))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is no second GPU")
def test_the_current_device_is_unchanged():
    x = random(0).to("cuda:1")
    found = ar.argmax(x, -1)
    assert torch.cuda.current_device() == 0
    assert torch.equal(found, x.argmax(-1))


def test_pinned_memory_is_the_cpus():
    x = random(0).pin_memory()
    assert torch.equal(ar.argmax(x, -1), x.argmax(-1))


def test_nothing_moves_to_another_device():
    x = random(0)
    with pytest.raises(ValueError, match="where is on cpu, but the input is on cuda:0"):
        ar.sum(x.cuda(), where=x > 0)
    with pytest.raises(ValueError, match="seed is on cuda:0, but the input is on cpu"):
        ar.sample(x, seed=torch.arange(2).cuda())
