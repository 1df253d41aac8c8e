// The hipMemset family.
#include "api/hip/entry.h"
#include "api/hip/memory/transfer.h"
#include "api/hip/trace/tracer.h"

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

// The width is in bytes.
template <class Element>
Status fill_pitched(hipPitchedPtr dst, Element value, hipExtent size, Order order) {
  Extent extent{size.width, size.height, size.depth};
  if (is_empty(extent)) return {};
  if (dst.pitch == 0) return fail(hipErrorInvalidValue, "the pitch is 0");
  Region region = TRY(locate({dst.ptr, dst.pitch, dst.ysize}, extent));
  Range range = TRY(address_space().find(region.range.data, region.range.size));
  return transfer(Fill{std::move(range), to_blob(std::as_bytes(std::span(&value, 1))), extent, region.pitch},
                  order);
}

template <class Element>
Status fill_rows(void* dst, size_t pitch, Element value, size_t count, size_t height, Order order) {
  if (count > pitch / sizeof value && height > 0)
    return fail(hipErrorInvalidValue, "{} elements of {} bytes do not fit a pitch of {}", count, sizeof value,
                pitch);
  return fill_pitched({dst, pitch, count, height}, value, {count * sizeof value, height, 1}, order);
}

}  // namespace

extern "C" {

hipError_t hipMemset(void* dst, int value, size_t size) {
  return entry(showing(__func__, dst, value, size), [&] { return fill<uint8_t>(dst, value, size, {}); });
}

hipError_t hipMemsetAsync(void* dst, int value, size_t size, hipStream_t stream) {
  return entry(showing(__func__, dst, value, size, stream),
               [&] { return fill<uint8_t>(dst, value, size, async_on(stream)); });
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
  return entry(__func__, [&] { return fill_rows<uint8_t>(dst, pitch, value, width, height, {}); });
}

hipError_t hipMemset2DAsync(void* dst, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
  return entry(__func__,
               [&] { return fill_rows<uint8_t>(dst, pitch, value, width, height, async_on(stream)); });
}

hipError_t hipMemset3D(hipPitchedPtr dst, int value, hipExtent extent) {
  return entry(__func__, [&] { return fill_pitched<uint8_t>(dst, value, extent, {}); });
}

hipError_t hipMemset3DAsync(hipPitchedPtr dst, int value, hipExtent extent, hipStream_t stream) {
  return entry(__func__, [&] { return fill_pitched<uint8_t>(dst, value, extent, async_on(stream)); });
}

hipError_t hipMemsetD2D8(void* dst, size_t pitch, uint8_t value, size_t count, size_t height) {
  return entry(__func__, [&] { return fill_rows(dst, pitch, value, count, height, {}); });
}

hipError_t hipMemsetD2D8Async(void* dst, size_t pitch, uint8_t value, size_t count, size_t height,
                              hipStream_t stream) {
  return entry(__func__, [&] { return fill_rows(dst, pitch, value, count, height, async_on(stream)); });
}

hipError_t hipMemsetD2D16(void* dst, size_t pitch, uint16_t value, size_t count, size_t height) {
  return entry(__func__, [&] { return fill_rows(dst, pitch, value, count, height, {}); });
}

hipError_t hipMemsetD2D16Async(void* dst, size_t pitch, uint16_t value, size_t count, size_t height,
                               hipStream_t stream) {
  return entry(__func__, [&] { return fill_rows(dst, pitch, value, count, height, async_on(stream)); });
}

hipError_t hipMemsetD2D32(void* dst, size_t pitch, uint32_t value, size_t count, size_t height) {
  return entry(__func__, [&] { return fill_rows(dst, pitch, value, count, height, {}); });
}

hipError_t hipMemsetD2D32Async(void* dst, size_t pitch, uint32_t value, size_t count, size_t height,
                               hipStream_t stream) {
  return entry(__func__, [&] { return fill_rows(dst, pitch, value, count, height, async_on(stream)); });
}

}  // extern "C"
}  // namespace tercel::hip
