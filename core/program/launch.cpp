#include "core/program/launch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "core/queue/queue.h"
#include "core/services/hostcall_buffer.h"
#include "core/services/kernel_heap.h"
#include "core/services/printf.h"

namespace tercel {
namespace {

std::string text(const auto& dimensions) { return fmt::format("{}", fmt::join(dimensions, "x")); }

Status check_geometry(const Kernel& kernel, const Geometry& geometry) {
  const KernelInfo& info = kernel.info();
  auto refuse = [&](const std::string& why) {
    return fail(Errc::invalid_geometry, "cannot launch {}: {}", kernel.display_name(), why);
  };
  if (geometry.dimensions < 1 || geometry.dimensions > 3)
    return refuse(fmt::format("the grid has {} dimensions, not 1 to 3", geometry.dimensions));

  uint64_t limit = kernel.max_group_size();
  uint64_t items = 1, total = 1;
  for (int d = 0; d < 3; ++d) {
    if (!geometry.grid[d] || !geometry.group[d])
      return refuse(
          fmt::format("a grid of {} in groups of {} is empty", text(geometry.grid), text(geometry.group)));
    if (geometry.grid[d] > UINT32_MAX || __builtin_mul_overflow(total, geometry.grid[d], &total))
      return refuse(fmt::format("a grid of {} work-items is past the limit of {} a dimension and 2^64 in all",
                                text(geometry.grid), UINT32_MAX));
    items *= std::min(geometry.group[d], limit + 1);
  }
  if (items > limit)
    return refuse(
        fmt::format("a group of {} is past the limit of {} work-items", text(geometry.group), limit));
  if (info.required_group[0] && !std::ranges::equal(info.required_group, geometry.group))
    return refuse(
        fmt::format("it requires groups of {}, not {}", text(info.required_group), text(geometry.group)));
  return {};
}

Status check_memory(const Kernel& kernel, uint64_t dynamic_group_bytes) {
  const DeviceInfo& device = kernel.program().device().info();
  uint64_t fixed = kernel.info().group_bytes;
  if (dynamic_group_bytes > device.group_memory_bytes ||
      fixed + dynamic_group_bytes > device.group_memory_bytes)
    return fail(Errc::out_of_resources,
                "cannot launch {}: {} static and {} dynamic bytes of group memory are past the limit of {}",
                kernel.display_name(), fixed, dynamic_group_bytes, device.group_memory_bytes);
  if (kernel.info().private_bytes > device.private_memory_bytes)
    return fail(Errc::out_of_resources,
                "cannot launch {}: {} bytes of private memory are past the limit of {}",
                kernel.display_name(), kernel.info().private_bytes, device.private_memory_bytes);
  return {};
}

Result<Dispatch> checked_dispatch(const Ref<Kernel>& kernel, const Geometry& geometry, Bytes kernarg,
                                  uint64_t dynamic_group_bytes) {
  TRY(check_geometry(*kernel, geometry));
  TRY(check_memory(*kernel, dynamic_group_bytes));
  auto [code, promotion] = TRY(kernel->code_for(geometry, kernarg));
  return Dispatch{.kernel = kernel, .code = std::move(code), .promotion = std::move(promotion)};
}

// The value of a hidden argument. Those that ask for what no device needs are 0.
Result<uint64_t> hidden_value(std::string_view kind, const Geometry& geometry, Dispatch& dispatch) {
  kind.remove_prefix(std::string_view("hidden_").size());
  if (kind.ends_with("_x") || kind.ends_with("_y") || kind.ends_with("_z")) {
    int d = kind.back() - 'x';
    kind.remove_suffix(2);
    if (kind == "block_count") return geometry.grid[d] / geometry.group[d];
    if (kind == "group_size") return geometry.group[d];
    if (kind == "remainder") return geometry.grid[d] % geometry.group[d];
    if (kind == "global_offset") return geometry.offset[d];
  }
  if (kind == "grid_dims") return geometry.dimensions;
  if (kind == "dynamic_lds_size") return dispatch.packet.group_bytes - dispatch.kernel->info().group_bytes;
  if (kind == "printf_buffer") {
    dispatch.printf_buffer =
        TRY(PrintfBuffer::create(dispatch.kernel->program().device(), dispatch.kernel->info()));
    return reinterpret_cast<uint64_t>(dispatch.printf_buffer->address());
  }
  if (kind == "heap_v1")
    return reinterpret_cast<uint64_t>(TRY(kernel_heap(dispatch.kernel->program().device())));
  if (kind == "hostcall_buffer" && dispatch.code->posts_host_calls) {
    dispatch.hostcall_buffer = TRY(HostcallBuffer::get(dispatch.kernel->program().device()));
    return reinterpret_cast<uint64_t>(dispatch.hostcall_buffer->address());
  }
  return 0;
}

// Programs may allocate only as much of the segment as their kernel reads.
Result<Blob> read_kernarg(const Kernel& kernel, const DispatchPacket& packet) {
  Blob bytes(kernel.info().kernarg_bytes);
  if (!packet.kernarg && kernel.info().arguments.empty()) return bytes;
  if (!packet.kernarg)
    return fail(Errc::kernel_fault, "kernel {} failed: its arguments are at address 0",
                kernel.display_name());
  Range source = TRY(address_space().find_or_host(packet.kernarg, 0));
  const Allocation* whole = source.allocation.get();
  source.size = std::min<size_t>(bytes.size(), whole ? whole->base + whole->size - source.data : SIZE_MAX);
  if (whole && !source.sole_owner())
    std::copy_n(source.data, source.size, bytes.begin());
  else
    TRY(TRY(kernel.program().device().create_queue())
            ->run(batch_of(Copy::linear(Range::host(bytes.data(), source.size), source))));
  return bytes;
}

Status run_each(Program& program, std::span<const std::string> kernels) {
  if (kernels.empty()) return {};
  Batch batch;
  for (const std::string& name : kernels)
    batch.emplace_back(TRY(make_dispatch(TRY(program.kernel(name)), {}, {}, 0)));
  return TRY(program.device().create_queue())->run(std::move(batch));
}

}  // namespace

Result<Dispatch> make_dispatch(const Ref<Kernel>& kernel, const Geometry& geometry, Bytes arguments,
                               uint64_t dynamic_group_bytes) {
  const KernelInfo& info = kernel->info();
  Dispatch dispatch = TRY(checked_dispatch(kernel, geometry, arguments, dynamic_group_bytes));

  DispatchPacket& packet = dispatch.packet;
  packet.setup = geometry.dimensions;
  std::ranges::copy(geometry.group, packet.group.begin());
  std::ranges::copy(geometry.grid, packet.grid.begin());
  packet.private_bytes = info.private_bytes;
  packet.group_bytes = info.group_bytes + dynamic_group_bytes;
  packet.kernel_descriptor = kernel->descriptor();

  dispatch.kernarg.resize(info.kernarg_bytes);
  std::copy_n(arguments.begin(), std::min(arguments.size(), dispatch.kernarg.size()),
              dispatch.kernarg.begin());
  for (const ArgumentInfo& hidden : info.hidden_arguments) {
    uint64_t value = TRY(hidden_value(hidden.kind, geometry, dispatch));
    std::memcpy(&dispatch.kernarg[hidden.offset], &value, std::min<size_t>(hidden.size, sizeof value));
  }
  return dispatch;
}

Geometry geometry_of(const DispatchPacket& packet) {
  Geometry geometry{.dimensions = packet.setup & 3U};
  std::copy_n(packet.grid.begin(), geometry.dimensions, geometry.grid.begin());
  std::copy_n(packet.group.begin(), geometry.dimensions, geometry.group.begin());
  return geometry;
}

Result<Dispatch> make_dispatch(const DispatchPacket& packet) {
  Ref<Kernel> kernel = TRY(Kernel::from_descriptor(packet.kernel_descriptor));
  const Geometry geometry = geometry_of(packet);

  uint32_t fixed = kernel->info().group_bytes;
  Blob kernarg =
      kernel->program().device().info().shares_host_memory ? Blob() : TRY(read_kernarg(*kernel, packet));
  Dispatch dispatch =
      TRY(checked_dispatch(kernel, geometry, kernarg, std::max(packet.group_bytes, fixed) - fixed));
  dispatch.kernarg = std::move(kernarg);
  // Programs leave anything in the dimensions that they do not use.
  dispatch.packet = packet;
  dispatch.packet.grid_barrier = nullptr;
  std::ranges::copy(geometry.group, dispatch.packet.group.begin());
  std::ranges::copy(geometry.grid, dispatch.packet.grid.begin());
  return dispatch;
}

Status run_constructors(Program& program) { return run_each(program, program.info().init_kernels); }
Status run_destructors(Program& program) { return run_each(program, program.info().fini_kernels); }

}  // namespace tercel
