#include "api/hip/generation.h"

namespace tercel::hip {
namespace {

constexpr int major = TERCEL_HIP_GENERATION;

constexpr MemoryType numbered(int before_6, int since_6) {
  return MemoryType{major < 6 ? before_6 : since_6};
}

}  // namespace

const Generation generation{
    .major = major,
    .version = major == 1   ? 3137
               : major == 5 ? 5'02'21153
               : major == 6 ? 6'03'42134
                            : 7'01'25424,
    .success_clears_last_error = major < 7,
    .block_too_large = major < 7 ? hipErrorInvalidValue : hipErrorInvalidConfiguration,
    .host_memory = numbered(0, 1),
    .device_memory = numbered(1, 2),
    .managed_memory = numbered(0, 3),
    .array_memory = numbered(2, 10),
    .unified_memory = numbered(3, 11),
};

}  // namespace tercel::hip
