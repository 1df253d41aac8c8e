#include "core/base/exit_hooks.h"

#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "core/base/types.h"

namespace tercel {
namespace {

struct Hooks {
  std::vector<void (*)()> take() {
    std::lock_guard lock(mutex);
    return std::exchange(all, {});
  }

  std::mutex mutex;
  std::vector<void (*)()> all;
};

}  // namespace

void at_exit(void (*hook)()) {
  std::atexit(hook);
  std::lock_guard lock(immortal<Hooks>().mutex);
  immortal<Hooks>().all.push_back(hook);
}

void renew_exit_hooks() {
  std::atexit([] {
    for (auto hook : immortal<Hooks>().take()) hook();
  });
}

}  // namespace tercel
