// What source sees under hipRTC before its first line: the device half of the installed HIP headers. Other
// HIP source sees the first part, and includes the rest itself.
#pragma once

namespace tercel::hiprtc {

inline constexpr const char* prelude = R"(
#pragma clang system_header

#include <hip/hip_version.h>

// The wrapper reads the version.
#include <__clang_hip_runtime_wrapper.h>

#if HIP_VERSION_MAJOR < 6
// An older clang declared these.
static inline __device__ _Float16 __llvm_amdgcn_rcp_f16(_Float16 x) { return (_Float16)1 / x; }
static inline __device__ __2f16 __llvm_amdgcn_rcp_2f16(__2f16 x) { return (_Float16)1 / x; }
#endif

#ifdef __HIPCC_RTC__
#define CHAR_BIT __CHAR_BIT__
#define INT_MAX __INT_MAX__

#ifndef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) \
  ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
#endif

#include <hip/hip_runtime.h>

#include <hip/amd_detail/amd_warp_functions.h>
#include <hip/hip_fp16.h>
#include <hip/hip_complex.h>

// In HIP 5 it includes <bitset>, which would clash with the few definitions that stand in for the C++ library.
#pragma push_macro("_GLIBCXX_BITSET")
#define _GLIBCXX_BITSET
// It also defines a function that is not inline, which two objects could not both hold.
#pragma clang attribute push(__attribute__((internal_linkage)), apply_to = function)
#include <hip/hip_cooperative_groups.h>
#pragma clang attribute pop
#pragma pop_macro("_GLIBCXX_BITSET")

#undef CHAR_BIT
#undef INT_MAX

typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;
namespace std {
using ::clock_t;
using ::ptrdiff_t;
}
#endif
)";

}  // namespace tercel::hiprtc
