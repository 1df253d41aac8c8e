// What the cuda device's code must have, where a GPU may happen to forgive its lack.

#include "core/base/serialize.h"
#include "devices/cuda/abi.h"
#include "test/compiler/support.h"

namespace tercel::test {
namespace {

std::string ptx_for(const std::string& body) {
  const Blob object = built(request_for("kernel void k(global int* o, int n) { " + body + " }"));
  CodeSource source{.container = object, .arch = "gfx1030"};
  source.digest = source.container_digest();
  constexpr cuda::Variant variant{
      .max_items = 256, .pointer_alignment = 16, .regular = 1, .single_row = 1, .full_waves = 1};
  const Blob code = value_of(compiler().generate({source, "k", "cuda", "sm_90 13000", variant.encode()}));
  return from_bytes<cuda::KernelCode>(code).ptx;
}

TEST_CASE("a warp votes on whether to arrive at a barrier that only part of it may reach") {
  auto with_barrier_if = [](const std::string& condition) {
    return ptx_for("int t = get_local_id(0); if (" + condition +
                   ") { o[t] = n; barrier(CLK_GLOBAL_MEM_FENCE); } o[t + 256] = o[0];");
  };
  CHECK_THAT(with_barrier_if("t < n"), ContainsSubstring("vote.sync"));
  CHECK_THAT(with_barrier_if("n > 0"), !ContainsSubstring("vote.sync"));
}

}  // namespace
}  // namespace tercel::test
