#include "devices/cuda/code.h"

#include <algorithm>
#include <cstring>

#include "core/launch.h"
#include "core/serialize.h"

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

uint32_t pointer_alignment(const KernelInfo& kernel, Bytes kernarg) {
  uint32_t low_bits = 0;
  for (const ArgumentInfo& argument : kernel.arguments)
    if (argument.kind == "global_buffer" && argument.offset < kernarg.size())
      low_bits |= std::to_integer<uint32_t>(kernarg[argument.offset]);
  return low_bits % 16 == 0 ? 16 : low_bits % 4 == 0 ? 4 : 1;
}

}  // namespace

Variant choose_variant(const Kernel& kernel, const Geometry& geometry, Bytes kernarg) {
  const auto& [x, y, z] = geometry.group;
  bool regular = z <= max_block_depth;
  for (int d = 0; d < 3; ++d)
    regular &=
        geometry.grid[d] % geometry.group[d] == 0 && geometry.grid[d] / geometry.group[d] <= max_grid[d];
  return {.max_items = static_cast<uint32_t>(std::bit_ceil(std::max(x * y * z, small_group))),
          // Bitcode states the alignment of each access.
          .pointer_alignment = kernel.program().info().lifted ? pointer_alignment(kernel.info(), kernarg) : 1,
          .regular = regular,
          .single_row = y == 1 && z == 1,
          .full_waves = regular && x * y * z % kernel.info().wave_size == 0};
}

// The driver keeps what it compiles in a cache of its own.
Result<Ref<DeviceCode>> Code::load(Gpu& gpu, Bytes generated) {
  auto code = from_bytes<KernelCode>(generated);
  Gpu::Scope scope = TRY(gpu.enter());
  std::array<char, 1024> log{};
  constexpr JitOption options[] = {JitOption::error_log, JitOption::error_log_bytes};
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  if (Status loaded = driver().load_module(&module, std::exchange(code.ptx, {}).c_str(), std::size(options),
                                           options, values);
      !loaded) {
    if (loaded.error().kind == Errc::kernel_fault) return Failure(gpu.first_fault(loaded.error()));
    return fail(loaded.error().kind, "cannot load {}: {}. {}", demangled(code.entry), loaded.error().message,
                log.data());
  }
  auto loaded = std::make_shared<Code>(gpu, module, std::move(code));
  TRY(loaded->prepare());
  return loaded;
}

Status Code::prepare() {
  TRY(driver().get_function(&function_, module_, code_.entry.c_str()));
  int shared_bytes = 0, frame_bytes = 0;
  TRY(driver().device_attribute(&shared_bytes, Attribute::shared_bytes_per_block, gpu_.device));
  TRY(driver().set_function_attribute(function_, FunctionAttribute::max_dynamic_shared_bytes, shared_bytes));
  if (!code_.recurses) return {};

  static std::mutex mutex;
  std::lock_guard lock(mutex);
  size_t stack_bytes = 0;
  TRY(driver().get_limit(&stack_bytes, Limit::stack_bytes));
  TRY(driver().function_attribute(&frame_bytes, FunctionAttribute::local_bytes, function_));
  size_t needed = frame_bytes + recursion_bytes * code_.layout.lanes;
  return needed > stack_bytes ? driver().set_limit(Limit::stack_bytes, needed) : Status();
}

Code::~Code() {
  gpu_.release_later(0, [module = module_] { driver().unload_module.raw(module); });
}

Status Code::launch(const Dispatch& dispatch, CUstream stream, Mailbox* trap_record) const {
  static std::atomic<uint64_t> launches = 0;
  const DispatchPacket& packet = dispatch.packet;
  LaunchHeader header{.packet = packet,
                      .image = dispatch.kernel->program().image(),
                      .trap_record = reinterpret_cast<uint64_t*>(trap_record),
                      .serial = ++launches};
  // The driver has refused any kernel whose parameter is larger.
  std::array<std::byte, max_parameter_bytes> parameter;
  std::ranges::copy(dispatch.kernarg, parameter.begin() + sizeof header);
  void* address = parameter.data();

  Dim3<uint32_t> block{packet.group[0], packet.group[1], packet.group[2]};
  if (!code_.layout.same_shape) block = {code_.layout.threads_for(block[0] * block[1] * block[2]), 1, 1};
  uint32_t shared_bytes =
      std::max(packet.group_bytes, dispatch.kernel->info().group_bytes) + code_.extra_group_bytes;
  const Dim3<uint64_t> groups = packet.groups();

  auto launch_from = [&](Dim3<uint64_t> first) {
    std::ranges::copy(first, header.first_group.begin());
    std::memcpy(address, &header, sizeof header);
    auto count = [&](int d) { return std::min(groups[d] - first[d], max_grid[d]); };
    auto call = [&](const auto& launch, auto... more) {
      return launch(function_, count(0), count(1), count(2), block[0], block[1], block[2], shared_bytes,
                    stream, &address, more...);
    };
    return dispatch.cooperative ? call(driver().launch_cooperative) : call(driver().launch, nullptr);
  };
  for (uint64_t z = 0; z < groups[2]; z += max_grid[2])
    for (uint64_t y = 0; y < groups[1]; y += max_grid[1])
      for (uint64_t x = 0; x < groups[0]; x += max_grid[0]) TRY(launch_from({x, y, z}));
  return {};
}

Result<uint32_t> Code::resident_groups(uint32_t group_size, uint32_t group_bytes) const {
  Gpu::Scope scope = TRY(gpu_.enter());
  int count = 0;
  TRY(driver().resident_blocks(&count, function_, code_.layout.threads_for(group_size),
                               group_bytes + code_.extra_group_bytes));
  return count;
}

}  // namespace tercel::cuda
