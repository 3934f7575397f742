"""What only PyTorch has, on the CPU and on CUDA."""

import argreduce as ar
import pytest

torch = pytest.importorskip("torch")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def x(request):
    return torch.randn(6, 40, 30, generator=torch.Generator().manual_seed(0)).to(request.param)


def test_strided_views(x):
    for view in [x.permute(2, 0, 1), x[1:, 3::2, 5:], x[:, :1].expand(6, 9, 30)]:
        assert torch.equal(ar.argmax(view, -1), view.argmax(-1))
        assert torch.equal(ar.max(view, (0, 2)), view.amax((0, 2)))


def test_dtype_is_named_as_in_pytorch(x):
    assert torch.equal(ar.argmax(x, 1, dtype=torch.int32), x.argmax(1).int())


def test_a_gradient_is_refused(x):
    with pytest.raises(RuntimeError, match=r"x\.detach\(\)"):
        ar.max(x.requires_grad_())
    assert ar.max(x.detach()) == x.max()


def test_inference_mode(x):
    with torch.inference_mode():
        assert torch.equal(ar.argmax(x + 1, 1), (x + 1).argmax(1))


def test_a_lazy_negation_is_refused(x):
    with pytest.raises(RuntimeError, match="resolve_neg"):
        ar.max(torch.complex(x, x).conj().imag)


@pytest.mark.filterwarnings("ignore:.*jit.trace")
def test_a_trace_is_refused(x):
    with pytest.raises(RuntimeError, match="can't record argreduce"):
        torch.jit.trace(lambda x: ar.max(x), x)


def test_tensors_without_dense_memory_are_refused(x):
    for tensor in [x.to_sparse(), x.to("meta")]:
        with pytest.raises(BufferError):
            ar.max(tensor)


def test_a_mask_of_numpys_serves_on_the_cpu():
    x = torch.arange(4)
    assert torch.equal(ar.sum(x, where=x.numpy() > 1), torch.tensor(5))
