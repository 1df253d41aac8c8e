#include "devices/rocm/kfd.h"

#include <amdgpu.h>
#include <sys/ioctl.h>

#include "core/base/fork.h"

namespace tercel::rocm {

Result<Kfd*> Kfd::get() {
  TRY(check_not_forked());
  static const auto* const connected = new Result<Kfd*>([]() -> Result<Kfd*> {
    bind_to_process();
    static Kfd* const kfd = new Kfd;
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
  return {};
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

}  // namespace tercel::rocm
