// A kernel that the driver has compiled, and its launches.
#pragma once

#include "core/command.h"
#include "core/device.h"
#include "devices/cuda/abi.h"
#include "devices/cuda/gpu.h"

namespace tercel::cuda {

Variant choose_variant(const Kernel& kernel, const Geometry& geometry, Bytes kernarg);

class Code final : public DeviceCode {
 public:
  static Result<Ref<DeviceCode>> load(Gpu& gpu, Bytes generated);
  Code(Gpu& gpu, CUmodule module, KernelCode code) : gpu_(gpu), module_(module), code_(std::move(code)) {
    posts_host_calls = code_.posts_host_calls;
  }
  ~Code() override;

  static const Code& of(const Dispatch& dispatch) { return static_cast<const Code&>(*dispatch.code); }

  bool may_trap() const { return code_.may_trap; }

  // Within a scope. `trap_record` is needed if the kernel may trap.
  Status launch(const Dispatch& dispatch, CUstream stream, Mailbox* trap_record) const;

  // For each multiprocessor.
  Result<uint32_t> resident_groups(uint32_t group_size, uint32_t group_bytes) const;

 private:
  Status prepare();

  Gpu& gpu_;
  CUmodule module_;
  CUfunction function_ = nullptr;
  const KernelCode code_;
};

}  // namespace tercel::cuda
