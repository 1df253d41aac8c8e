#include "devices/cpu/check/blocks.h"

#include <deque>
#include <map>
#include <mutex>

#include "core/base/mapping.h"

namespace tercel::cpu {
namespace {

constexpr size_t max_quarantined_blocks = 16384, max_quarantined_bytes = size_t{1} << 40;

struct Blocks {
  struct Region {
    uint64_t size;
    CheckedBlock block;
  };

  std::mutex mutex;
  std::map<uint64_t, Region> regions;
  std::deque<std::span<std::byte>> freed;
  size_t freed_bytes = 0;
};

uint64_t number(const std::byte* address) { return reinterpret_cast<uint64_t>(address); }

}  // namespace

void remember_block(std::span<std::byte> region, const std::byte* base, size_t size) {
  auto& blocks = immortal<Blocks>();
  std::lock_guard lock(blocks.mutex);
  blocks.regions[number(region.data())] = {region.size(), {number(base), size}};
}

void quarantine(std::span<std::byte> region) {
  // Like its neighbours, so that the kernel counts them as one mapping.
  std::ignore = mmap(region.data(), region.size(), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
  auto& blocks = immortal<Blocks>();
  std::lock_guard lock(blocks.mutex);
  blocks.regions.at(number(region.data())).block.is_freed = true;
  blocks.freed.push_back(region);
  blocks.freed_bytes += region.size();
  while (blocks.freed.size() > max_quarantined_blocks || blocks.freed_bytes > max_quarantined_bytes) {
    std::span oldest = blocks.freed.front();
    blocks.freed.pop_front();
    blocks.freed_bytes -= oldest.size();
    blocks.regions.erase(number(oldest.data()));
    munmap(oldest.data(), oldest.size());
  }
}

std::optional<CheckedBlock> find_block(uint64_t address) {
  auto& blocks = immortal<Blocks>();
  std::lock_guard lock(blocks.mutex);
  auto next = blocks.regions.upper_bound(address);
  if (next == blocks.regions.begin()) return std::nullopt;
  const auto& [start, region] = *--next;
  return address - start < region.size ? std::optional(region.block) : std::nullopt;
}

}  // namespace tercel::cpu
