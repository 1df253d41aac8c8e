// Three kernels that build quickly, since they need none of HIP's headers.
#define __global__ __attribute__((global))

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);

__global__ void first(int* out) { *out = 1; }
__global__ void second(int* out) { *out = 2; }
extern "C" __global__ void third(int* out) { *out = 3; }

#ifdef LACKING
extern "C" int hipGLGetDevices();
int use_opengl() { return hipGLGetDevices(); }
#endif

#ifdef PRIVILEGED
__global__ void leave_trap_handler() { asm volatile("s_rfe_b64 s[0:1]"); }
#endif
