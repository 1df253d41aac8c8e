// Makes one kernel source OpenCL C, HIP and CUDA. Each name stands for what a programmer of that language
// would have written.
#if defined(__OPENCL_VERSION__)

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define KERNEL kernel void
#define DEVICE static inline
#define GLOBAL global
#define SHARED local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#define GLOBAL_X get_global_id(0)
#define GLOBAL_Y get_global_id(1)
#define LOCAL_X get_local_id(0)
#define LOCAL_Y get_local_id(1)
#define GROUP_X get_group_id(0)
#define GROUP_Y get_group_id(1)
#define GROUP_WIDTH get_local_size(0)
#define GRID_WIDTH get_global_size(0)

#define atomicAdd atomic_add
#define cosf cos
#define expf exp
#define fabsf fabs
#define fmaxf fmax
#define logf log
#define make_float2(x, y) ((float2)(x, y))
#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
#define rsqrtf rsqrt
#define sinf sin
#define sqrtf sqrt
#define uint64 ulong

#else

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#define KERNEL extern "C" __global__ void
#define DEVICE __device__ inline
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()

#define GLOBAL_X (blockIdx.x * blockDim.x + threadIdx.x)
#define GLOBAL_Y (blockIdx.y * blockDim.y + threadIdx.y)
#define LOCAL_X threadIdx.x
#define LOCAL_Y threadIdx.y
#define GROUP_X blockIdx.x
#define GROUP_Y blockIdx.y
#define GROUP_WIDTH blockDim.x
#define GRID_WIDTH (gridDim.x * blockDim.x)

using uchar = unsigned char;
using uint = unsigned;
using uint64 = unsigned long;

#endif
