// One kernel: compile.py defines TRAVERSAL, OPERATOR, their headers and the launch bounds for each that it builds.

#include OPERATOR_HEADER
#include TRAVERSAL_HEADER

// tiling.cuh defines TILED.
#ifdef TILED
extern "C" __global__ void __launch_bounds__(BOUNDS)
    NAME(const Fields fields, const __grid_constant__ Dims dims, const __grid_constant__ Tiling tiling) {
    TRAVERSAL<OPERATOR>(Params{fields, dims.at}, tiling);
}
#else
extern "C" __global__ void __launch_bounds__(BOUNDS) NAME(const Fields fields, const __grid_constant__ Dims dims) {
    TRAVERSAL<OPERATOR>(Params{fields, dims.at});
}
#endif

// compile.py copies this into the archive's index, for the host to size workspaces by.
extern "C" __device__ const u32 accumulator_size = sizeof(OPERATOR::Accumulator);
