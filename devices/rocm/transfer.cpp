#include "devices/rocm/transfer.h"

#include <bit>

#include "core/memory/virtual_memory.h"
#include "core/queue/host_transfer.h"
#include "core/queue/queue.h"
#include "devices/rocm/code/layout.h"

namespace tercel::rocm {
namespace {

using namespace std::chrono_literals;

constexpr size_t min_stage = size_t{64} << 10, max_stage = size_t{4} << 20;

// Enough to hide the memory's latency. Each then loops.
constexpr uint64_t groups_per_unit = 8;

bool is_mapped_pages(const Range& range) {
  return range.allocation && range.allocation->lender && range.allocation->lender->joins_loans() &&
         CardDevice::card_of(range.allocation->device);
}

// The device that moves these bytes, or null if the host does.
Device* keeper_of(const Range& range) {
  return is_mapped_pages(range) ? &range.allocation->device : range.sole_owner();
}

// A fault would cost the process its GPU, so the host checks what the program has allowed.
Status check_access(const Range& range, Access wanted) {
  if (!is_mapped_pages(range)) return {};
  for (const std::byte* at = range.data; at < range.data + range.size;) {
    const Ref<Allocation> part = address_space().containing(at);
    if (!part || TRY(access_at(at, &range.allocation->device)) < wanted)
      return fail(Errc::invalid_pointer, "the device has no access to the pages at {}",
                  static_cast<const void*>(at));
    at = part->base + part->size;
  }
  return {};
}

bool reaches(const Card& card, const Range& range, Access wanted) {
  const Card* owner = range.allocation ? CardDevice::card_of(range.allocation->device) : nullptr;
  return owner && (owner == &card || !keeper_of(range)) && check_access(range, wanted);
}

bool overlaps(const Copy& copy) {
  return copy.extent.rows * copy.extent.slices == 1 && copy.dst.data < copy.src.data + copy.src.size &&
         copy.src.data < copy.dst.data + copy.dst.size;
}

// For a command with one side, at most, that the host cannot touch.
Status run_by(const Porter& porter, Device* keeper, auto command) {
  if (!keeper) return run_on_host(command);
  if (CardDevice::card_of(*keeper) == &porter.card) return porter.run_on_gpu(batch_of(std::move(command)));
  return TRY(keeper->create_queue())->run(batch_of(std::move(command)));
}

Status copy_part(const Porter& porter, const Copy& copy, Dim3<size_t> corner, Extent extent) {
  auto side = [&](const Range& whole, Pitch pitch) -> Result<Range> {
    return whole.slice(corner[0] + corner[1] * pitch.row + corner[2] * pitch.slice,
                       TRY(span_of(extent, pitch)));
  };
  const Pitch dense{extent.width, extent.width * extent.rows};
  const size_t size = dense.slice * extent.slices;
  const Range stage = TRY(TRY(porter.staging.take(std::bit_ceil(std::max(size, min_stage)))).slice(0, size));
  TRY(run_by(porter, keeper_of(copy.src),
             Copy{stage, TRY(side(copy.src, copy.src_pitch)), extent, dense, copy.src_pitch}));
  return run_by(porter, keeper_of(copy.dst),
                Copy{TRY(side(copy.dst, copy.dst_pitch)), stage, extent, copy.dst_pitch, dense});
}

}  // namespace

bool is_for_gpu(const Card& card, const Copy& copy) {
  return (keeper_of(copy.dst) || keeper_of(copy.src)) && reaches(card, copy.dst, Access::read_write) &&
         reaches(card, copy.src, Access::read) && !overlaps(copy);
}

bool is_for_gpu(const Card& card, const Fill& fill) {
  return keeper_of(fill.dst) && reaches(card, fill.dst, Access::read_write);
}

bool is_for_gpu(const Card& card, const WriteValue& write) {
  return reaches(card, write.word, Access::read_write);
}

TransferLaunch::TransferLaunch(const Gpu& gpu, const Copy& copy)
    : arguments{copy.dst.data, copy.src.data, copy.dst_pitch, copy.src_pitch, UINT64_MAX, copy.extent} {
  choose_grid(gpu);
}

TransferLaunch::TransferLaunch(const Gpu& gpu, const Fill& fill, const std::byte* pattern)
    : arguments{fill.dst.data, pattern, fill.pitch, {}, pattern_bytes - 1, fill.extent} {
  choose_grid(gpu);
}

void TransferLaunch::choose_grid(const Gpu& gpu) {
  const Extent& extent = arguments.extent;
  const uint64_t pieces = divide_up(extent.width, TRANSFER_PIECE_BYTES);
  const uint32_t row_items = std::bit_ceil(std::min<uint64_t>(pieces, TRANSFER_GROUP_SIZE)),
                 group_rows = TRANSFER_GROUP_SIZE / row_items;
  uint64_t budget = groups_per_unit * gpu.card.compute_units();
  auto groups_for = [&](uint64_t needed) {
    const auto groups = static_cast<uint32_t>(std::min(needed, budget));
    budget /= groups;
    return groups;
  };
  const uint32_t x = groups_for(divide_up(pieces, row_items)),
                 y = groups_for(divide_up(extent.rows, group_rows)), z = groups_for(extent.slices);
  arguments.step = {x * row_items * TRANSFER_PIECE_BYTES, y * group_rows, z};
  arguments.shift = std::countr_zero(row_items);
  packet = {.setup = 3,
            .group = {TRANSFER_GROUP_SIZE, 1, 1},
            .grid = {x * TRANSFER_GROUP_SIZE, y, z},
            .kernel_descriptor = gpu.code(CODE_TRANSFER)};
}

Status Porter::execute(const Copy& copy) const {
  if (!copy.dst.size) return {};
  if (!keeper_of(copy.dst) && !keeper_of(copy.src)) return run_on_host(copy);
  TRY(check_access(copy.dst, Access::read_write));
  TRY(check_access(copy.src, Access::read));
  for (Device* keeper : {keeper_of(copy.src), keeper_of(copy.dst)})
    if (const Card* other = keeper ? CardDevice::card_of(*keeper) : nullptr;
        other && is_for_gpu(*other, copy))
      return run_by(*this, keeper, copy);

  const Extent& whole = copy.extent;
  const size_t width = std::min(whole.width, max_stage), rows = std::min(whole.rows, max_stage / width),
               slices = std::min(whole.slices, max_stage / (width * rows));
  const bool goes_backwards = overlaps(copy) && copy.dst.data > copy.src.data;
  for (size_t z = 0; z < whole.slices; z += slices)
    for (size_t y = 0; y < whole.rows; y += rows)
      for (size_t x = 0; x < whole.width; x += width) {
        const Extent part{std::min(width, whole.width - x), std::min(rows, whole.rows - y),
                          std::min(slices, whole.slices - z)};
        TRY(copy_part(*this, copy, {goes_backwards ? whole.width - x - part.width : x, y, z}, part));
      }
  return {};
}

Status Porter::execute(const Fill& fill) const {
  TRY(check_access(fill.dst, Access::read_write));
  return run_by(*this, keeper_of(fill.dst), fill);
}

Status Porter::execute(const WriteValue& write) const {
  TRY(check_access(write.word, Access::read_write));
  return run_by(*this, keeper_of(write.word), write);
}

// A wait on the GPU could block the very ring that is to end it.
Status Porter::execute(const WaitValue& wait) const {
  if (!keeper_of(wait.word)) return run_on_host(wait);
  for (const Deadline start = Clock::now();;) {
    uint64_t seen = 0;
    TRY(execute(Copy::linear(Range::host(&seen, wait.word.size), wait.word)));
    if (wait.passes(seen)) return {};
    std::this_thread::sleep_for(std::clamp<Clock::duration>((Clock::now() - start) / 16, 50us, 2ms));
  }
}

}  // namespace tercel::rocm
