// The floor and CUB, as C functions for peers.py.

#include <cub/cub.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <string_view>

// Reads the input and writes the output's bytes, in step with each other, and does nothing else.
__global__ void floor_kernel(const uint4* input, size_t reads, uint4* output, size_t writes) {
    const size_t threads = size_t(gridDim.x) * blockDim.x, first = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    const size_t reads_per_write = reads / max(writes, size_t(1));
    size_t written = first, pending = 0;
    unsigned bits = 0;
    for (size_t at = first; at < reads; at += 4 * threads) {
        uint4 vectors[4] = {};
#pragma unroll
        for (int n = 0; n < 4; ++n) {
            if (at + n * threads < reads) vectors[n] = __ldg(input + at + n * threads);
        }
#pragma unroll
        for (const uint4& vector : vectors) bits ^= vector.x ^ vector.y ^ vector.z ^ vector.w;
        for (pending += 4; pending >= reads_per_write && written < writes;
             pending -= reads_per_write, written += threads) {
            output[written] = {bits, 0, 0, 0};
        }
    }
    for (; written < writes; written += threads) output[written] = {bits, 0, 0, 0};
    // This keeps the loads of a thread that writes nothing.
    if (bits == 0x9e3779b9) output->x = bits;
}

extern "C" int launch_floor(const uint4* input, size_t reads, uint4* output, size_t writes, int blocks, int threads,
                            cudaStream_t stream) {
    floor_kernel<<<blocks, threads, 0, stream>>>(input, reads, output, writes);
    return cudaGetLastError();
}

// Stands before a timed call, as in src/lead_in.rs.
__global__ void lead_in_kernel(unsigned* word) { *word = 1; }

extern "C" int launch_lead_in(unsigned* word, cudaStream_t stream) {
    lead_in_kernel<<<1, 32, 0, stream>>>(word);
    return cudaGetLastError();
}

struct Call {
    const char* dtype;
    const void* input;
    void* output;  // one row: its index as an i64, then its value; otherwise pairs of an i32 index and a value
    const int64_t* offsets;  // null for the fixed-size form
    int64_t rows, len;
    void* scratch;
    size_t scratch_bytes;
    cudaStream_t stream;
};

template <class T> int argmax(Call call) {
    const T* input = static_cast<const T*>(call.input);
    if (call.rows == 1 && call.offsets) {
        auto* index = static_cast<int64_t*>(call.output);
        return cub::DeviceReduce::ArgMax(call.scratch, call.scratch_bytes, input, reinterpret_cast<T*>(index + 1),
                                         index, call.len, call.stream);
    }
    if (call.offsets) {
        auto* pairs = static_cast<cub::KeyValuePair<int, T>*>(call.output);
        return cub::DeviceSegmentedReduce::ArgMax(call.scratch, call.scratch_bytes, input, pairs, int(call.rows),
                                                  call.offsets, call.offsets + 1, call.stream);
    }
#if CUB_VERSION >= 300100
    auto* pairs = static_cast<cuda::std::pair<int, T>*>(call.output);
    return cub::DeviceSegmentedReduce::ArgMax(call.scratch, call.scratch_bytes, input, pairs, call.rows, int(call.len),
                                              call.stream);
#else
    return cudaErrorNotSupported;
#endif
}

extern "C" int launch_cub(const Call* call) {
    const std::string_view dtype = call->dtype;
    if (dtype == "f16") return argmax<__half>(*call);
    if (dtype == "bf16") return argmax<__nv_bfloat16>(*call);
    if (dtype == "f32") return argmax<float>(*call);
    if (dtype == "i8") return argmax<int8_t>(*call);
    if (dtype == "i64") return argmax<int64_t>(*call);
    return cudaErrorNotSupported;
}

extern "C" int cub_version() { return CUB_VERSION; }
