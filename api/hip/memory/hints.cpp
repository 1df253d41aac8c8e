#include "api/hip/memory/hints.h"

#include "core/base/mapping.h"

namespace tercel::hip {

Hints::Runs::iterator Hints::split_at(uintptr_t page) {
  auto next = runs_.upper_bound(page);
  return runs_.try_emplace(page, next == runs_.begin() ? Hint() : std::prev(next)->second).first;
}

void Hints::change(const Range& range, const std::function<void(Hint&)>& edit) {
  auto start = reinterpret_cast<uintptr_t>(range.data);
  std::lock_guard lock(mutex_);
  auto end = split_at(divide_up(start + range.size, page_bytes));
  for (auto run = split_at(start / page_bytes); run != end; ++run) edit(run->second);
}

std::vector<Hint> Hints::over(const Range& range) {
  std::vector<Hint> hints;
  change(range, [&](Hint& hint) { hints.push_back(hint); });
  return hints;
}

}  // namespace tercel::hip
