// FlashInfer's top-k, as a C function for peers.py. The headers are those of the flashinfer-python wheel.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <flashinfer/math.cuh>
#include <flashinfer/topk.cuh>
#include <string_view>

// `states` starts as zeros, and the kernels keep it fit for the next call.
extern "C" int launch_topk(const char* name, void* input, int32_t* indices, void* values, void* states, uint64_t rows,
                           uint64_t len, uint64_t k, uint64_t sorted, uint64_t deterministic, cudaStream_t stream) {
    using namespace flashinfer::sampling;
    const auto launch = [&](auto element) {
        using T = decltype(element);
        return TopKDispatch<T, int32_t>(static_cast<T*>(input), indices, static_cast<T*>(values), rows, k, len,
                                        static_cast<RadixRowState*>(states), sorted, deterministic, TopKTieBreak::None,
                                        stream);
    };
    const std::string_view dtype = name;
    if (dtype == "f16") return launch(half());
    if (dtype == "bf16") return launch(nv_bfloat16());
    if (dtype == "f32") return launch(float());
    return cudaErrorNotSupported;
}
