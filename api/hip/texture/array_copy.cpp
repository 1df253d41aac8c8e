// The copies that always have an array on one side. Offsets and widths count bytes.

#include <algorithm>

#include "api/hip/entry.h"
#include "api/hip/memory/copy.h"
#include "api/hip/texture/array.h"

namespace tercel::hip {
namespace {

Corner in(const hipArray* array, size_t x, size_t y = 0) { return {.position = {x, y, 0}, .array = array}; }

Status copy_rows(const hipArray* array, size_t x, size_t y, const Corner& memory, Extent extent,
                 CopyKind kind, bool to_array, Order order) {
  TRY(lookup(array));
  if (extent.width > memory.pitch)
    return fail(hipErrorInvalidPitchValue, "rows of {} bytes do not fit the pitch {}", extent.width,
                memory.pitch);
  Corner texels = in(array, x, y);
  return copy(to_array ? texels : memory, to_array ? memory : texels, extent, kind, order);
}

// Bytes that go on from the end of one row at the start of the next.
Status copy_run(const hipArray* handle, size_t x, size_t y, const void* memory, size_t size, CopyKind kind,
                bool to_array) {
  TRY(require(handle, "the array"));
  Ref<Array> array = TRY(lookup(handle));
  size_t row = array->width * array->image.shape().format.texel_bytes(), rows = array->image.size()[1];
  if (x >= row || y >= rows || size > (rows - y) * row - x)
    return fail(hipErrorInvalidValue, "{} bytes from byte {} of row {} leave an array of {} rows of {} bytes",
                size, x, y, rows, row);
  if (size) TRY(address_space().find_or_host(memory, size));
  for (size_t done = 0; done < size; x = 0) {
    size_t width = std::min(row - x, size - done);
    Extent part{width, width == row ? (size - done) / row : 1};
    TRY(copy_rows(handle, x, y, {static_cast<const char*>(memory) + done, width}, part, kind, to_array, {}));
    done += width * part.rows;
    y += part.rows;
  }
  return {};
}

// Within the first row.
Status copy_line(const Corner& dst, const Corner& src, size_t size, CopyKind kind, Order order) {
  for (const Corner& side : {dst, src})
    TRY(require(side.array ? side.array : side.base, "a pointer or an array"));
  return copy(dst, src, {.width = size}, kind, order);
}

}  // namespace

extern "C" {

hipError_t hipMemcpy2DToArray(hipArray* dst, size_t x, size_t y, const void* src, size_t pitch, size_t width,
                              size_t height, CopyKind kind) {
  return entry(__func__, [&] { return copy_rows(dst, x, y, {src, pitch}, {width, height}, kind, true, {}); });
}

hipError_t hipMemcpy2DToArrayAsync(hipArray* dst, size_t x, size_t y, const void* src, size_t pitch,
                                   size_t width, size_t height, CopyKind kind, hipStream_t stream) {
  return entry(__func__, [&] {
    return copy_rows(dst, x, y, {src, pitch}, {width, height}, kind, true, async_on(stream));
  });
}

hipError_t hipMemcpy2DFromArray(void* dst, size_t pitch, const hipArray* src, size_t x, size_t y,
                                size_t width, size_t height, CopyKind kind) {
  return entry(__func__,
               [&] { return copy_rows(src, x, y, {dst, pitch}, {width, height}, kind, false, {}); });
}

hipError_t hipMemcpy2DFromArrayAsync(void* dst, size_t pitch, const hipArray* src, size_t x, size_t y,
                                     size_t width, size_t height, CopyKind kind, hipStream_t stream) {
  return entry(__func__, [&] {
    return copy_rows(src, x, y, {dst, pitch}, {width, height}, kind, false, async_on(stream));
  });
}

hipError_t hipMemcpy2DArrayToArray(hipArray* dst, size_t dst_x, size_t dst_y, const hipArray* src,
                                   size_t src_x, size_t src_y, size_t width, size_t height, CopyKind kind) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup(dst));
    TRY(lookup(src));
    return copy(in(dst, dst_x, dst_y), in(src, src_x, src_y), {width, height}, kind, {});
  });
}

hipError_t hipMemcpyToArray(hipArray* dst, size_t x, size_t y, const void* src, size_t size, CopyKind kind) {
  return entry(__func__, [&] { return copy_run(dst, x, y, src, size, kind, true); });
}

hipError_t hipMemcpyFromArray(void* dst, const hipArray* src, size_t x, size_t y, size_t size,
                              CopyKind kind) {
  return entry(__func__, [&] { return copy_run(src, x, y, dst, size, kind, false); });
}

hipError_t hipMemcpyHtoA(hipArray* dst, size_t x, const void* src, size_t size) {
  return entry(__func__, [&] { return copy_line(in(dst, x), {src}, size, CopyKind::host_to_device, {}); });
}

hipError_t hipMemcpyHtoAAsync(hipArray* dst, size_t x, const void* src, size_t size, hipStream_t stream) {
  return entry(__func__, [&] {
    return copy_line(in(dst, x), {src}, size, CopyKind::host_to_device, async_on(stream));
  });
}

hipError_t hipMemcpyAtoH(void* dst, hipArray* src, size_t x, size_t size) {
  return entry(__func__, [&] { return copy_line({dst}, in(src, x), size, CopyKind::device_to_host, {}); });
}

hipError_t hipMemcpyAtoHAsync(void* dst, hipArray* src, size_t x, size_t size, hipStream_t stream) {
  return entry(__func__, [&] {
    return copy_line({dst}, in(src, x), size, CopyKind::device_to_host, async_on(stream));
  });
}

hipError_t hipMemcpyDtoA(hipArray* dst, size_t x, const void* src, size_t size) {
  return entry(__func__, [&] { return copy_line(in(dst, x), {src}, size, CopyKind::device_to_device, {}); });
}

hipError_t hipMemcpyAtoD(void* dst, hipArray* src, size_t x, size_t size) {
  return entry(__func__, [&] { return copy_line({dst}, in(src, x), size, CopyKind::device_to_device, {}); });
}

hipError_t hipMemcpyAtoA(hipArray* dst, size_t dst_x, hipArray* src, size_t src_x, size_t size) {
  return entry(__func__, [&] {
    return copy_line(in(dst, dst_x), in(src, src_x), size, CopyKind::device_to_device, {});
  });
}

}  // extern "C"
}  // namespace tercel::hip
