// Command queues. A command goes to the device as soon as its order allows, with no need for a flush.
#pragma once

#include "api/cl/platform/context.h"
#include "api/cl/queue/scheduler.h"

namespace tercel::cl {

class CommandQueue : public Object<CommandQueue, cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
 public:
  static constexpr std::string_view noun = "command queue";

  CommandQueue(Ref<Context> context, Ref<Device> device, Ref<Queue> in_order,
               std::vector<cl_queue_properties> properties)
      : context(std::move(context)),
        device(std::move(device)),
        properties(std::move(properties)),
        in_order_(std::move(in_order)) {}

  cl_command_queue_properties flags() const { return flags_; }
  // Not while another thread enqueues. A change of order first waits for what is in the queue.
  Status set_flags(cl_command_queue_properties flags);

  // As Queue's. The fences matter only out of order.
  void submit(Batch batch, const Ref<tercel::Event>& done, Scheduler::Fences fences);
  Status run(Batch batch, Scheduler::Fences fences);
  Status finish() { return run({}, {.follows_earlier = true}); }

  // Runs the program's callback for one of the queue's events, on a thread that the queue may depend on.
  void call_back(const std::function<void()>& callback) const;
  // Fails in such a callback, where the wait would be for the callback itself.
  Status check_may_wait() const;

  const Ref<Context> context;
  const Ref<Device> device;
  const std::vector<cl_queue_properties> properties;

 private:
  const Ref<Queue> in_order_;
  Ref<Scheduler> out_of_order_;  // null while the queue is in order
  std::atomic<cl_command_queue_properties> flags_ = 0;
};

}  // namespace tercel::cl
