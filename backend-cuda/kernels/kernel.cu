// One kernel: compile.py defines TRAVERSAL, OPERATOR and the launch bounds for each that it builds.

#include "elementwise.cuh"
#include "operators/arg.cuh"
#include "operators/extremes.cuh"
#include "operators/float.cuh"
#include "operators/float_product.cuh"
#include "operators/integer.cuh"
#include "topk/insert.cuh"
#include "topk/select.cuh"
#include "topk/sort.cuh"
#include "traversals/columns.cuh"
#include "traversals/general.cuh"
#include "traversals/planes.cuh"
#include "traversals/rows.cuh"
#include "traversals/scan.cuh"

extern "C" __global__ void __launch_bounds__(BOUNDS) NAME(const Fields fields, const __grid_constant__ Dims dims) {
    TRAVERSAL<OPERATOR>(Params{fields, dims.at});
}

// compile.py copies this into the table of kernels, for the host to size workspaces by.
extern "C" __device__ const u32 accumulator_size = sizeof(OPERATOR::Acc);
