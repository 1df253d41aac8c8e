// A kernel that the driver has compiled, and its launches.
#pragma once

#include "core/device.h"
#include "core/queue/command.h"
#include "devices/cuda/abi.h"
#include "devices/cuda/relay.h"

namespace tercel::cuda {

Variant choose_variant(const Kernel& kernel, const Geometry& geometry, Bytes kernarg);

// The one that holds for all launches.
Variant general_variant(const KernelInfo& kernel);

// The driver is given the code as soon as that cannot hang; see waiters.h. Until then the code is not
// resident, and each use loads it into a spare context. Thread-safe.
class Code final : public DeviceCode {
 public:
  static Result<Ref<DeviceCode>> load(Gpu& gpu, Relay& relay, Bytes generated);
  Code(Gpu& gpu, Relay& relay, KernelCode code) : gpu_(gpu), relay_(relay), code_(std::move(code)) {
    posts_host_calls = code_.posts_host_calls;
    polls = code_.polls;
  }
  ~Code() override;

  static Code& of(const Dispatch& dispatch) { return static_cast<Code&>(*dispatch.code); }

  bool may_trap() const { return code_.may_trap; }
  bool is_resident() const { return resident_ != nullptr; }

  // What a launch holds until it is over.
  struct Holds : tercel::Pinned {
    ~Holds() { release(); }
    void release();

    Relay* relay = nullptr;
    size_t relay_launches = 0, waiters = 0;
  };

  // Within a scope. `trap_record` is needed if the kernel may trap. Unless the code is resident, the stream
  // must be idle, and the call may last as long as the kernel.
  Status launch(const Dispatch& dispatch, CUstream stream, Mailbox* trap_record, Holds& holds);

  // For each multiprocessor.
  Result<uint32_t> resident_groups(uint32_t group_size, uint32_t group_bytes);

 private:
  Result<CUfunction> load_here(CUmodule& module) const;
  Status make_resident(std::chrono::milliseconds patience);
  Status use_aside(const std::function<Status(CUfunction)>& use);
  Status issue(CUfunction function, const Dispatch& dispatch, LaunchHeader header, CUstream stream) const;

  Gpu& gpu_;
  Relay& relay_;
  const KernelCode code_;
  std::mutex mutex_;  // held while the code becomes resident
  CUmodule module_ = nullptr;
  std::atomic<CUfunction> resident_ = nullptr;
  std::atomic<bool> has_run_aside_ = false;
};

}  // namespace tercel::cuda
