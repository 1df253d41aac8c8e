// In-order command queues. A command goes to the device as it is enqueued.
#pragma once

#include "api/cl/context.h"

namespace tercel::cl {

class CommandQueue : public Object<CommandQueue, cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
 public:
  static constexpr std::string_view noun = "command queue";

  CommandQueue(Ref<Context> context, Ref<Device> device, Ref<Queue> core, cl_command_queue_properties flags,
               std::vector<cl_queue_properties> properties)
      : context(std::move(context)),
        device(std::move(device)),
        core(std::move(core)),
        properties(std::move(properties)),
        flags(flags) {}

  const Ref<Context> context;
  const Ref<Device> device;
  const Ref<Queue> core;
  const std::vector<cl_queue_properties> properties;
  std::atomic<cl_command_queue_properties> flags;
};

}  // namespace tercel::cl
