#include "tools/kfdsim/process.h"

#include <algorithm>

namespace tercel::kfdsim {

Process::Process(const Machine& machine) : machine(machine) {
  for (uint32_t number = 0; number < machine.gpus; ++number)
    if (!machine.denies(number)) gpus.emplace_back(this->machine, number, events);
}

Result<Gpu*> Process::gpu(uint32_t gpu_id) {
  auto found = std::ranges::find(gpus, gpu_id, [](const Gpu& gpu) { return gpu.node.gpu_id; });
  if (found == gpus.end()) return refuse(EINVAL, "no GPU has the id {}", gpu_id);
  return &*found;
}

Result<Gpu*> Process::acquired_gpu(uint32_t gpu_id) {
  Gpu* found = TRY(gpu(gpu_id));
  if (!found->render_file) return refuse(ENODEV, "GPU {} needs ACQUIRE_VM first", found->number);
  return found;
}

Result<Ref<Buffer>> Process::buffer(uint64_t handle) {
  auto found = buffers.find(handle);
  if (found == buffers.end()) return refuse(EINVAL, "there is no buffer {:#x}", handle);
  return found->second;
}

Result<Engine*> Process::queue(uint32_t queue_id) {
  auto found = queues.find(queue_id);
  if (found == queues.end()) return refuse(EINVAL, "there is no queue {}", queue_id);
  return found->second.engine.get();
}

}  // namespace tercel::kfdsim
