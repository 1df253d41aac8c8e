// What hipMemAdvise and hipMemPrefetchAsync said about an allocation. Hints are read back, and move no data.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "core/memory/memory.h"
#include "include/tercel/hip.h"

namespace tercel::hip {

struct Hint {
  bool read_mostly = false;
  bool coarse_grain = false;
  bool accessed_by_host = false;
  uint64_t accessed_by = 0;  // a bit for each device
  int preferred_location = no_device_id;
  int last_prefetch = no_device_id;
};

// Thread-safe. Ranges are widened to whole pages.
class Hints {
 public:
  void change(const Range& range, const std::function<void(Hint&)>& edit);

  // One for each run of pages in the range; never empty.
  std::vector<Hint> over(const Range& range);

 private:
  using Runs = std::map<uintptr_t, Hint>;

  Runs::iterator split_at(uintptr_t page);

  std::mutex mutex_;
  Runs runs_;  // by first page; each lasts until the next
};

}  // namespace tercel::hip
