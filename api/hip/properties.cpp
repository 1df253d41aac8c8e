// The calls whose types differ between generations.
#include <algorithm>

#include "api/hip/attribute.h"
#include "api/hip/copy.h"
#include "api/hip/generation.h"
#include "api/hip/pointer.h"
#include "include/tercel/hip5.h"

namespace tercel::hip {

namespace v5 {
namespace {

// The fields left out are 0, as their attributes are.
hipDeviceProp_t properties_of(const Context& context) {
  using enum DeviceAttribute;
  const DeviceInfo& info = context.device.info();
  auto number = [&](DeviceAttribute attribute) { return *attribute_of(context, attribute); };
  auto size = [&](DeviceAttribute attribute) -> size_t { return number(attribute); };
  hipDeviceProp_t properties{
      .totalGlobalMem = info.memory_bytes,
      .sharedMemPerBlock = size(MaxSharedMemoryPerBlock),
      .regsPerBlock = number(MaxRegistersPerBlock),
      .warpSize = number(WarpSize),
      .maxThreadsPerBlock = number(MaxThreadsPerBlock),
      .maxThreadsDim = {number(MaxBlockDimX), number(MaxBlockDimY), number(MaxBlockDimZ)},
      .maxGridSize = {number(MaxGridDimX), number(MaxGridDimY), number(MaxGridDimZ)},
      .clockRate = number(ClockRate),
      .totalConstMem = size(TotalConstantMemory),
      .major = number(ComputeCapabilityMajor),
      .minor = number(ComputeCapabilityMinor),
      .multiProcessorCount = number(MultiprocessorCount),
      .l2CacheSize = number(L2CacheSize),
      .maxThreadsPerMultiProcessor = number(MaxThreadsPerMultiProcessor),
      .clockInstructionRate = number(ClockInstructionRate),
      .arch = feature::atomics | feature::doubles | feature::lane_exchange | feature::system_fence |
              feature::grid_3d,
      .concurrentKernels = number(ConcurrentKernels),
      .pciBusID = number(PciBusId),
      .maxSharedMemoryPerMultiProcessor = size(MaxSharedMemoryPerMultiprocessor),
      .canMapHostMemory = number(CanMapHostMemory),
      .gcnArch = number(GcnArch),
      .memPitch = size(MaxPitch),
      .textureAlignment = size(TextureAlignment),
      .texturePitchAlignment = size(TexturePitchAlignment),
      .isLargeBar = number(IsLargeBar),
      .managedMemory = number(ManagedMemory),
      .directManagedMemAccessFromHost = number(DirectManagedMemAccessFromHost),
      .concurrentManagedAccess = number(ConcurrentManagedAccess),
  };
  info.name.copy(properties.name, sizeof properties.name - 1);
  info.arch.copy(properties.gcnArchName, sizeof properties.gcnArchName - 1);
  return properties;
}

// How many of the wanted minimums the device meets.
int score(const hipDeviceProp_t& has, const hipDeviceProp_t& wanted) {
  auto count = [&](auto... fields) { return (int{has.*fields >= wanted.*fields} + ...); };
  using P = hipDeviceProp_t;
  return count(&P::major, &P::minor, &P::totalGlobalMem, &P::sharedMemPerBlock, &P::maxThreadsPerBlock,
               &P::multiProcessorCount, &P::l2CacheSize, &P::warpSize);
}

Status copy_described(const HIP_MEMCPY3D* description, Order order) {
  TRY(require(description, "the description"));
  const auto& [src, dst, width, height, depth] = *description;
  auto typed = [](const HIP_MEMCPY3D::Side& side) {
    return TypedSide{side.type, side.host, side.device, side.pitch, side.height, {side.x, side.y, side.z}};
  };
  return copy(typed(dst), typed(src), {width, height, depth}, order);
}

}  // namespace

extern "C" {

// This generation gives the name here too.
const char* hipGetErrorString(hipError_t code) { return name_of(code); }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* out, int device) {
  return entry(__func__, [&]() -> Status { return put(out, properties_of(*TRY(find_context(device)))); });
}

hipError_t hipChooseDevice(int* out, const hipDeviceProp_t* wanted) {
  return entry(__func__, [&]() -> Status {
    TRY(require(wanted, "the properties"));
    auto fit = [&](const Context* context) { return score(properties_of(*context), *wanted); };
    return put(out, std::ranges::max(contexts(), {}, fit)->ordinal);
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* out, const void* pointer) {
  return entry(__func__, Call::probe, [&]() -> Status {
    TRY(put(out, {}));
    return put(out, TRY(describe_pointer(pointer)));
  });
}

hipError_t hipDrvMemcpy3D(const HIP_MEMCPY3D* description) {
  return entry(__func__, [&] { return copy_described(description, {}); });
}

hipError_t hipDrvMemcpy3DAsync(const HIP_MEMCPY3D* description, hipStream_t stream) {
  return entry(__func__, [&] { return copy_described(description, async_on(stream)); });
}

}  // extern "C"
}  // namespace v5
}  // namespace tercel::hip
