// The process's connection to the KFD, and its address space on each GPU.
#pragma once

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

 private:
  Kfd() = default;
  Status connect();
  Status acquire(const Card& card);
  Status control(unsigned long request, void* arguments, std::string_view action) const;

  Descriptor file_;
  uint32_t minor_ = 0;
  std::vector<Link> links_;
};

using Link = Kfd::Link;

}  // namespace tercel::rocm
