// The process's connection to the KFD: its GPUs' address spaces, and their interrupts.
#pragma once

#include <functional>
#include <mutex>

#include "devices/rocm/firmware.h"
#include "devices/rocm/topology.h"

struct amdgpu_device;

namespace tercel::rocm {

// Thread-safe, and lives as long as the process.
class Kfd : Pinned {
 public:
  // The process's address space on one GPU.
  struct Link {
    const Card& card;
    amdgpu_device* drm = nullptr;
    int render_file = -1;
    uint64_t group_aperture = 0, private_aperture = 0;
  };

  // The first call connects.
  static Result<Kfd*> get();

  // Repeats an ioctl that is interrupted. `action` completes "cannot ...", and ENOMEM is Errc::out_of_memory.
  template <class Arguments>
  Status call(unsigned long request, Arguments&& arguments, std::string_view action) const {
    return control(request, &arguments, action);
  }

  const Descriptor& file() const { return file_; }
  uint32_t minor_version() const { return minor_; }
  std::span<const Link> links() const { return links_; }  // in the order of cards()
  const Link& link_to(const Card& card) const { return links_[&card - cards()->data()]; }

  // All signals raise one event, so there is no limit on them. At each interrupt or reset, a thread calls the
  // listeners and then notifies Signal::any_changed().
  void attach_interrupt(SignalRecord& signal) const {
    signal.mailbox = mailbox_;
    signal.event = event_;
  }
  uint32_t event() const { return event_; }
  void listen(std::function<void()> listener);

  // After a memory fault or a reset, the driver runs none of the process's queues on that GPU.
  Status health(const Card& card);

 private:
  Kfd() = default;
  Status connect();
  Status acquire(const Card& card);
  Status take_interrupts();
  Status control(unsigned long request, void* arguments, std::string_view action) const;
  Result<uint32_t> create_event(uint32_t type, uint64_t page_handle = 0) const;
  Status watch(const char* thread_name, const std::vector<kfd_event_data>& watched,
               std::function<void(const kfd_event_data&)> note);
  void condemn(uint32_t gpu_id, std::string cause);
  void spread();

  Descriptor file_;
  uint32_t minor_ = 0;
  std::vector<Link> links_;
  uint64_t mailbox_ = 0;
  uint32_t event_ = 0;

  std::mutex mutex_;
  std::vector<std::function<void()>> listeners_;
  std::vector<std::pair<uint32_t, std::string>> faults_;  // by gpu_id, where 0 is every GPU
};

using Link = Kfd::Link;

}  // namespace tercel::rocm
