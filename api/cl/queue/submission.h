// What every clEnqueue… call shares: a queue, a wait list, buffers, and an event.
#pragma once

#include "api/cl/memory/memory.h"
#include "api/cl/queue/event.h"

namespace tercel::cl {

struct WaitList {
  cl_uint count = 0;
  const cl_event* events = nullptr;
};

// One command in the making. Nothing reaches the queue before submit().
class Submission {
 public:
  static Result<Submission> begin(cl_command_queue queue, WaitList waits);

  const Context& context() const { return *queue_->context; }
  const Device& device() const { return *queue_->device; }

  // Checks a buffer's handle and context, and keeps it alive until the command has finished.
  Result<Buffer*> use(cl_mem handle);
  void keep(Ref<void> object) { kept_.push_back(std::move(object)); }

  void add(Command command);

  // `event` may be null. A blocking command returns its outcome, and gives no event if it fails.
  Status submit(cl_command_type type, cl_event* event, bool blocking = false);

 private:
  Ref<CommandQueue> queue_;
  Batch batch_;
  bool has_wait_list_ = false;
  std::vector<Ref<void>> kept_;
};

}  // namespace tercel::cl
