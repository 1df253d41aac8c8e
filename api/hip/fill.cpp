// The hipMemset family.
#include "api/hip/stream.h"
#include "api/hip/transfer.h"

namespace tercel::hip {
namespace {

template <class Element>
Status fill(void* dst, Element value, size_t count, Order order) {
  if (count == 0) return {};
  if (count > SIZE_MAX / sizeof value)
    return fail(hipErrorInvalidValue, "{} elements of {} bytes overflow", count, sizeof value);
  Range range = TRY(address_space().find(dst, count * sizeof value));
  return transfer(Fill::linear(std::move(range), std::as_bytes(std::span(&value, 1))), order);
}

Status fill_pitched(hipPitchedPtr dst, int value, hipExtent size, Order order) {
  Extent extent{size.width, size.height, size.depth};
  if (is_empty(extent)) return {};
  if (dst.pitch == 0) return fail(hipErrorInvalidValue, "the pitch is 0");
  Region region = TRY(locate({dst.ptr, dst.pitch, dst.ysize}, extent));
  Range range = TRY(address_space().find(region.range.data, region.range.size));
  return transfer(Fill{std::move(range), {static_cast<std::byte>(value)}, extent, region.pitch}, order);
}

}  // namespace

extern "C" {

hipError_t hipMemset(void* dst, int value, size_t size) {
  return entry(__func__, [&] { return fill<uint8_t>(dst, value, size, {}); });
}

hipError_t hipMemsetAsync(void* dst, int value, size_t size, hipStream_t stream) {
  return entry(__func__, [&] { return fill<uint8_t>(dst, value, size, async_on(stream)); });
}

hipError_t hipMemsetD8(void* dst, uint8_t value, size_t count) {
  return entry(__func__, [&] { return fill(dst, value, count, {}); });
}

hipError_t hipMemsetD8Async(void* dst, uint8_t value, size_t count, hipStream_t stream) {
  return entry(__func__, [&] { return fill(dst, value, count, async_on(stream)); });
}

hipError_t hipMemsetD16(void* dst, uint16_t value, size_t count) {
  return entry(__func__, [&] { return fill(dst, value, count, {}); });
}

hipError_t hipMemsetD16Async(void* dst, uint16_t value, size_t count, hipStream_t stream) {
  return entry(__func__, [&] { return fill(dst, value, count, async_on(stream)); });
}

hipError_t hipMemsetD32(void* dst, uint32_t value, size_t count) {
  return entry(__func__, [&] { return fill(dst, value, count, {}); });
}

hipError_t hipMemsetD32Async(void* dst, uint32_t value, size_t count, hipStream_t stream) {
  return entry(__func__, [&] { return fill(dst, value, count, async_on(stream)); });
}

hipError_t hipMemset2D(void* dst, size_t pitch, int value, size_t width, size_t height) {
  return entry(__func__,
               [&] { return fill_pitched({dst, pitch, width, height}, value, {width, height, 1}, {}); });
}

hipError_t hipMemset2DAsync(void* dst, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
  return entry(__func__, [&] {
    return fill_pitched({dst, pitch, width, height}, value, {width, height, 1}, async_on(stream));
  });
}

hipError_t hipMemset3D(hipPitchedPtr dst, int value, hipExtent extent) {
  return entry(__func__, [&] { return fill_pitched(dst, value, extent, {}); });
}

hipError_t hipMemset3DAsync(hipPitchedPtr dst, int value, hipExtent extent, hipStream_t stream) {
  return entry(__func__, [&] { return fill_pitched(dst, value, extent, async_on(stream)); });
}

}  // extern "C"
}  // namespace tercel::hip
