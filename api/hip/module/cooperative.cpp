// Launches whose blocks can wait for each other, on one device or on several.
#include "core/program/cooperative.h"

#include <algorithm>

#include "api/hip/entry.h"
#include "api/hip/graph/capture.h"
#include "api/hip/module/launch.h"
#include "api/hip/module/module.h"
#include "api/hip/module/registry.h"
#include "api/hip/stream/lookup.h"
#include "api/hip/trace/tracer.h"

namespace tercel::hip {
namespace {

constexpr unsigned no_wait_before = 0x1, no_wait_after = 0x2;

// hipFunctionLaunchParams
struct ModuleLaunch {
  hipFunction_t function;
  dim3 grid, block;
  unsigned shared_bytes;
  hipStream_t stream;
  void** parameters;
};

Result<Ref<Kernel>> kernel_for(const hipLaunchParams& launch, Context& context) {
  return find_kernel(launch.function, context);
}

Result<Ref<Kernel>> kernel_for(const ModuleLaunch& launch, Context& /*context*/) {
  return lookup(launch.function);
}

Status enqueue_together(std::span<const Ref<Stream>> streams, std::vector<Dispatch> dispatches,
                        unsigned flags) {
  std::vector<Batch> batches =
      TRY(failing_as(hipErrorCooperativeLaunchTooLarge, cooperate(std::move(dispatches))));
  // Two launches that were in different orders on two devices would wait for each other.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  Batch before, after;
  for (const Ref<Stream>& stream : streams)
    for (Ref<Event>& event : stream->unfinished())
      if (!(flags & no_wait_before)) before.emplace_back(Wait{std::move(event)});
  for (size_t i = 0; i < streams.size(); ++i) {
    batches[i].insert(batches[i].begin(), before.begin(), before.end());
    after.emplace_back(Wait{streams[i]->enqueue(std::move(batches[i]))});
  }
  if (!(flags & no_wait_after))
    for (const Ref<Stream>& stream : streams) stream->enqueue(after);
  return {};
}

template <class Entry>
Status launch_together(const Entry* entries, int64_t count, unsigned flags) {
  TRY(require(entries, "the list"));
  TRY(check_flags(flags, no_wait_before | no_wait_after));
  if (count < 1 || std::cmp_greater(count, contexts().size()))
    return fail(hipErrorInvalidValue, "there are {} launches for {} devices", count, contexts().size());
  std::vector<Ref<Stream>> streams;
  std::vector<Dispatch> dispatches;
  for (const Entry& entry : std::span(entries, count)) {
    Ref<Stream> stream = TRY(lookup(entry.stream));
    TRY(check_not_captured(*stream));
    Context& context = stream->context;
    if (std::ranges::count(streams, &context, [](const Ref<Stream>& other) { return &other->context; }))
      return fail(hipErrorInvalidValue, "two launches are on device {}", context.ordinal);
    Ref<Kernel> kernel = TRY(kernel_for(entry, context));
    if (&kernel->program().device() != &context.device)
      return fail(hipErrorInvalidDevice, "a module is not loaded on device {}", context.ordinal);
    dispatches.push_back(
        TRY(prepare(kernel, {in_blocks(entry.grid, entry.block), entry.shared_bytes, {}, entry.parameters})));
    streams.push_back(stream);
  }
  return enqueue_together(streams, std::move(dispatches), flags);
}

Launch cooperative(dim3 grid, dim3 block, size_t shared_bytes, hipStream_t stream, void** parameters) {
  return {in_blocks(grid, block), shared_bytes, stream, parameters, nullptr, nullptr, nullptr, true};
}

}  // namespace

extern "C" {

hipError_t hipLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** parameters,
                                      unsigned shared_bytes, hipStream_t stream) {
  return entry(showing(__func__, function, grid, block, parameters, shared_bytes, stream), [&] {
    return launch_registered(function, cooperative(grid, block, shared_bytes, stream, parameters));
  });
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                            unsigned grid_z, unsigned block_x, unsigned block_y,
                                            unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                            void** parameters) {
  return entry(showing(__func__, function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                       stream, parameters),
               [&] {
                 return launch_function(function,
                                        cooperative({grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                                                    shared_bytes, stream, parameters));
               });
}

hipError_t hipLaunchCooperativeKernelMultiDevice(hipLaunchParams* launches, int count, unsigned flags) {
  return entry(__func__, [&] { return launch_together(launches, count, flags); });
}

hipError_t hipModuleLaunchCooperativeKernelMultiDevice(ModuleLaunch* launches, unsigned count,
                                                       unsigned flags) {
  return entry(__func__, [&] { return launch_together(launches, count, flags); });
}

}  // extern "C"
}  // namespace tercel::hip
