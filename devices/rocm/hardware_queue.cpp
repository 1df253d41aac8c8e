#include "devices/rocm/hardware_queue.h"

#include <xmmintrin.h>

#include "devices/rocm/code/layout.h"
#include "devices/rocm/scratch.h"

namespace tercel::rocm {
namespace {

constexpr uint32_t normal_priority = 7;

static_assert(signal_code(wave_trap) == TRAP_CODE && signal_code(illegal_instruction) == TRAP_ILLEGAL_CODE &&
              signal_code(aperture_violation) == TRAP_MEMORY_CODE);

struct Cause {
  Exception exception;
  Errc kind;
  const char* text;
};

constexpr Cause causes[] = {
    {wave_abort, Errc::kernel_trap, "a work-item trapped"},
    {wave_trap, Errc::kernel_trap, "a work-item trapped"},
    {illegal_instruction, Errc::invalid_code, "it has an illegal instruction"},
    {aperture_violation, Errc::kernel_fault, "it went outside the memory that it may use"},
    {bad_dimensions, Errc::invalid_geometry, "the GPU refused its grid"},
    {bad_group_memory, Errc::out_of_resources, "the GPU refused its group memory"},
    {bad_code, Errc::invalid_code, "the GPU refused its code"},
    {bad_group_size, Errc::invalid_geometry, "the GPU refused its group's size"},
    {bad_registers, Errc::out_of_resources, "its groups need more registers than a compute unit has"},
};

Failure stopped(uint64_t code, uint64_t exceptions) {
  for (auto [exception, kind, text] : causes)
    if (code & signal_code(exception) || exceptions & bit_of(exception)) return fail(kind, "{}", text);
  return fail(Errc::system, "the GPU stopped its queue with the code {:#x} and the exceptions {:#x}", code,
              exceptions);
}

uint64_t address_of(const auto& object) { return reinterpret_cast<uint64_t>(&object); }

}  // namespace

// Firmware and the trap handler write the first, and the driver the second.
struct HardwareQueue::Alarms {
  SignalRecord inactive;
  uint64_t exceptions = 0;
};

Result<std::unique_ptr<HardwareQueue>> HardwareQueue::create(Gpu& gpu, bool cooperative) {
  std::unique_ptr<HardwareQueue> queue(new HardwareQueue(gpu));
  TRY(queue->open(cooperative));
  return queue;
}

HardwareQueue::~HardwareQueue() {
  if (id_)
    std::ignore =
        gpu_.kfd.call(AMDKFD_IOC_DESTROY_QUEUE, kfd_ioctl_destroy_queue_args{*id_}, "destroy a queue");
}

void HardwareQueue::fill_record(bool cooperative) {
  const Card& card = gpu_.card;
  record() = {.type = cooperative ? AqlRing::cooperative : 0,
              .features = 1,
              .ring = ring_->address(),
              .slots = slots,
              .group_aperture = static_cast<uint32_t>(gpu_.link.group_aperture >> 32),
              .private_aperture = static_cast<uint32_t>(gpu_.link.private_aperture >> 32),
              .last_compute_unit = card.compute_units() - 1,
              .last_wave = card.waves_per_simd * card.simds_per_unit - 1,
              .read_index_offset = offsetof(QueueRecord, read_index),
              .scratch = ScratchPlan().describe(card, 0),
              .properties = QueueRecord::wide_pointers | QueueRecord::profiling,
              .inactive_signal = address_of(alarms().inactive)};
}

// New kernels want each part in a mapping of its own, and of its exact size.
Status HardwareQueue::open(bool cooperative) {
  const Card& card = gpu_.card;
  const SaveArea area = card.save_area();
  auto allocate = [&](uint32_t flags, size_t size) {
    return gpu_.allocate_buffer(flags, size, {&gpu_.link, 1});
  };
  alarms_ = TRY(gpu_.signals.allocate(sizeof(Alarms)));
  record_ = TRY(allocate((card.generation() >= 11 ? gtt : user_pages) | control_flags, page_bytes));
  ring_ = TRY(allocate(user_pages | control_flags, slots * sizeof(AqlSlot)));
  save_area_ = TRY(allocate(user_pages | coherent | executable, area.total_bytes()));
  if (card.target_version / 100 != 904) end_of_pipe_ = TRY(allocate(vram | executable, end_of_pipe_bytes));

  gpu_.interrupts.attach((new (alarms_.get()) Alarms)->inactive);
  std::fill_n(&slot(0), slots, AqlSlot{PacketHeader::invalid});
  fill_record(cooperative);
  for (uint32_t chiplet = 0; chiplet < area.chiplets; ++chiplet)
    new (save_area_->data() + size_t{chiplet} * area.bytes)
        SaveAreaHeader{.debug_offset = (area.chiplets - chiplet) * area.bytes,
                       .debug_bytes = area.debug_bytes * area.chiplets,
                       .error_address = address_of(alarms().exceptions),
                       .error_event = gpu_.interrupts.event()};

  kfd_ioctl_create_queue_args request{.ring_base_address = ring_->address(),
                                      .write_pointer_address = address_of(record().write_index),
                                      .read_pointer_address = address_of(record().read_index),
                                      .ring_size = slots * sizeof(AqlSlot),
                                      .gpu_id = card.gpu_id,
                                      .queue_type = KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
                                      .queue_percentage = KFD_MAX_QUEUE_PERCENTAGE,
                                      .queue_priority = normal_priority,
                                      .eop_buffer_address = end_of_pipe_ ? end_of_pipe_->address() : 0,
                                      .eop_buffer_size = end_of_pipe_ ? end_of_pipe_bytes : 0,
                                      .ctx_save_restore_address = save_area_->address(),
                                      .ctx_save_restore_size = area.bytes,
                                      .ctl_stack_size = area.control_bytes};
  TRY(gpu_.kfd.call(AMDKFD_IOC_CREATE_QUEUE, request, "create a queue on the GPU"));
  id_ = request.queue_id;
  doorbell_ = TRY(gpu_.enlist(request.doorbell_offset, alarms().inactive));
  if (!cooperative || !card.has_barriers) return {};
  return gpu_.kfd.call(AMDKFD_IOC_ALLOC_QUEUE_GWS,
                       kfd_ioctl_alloc_queue_gws_args{.queue_id = request.queue_id, .num_gws = 1},
                       "give a queue the GPU's barrier across groups");
}

bool HardwareQueue::has_room(size_t packets) const {
  return record().write_index + packets - read_index() <= slots;
}

// Firmware may look at any time, so a packet's header comes last. The doorbell is not ordinary memory.
void HardwareQueue::write(std::span<const AqlSlot> packets) {
  uint64_t index = record().write_index;
  for (const AqlSlot& packet : packets) {
    AqlSlot& place = slot(index++);
    std::copy(packet.begin() + 1, packet.end(), place.begin() + 1);
    std::atomic_ref(place[0]).store(packet[0], std::memory_order_release);
  }
  std::atomic_ref(record().write_index).store(index, std::memory_order_release);
  _mm_sfence();
  std::atomic_ref(*doorbell_).store(index - 1, std::memory_order_release);
}

// The read index may lag behind the packet that asks.
Status HardwareQueue::provide_scratch(uint32_t wave_size) {
  for (uint64_t index = read_index(); index < record().write_index; ++index) {
    const auto packet = std::bit_cast<DispatchPacket>(slot(index));
    if (std::bit_cast<PacketHeader>(packet.header).type != PacketHeader::dispatch ||
        uint64_t{packet.private_bytes} * wave_size <= uint64_t{record().scratch.wave64_lane_bytes} * 64)
      continue;
    scratch_.reset();
    for (ScratchPlan plan(gpu_.card, packet, wave_size);;) {
      Result<Buffer::Owned> memory = gpu_.allocate_buffer(vram, plan.bytes(), {&gpu_.link, 1});
      if (!memory && record().type != AqlRing::cooperative && plan.shrink(gpu_.card)) continue;
      scratch_ = TRY(std::move(memory));
      record().scratch = plan.describe(gpu_.card, scratch_->address());
      if (plan.is_used_once) record().properties |= QueueRecord::scratch_once;
      return {};
    }
  }
  return fail(Errc::system, "the GPU asked for scratch that no packet needs");
}

Status HardwareQueue::attend() {
  const std::atomic_ref signal(alarms().inactive.value);
  const int64_t code = signal;
  const uint64_t exceptions = std::atomic_ref(alarms().exceptions);
  if (!code && !exceptions) return {};
  if (exceptions || code & ~(needs_scratch64 | needs_scratch32 | scratch_is_free))
    return stopped(code, exceptions);
  if (code == scratch_is_free) {
    scratch_.reset();
    record().scratch = ScratchPlan().describe(gpu_.card, 0);
    signal = 0;
    std::atomic_ref(record().properties) &= ~QueueRecord::scratch_once;
    return {};
  }
  TRY(provide_scratch(code & needs_scratch32 ? 32 : 64));
  signal = 0;
  return {};
}

}  // namespace tercel::rocm
