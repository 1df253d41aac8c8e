// Kernel launches: the NDRange's rules, and the choice of a work-group size.
#include "core/program/launch.h"

#include <fmt/ranges.h>

#include <bit>
#include <numeric>

#include "api/cl/program/kernel.h"
#include "api/cl/queue/submission.h"
#include "core/services/kernel_failure.h"

namespace tercel::cl {
namespace {

// The largest that a dispatch packet holds.
constexpr uint64_t max_global_size = UINT32_MAX;

struct NDRange {
  cl_uint dimensions;
  const size_t *offset, *global, *local;
};

// The largest multiple of `step` up to `limit` that divides `number`, or 0.
uint32_t largest_divisor(uint32_t number, uint32_t limit, uint32_t step) {
  uint32_t divisor = std::min(number, limit) / step * step;
  while (divisor && number % divisor) divisor -= step;
  return divisor;
}

// OpenCL C 2.0 and later allow a partial last group. A code object before version 5 does not say.
bool allows_partial_groups(const tercel::Kernel& kernel) {
  return !kernel.info().uniform_groups && kernel.program().info().code_object_version >= 5;
}

// Large groups, yet enough of them for all compute units. A row is a multiple of a wave, or of as large a
// part of one as divides the grid, so that neighbouring lanes touch neighbouring addresses.
Dim3<uint64_t> choose_group(const Dim3<uint64_t>& grid, const tercel::Kernel& kernel) {
  uint64_t wave = kernel.info().wave_size, units = kernel.program().device().info().compute_units;
  uint64_t items = std::min(grid[0] * grid[1], max_global_size) * grid[2];
  uint64_t room = std::min<uint64_t>(std::clamp(items / units, wave, Device::preferred_group_size),
                                     kernel.max_group_size());
  uint64_t x = largest_divisor(grid[0], room, std::gcd(grid[0], std::min(wave, std::bit_floor(room))));
  if (x < wave && grid[0] > room && allows_partial_groups(kernel)) x = std::bit_floor(room);
  uint64_t y = largest_divisor(grid[1], room / x, 1);
  return {x, y, largest_divisor(grid[2], room / (x * y), 1)};
}

Status check_group(const Geometry& geometry, const tercel::Kernel& kernel) {
  const KernelInfo& info = kernel.info();
  auto text = [&](const auto& sizes) { return fmt::to_string(fmt::join(sizes, " x ")); };
  if (info.required_group[0] && !std::ranges::equal(geometry.group, info.required_group))
    return refuse(CL_INVALID_WORK_GROUP_SIZE, "'{}' requires work-groups of {}, not {}", info.name,
                  text(info.required_group), text(geometry.group));
  uint64_t size = 1, limit = kernel.max_group_size();
  for (size_t i = 0; i < 3; ++i) {
    if (geometry.group[i] == 0 || (geometry.grid[i] % geometry.group[i] && !allows_partial_groups(kernel)))
      return refuse(CL_INVALID_WORK_GROUP_SIZE, "work-groups of {} do not divide the global size {}",
                    text(geometry.group), text(geometry.grid));
    size *= std::min(geometry.group[i], limit + 1);
  }
  if (size <= limit) return {};
  bool one_too_long = std::ranges::max(geometry.group) > kernel.program().device().info().max_group_size;
  return refuse(one_too_long ? CL_INVALID_WORK_ITEM_SIZE : CL_INVALID_WORK_GROUP_SIZE,
                "work-groups of {} exceed the {} work-items that '{}' can have", text(geometry.group), limit,
                info.name);
}

bool is_empty(const Geometry& geometry) { return std::ranges::min(geometry.grid) == 0; }

Result<Geometry> read_geometry(const NDRange& range, const tercel::Kernel& kernel) {
  if (range.dimensions < 1 || range.dimensions > 3)
    return refuse(CL_INVALID_WORK_DIMENSION, "a range has 1 to 3 dimensions, not {}", range.dimensions);
  Geometry geometry{.dimensions = range.dimensions};
  for (cl_uint i = 0; i < range.dimensions; ++i) {
    geometry.grid[i] = range.global ? range.global[i] : 0;
    if (range.offset) geometry.offset[i] = range.offset[i];
    if (range.local) geometry.group[i] = range.local[i];
    if (geometry.grid[i] > max_global_size)
      return refuse(CL_INVALID_GLOBAL_WORK_SIZE, "the global size {} exceeds the limit of {}",
                    geometry.grid[i], max_global_size);
    if (geometry.offset[i] > SIZE_MAX - geometry.grid[i])
      return refuse(CL_INVALID_GLOBAL_OFFSET, "the offset {} plus the global size {} overflows",
                    geometry.offset[i], geometry.grid[i]);
  }
  if (is_empty(geometry)) return geometry;
  if (!range.local) {
    auto [x, y, z] = kernel.info().required_group;
    geometry.group = x ? Dim3<uint64_t>{x, y, z} : choose_group(geometry.grid, kernel);
  }
  TRY(check_group(geometry, kernel));
  return geometry;
}

Status keep_arguments(const Kernel& kernel, Submission& submission) {
  for (size_t i = 0; i < kernel.arguments.size(); ++i) {
    const Kernel::Argument& argument = kernel.arguments[i];
    if (!argument.is_set)
      return refuse(CL_INVALID_KERNEL_ARGS, "argument {} of '{}' has not been set", i, kernel.info().name);
    if (!argument.object) continue;
    Ref<void> object = argument.object->lock();
    if (!object)
      return refuse(CL_INVALID_KERNEL_ARGS, "argument {} of '{}' has been released", i, kernel.info().name);
    submission.keep(std::move(object));
  }
  return {};
}

Result<Dispatch> dispatch(const Kernel& kernel, const Ref<tercel::Kernel>& version,
                          const Geometry& geometry) {
  const KernelInfo& info = version->info();
  uint64_t local_bytes = kernel.place_local_arguments(info);
  if (local_bytes == info.group_bytes) return make_dispatch(version, geometry, kernel.kernarg, 0);
  if (uint64_t limit = version->program().device().info().group_memory_bytes; local_bytes > limit)
    return refuse(CL_OUT_OF_RESOURCES, "'{}' needs {} bytes of local memory, and the device has {}",
                  info.name, local_bytes, limit);
  Blob segment = kernel.kernarg;
  kernel.place_local_arguments(info, segment);
  return make_dispatch(version, geometry, segment, local_bytes - info.group_bytes);
}

// As AMD's runtime does. Otherwise only the launch's event would tell, which most programs never ask for.
void on_kernel_failure(const Error& error) {
  if (!skips_abort().value_or(false)) abort_for("OpenCL", error);
}

Status launch(cl_command_queue queue, cl_kernel handle, const NDRange& range, cl_command_type type,
              WaitList waits, cl_event* event) {
  Submission submission = TRY(Submission::begin(queue, waits));
  Ref<Kernel> kernel = TRY(Kernel::from(handle));
  TRY(submission.context().check_owns(*kernel));
  const Ref<tercel::Kernel>* version = kernel->version_for(submission.device());
  if (!version)
    return refuse(CL_INVALID_PROGRAM_EXECUTABLE, "'{}' is not built for the queue's device",
                  kernel->info().name);
  TRY(keep_arguments(*kernel, submission));
  if (!(*version)->program().info().fini_kernels.empty())
    submission.keep(kernel->program->build_for(submission.device()).finalizer);
  Geometry geometry = TRY(read_geometry(range, **version));
  if (!is_empty(geometry)) {
    Dispatch command = TRY(dispatch(*kernel, *version, geometry));
    command.on_kernel_failure = on_kernel_failure;
    submission.add(std::move(command));
  }
  return submission.submit(type, event);
}

}  // namespace

extern "C" {

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return entry(__func__, [&] {
    return launch(queue, kernel, {dimensions, offset, global, local}, CL_COMMAND_NDRANGE_KERNEL,
                  {wait_count, waits}, event);
  });
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count, const cl_event* waits,
                     cl_event* event) {
  return entry(__func__, [&] {
    size_t one = 1;
    return launch(queue, kernel, {1, nullptr, &one, &one}, CL_COMMAND_TASK, {wait_count, waits}, event);
  });
}

}  // extern "C"
}  // namespace tercel::cl
