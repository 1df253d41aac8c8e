#include "api/hip/graph/task.h"

#include "core/program/cooperative.h"

namespace tercel::hip {

Result<Task> with_residency(Task task) {
  const Dispatch& dispatch = *task.command<Dispatch>();
  if (std::get<KernelDetail>(task.detail).cooperative && !dispatch.cooperative)
    task.batch = TRY(failing_as(hipErrorCooperativeLaunchTooLarge, cooperate(dispatch)));
  return task;
}

Result<Task> keeping_attributes(const Task& before, Task after) {
  if (before.type != NodeType::kernel || after.type != NodeType::kernel) return after;
  auto& detail = std::get<KernelDetail>(after.detail);
  const void* function = detail.function;
  detail = std::get<KernelDetail>(before.detail);
  detail.function = function;
  return with_residency(std::move(after));
}

}  // namespace tercel::hip
