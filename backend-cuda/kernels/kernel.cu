// One kernel: compile.py defines TRAVERSAL, OPERATOR, their headers and the launch bounds for each that it builds.

#include OPERATOR_HEADER
#include TRAVERSAL_HEADER

// tiling.cuh defines TILED, lists.cuh LISTED, and sampling/settings.cuh SAMPLED. All arguments together must stay within 4 KiB, so a
// kernel gets the dimensions of only as many operands as it can have.
#define KERNEL extern "C" __global__ void __launch_bounds__(BOUNDS) NAME
#if defined(TILED)
KERNEL(const Fields fields, const __grid_constant__ Dims<75> dims, const __grid_constant__ Tiling tiling) {
    TRAVERSAL<OPERATOR>(Params{fields, dims.at}, tiling);
}
#elif defined(LISTED)
KERNEL(const Fields fields, const __grid_constant__ Dims<90> dims, const Lists lists) {
    TRAVERSAL<OPERATOR>(Params{fields, dims.at}, lists);
}
#elif defined(SAMPLED)
KERNEL(const Fields fields, const __grid_constant__ Dims<165> dims, const Settings settings) {
    TRAVERSAL<OPERATOR>(Params{fields, dims.at}, settings);
}
#else
KERNEL(const Fields fields, const __grid_constant__ Dims<75> dims) { TRAVERSAL<OPERATOR>(Params{fields, dims.at}); }
#endif

// compile.py copies this into the archive's index, for the host to size workspaces by.
extern "C" __device__ const u32 accumulator_size = sizeof(OPERATOR::Accumulator);
