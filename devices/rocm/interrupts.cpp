#include "devices/rocm/interrupts.h"

#include "core/base/thread.h"
#include "core/queue/signal.h"
#include "devices/rocm/buffer.h"

namespace tercel::rocm {
namespace {

// ReadOnly says only that the access was a write.
std::string describe(const kfd_hsa_memory_exception_data& fault) {
  return fmt::format("the page at {:#x} is not {}", fault.va,
                     fault.failure.ReadOnly    ? "mapped on the GPU, or not writable"
                     : fault.failure.NoExecute ? "executable"
                                               : "mapped on the GPU");
}

}  // namespace

Result<Interrupts*> Interrupts::get() {
  const Kfd* kfd = TRY(Kfd::get());
  static const auto* const opened = new Result<Interrupts*>([&]() -> Result<Interrupts*> {
    static auto* const interrupts =
        new Interrupts(*kfd);  // kept if it fails too, since a thread may have started
    TRY(interrupts->open());
    return interrupts;
  }());
  return *opened;
}

// A signal event's id is also its slot in the page.
Result<uint32_t> Interrupts::create_event(uint32_t type, uint64_t page_handle) const {
  kfd_ioctl_create_event_args request{.event_page_offset = page_handle, .event_type = type, .auto_reset = 1};
  TRY(kfd_.call(AMDKFD_IOC_CREATE_EVENT, request, "create an event"));
  return request.event_id;
}

// The event resets itself. An interrupt that finds no waiter leaves it set, and any other comes before the
// listeners look, so one sleeper misses none.
Status Interrupts::open() {
  // The driver never lets go of it.
  const Buffer* page =
      TRY(Buffer::allocate(kfd_, kfd_.links().front(), gtt | coherent | uncached | executable,
                           event_page_bytes, kfd_.links()))
          .release();
  event_ = TRY(create_event(KFD_IOC_EVENT_SIGNAL, page->handle()));
  mailbox_ = page->address() + event_ * sizeof(uint64_t);
  // Before Linux 6.8 this event has no data, so only a wait for it alone can tell that it was raised.
  TRY(watch("tercel-reset", {{.event_id = TRY(create_event(KFD_IOC_EVENT_HW_EXCEPTION))}},
            [this](const kfd_event_data& data) {
              const uint32_t gpu_id = data.hw_exception_data.gpu_id;
              condemn(gpu_id, gpu_id ? "the GPU has been reset" : "one of the machine's GPUs has been reset");
            }));
  return watch("tercel-kfd", {{.event_id = TRY(create_event(KFD_IOC_EVENT_MEMORY))}, {.event_id = event_}},
               [this](const kfd_event_data& data) {
                 const kfd_hsa_memory_exception_data& fault = data.memory_exception_data;
                 if (fault.gpu_id) condemn(fault.gpu_id, describe(fault));
               });
}

// Each time that one of the events is raised, a thread gives `note` the data of the first, and spreads the
// news.
Status Interrupts::watch(const char* thread_name, const std::vector<kfd_event_data>& watched,
                         std::function<void(const kfd_event_data&)> note) {
  return start_thread(thread_name, [this, watched, note = std::move(note)] {
    for (std::vector events = watched;; events = watched) {
      kfd_ioctl_wait_events_args request{.events_ptr = reinterpret_cast<uint64_t>(events.data()),
                                         .num_events = static_cast<uint32_t>(events.size()),
                                         .timeout = wait_forever};
      if (!kfd_.call(AMDKFD_IOC_WAIT_EVENTS, request, "wait for interrupts")) return;
      note(events.front());
      spread();
    }
  });
}

void Interrupts::condemn(uint32_t gpu_id, std::string cause) {
  std::lock_guard lock(mutex_);
  faults_.emplace_back(gpu_id, std::move(cause));
}

void Interrupts::spread() {
  std::unique_lock lock(mutex_);
  const std::vector listeners = listeners_;
  lock.unlock();
  for (const auto& listener : listeners) listener();
  Signal::any_changed().notify();
}

void Interrupts::listen(std::function<void()> listener) {
  std::lock_guard lock(mutex_);
  listeners_.push_back(std::move(listener));
}

Status Interrupts::health(const Card& card) {
  std::lock_guard lock(mutex_);
  for (const auto& [gpu_id, cause] : faults_)
    if (!gpu_id || gpu_id == card.gpu_id)
      return fail(Errc::kernel_fault, "{}. The GPU can do no more work for this process", cause);
  return {};
}

}  // namespace tercel::rocm
