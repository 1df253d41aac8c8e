#include "devices/cuda/transfer.h"

#include <algorithm>
#include <cstring>

#include "core/base/fault_guard.h"
#include "core/device.h"
#include "core/queue/host_transfer.h"

namespace tercel::cuda {
namespace {

constexpr size_t max_pitch = INT32_MAX;

bool is_reachable(const Range& range) {
  return range.allocation && range.allocation->device.info().kind == "cuda";
}

bool is_on_gpu(const Range& range) { return is_reachable(range) && is_device_memory(range); }

bool overlaps(const Copy& copy) {
  return copy.extent.rows * copy.extent.slices == 1 && copy.dst.data < copy.src.data + copy.src.size &&
         copy.src.data < copy.dst.data + copy.dst.size;
}

// The driver refuses a range that starts in registered memory and leaves it.
bool is_partly_registered(const Range& range) {
  return !range.allocation && address_space().containing(range.data);
}

// The driver would crash on a wild pointer.
Status probe(const Range& range) {
  if (range.allocation) return {};
  auto fault = guarded([&] {
    for (volatile std::byte* end : {range.data, range.data + range.size - 1}) [[maybe_unused]]
      std::byte seen = *end;
  });
  if (fault)
    return fail(Errc::invalid_pointer, "cannot transfer {} bytes: {}", range.size, fault->describe());
  return {};
}

Status copy_rows(const Copy& copy, CUstream stream) {
  Extent extent = copy.extent;
  auto is_dense = [&](Pitch pitch) { return pitch.slice == pitch.row * extent.rows; };
  if (is_dense(copy.dst_pitch) && is_dense(copy.src_pitch)) extent.rows *= std::exchange(extent.slices, 1);
  auto takes = [&](Pitch pitch) { return pitch.row >= extent.width && pitch.row <= max_pitch; };
  bool at_once = extent.rows > 1 && takes(copy.dst_pitch) && takes(copy.src_pitch);

  for (size_t slice = 0; slice < extent.slices; ++slice) {
    auto side = [&](const Range& range, Pitch pitch) {
      std::byte* at = range.data + slice * pitch.slice;
      return Copy2D::Side{.memory = is_reachable(range) ? Copy2D::unified : Copy2D::host,
                          .host_address = at,
                          .device_address = at,
                          .pitch = pitch.row};
    };
    Copy2D rows{side(copy.src, copy.src_pitch), side(copy.dst, copy.dst_pitch), extent.width, extent.rows};
    if (at_once) {
      Status copied = driver().copy_2d(&rows, stream);
      if (copied) continue;
      // The driver may refuse a pitch that it did not choose.
      if (copied.error().kind != Errc::invalid_argument) return copied;
      at_once = false;
    }
    auto start = [](const Copy2D::Side& of, size_t row) {
      return static_cast<std::byte*>(of.device_address) + row * of.pitch;
    };
    for (size_t row = 0; row < extent.rows; ++row)
      TRY(driver().copy(start(rows.to, row), start(rows.from, row), extent.width, stream));
  }
  return {};
}

Status copy_through_host(const Copy& copy, CUstream stream) {
  const Extent& extent = copy.extent;
  Blob buffer(extent.width * extent.rows * extent.slices);
  Range staged = Range::host(buffer.data(), buffer.size());
  Pitch dense{extent.width, extent.width * extent.rows};
  for (const Copy& half : {Copy{staged, copy.src, extent, dense, copy.src_pitch},
                           Copy{copy.dst, staged, extent, copy.dst_pitch, dense}}) {
    TRY(issue(half, stream));
    TRY(driver().synchronize_stream(stream));
  }
  return {};
}

// Repeats the first `unit` bytes of the pattern, which are as aligned as the rows are.
Status set_rows(std::byte* start, Extent extent, size_t pitch, Bytes pattern, size_t unit, CUstream stream) {
  uint32_t value = 0;
  std::memcpy(&value, pattern.data(), unit);
  size_t count = extent.width / unit;
  if (unit == 1) return driver().fill_8(start, pitch, value, count, extent.rows, stream);
  return unit == 2 ? driver().fill_16(start, pitch, value, count, extent.rows, stream)
                   : driver().fill_32(start, pitch, value, count, extent.rows, stream);
}

// The driver repeats at most a word. A longer pattern is written once in each row, and then doubled.
Status fill_slice(const Fill& fill, std::byte* start, Bytes pattern, CUstream stream) {
  const size_t width = fill.extent.width, rows = fill.extent.rows, pitch = rows > 1 ? fill.pitch.row : width;
  size_t unit =
      size_t{1} << std::countr_zero(reinterpret_cast<uintptr_t>(start) | pitch | pattern.size() | 4);
  if (unit == pattern.size()) return set_rows(start, {width, rows}, pitch, pattern, unit, stream);
  for (size_t at = 0; at < pattern.size(); at += unit)
    TRY(set_rows(start + at, {unit, rows}, pitch, pattern.subspan(at), unit, stream));
  for (size_t done = pattern.size(); done < width; done *= 2)
    TRY(copy_rows({{fill.dst.allocation, start + done},
                   {fill.dst.allocation, start},
                   {std::min(done, width - done), rows},
                   {pitch},
                   {pitch}},
                  stream));
  return {};
}

}  // namespace

bool is_asynchronous(const Copy& copy) {
  return is_reachable(copy.dst) && is_reachable(copy.src) && (is_on_gpu(copy.dst) || is_on_gpu(copy.src)) &&
         !overlaps(copy);
}

bool is_asynchronous(const Fill& fill) { return is_on_gpu(fill.dst); }

bool is_asynchronous(const WriteValue& write) {
  return is_reachable(write.word) && write.word.allocation->kind != MemoryKind::managed;
}

Status issue(const Copy& copy, CUstream stream) {
  if (copy.extent.width * copy.extent.rows * copy.extent.slices == 0) return {};
  if (!is_on_gpu(copy.dst) && !is_on_gpu(copy.src)) return run_on_host(copy);
  if (overlaps(copy) || is_partly_registered(copy.dst) || is_partly_registered(copy.src))
    return copy_through_host(copy, stream);
  TRY(probe(copy.dst));
  TRY(probe(copy.src));
  return copy_rows(copy, stream);
}

Status issue(const Fill& fill, CUstream stream) {
  if (fill.extent.width * fill.extent.rows == 0) return {};
  if (!is_asynchronous(fill)) return run_on_host(fill);
  Bytes pattern = fill.pattern;
  while (pattern.size() > 1 &&
         std::ranges::equal(pattern.first(pattern.size() / 2), pattern.last(pattern.size() / 2)))
    pattern = pattern.first(pattern.size() / 2);
  for (size_t slice = 0; slice < fill.extent.slices; ++slice)
    TRY(fill_slice(fill, fill.dst.data + slice * fill.pitch.slice, pattern, stream));
  return {};
}

Status issue(const WriteValue& write, CUstream stream) {
  if (!is_asynchronous(write)) return run_on_host(write);
  return write.word.size == sizeof(uint32_t) ? driver().write_32(stream, write.word.data, write.value, 0)
                                             : driver().write_64(stream, write.word.data, write.value, 0);
}

Result<uint64_t> read_word(const Range& word, CUstream stream) {
  uint64_t value = 0;
  TRY(issue(Copy::linear(Range::host(&value, word.size), word), stream));
  TRY(driver().synchronize_stream(stream));
  return value;
}

}  // namespace tercel::cuda
