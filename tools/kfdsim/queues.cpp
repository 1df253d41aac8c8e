// The requests that make, change and destroy queues.

#include <bit>

#include "tools/kfdsim/process.h"

namespace tercel::kfdsim {
namespace {

using QueueRequest = kfd_ioctl_create_queue_args;

constexpr size_t max_compute_queues = 127, max_copy_queues = 16;  // on each GPU

bool is_compute(const QueueRequest& request) { return request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL; }

Status check_schedule(const auto& request) {
  if ((request.queue_percentage & 0xff) > KFD_MAX_QUEUE_PERCENTAGE ||
      request.queue_priority > KFD_MAX_QUEUE_PRIORITY)
    return refuse(EINVAL, "the percentage is {} and the priority {}; their limits are {} and {}",
                  request.queue_percentage & 0xff, request.queue_priority, KFD_MAX_QUEUE_PERCENTAGE,
                  KFD_MAX_QUEUE_PRIORITY);
  if (request.ring_size && !std::has_single_bit(request.ring_size))
    return refuse(EINVAL, "the ring's size, {}, is not a power of two", request.ring_size);
  return {};
}

// The buffers that a new kernel holds on to while the queue lives.
Result<std::vector<Ref<Buffer>>> find_buffers(const Gpu& gpu, const QueueRequest& request) {
  std::vector<Ref<Buffer>> buffers;
  auto take = [&](const char* what, uint64_t address, uint64_t size) -> Status {
    Ref<Buffer> buffer = gpu.memory.containing(address);
    if (!buffer || buffer->address != (address & -page_bytes) || buffer->size != align_up(size, page_bytes))
      return refuse(EINVAL, "{} at {:#x} must be in the first page of a mapping of exactly {} bytes", what,
                    address, align_up(size, page_bytes));
    buffers.push_back(buffer);
    return {};
  };
  TRY(take("the write pointer", request.write_pointer_address, page_bytes));
  TRY(take("the read pointer", request.read_pointer_address, page_bytes));
  TRY(take("the ring", request.ring_base_address, request.ring_size));
  if (!is_compute(request)) return buffers;

  if (request.eop_buffer_address) {
    if (request.eop_buffer_size != end_of_pipe_bytes)
      return refuse(EINVAL, "eop_buffer_size is {}, not {}", request.eop_buffer_size, end_of_pipe_bytes);
    TRY(take("the end-of-pipe buffer", request.eop_buffer_address, end_of_pipe_bytes));
  }
  const SaveArea area = gpu.node.save_area();
  if (request.ctl_stack_size != area.control_bytes || request.ctx_save_restore_size != area.bytes)
    return refuse(EINVAL, "ctl_stack_size and ctx_save_restore_size are {:#x} and {:#x}, not {:#x} and {:#x}",
                  request.ctl_stack_size, request.ctx_save_restore_size, area.control_bytes, area.bytes);
  TRY(take("the context-save area", request.ctx_save_restore_address, area.total_bytes()));
  return buffers;
}

// From gfx11 on, the scheduler reads the write pointer through the system's own page table.
Status check_write_pointer(const Gpu& gpu, uint64_t address) {
  Ref<Buffer> buffer = gpu.memory.containing(address);
  if (gpu.node.generation() < 11 || (buffer && buffer->flags & gtt && buffer->gpu_id == gpu.node.gpu_id))
    return {};
  return refuse(EINVAL, "on {} the write pointer must be in GTT memory of the queue's own GPU",
                gpu.node.arch());
}

void trace(const Gpu& gpu, const QueueRequest& request) {
  auto flags_at = [&](uint64_t address) {
    Ref<Buffer> buffer = gpu.memory.containing(address);
    return buffer ? fmt::format("{:#x} bytes with flags {:#x}", buffer->size, buffer->flags) : "nothing";
  };
  gpu.report(
      fmt::format("queue {}: type {}, percentage {}, priority {}, ctl stack {:#x}, cwsr {:#x} in {}, eop in "
                  "{}, pointers in {}, ring in {}",
                  request.queue_id, request.queue_type, request.queue_percentage, request.queue_priority,
                  request.ctl_stack_size, request.ctx_save_restore_size,
                  flags_at(request.ctx_save_restore_address), flags_at(request.eop_buffer_address),
                  flags_at(request.write_pointer_address), flags_at(request.ring_base_address)));
}

}  // namespace

Status Process::create_queue(QueueRequest& arguments) {
  Gpu& owner = *TRY(acquired_gpu(arguments.gpu_id));
  TRY(check_schedule(arguments));
  if (!is_compute(arguments) && arguments.queue_type != KFD_IOC_QUEUE_TYPE_SDMA)
    return refuse(ENOTSUP, "queues of type {} are not simulated, only SDMA (1) and AQL (2)",
                  arguments.queue_type);
  arguments.ring_size = std::max<uint32_t>(arguments.ring_size, KFD_MIN_QUEUE_RING_SIZE);
  Queue made;
  if (machine.minor >= since_queue_checks) made.buffers = TRY(find_buffers(owner, arguments));
  TRY(check_write_pointer(owner, arguments.write_pointer_address));

  // Doorbells are given out from the top, so that a slot is never its queue's id.
  std::vector<size_t> slots;
  size_t alike = 0, slot = doorbell_bytes / sizeof(uint64_t) - 1;
  for (const auto& [other_id, other] : queues)
    if (&other.engine->gpu() == &owner) {
      slots.push_back(other.engine->doorbell_slot());
      alike += other.engine->arguments().queue_type == arguments.queue_type;
    }
  if (alike == (is_compute(arguments) ? max_compute_queues : max_copy_queues)) return decline(ENOMEM);
  while (std::ranges::count(slots, slot)) --slot;
  owner.doorbells->word<uint64_t>(slot) = Gpu::silent;
  arguments.doorbell_offset = offset_of(doorbell_offset, arguments.gpu_id) + slot * sizeof(uint64_t);
  for (arguments.queue_id = 0; queues.contains(arguments.queue_id);) ++arguments.queue_id;

  made.engine = (is_compute(arguments) ? make_compute_engine : make_copy_engine)(
      {owner, arguments, is_runtime_enabled, [this] { scheduler.rouse(); }});
  made.engine->set_paused(!arguments.queue_percentage);
  TRY(scheduler.add(made.engine));
  for (const Ref<Buffer>& buffer : made.buffers) buffer->queue_gpus.push_back(arguments.gpu_id);
  queues[arguments.queue_id] = std::move(made);
  if (machine.traces) trace(owner, arguments);
  return {};
}

Status Process::destroy_queue(kfd_ioctl_destroy_queue_args& arguments) {
  const uint32_t gpu_id = TRY(queue(arguments.queue_id))->arguments().gpu_id;
  const Queue gone = std::move(queues.extract(arguments.queue_id).mapped());
  scheduler.remove(gone.engine);
  for (const Ref<Buffer>& buffer : gone.buffers)
    buffer->queue_gpus.erase(std::ranges::find(buffer->queue_gpus, gpu_id));
  return {};
}

Status Process::update_queue(kfd_ioctl_update_queue_args& arguments) {
  Engine& engine = *TRY(queue(arguments.queue_id));
  TRY(check_schedule(arguments));
  const bool pauses = !arguments.ring_base_address || !arguments.queue_percentage;
  if (!pauses && arguments.ring_base_address != engine.arguments().ring_base_address)
    return refuse(ENOTSUP, "moving a queue's ring is not simulated");
  engine.set_paused(pauses);
  return {};
}

}  // namespace tercel::kfdsim
