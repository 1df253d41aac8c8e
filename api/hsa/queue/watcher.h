// Work that waits for signals without holding a thread of its own.
#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "core/base/error.h"
#include "core/base/notifier.h"

namespace tercel::hsa {

// Tries its tasks, one at a time, whenever a signal may have changed. Its thread starts with the first task.
class Watcher : Pinned {
 public:
  // Returns whether it is done. It runs with no lock held.
  using Task = std::function<bool()>;

  Status add(Task task);

  // Drops the tasks, and does not wait for one that is running.
  void clear();

 private:
  void announce();
  void watch();

  std::mutex mutex_;
  std::list<Task> added_;
  bool started_ = false;
  std::atomic<bool> has_news_ = false;  // tasks were added or dropped
  std::atomic<bool> cleared_ = false;
  Notifier news_;
};

// There are two because a program's handler may wait for a copy.
Watcher& copy_watcher();
Watcher& handler_watcher();

// For the last hsa_shut_down().
void release_watches();

}  // namespace tercel::hsa
