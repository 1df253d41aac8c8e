// The optional features of OpenCL C 3.0.
#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "test/cl/support.h"

namespace {

constexpr const char* version_3 = "-cl-std=CL3.0";

// What the kernel of the collective tests computes for one run of work-items.
void add_collectives(Ints& expected, const Ints& values) {
  int sum = 0, low = values[0];
  for (int value : values) {
    low = std::min(low, value);
    expected.insert(expected.end(), {std::reduce(values.begin(), values.end()), std::ranges::max(values), sum,
                                     low, values.back(), std::ranges::min(values) < 2});
    sum += value;
  }
}

}  // namespace

TEST_CASE_METHOD(Session, "Sub-groups and work-groups reduce, scan, broadcast and vote") {
  auto [scope, type] = GENERATE(std::pair("sub", "int"), std::pair("sub", "double"),
                                std::pair("work", "long"), std::pair("work", "float"));
  std::string options = std::string(version_3) + " -DT=" + type + " -DG(f)=" + scope + "_group_##f";
  bool whole = scope == std::string("work");
  cl_kernel k = kernel(R"(kernel void k(global int* o, int whole) {
    int i = get_global_id(0);
    T x = (i * 37 + 5) % 101;
    o += 6 * i;
    o[0] = G(reduce_add)(x), o[1] = G(reduce_max)(x);
    o[2] = G(scan_exclusive_add)(x), o[3] = G(scan_inclusive_min)(x);
    o[4] = G(broadcast)(x, (whole ? get_local_size(0) : get_sub_group_size()) - 1), o[5] = !!G(any)(x < 2);
  })",
                       options.c_str());
  // The last group is partial, and so is each group's last sub-group.
  size_t global = 2 * 150 + 7, local = 150, wave = 0;
  OK(clGetKernelSubGroupInfo(k, device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof local, &local,
                             sizeof wave, &wave, nullptr));
  Ints expected, values;
  for (size_t i = 0; i < global; ++i) {
    values.push_back((i * 37 + 5) % 101);
    if (i + 1 == global || (i + 1) % local == 0 || (!whole && values.size() == wave))
      add_collectives(expected, std::exchange(values, {}));
  }
  cl_mem out = buffer(Ints(6 * global));
  set_arguments(k, out, cl_int{whole});
  OK(launch(k, {global}, {local}));
  CAPTURE(options);
  CHECK(read(out) == expected);
}

TEST_CASE_METHOD(Session, "The host and the kernel agree on sub-groups") {
  cl_kernel k = kernel(R"(kernel void k(global int* o) {
    o[0] = get_max_sub_group_size(), o[1] = get_num_sub_groups();
    atomic_add(o + 2, get_sub_group_id() * get_max_sub_group_size() + get_sub_group_local_id());
  })",
                       version_3);
  auto ask = [&](cl_kernel_sub_group_info query, Sizes input, size_t count = 1) {
    Sizes answer(count);
    OK(clGetKernelSubGroupInfo(k, device, query, input.size() * sizeof(size_t), input.data(),
                               count * sizeof(size_t), answer.data(), nullptr));
    return answer;
  };
  Sizes local = GENERATE(Sizes{5}, Sizes{7, 5, 3});
  int items = std::reduce(local.begin(), local.end(), 1, std::multiplies());
  cl_mem out = buffer(Ints(3));
  set_arguments(k, out);
  OK(launch(k, local, local));
  CHECK(read(out) == Ints{static_cast<int>(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, local)[0]),
                          static_cast<int>(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, local)[0]),
                          items * (items - 1) / 2});
  Sizes for_three = ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, {3}, 2);
  CHECK(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, for_three) == Sizes{3});
  CHECK(ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, {100'000}, 2) == Sizes{0, 0});
}

TEST_CASE_METHOD(Session, "The last work-group may be partial, unless the program says not") {
  const std::string code = R"(kernel void k(global int* o) {
    o[get_global_linear_id()] = get_local_size(0) * 1000 + get_local_size(1) * 100 +
                                get_enqueued_local_size(0) * 10 + get_num_groups(0);
  })";
  cl_kernel k = kernel(code, version_3);
  cl_mem out = buffer(Ints(9));
  set_arguments(k, out);
  OK(launch(k, {3, 3}, {2, 2}));
  CHECK(read(out) == Ints{2222, 2222, 1222, 2222, 2222, 1222, 2122, 2122, 1122});
  // 1009 is prime.
  CHECK(run(k, 1009)[0] >= 32'000);
  k = kernel(code, "-cl-std=CL3.0 -cl-uniform-work-group-size");
  set_arguments(k, out);
  CHECK(launch(k, {3}, {2}) == CL_INVALID_WORK_GROUP_SIZE);
}

TEST_CASE_METHOD(Session, "A group copies to local memory and back, with and without a stride") {
  cl_kernel k = kernel(R"(
    kernel void k(global int* o) {
      local int shared[4];
      int i = get_local_id(0);
      o[i] = i % 4 + 1;
      barrier(CLK_GLOBAL_MEM_FENCE);
      event_t done = async_work_group_copy(shared, o, 2, 0);
      done = async_work_group_strided_copy(shared + 2, o + 1, 2, 2, done);
      wait_group_events(1, &done);
      done = async_work_group_copy((global int2*)o + 2, (local int2*)shared, 2, 0);
      wait_group_events(1, &done);
    })",
                       GENERATE(as<const char*>(), "", version_3));
  CHECK(run(k, 8, {8}) == Ints{1, 2, 3, 4, 1, 2, 2, 4});
}

TEST_CASE_METHOD(Session, "Three aligned halves take the room of four, and leave the fourth alone") {
  cl_kernel k = kernel(R"(
    kernel void k(global int* o) {
      ushort bits[8] __attribute__((aligned(8))) = {0, 0, 0, 0, 0, 0, 0, 0x4880};
      half* halves = (half*)bits;
      vstorea_half3_rtz((float3)(1, 2, 3), 1, halves);
      vstorea_half3(vloada_half3(1, halves).zyx, 0, halves);
      o[get_global_id(0)] = vload_half(get_global_id(0), halves);
    })",
                       GENERATE(as<const char*>(), "", version_3));
  CHECK(run(k, 8) == Ints{3, 2, 1, 0, 1, 2, 3, 9});
}

TEST_CASE_METHOD(Session, "A generic pointer reaches every address space, and knows which") {
  cl_kernel k = kernel(R"(
    __attribute__((noinline)) int bump(int* p) {
      return ++*p * 10 + (to_global(p) ? 1 : 0) + (to_local(p) ? 2 : 0) + (to_private(p) ? 4 : 0);
    }
    kernel void k(global int* o) {
      local int shared[6];
      int i = get_global_id(0), own = 3;
      o[i] = 1, shared[i] = 2;
      int* places[] = {o + i, shared + i, &own};
      o[i] = bump(places[i % 3]);
    })",
                       version_3);
  CHECK(run(k, 6, {6}) == Ints{21, 32, 44, 21, 32, 44});
}

TEST_CASE_METHOD(Session, "Program-scope variables last between launches, one copy for each program") {
  const std::string code = R"(
    global int table[] = {10, 20};
    global int* chosen = &table[1];
    kernel void k(global int* o) { static global long calls; *o = (*chosen += 100) + ++calls; })";
  cl_program program = built(code, version_3);
  CHECK(run(kernel(program), 1) == Ints{121});
  CHECK(run(kernel(program), 1) == Ints{222});
  CHECK(run(kernel(code, version_3), 1) == Ints{121});
  CHECK(info<size_t>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) ==
        24);
}

TEST_CASE_METHOD(Session, "A lock of acquire and release guards plain memory across groups") {
  cl_kernel k = kernel(R"(kernel void k(global int* o) {
    global atomic_flag* lock = (global atomic_flag*)o;
    if (get_local_id(0) != 0) return;
    while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire, memory_scope_device)) {}
    o[1] += get_group_id(0);
    atomic_flag_clear_explicit(lock, memory_order_release, memory_scope_device);
    atomic_fetch_add((global atomic_int*)o + 2, 1);
  })",
                       version_3);
  Ints result = run(k, 400, {4});
  CHECK(Ints(&result[0], &result[3]) == Ints{0, 99 * 100 / 2, 100});
}

TEST_CASE_METHOD(Session, "A processor flushes denormals only in programs that allow it") {
  const std::string code = "kernel void k(global float* o) { o[get_global_id(0)] += as_float(64); }";
  Ints allowed = run(kernel(code, "-cl-denorms-are-zero"), 1);
  bool is_processor = info<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU;
  CHECK((allowed[0] == 0 || (!is_processor && allowed[0] == 64)));
  CHECK(run(kernel(code), 1) == Ints{64});
}
