// FlashInfer's softmax and draws, as C functions for sampling.py. Like its Python API, they take only f32.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <flashinfer/sampling.cuh>

using namespace flashinfer::sampling;

// Its kernels may start while the one before them runs, as ours do.
extern "C" int launch_softmax(float* logits, float* probabilities, uint64_t rows, uint64_t len, float temperature,
                              cudaStream_t stream) {
    return OnlineSoftmax<float>(logits, probabilities, rows, len, nullptr, temperature, nullptr, 0, true, stream);
}

extern "C" int launch_draw(float* logits, int64_t* tokens, uint64_t rows, uint64_t len, uint64_t deterministic,
                           uint64_t seed, cudaStream_t stream) {
    return SamplingFromLogits<float, int64_t>(logits, tokens, nullptr, rows, len, deterministic, nullptr, seed, nullptr,
                                              0, stream);
}

// `valid` gets a byte for each row.
extern "C" int launch_top_p(float* probabilities, int64_t* tokens, bool* valid, uint64_t rows, uint64_t len,
                            float top_p, uint64_t deterministic, uint64_t seed, cudaStream_t stream) {
    return TopPSamplingFromProb<float, int64_t>(probabilities, tokens, valid, nullptr, nullptr, rows, top_p, len,
                                                deterministic, nullptr, seed, nullptr, 0, stream);
}
