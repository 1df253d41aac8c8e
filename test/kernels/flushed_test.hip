// Built with -fgpu-flush-denormals-to-zero, which leaves doubles alone.
#include <cfloat>

#include "support.h"

namespace {

constexpr uint32_t negative_zero = 0x80000000, least_negative_normal = 0x80800000;

}  // namespace

TEST_CASE("a kernel that is built to flush denormals gives and takes zero for them") {
  const Buffer<float> in({-FLT_MIN, -FLT_MIN / 4});
  check_kernel<uint32_t>(
      {1, 3},
      [in = in.data()] __device__(unsigned i) {
        return __float_as_uint(i == 0 ? in[0] * 0.25f : i == 1 ? in[1] * 1024.0f : in[0] * in[0] + in[0]);
      },
      [](unsigned i) { return i < 2 ? negative_zero : least_negative_normal; });
}

TEST_CASE("a kernel that flushes floats keeps the denormals of doubles") {
  const Buffer<float> floats(std::vector{-FLT_MIN});
  const Buffer<double> doubles(std::vector{DBL_MIN});
  check_kernel(
      {1, 2},
      [floats = floats.data(), doubles = doubles.data()] __device__(unsigned i) -> uint64_t {
        return i == 0 ? __float_as_uint(*floats * 0.25f) : __double_as_longlong(*doubles * 0.25);
      },
      [](unsigned i) { return i == 0 ? negative_zero : uint64_t{1} << 50; });
}
