#include "devices/cuda/code.h"

#include <algorithm>
#include <cstring>

#include "core/base/serialize.h"
#include "core/formats/kernel_descriptor.h"
#include "core/program/arguments.h"
#include "core/program/launch.h"
#include "devices/cuda/waiters.h"

namespace tercel::cuda {
namespace {

constexpr Dim3<uint64_t> max_grid{INT32_MAX, UINT16_MAX, UINT16_MAX};
constexpr uint64_t max_block_depth = 64;
constexpr size_t max_parameter_bytes = 32764;

// A thread of a block this small may have all the registers that it can name.
constexpr uint64_t small_group = 256;

// For each lane, besides the kernel's own frame. The driver reserves it for every thread that can be
// resident.
constexpr size_t recursion_bytes = 8 << 10;

// For the generator and the driver together, by the size of the PTX.
constexpr uint64_t compile_ns = 100'000'000, compile_ns_per_byte = 5'000;

// Most kernels that may wait, such as those with an assert, end soon. A spare context is slow to make.
constexpr std::chrono::milliseconds patience_for_waiters{100};

// Machine code may use all of the last block of group memory that it is given. Accesses that miss go to the
// first.
uint32_t in_whole_blocks(uint32_t group_bytes) {
  return align_up(std::max(group_bytes, 1U), group_memory_block_bytes);
}

}  // namespace

Variant choose_variant(const Kernel& kernel, const Geometry& geometry, Bytes kernarg) {
  const auto& [x, y, z] = geometry.group;
  bool regular = z <= max_block_depth;
  for (int d = 0; d < 3; ++d)
    regular &=
        geometry.grid[d] % geometry.group[d] == 0 && geometry.grid[d] / geometry.group[d] <= max_grid[d];
  return {.max_items = static_cast<uint32_t>(std::bit_ceil(std::max(x * y * z, small_group))),
          .pointer_alignment = pointer_alignment(kernel, kernarg),
          .regular = regular,
          .single_row = y == 1 && z == 1,
          .full_waves = regular && x * y * z % kernel.info().wave_size == 0,
          .arguments_apart = has_arguments_apart(kernel, kernarg)};
}

Variant general_variant(const KernelInfo& kernel) {
  return {.max_items = std::bit_ceil(std::max<uint32_t>(kernel.max_group_size, small_group)),
          .pointer_alignment = 1};
}

Result<Ref<DeviceCode>> Code::load(Gpu& gpu, Relay& relay, Bytes generated) {
  auto code = std::make_shared<Code>(gpu, relay, from_bytes<KernelCode>(generated));
  code->optimize_ns = compile_ns + compile_ns_per_byte * generated.size();
  Gpu::Scope scope = TRY(gpu.enter());
  TRY(code->make_resident({}));
  return code;
}

// Into the current context. The driver keeps what it compiles in a cache of its own.
Result<CUfunction> Code::load_here(CUmodule& module) const {
  std::array<char, 1024> log{};
  constexpr JitOption options[] = {JitOption::error_log, JitOption::error_log_bytes};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  if (Status loaded = driver().load_module(&module, code_.ptx.c_str(), std::size(options), options, values);
      !loaded) {
    if (loaded.error().kind == Errc::kernel_fault) return Failure(gpu_.first_fault(loaded.error()));
    return fail(loaded.error().kind, "cannot load {}: {}. {}", demangled(code_.entry), loaded.error().message,
                log.data());
  }
  CUfunction function = nullptr;
  TRY(driver().get_function(&function, module, code_.entry.c_str()));
  int shared_bytes = 0, frame_bytes = 0;
  TRY(driver().device_attribute(&shared_bytes, Attribute::shared_bytes_per_block, gpu_.device));
  TRY(driver().set_function_attribute(function, FunctionAttribute::max_dynamic_shared_bytes, shared_bytes));

  // The driver also waits for all work to make the stacks larger, so that is not left to the launch.
  TRY(driver().function_attribute(&frame_bytes, FunctionAttribute::local_bytes, function));
  const size_t needed = frame_bytes + (code_.recurses ? recursion_bytes * code_.layout.lanes : 0);
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  size_t stack_bytes = 0;
  TRY(driver().get_limit(&stack_bytes, Limit::stack_bytes));
  if (needed > stack_bytes) TRY(driver().set_limit(Limit::stack_bytes, needed));
  return function;
}

// It is no failure if kernels that may wait are still in flight.
Status Code::make_resident(std::chrono::milliseconds patience) {
  if (is_resident()) return {};
  Status outcome;
  waiters().run_without(patience, [&] {
    std::lock_guard lock(mutex_);
    if (is_resident()) return;
    if (module_) driver().unload_module.raw(std::exchange(module_, nullptr));
    if (const Result<CUfunction> function = load_here(module_))
      resident_ = *function;
    else
      outcome = Failure(function.error());
  });
  return outcome;
}

Status Code::use_aside(const std::function<Status(CUfunction)>& use) {
  has_run_aside_ = true;
  return gpu_.in_spare_context([&] {
    CUmodule module = nullptr;
    const Result<CUfunction> function = load_here(module);
    Status outcome = function ? use(*function) : Failure(function.error());
    if (outcome) outcome = driver().synchronize_context();
    if (module) driver().unload_module.raw(module);
    return outcome;
  });
}

Code::~Code() {
  if (module_) gpu_.release_later(0, [module = module_] { driver().unload_module.raw(module); });
}

void Code::Holds::release() {
  if (relay_launches) relay->end_launches(std::exchange(relay_launches, 0));
  if (waiters) cuda::waiters().remove(std::exchange(waiters, 0));
}

Status Code::launch(const Dispatch& dispatch, CUstream stream, Mailbox* trap_record, Holds& holds) {
  static std::atomic<uint64_t> launches = 0;
  LaunchHeader header{.packet = dispatch.packet,
                      .image = dispatch.kernel->program().image(),
                      .trap_record = reinterpret_cast<uint64_t*>(trap_record),
                      .serial = ++launches};
  if (code_.uses_relay || code_.polls) {
    header.desk = TRY(relay_.prepare_desk());
    holds.relay = &relay_;
  }
  if (code_.uses_relay) {
    TRY(relay_.begin_launch());
    ++holds.relay_launches;
  }
  TRY(make_resident(has_run_aside_ ? std::chrono::milliseconds() : patience_for_waiters));
  if (!is_resident())
    return use_aside([&](CUfunction function) { return issue(function, dispatch, header, nullptr); });
  if (code_.polls) {
    waiters().add();
    ++holds.waiters;
  }
  return issue(resident_, dispatch, header, stream);
}

Status Code::issue(CUfunction function, const Dispatch& dispatch, LaunchHeader header,
                   CUstream stream) const {
  const DispatchPacket& packet = dispatch.packet;
  // The driver has refused any kernel whose parameter is larger.
  std::array<std::byte, max_parameter_bytes> parameter;
  std::ranges::copy(dispatch.kernarg, parameter.begin() + sizeof header);
  void* address = parameter.data();

  Dim3<uint32_t> block{packet.group[0], packet.group[1], packet.group[2]};
  if (!code_.layout.same_shape) block = {code_.layout.threads_for(block[0] * block[1] * block[2]), 1, 1};
  uint32_t shared_bytes = in_whole_blocks(std::max(packet.group_bytes, dispatch.kernel->info().group_bytes)) +
                          code_.extra_group_bytes;
  const Dim3<uint64_t> groups = packet.groups();

  auto launch_from = [&](Dim3<uint64_t> first) {
    std::ranges::copy(first, header.first_group.begin());
    std::memcpy(address, &header, sizeof header);
    auto count = [&](int d) { return std::min(groups[d] - first[d], max_grid[d]); };
    auto call = [&](const auto& launch, auto... more) {
      return launch(function, count(0), count(1), count(2), block[0], block[1], block[2], shared_bytes,
                    stream, &address, more...);
    };
    return dispatch.cooperative ? call(driver().launch_cooperative) : call(driver().launch, nullptr);
  };
  for (uint64_t z = 0; z < groups[2]; z += max_grid[2])
    for (uint64_t y = 0; y < groups[1]; y += max_grid[1])
      for (uint64_t x = 0; x < groups[0]; x += max_grid[0]) TRY(launch_from({x, y, z}));
  return {};
}

Result<uint32_t> Code::resident_groups(uint32_t group_size, uint32_t group_bytes) {
  Gpu::Scope scope = TRY(gpu_.enter());
  int count = 0;
  auto ask = [&](CUfunction function) {
    return driver().resident_blocks(&count, function, code_.layout.threads_for(group_size),
                                    in_whole_blocks(group_bytes) + code_.extra_group_bytes);
  };
  TRY(make_resident(has_run_aside_ ? std::chrono::milliseconds() : patience_for_waiters));
  TRY(is_resident() ? ask(resident_) : use_aside(ask));
  return count;
}

}  // namespace tercel::cuda
