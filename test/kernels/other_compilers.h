// Lets scripts/check-targets use HIP 5's headers with compilers and wave sizes that they do not know.
#pragma once

#undef __gfx1030__  // which they refuse with waves of 64

#if __clang_major__ >= 22
#define __AMDGCN_WAVEFRONT_SIZE WAVE_SIZE
#define __llvm_amdgcn_rcp_f16(x) (1 / (x))
#define __llvm_amdgcn_rcp_2f16(x) (1 / (x))
#endif

#include <hip/hip_runtime.h>

#if __clang_major__ >= 19
#define atomicInc(address, limit) __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent")
#define atomicDec(address, limit) __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent")
#endif
