// One GPU, as one process has it.
#pragma once

#include "core/base/notifier.h"
#include "tools/kfdsim/code_cache.h"
#include "tools/kfdsim/events.h"
#include "tools/kfdsim/machine.h"

namespace tercel::kfdsim {

// The GPU's clock runs at 100 MHz, and kernels read the same one.
inline constexpr uint64_t ns_per_tick = 10;
inline uint64_t gpu_ticks() { return now_ns() / ns_per_tick; }

struct Gpu : Pinned {
  // A doorbell that the host has not written since it was last read.
  static constexpr uint64_t silent = UINT64_MAX;

  Gpu(const Machine& machine, uint32_t number, Events& events)
      : machine(machine), number(number), node(machine.node(number)), events(events) {}

  // Gives the process its address space on the GPU.
  Status open();

  Status map(const Ref<Buffer>& buffer);

  // Maps a part of a dma-buf on the host, beside those that are its neighbours on the GPU. A kernel's access
  // is translated once, and may run on into the next page.
  Result<std::byte*> view(const Storage& storage, uint64_t offset, uint64_t size, uint64_t address);

  // What the fences at system scope and the HDP flush do to the buffers that Machine::has_caches affects.
  void acquire();
  void release();
  void flush_host_writes();
  void notice_flush_request();

  // Stops the process's queues for good, as the driver does after a hang.
  void reset();

  void report(std::string_view message) const;

  const Machine& machine;
  const uint32_t number;
  const Node node;
  Events& events;

  ino_t render_file = 0;  // the one that was acquired
  PageTable memory;
  std::map<uint64_t, std::byte*> regions;  // for view(), by their numbers
  CodeCache code{memory, node.arch()};
  Ref<Storage> doorbells, registers;
  std::atomic<uint64_t> trap_handler = 0;
  std::atomic<bool> has_stale_tlb = false;  // GEM_VA has changed the page table, and nothing has flushed it
  std::atomic<bool> has_faulted = false;    // none of the process's queues run on it any more
};

}  // namespace tercel::kfdsim
