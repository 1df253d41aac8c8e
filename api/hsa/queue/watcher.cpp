#include "api/hsa/queue/watcher.h"

#include "api/hsa/entry.h"
#include "core/base/fork.h"
#include "core/base/thread.h"
#include "core/queue/signal.h"

namespace tercel::hsa {

Status Watcher::add(Task task) {
  bind_to_process();
  std::lock_guard lock(mutex_);
  if (!started_) TRY(start_thread("tercel-signals", [this] { watch(); }));
  started_ = true;
  added_.push_back(std::move(task));
  announce();
  return {};
}

void Watcher::clear() {
  std::lock_guard lock(mutex_);
  added_.clear();
  cleared_ = true;
  announce();
}

void Watcher::announce() {
  has_news_ = true;
  news_.notify();
  Signal::any_changed().notify();
}

void Watcher::watch() {
  for (std::list<Task> tasks;;) {
    news_.wait([&] { return has_news_.load(); });
    {
      std::lock_guard lock(mutex_);
      has_news_ = false;
      if (cleared_.exchange(false)) tasks.clear();
      tasks.splice(tasks.end(), added_);
    }
    Signal::wait_on_several([&] {
      for (auto task = tasks.begin(); task != tasks.end() && !cleared_;)
        task = (*task)() ? tasks.erase(task) : std::next(task);
      return has_news_ || tasks.empty();
    });
  }
}

Watcher& copy_watcher() { return immortal<std::array<Watcher, 2>>()[0]; }
Watcher& handler_watcher() { return immortal<std::array<Watcher, 2>>()[1]; }

void release_watches() {
  copy_watcher().clear();
  handler_watcher().clear();
}

}  // namespace tercel::hsa
