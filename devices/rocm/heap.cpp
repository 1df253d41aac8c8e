#include "devices/rocm/heap.h"

#include <bit>
#include "core/base/fork.h"

namespace tercel::rocm {
namespace {

constexpr size_t min_block = 256, max_shared_block = size_t{512} << 10, slab_bytes = size_t{2} << 20;

// A page that another range may share is a run by itself. Then no run outlasts the memory that it pins.
std::vector<std::span<std::byte>> runs_of(std::byte* base, size_t size) {
  const auto start = reinterpret_cast<uintptr_t>(base), end = start + size;
  const std::set<uintptr_t> cuts{start & -page_bytes, align_up(start, page_bytes), end & -page_bytes,
                                 align_up(end, page_bytes)};
  std::vector<std::span<std::byte>> runs;
  for (auto from = cuts.begin(), to = std::next(from); to != cuts.end(); from = to++)
    runs.emplace_back(reinterpret_cast<std::byte*>(*from), *to - *from);
  return runs;
}

}  // namespace

// The driver gives GTT at most half of RAM, and user pages nearly all of it.
Result<Buffer::Owned> Heap::make_buffer(size_t size) const {
  const Buffer::Links users = flags_ & vram ? Buffer::Links(&owner_, 1) : kfd_.links();
  Result<Buffer::Owned> buffer = Buffer::allocate(kfd_, owner_, flags_, size, users);
  if (buffer || !(flags_ & gtt) || buffer.error().kind != Errc::out_of_memory) return buffer;
  return Buffer::allocate(kfd_, owner_, (flags_ & ~gtt) | user_pages, size, users);
}

Result<Heap::Block> Heap::allocate(size_t size) {
  TRY(check_not_forked());
  const bool is_shared = size <= max_shared_block;
  size = is_shared ? std::bit_ceil(std::max(size, min_block)) : align_up(size, page_bytes);
  std::unique_lock lock(mutex_);
  if (!is_shared || with_room_[size].empty()) {
    lock.unlock();
    Ref<Buffer> buffer = TRY(make_buffer(is_shared ? slab_bytes : size));
    lock.lock();
    Slab& slab = slabs_[buffer->data()] = {buffer, size};
    if (!is_shared) return Block(buffer->data(), {this});
    for (size_t end = slab_bytes; end; end -= size) slab.vacant.push_back(buffer->data() + end - size);
    with_room_[size].insert(buffer->data());
  }
  std::set<const std::byte*>& open = with_room_[size];
  Slab& slab = slabs_.at(*open.begin());
  Block block(slab.vacant.back(), {this});
  slab.vacant.pop_back();
  if (slab.vacant.empty()) open.erase(open.begin());
  return block;
}

// One slab of each size stays, so that a loop that allocates and frees makes no system calls.
void Heap::release(std::byte* block) {
  if (!check_not_forked()) return;
  Ref<Buffer> buffer;  // freed after the lock
  std::lock_guard lock(mutex_);
  Slab& slab = slab_of(block);
  buffer = slab.buffer;
  if (slab.block_bytes <= max_shared_block) {
    std::set<const std::byte*>& open = with_room_[slab.block_bytes];
    slab.vacant.push_back(block);
    open.insert(buffer->data());
    if (!slab.is_unused() || open.size() == 1) return;
    open.erase(buffer->data());
  }
  slabs_.erase(buffer->data());
}

Ref<Buffer> Heap::buffer_of(const std::byte* block) {
  std::lock_guard lock(mutex_);
  return slab_of(block).buffer;
}

void Heap::trim() {
  std::lock_guard lock(mutex_);
  std::erase_if(slabs_, [&](const auto& entry) {
    return entry.second.is_unused() && with_room_[entry.second.block_bytes].erase(entry.first);
  });
}

uint64_t Heap::buffer_bytes() {
  std::lock_guard lock(mutex_);
  uint64_t bytes = 0;
  for (const auto& [base, slab] : slabs_) bytes += slab.buffer->size();
  return bytes;
}

Status Pins::pin(const Kfd& kfd, std::byte* base, size_t size) {
  const std::vector runs = runs_of(base, size);
  std::lock_guard lock(mutex_);
  for (size_t done = 0; done < runs.size(); ++done) {
    if (!runs_.contains(runs[done].data())) {
      Result<Buffer::Owned> buffer = Buffer::pin(kfd, runs[done].data(), runs[done].size());
      if (!buffer) {
        drop(std::span(runs).first(done));
        return Failure(buffer.error());
      }
      runs_[runs[done].data()].buffer = std::move(*buffer);
    }
    ++runs_[runs[done].data()].users;
  }
  return {};
}

void Pins::unpin(std::byte* base, size_t size) {
  std::lock_guard lock(mutex_);
  drop(runs_of(base, size));
}

void Pins::drop(std::span<const std::span<std::byte>> runs) {
  for (std::span<std::byte> run : runs)
    if (--runs_.at(run.data()).users == 0) runs_.erase(run.data());
}

}  // namespace tercel::rocm
