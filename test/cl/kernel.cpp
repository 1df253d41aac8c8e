// Arguments, ranges and launches.
#include <array>
#include <set>

#include "test/cl/support.h"

TEST_CASE_METHOD(Session, "Arguments of every kind arrive, as they were at the launch") {
  struct Mixed {
    cl_char c;
    cl_long l;
    cl_short s[3];
  };
  cl_kernel original = kernel(R"(
    typedef struct { char c; long l; short s[3]; } Mixed;
    kernel void k(global int* o, char c, float3 v, Mixed m, global int* none, double d, constant int* in) {
      o[0] = c, o[1] = v.z, o[2] = m.c, o[3] = m.l >> 32, o[4] = m.s[2], o[5] = !none, o[6] = d, o[7] = *in;
    })");
  cl_mem first = buffer(Ints(8)), second = buffer(Ints(8));
  set_arguments(original, first, cl_char{-3}, cl_float3{{1, 2, 3}}, Mixed{4, 5L << 32, {0, 0, 6}}, cl_mem{},
                7.0, buffer({8}));
  cl_kernel clone = make(clCloneKernel, original);
  cl_event gate = user_event();
  OK(clEnqueueTask(queue, original, 1, &gate, nullptr));
  set_arguments(original, second, cl_char{0});
  set_arguments(clone, second);
  OK(launch(clone, {1}));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(read(first) == Ints{-3, 3, 4, 5, 6, 1, 7, 8});
  CHECK(read(second) == read(first));
  OK(clReleaseKernel(clone));
}

// The suite also runs with TERCEL_SPECIALIZE=always, where each change undoes what was compiled in.
TEST_CASE_METHOD(Session, "A launch sees its own arguments, whichever have changed since the last") {
  cl_kernel k = kernel(R"(
    kernel void k(global int* o, int count, int2 step, short low, short high) {
      int i = get_global_id(0), sum = 0;
      for (int j = 0; j < count; ++j) sum += (i + j) / step.x + (j << step.y);
      o[i] = sum + low - high;
    })");
  using Values = std::array<int, 5>;
  for (auto [count, divisor, shift, low, high] : {Values{3, 2, 1, 5, 0},
                                                  {3, 2, 1, 5, 0},
                                                  {4, 2, 1, 5, 0},
                                                  {4, 2, 1, 5, 1},
                                                  {3, -3, 1, 5, 1},
                                                  {3, 2, 4, 5, 0},
                                                  {3, 2, 1, 5, 0}}) {
    cl_mem out = buffer(Ints(64));
    set_arguments(k, out, count, cl_int2{{divisor, shift}}, cl_short(low), cl_short(high));
    OK(launch(k, {64}));
    Ints expected(64, low - high);
    for (int i = 0; i < 64; ++i)
      for (int j = 0; j < count; ++j) expected[i] += (i + j) / divisor + (j << shift);
    CHECK(read(out) == expected);
  }
}

TEST_CASE_METHOD(Session, "Bad arguments are refused and change nothing") {
  cl_kernel k = kernel("kernel void k(global int* o, int n, local int* l) { *o = n; }");
  cl_mem out = buffer({0}), junk = reinterpret_cast<cl_mem>(16);
  set_arguments(k, out, 5);
  CHECK_THAT(output_of(stderr, [&] { CHECK(launch(k, {1}) == CL_INVALID_KERNEL_ARGS); }),
             ContainsSubstring("argument 2 of 'k'"));
  OK(clSetKernelArg(k, 2, 4, nullptr));
  cl_long wide = 6;
  CHECK(clSetKernelArg(k, 3, 4, &wide) == CL_INVALID_ARG_INDEX);
  CHECK(clSetKernelArg(k, 1, 8, &wide) == CL_INVALID_ARG_SIZE);
  CHECK(clSetKernelArg(k, 1, 4, nullptr) == CL_INVALID_ARG_VALUE);
  CHECK(clSetKernelArg(k, 0, 4, static_cast<void*>(&out)) == CL_INVALID_ARG_SIZE);
  CHECK(clSetKernelArg(k, 0, 8, static_cast<void*>(&junk)) == CL_INVALID_MEM_OBJECT);
  CHECK(clSetKernelArg(k, 2, 8, &wide) == CL_INVALID_ARG_VALUE);
  CHECK(clSetKernelArg(k, 2, 0, nullptr) == CL_INVALID_ARG_SIZE);
  CHECK(Session().launch(k, {1}) == CL_INVALID_CONTEXT);
  OK(launch(k, {1}));
  CHECK(read(out) == Ints{5});

  cl_mem gone = make(clCreateBuffer, context, 0, 4, nullptr);
  set_arguments(k, gone);
  OK(clReleaseMemObject(gone));
  CHECK(launch(k, {1}) == CL_INVALID_KERNEL_ARGS);
}

TEST_CASE_METHOD(Session, "Arguments may take as many bytes as the device says") {
  size_t count = info<size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_PARAMETER_SIZE) / sizeof(cl_int) - 2;
  cl_kernel k = kernel(
      "typedef struct { int a[N]; } S; kernel void k(global int* o, S s) {"
      "  o[get_global_id(0)] = s.a[get_global_id(0)]; }",
      ("-DN=" + std::to_string(count)).c_str());
  OK(clSetKernelArg(k, 1, count * sizeof(cl_int), counting(count).data()));
  CHECK(run(k, count) == counting(count));
}

TEST_CASE_METHOD(Session, "Local arguments are aligned, and apart from each other and from local variables") {
  cl_kernel k = kernel(R"(kernel void k(global int* o, local char* a, local int4* b) {
    local char own[33];
    int i = get_local_id(0);
    own[i] = i, a[i] = 2 * i, b[i] = 3 * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] = own[32 - i] + a[32 - i] + b[32 - i].w + 6 * i + (size_t)b % 16;
  })");
  OK(clSetKernelArg(k, 1, 33, nullptr));
  OK(clSetKernelArg(k, 2, 33 * sizeof(cl_int4), nullptr));
  auto used = info<cl_ulong>(clGetKernelWorkGroupInfo, k, device, CL_KERNEL_LOCAL_MEM_SIZE);
  CHECK(used >= 33 * 18);
  CHECK(run(k, 99, {33}) == Ints(99, 6 * 32));

  size_t room = info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE) - used + 33 * 16;
  OK(clSetKernelArg(k, 2, room, nullptr));
  CHECK(run(k, 99, {33}) == Ints(99, 6 * 32));
  for (size_t size : {room + 1, size_t{1} << 32, SIZE_MAX}) {
    OK(clSetKernelArg(k, 2, size, nullptr));
    CHECK(launch(k, {33}, {33}) == CL_OUT_OF_RESOURCES);
  }
}

TEST_CASE_METHOD(Session, "Kernels describe themselves and their arguments") {
  cl_program program = built(R"(
    __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(float4)))
    kernel void k(global const float4* restrict in, local volatile int* scratch, constant char* c, uint n) {}
    kernel void other() {})",
                             "-cl-kernel-arg-info");
  cl_kernel k = kernel(program);
  CHECK(info<cl_uint>(clGetKernelInfo, k, CL_KERNEL_NUM_ARGS) == 4);
  CHECK(text(clGetKernelInfo, k, CL_KERNEL_ATTRIBUTES) ==
        "reqd_work_group_size(4,2,1) vec_type_hint(float4)");
  auto describe = [&](cl_uint index) {
    return std::tuple(text(clGetKernelArgInfo, k, index, CL_KERNEL_ARG_NAME),
                      text(clGetKernelArgInfo, k, index, CL_KERNEL_ARG_TYPE_NAME),
                      info<cl_int>(clGetKernelArgInfo, k, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
                      info<cl_long>(clGetKernelArgInfo, k, index, CL_KERNEL_ARG_TYPE_QUALIFIER));
  };
  using Row = decltype(describe(0));
  CHECK(describe(0) == Row("in", "float4*", CL_KERNEL_ARG_ADDRESS_GLOBAL,
                           CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT));
  CHECK(describe(1) == Row("scratch", "int*", CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_VOLATILE));
  CHECK(describe(2) == Row("c", "char*", CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_TYPE_CONST));
  CHECK(describe(3) == Row("n", "uint", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_NONE));
  k = kernel("kernel void k(read_only image2d_t image, sampler_t sampler) {}");
  CHECK(describe(0) == Row("image", "image2d_t", CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_TYPE_NONE));
  CHECK(describe(1) == Row("sampler", "sampler_t", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_NONE));

  CHECK(clGetKernelArgInfo(kernel("kernel void k(int n) {}", ""), 0, CL_KERNEL_ARG_NAME, 0, nullptr,
                           nullptr) == CL_KERNEL_ARG_INFO_NOT_AVAILABLE);

  cl_kernel both[2];
  CHECK(clCreateKernelsInProgram(program, 1, both, nullptr) == CL_INVALID_VALUE);
  OK(clCreateKernelsInProgram(program, 2, both, nullptr));
  auto name = [](cl_kernel one) { return text(clGetKernelInfo, one, CL_KERNEL_FUNCTION_NAME); };
  CHECK(std::set{name(both[0]), name(both[1])} == std::set<std::string>{"k", "other"});
  for (cl_kernel one : both) OK(clReleaseKernel(one));
}

TEST_CASE_METHOD(Session, "Every work-item of a range runs once, with its offset") {
  cl_kernel k = kernel(R"(kernel void k(global int* o, ulong4 offset, uint dimensions) {
    size_t x = get_global_id(0) - offset.x, y = get_global_id(1) - offset.y, z = get_global_id(2) - offset.z;
    size_t i = (z * get_global_size(1) + y) * get_global_size(0) + x;
    if (get_work_dim() == dimensions && get_global_size(0) == get_num_groups(0) * get_local_size(0))
      atomic_add(o + i, i);
  })");
  using Shape = std::pair<Sizes, Sizes>;
  auto [global, local] =
      GENERATE(Shape({1}, {}), Shape({1009}, {}), Shape({1000}, {}), Shape({4096}, {}), Shape({100, 30}, {}),
               Shape({3, 5, 7}, {}), Shape({1, 1, 600}, {}), Shape({12, 6, 4}, {4, 3, 2}));
  CAPTURE(global, local);
  Sizes offset{size_t{1} << 33, 5, 7};
  std::fill(offset.begin() + global.size(), offset.end(), 0);
  size_t count = 1;
  for (size_t size : global) count *= size;
  cl_mem out = buffer(Ints(count));
  set_arguments(k, out, cl_ulong4{{offset[0], offset[1], offset[2]}}, static_cast<cl_uint>(global.size()));
  OK(launch(k, global, local, offset));
  CHECK(read(out) == counting(count));
}

TEST_CASE_METHOD(Session, "Work-group sizes are chosen large, and may be as large as the device says") {
  cl_kernel k = kernel("kernel void k(global int* o) { o[get_global_id(0)] = get_local_size(0); }");
  size_t units = info<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS);
  auto wave = info<size_t>(clGetKernelWorkGroupInfo, k, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
  CHECK(run(k, units * 1024)[0] == 256);
  CHECK(run(k, units * wave)[0] == static_cast<cl_int>(wave));
  auto limit = info<size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  CHECK(info<size_t>(clGetKernelWorkGroupInfo, k, device, CL_KERNEL_WORK_GROUP_SIZE) == limit);
  CHECK(run(k, limit, {limit}) == Ints(limit, limit));
}

TEST_CASE_METHOD(Session, "A required work-group size is used and enforced") {
  cl_kernel k = kernel(R"(__attribute__((reqd_work_group_size(6, 1, 1)))
    kernel void k(global int* o) { o[get_global_id(0)] = get_local_size(0); })");
  using Group = std::array<size_t, 3>;
  CHECK(info<Group>(clGetKernelWorkGroupInfo, k, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE) ==
        Group{6, 1, 1});
  CHECK(run(k, 12) == Ints(12, 6));
  CHECK(launch(k, {12}, {3}) == CL_INVALID_WORK_GROUP_SIZE);
  CHECK(launch(k, {8}) == CL_INVALID_WORK_GROUP_SIZE);
}

TEST_CASE_METHOD(Session, "Bad ranges are refused, and an empty one does nothing") {
  cl_kernel k = kernel("kernel void k(global int* o) { *o = 1; }");
  cl_mem out = buffer({0});
  set_arguments(k, out);
  auto limit = info<size_t>(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  CHECK(launch(k, {}) == CL_INVALID_WORK_DIMENSION);
  CHECK(launch(k, {1, 1, 1, 1}) == CL_INVALID_WORK_DIMENSION);
  CHECK(launch(k, {10}, {4}) == CL_INVALID_WORK_GROUP_SIZE);
  CHECK(launch(k, {10}, {0}) == CL_INVALID_WORK_GROUP_SIZE);
  CHECK(launch(k, {limit, 2}, {limit, 2}) == CL_INVALID_WORK_GROUP_SIZE);
  CHECK(launch(k, {limit + 1}, {limit + 1}) == CL_INVALID_WORK_ITEM_SIZE);
  CHECK(launch(k, {2}, {}, {SIZE_MAX}) == CL_INVALID_GLOBAL_OFFSET);
  CHECK(launch(k, {size_t{256} << 24}, {256}) == CL_INVALID_GLOBAL_WORK_SIZE);
  cl_event event = nullptr;
  OK(launch(k, {8, 0}, {}, {}, &event));
  OK(clWaitForEvents(1, &event));
  OK(clReleaseEvent(event));
  CHECK(read(out) == Ints{0});
}

TEST_CASE_METHOD(Session, "An endless loop that no work-item enters has no effect") {
  cl_kernel k = kernel(R"(kernel void k(global int* o) {
    int i = get_global_id(0);
    if (o[i] != 0) for (;;) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    o[i] = i;
  })");
  CHECK(run(k, 200) == counting(200));
}

TEST_CASE_METHOD(Session, "Each printf comes out whole, by the time the queue has finished") {
  cl_kernel k = kernel(R"(kernel void k() { printf("%s %v2d 100%%\n", "line", (int2)(1, 2)); })");
  std::string expected;
  for (int i = 0; i < 512; ++i) expected += "line 1,2 100%\n";
  std::string printed = output_of(stdout, [&] {
    launch(k, {512}, {32});
    clFinish(queue);
  });
  CHECK(printed == expected);
}

TEST_CASE_METHOD(Session, "Several groups on each compute unit wait for each other") {
  const cl_int groups = 4 * info<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS);
  cl_kernel meet = kernel(R"(
    kernel void k(volatile global int* o) {
      if (get_local_id(0) == 0)
        for (atomic_inc(o); *o < get_num_groups(0);) {}
    })");
  CHECK(run(meet, groups * 64, {64})[0] == groups);
}
