#include "devices/rocm/kfd.h"

#include <amdgpu.h>
#include <sys/ioctl.h>

#include <atomic>

#include "core/base/fork.h"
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

Result<Kfd*> Kfd::get() {
  TRY(check_not_forked());
  static const auto* const connected = new Result<Kfd*>([]() -> Result<Kfd*> {
    bind_to_process();
    static Kfd* const kfd = new Kfd;  // kept if it fails too, since a thread may have started
    TRY(kfd->connect());
    return kfd;
  }());
  return *connected;
}

Status Kfd::control(unsigned long request, void* arguments, std::string_view action) const {
  TRY(check_not_forked());
  while (ioctl(file_.number(), request, arguments))
    if (const int cause = errno; cause != EINTR && cause != EAGAIN)
      return fail(cause == ENOMEM ? Errc::out_of_memory : Errc::system, "cannot {}: {}", action,
                  std::generic_category().message(cause));
  return {};
}

Status Kfd::connect() {
  file_ = TRY(open_kfd());
  kfd_ioctl_get_version_args version{};
  TRY(call(AMDKFD_IOC_GET_VERSION, version, "read the KFD's version"));
  if (version.major_version != 1)
    return fail(Errc::no_device, "the KFD has version {}, and Tercel knows 1", version.major_version);
  minor_ = version.minor_version;
  for (const Card& card : *cards()) TRY(acquire(card));
  // It asks for queues' errors in their context-save areas. A debugger or another runtime may have been
  // first.
  if (minor_ >= since_runtime_enable)
    std::ignore = call(runtime_request, RuntimeArguments{.mode = 1}, "enable the runtime");
  // Code that is built for either mode runs with page faults not retried.
  std::ignore = call(AMDKFD_IOC_SET_XNACK_MODE, kfd_ioctl_set_xnack_mode_args{0}, "turn XNACK off");
  return take_interrupts();
}

// libdrm has one file for each GPU in a process, and its address space must be the one that the KFD gets.
Status Kfd::acquire(const Card& card) {
  Link& link = links_.emplace_back(card);
  uint32_t major = 0, minor = 0;
  if (amdgpu_device_initialize(TRY(open_render_node(card)).number(), &major, &minor, &link.drm))
    return fail(Errc::no_device, "libdrm cannot use renderD{}", card.render_minor);
  link.render_file = amdgpu_device_get_fd(link.drm);
  TRY(call(AMDKFD_IOC_ACQUIRE_VM,
           kfd_ioctl_acquire_vm_args{static_cast<uint32_t>(link.render_file), card.gpu_id},
           "acquire the GPU, which AMD's own runtime must not have in the same process"));

  kfd_ioctl_get_process_apertures_new_args request{};
  TRY(call(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW, request, "count the GPUs' apertures"));
  std::vector<kfd_process_device_apertures> all(request.num_of_nodes);
  request.kfd_process_device_apertures_ptr = reinterpret_cast<uint64_t>(all.data());
  TRY(call(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW, request, "read the GPUs' apertures"));
  for (const kfd_process_device_apertures& apertures : all)
    if (apertures.gpu_id == card.gpu_id) {
      link.group_aperture = apertures.lds_base;
      link.private_aperture = apertures.scratch_base;
    }
  // This is also what lets kernels use addresses that are not aligned.
  return call(AMDKFD_IOC_SET_MEMORY_POLICY,
              kfd_ioctl_set_memory_policy_args{.gpu_id = card.gpu_id,
                                               .default_policy = KFD_IOC_CACHE_POLICY_NONCOHERENT,
                                               .alternate_policy = KFD_IOC_CACHE_POLICY_COHERENT},
              "set the GPU's memory policy");
}

// A signal event's id is also its slot in the page.
Result<uint32_t> Kfd::create_event(uint32_t type, uint64_t page_handle) const {
  kfd_ioctl_create_event_args request{.event_page_offset = page_handle, .event_type = type, .auto_reset = 1};
  TRY(call(AMDKFD_IOC_CREATE_EVENT, request, "create an event"));
  return request.event_id;
}

// The event resets itself. An interrupt that finds no waiter leaves it set, and any other comes before the
// listeners look, so one sleeper misses none.
Status Kfd::take_interrupts() {
  // The driver never lets go of it.
  const Buffer* page = TRY(Buffer::allocate(*this, links_.front(), gtt | coherent | uncached | executable,
                                            event_page_bytes, links_))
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
Status Kfd::watch(const char* thread_name, const std::vector<kfd_event_data>& watched,
                  std::function<void(const kfd_event_data&)> note) {
  return start_thread(thread_name, [this, watched, note = std::move(note)] {
    for (std::vector events = watched;; events = watched) {
      kfd_ioctl_wait_events_args request{.events_ptr = reinterpret_cast<uint64_t>(events.data()),
                                         .num_events = static_cast<uint32_t>(events.size()),
                                         .timeout = wait_forever};
      if (!call(AMDKFD_IOC_WAIT_EVENTS, request, "wait for interrupts")) return;
      note(events.front());
      spread();
    }
  });
}

void Kfd::condemn(uint32_t gpu_id, std::string cause) {
  std::lock_guard lock(mutex_);
  faults_.emplace_back(gpu_id, std::move(cause));
}

void Kfd::spread() {
  std::unique_lock lock(mutex_);
  const std::vector listeners = listeners_;
  lock.unlock();
  for (const auto& listener : listeners) listener();
  Signal::any_changed().notify();
}

void Kfd::listen(std::function<void()> listener) {
  std::lock_guard lock(mutex_);
  listeners_.push_back(std::move(listener));
}

Status Kfd::health(const Card& card) {
  std::lock_guard lock(mutex_);
  for (const auto& [gpu_id, cause] : faults_)
    if (!gpu_id || gpu_id == card.gpu_id)
      return fail(Errc::kernel_fault, "{}. The GPU can do no more work for this process", cause);
  return {};
}

}  // namespace tercel::rocm
