// What a kernel's sub-groups are like. A sub-group is a wave.
#include "api/cl/answer.h"
#include "api/cl/program/kernel.h"

namespace tercel::cl {
namespace {

bool holds_one_to_three_sizes(size_t bytes) {
  return bytes && bytes <= sizeof(Dim3<size_t>) && bytes % sizeof(size_t) == 0;
}

Result<uint64_t> items_in_group(size_t bytes, const void* sizes) {
  if (!sizes || !holds_one_to_three_sizes(bytes))
    return refuse(CL_INVALID_VALUE, "the {} bytes at {} are not a local size", bytes, sizes);
  uint64_t items = 1;
  for (size_t size : std::span(static_cast<const size_t*>(sizes), bytes / sizeof(size_t))) items *= size;
  return items;
}

// The answer has as many dimensions as it has room for, and is zeros if no local size gives the count.
Status put_group_for_count(const tercel::Kernel& kernel, size_t bytes, const void* input, Answer out) {
  if (!input || bytes != sizeof(size_t))
    return refuse(CL_INVALID_VALUE, "the {} bytes at {} are not a count", bytes, input);
  size_t room = out.value || out.capacity ? out.capacity : sizeof(Dim3<size_t>);
  if (!holds_one_to_three_sizes(room))
    return refuse(CL_INVALID_VALUE, "a local size does not take {} bytes", room);
  size_t count = *static_cast<const size_t*>(input), wave = kernel.info().wave_size;
  size_t dimensions = room / sizeof(size_t), limit = kernel.max_group_size();
  auto [x, y, z] = kernel.info().required_group;
  Dim3<size_t> group = x ? Dim3<size_t>{x, y, z} : Dim3<size_t>{std::min(count * wave, limit), 1, 1};
  if (!count || divide_up(TRY(items_in_group(room, group.data())), wave) != count) group = {};
  return out.put_list<size_t>(std::span(group).first(dimensions));
}

}  // namespace

extern "C" cl_int clGetKernelSubGroupInfo(cl_kernel handle, cl_device_id device,
                                          cl_kernel_sub_group_info query, size_t input_size,
                                          const void* input, size_t capacity, void* value, size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<Kernel> kernel = TRY(Kernel::from(handle));
    Ref<tercel::Kernel> version = TRY(kernel->version_on(device));
    uint64_t wave = version->info().wave_size;
    Answer out{capacity, value, size};
    switch (query) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
      return out.put<size_t>(std::min(TRY(items_in_group(input_size, input)), wave));
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
      return out.put<size_t>(divide_up(TRY(items_in_group(input_size, input)), wave));
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
      return put_group_for_count(*version, input_size, input, out);
    case CL_KERNEL_MAX_NUM_SUB_GROUPS: return out.put<size_t>(divide_up(version->max_group_size(), wave));
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return out.put<size_t>(0);
    default: return unknown_query(query);
    }
  });
}

}  // namespace tercel::cl
