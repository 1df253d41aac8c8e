#include "api/hip/memory/transfer.h"

#include "api/hip/graph/capture.h"
#include "api/hip/stream/lookup.h"
#include "api/hip/texture/array.h"

namespace tercel::hip {
namespace {

// A null stream's transfer also follows the null stream of any other device whose memory it touches.
Status follow_owner(Batch& batch, const Stream& stream, const Range& range) {
  const Allocation* allocation = range.allocation.get();
  if (stream.kind != Stream::Kind::null || !allocation || allocation->kind != MemoryKind::device ||
      &allocation->device == &stream.context.device)
    return {};
  Ref<Stream> owner = TRY(context_of(allocation->device).null_stream());
  for (Ref<Event>& event : owner->unfinished()) batch.emplace_back(Wait{std::move(event)});
  return {};
}

// `batch` has the waits that go before the command.
Status submit(Stream& stream, Batch batch, Command command, Order order, bool touches_pageable_memory) {
  if (order.into) {
    order.into->push_back(std::move(command));
    return {};
  }
  NodeType type = std::holds_alternative<Copy>(command) ? NodeType::copy : NodeType::fill;
  batch.push_back(std::move(command));
  if (!order.blocking && TRY(is_capturing(stream))) return hip::submit(stream, {type, std::move(batch)});
  if (order.blocking) {
    TRY(check_not_captured(stream));
    TRY(stream.run(std::move(batch)));
    return stream.context.take_failure();
  }
  // The caller may reuse or free pageable memory as soon as the call returns.
  if (touches_pageable_memory) return stream.run(std::move(batch));
  stream.enqueue(std::move(batch));
  return {};
}

}  // namespace

Result<Region> locate(const Corner& corner, Extent extent) {
  if (corner.array) {
    Box box = TRY(locate(*TRY(lookup(static_cast<const hipArray*>(corner.array))), corner.position, extent));
    return Region{box.range, box.pitch};
  }
  TRY(require(corner.base, "a pointer"));
  const hipPos& at = corner.position;
  Pitch pitch{.row = corner.pitch ? corner.pitch : extent.width};
  if (extent.width > pitch.row || at.x > pitch.row - extent.width)
    return fail(hipErrorInvalidValue, "{} bytes from byte {} leave a row of {}", extent.width, at.x,
                pitch.row);
  if (extent.slices > 1 || at.z > 0) {
    size_t height = corner.height ? corner.height : extent.rows;
    if (extent.rows > height || at.y > height - extent.rows)
      return fail(hipErrorInvalidValue, "{} rows from row {} leave a slice of {}", extent.rows, at.y, height);
    if (__builtin_mul_overflow(pitch.row, height, &pitch.slice))
      return fail(hipErrorInvalidValue, "a slice of {} x {} bytes overflows", pitch.row, height);
  }
  // Measured from the base, so that a far corner cannot land in another allocation.
  Extent reach{.width = at.x + extent.width};
  if (__builtin_add_overflow(at.y, extent.rows, &reach.rows) ||
      __builtin_add_overflow(at.z, extent.slices, &reach.slices))
    return fail(hipErrorInvalidValue, "row {} of slice {} is out of range", at.y, at.z);
  Range whole = TRY(address_space().find_or_host(corner.base, TRY(span_of(reach, pitch))));
  size_t span = TRY(span_of(extent, pitch));
  return Region{TRY(whole.slice(whole.size - span, span)), pitch};
}

Status transfer(Copy copy, Order order) {
  Ref<Stream> stream = TRY(lookup(order.stream));
  bool pageable = !copy.dst.allocation || !copy.src.allocation;
  Batch batch;
  TRY(follow_owner(batch, *stream, copy.dst));
  TRY(follow_owner(batch, *stream, copy.src));
  return submit(*stream, std::move(batch), std::move(copy), order, pageable);
}

Status transfer(Fill fill, Order order) {
  Ref<Stream> stream = TRY(lookup(order.stream));
  Batch batch;
  TRY(follow_owner(batch, *stream, fill.dst));
  return submit(*stream, std::move(batch), std::move(fill), order, false);
}

}  // namespace tercel::hip
