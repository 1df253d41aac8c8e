// The threads that help the queues with large commands.
#pragma once

#include <functional>

namespace tercel {

// Calls `work` on this thread and on up to `helpers` idle ones, and returns when all those calls have.
// `work` must share the job out itself, and return only when nothing is left to take: the caller may get no
// help at all, which is also why one queue's job never waits for another's.
void share_work(size_t helpers, const std::function<void()>& work);

// The most threads that one job can have: the cores that the process's affinity and its container allow.
size_t thread_count();

// This thread's number, below thread_count(). It is 0 for all but the helpers.
size_t thread_index();

}  // namespace tercel
