// Buffers, and the commands that move bytes.
#include <atomic>
#include <random>
#include <set>

#include "test/cl/support.h"

namespace {

const std::string add_one = "kernel void k(global int* o) { o[get_global_id(0)] += 1; }";

// The offsets of a region's bytes, in order.
Sizes offsets_of(const Sizes& origin, const Sizes& region, size_t row, size_t slice) {
  Sizes offsets;
  for (size_t z = 0; z < region[2]; ++z)
    for (size_t y = 0; y < region[1]; ++y)
      for (size_t x = 0; x < region[0]; ++x)
        offsets.push_back((origin[2] + z) * slice + (origin[1] + y) * row + origin[0] + x);
  return offsets;
}

void copy_bytes(Ints& dst, const Sizes& to, const Ints& src, const Sizes& from) {
  for (size_t i = 0; i < to.size(); ++i)
    reinterpret_cast<char*>(dst.data())[to[i]] = reinterpret_cast<const char*>(src.data())[from[i]];
}

Ints noise(size_t count) {
  std::mt19937 random(count);
  Ints values(count);
  for (cl_int& value : values) value = static_cast<cl_int>(random());
  return values;
}

}  // namespace

TEST_CASE_METHOD(Session, "Bad buffers are refused") {
  cl_int word = 0;
  auto limit = info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  CHECK(failure_of(clCreateBuffer, context, 0, 0, nullptr) == CL_INVALID_BUFFER_SIZE);
  std::string message = output_of(stderr, [&] {
    CHECK(failure_of(clCreateBuffer, context, 0, limit + 1, nullptr) == CL_INVALID_BUFFER_SIZE);
  });
  CHECK_THAT(message,
             ContainsSubstring(std::to_string(limit)) && ContainsSubstring(std::to_string(limit + 1)));
  CHECK(failure_of(clCreateBuffer, context, 0, 4, &word) == CL_INVALID_HOST_PTR);
  CHECK(failure_of(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, nullptr) == CL_INVALID_HOST_PTR);
  for (int flags : {CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
                    CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 1 << 20})
    CHECK(failure_of(clCreateBuffer, context, flags, 4, nullptr) == CL_INVALID_VALUE);
}

TEST_CASE_METHOD(Session, "Write, copy and fill touch their ranges and nothing else") {
  cl_mem a = buffer(counting(8)), b = buffer(Ints(8, -1));
  cl_int words[] = {70, 80};
  OK(clEnqueueWriteBuffer(queue, a, CL_FALSE, 4, 8, words, 0, nullptr, nullptr));
  OK(clEnqueueCopyBuffer(queue, a, b, 8, 0, 12, 0, nullptr, nullptr));
  OK(clEnqueueFillBuffer(queue, b, words, 8, 16, 16, 0, nullptr, nullptr));
  OK(clEnqueueCopyBuffer(queue, a, a, 0, 16, 16, 0, nullptr, nullptr));

  CHECK(clEnqueueCopyBuffer(queue, a, a, 0, 15, 16, 0, nullptr, nullptr) == CL_MEM_COPY_OVERLAP);
  CHECK(clEnqueueCopyBuffer(queue, a, b, 0, 1, 32, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  CHECK(clEnqueueWriteBuffer(queue, a, CL_TRUE, SIZE_MAX, 8, words, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  CHECK(clEnqueueWriteBuffer(queue, a, CL_TRUE, 0, 8, nullptr, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  CHECK(clEnqueueFillBuffer(queue, b, words, 3, 0, 6, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  CHECK(clEnqueueFillBuffer(queue, b, words, 8, 4, 8, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  Session other;
  CHECK(clEnqueueCopyBuffer(queue, other.buffer({0}), a, 0, 0, 4, 0, nullptr, nullptr) == CL_INVALID_CONTEXT);

  CHECK(read(a) == Ints{0, 70, 80, 3, 0, 70, 80, 3});
  CHECK(read(b) == Ints{80, 3, 4, -1, 70, 80, 70, 80});
}

TEST_CASE_METHOD(Session, "Rectangles are read and written with their pitches") {
  Sizes inside{3, 1, 2}, outside{1, 2, 0}, region{5, 3, 2};
  Sizes in_buffer = offsets_of(inside, region, 16, 80), in_host = offsets_of(outside, region, 7, 42);
  Ints host = noise(32), expected = noise(100);
  cl_mem memory = buffer(expected);
  OK(clEnqueueWriteBufferRect(queue, memory, CL_TRUE, inside.data(), outside.data(), region.data(), 16, 80, 7,
                              42, host.data(), 0, nullptr, nullptr));
  copy_bytes(expected, in_buffer, host, in_host);
  CHECK(read(memory) == expected);

  Ints packed(8), expected_packed(8);
  auto read_rect = [&](Sizes origin, Sizes size, size_t row, size_t slice) {
    size_t zero[3] = {};
    return clEnqueueReadBufferRect(queue, memory, CL_TRUE, origin.data(), zero, size.data(), row, slice, 0, 0,
                                   packed.data(), 0, nullptr, nullptr);
  };
  OK(read_rect(inside, region, 16, 80));
  CHECK(read_rect(inside, {5, 0, 2}, 16, 80) == CL_INVALID_VALUE);
  CHECK(read_rect(inside, region, 4, 80) == CL_INVALID_VALUE);
  CHECK(read_rect(inside, region, 16, 32) == CL_INVALID_VALUE);
  CHECK(read_rect({3, 1, 4}, region, 16, 80) == CL_INVALID_VALUE);
  CHECK(read_rect({0, size_t{1} << 60, 0}, region, 16, 80) == CL_INVALID_VALUE);
  copy_bytes(expected_packed, offsets_of({0, 0, 0}, region, 5, 15), host, in_host);
  CHECK(packed == expected_packed);
}

TEST_CASE_METHOD(Session, "A rectangle is copied within a buffer exactly when no byte overlaps") {
  Ints expected = noise(128);
  cl_mem memory = buffer(expected);
  std::mt19937 random(expected.size());
  int refused = 0;
  output_of(stderr, [&] {
    for (int round = 0; round < 300; ++round) {
      Sizes src{random() % 8, random() % 4, random() % 3}, dst{random() % 8, random() % 4, random() % 3};
      Sizes region{1 + random() % 6, 1 + random() % 4, 1 + random() % 3};
      Sizes from = offsets_of(src, region, 8, 32), to = offsets_of(dst, region, 8, 32);
      std::set<size_t> touched(from.begin(), from.end());
      touched.insert(to.begin(), to.end());
      bool overlap = touched.size() < 2 * from.size();
      REQUIRE(clEnqueueCopyBufferRect(queue, memory, memory, src.data(), dst.data(), region.data(), 8, 32, 8,
                                      32, 0, nullptr,
                                      nullptr) == (overlap ? CL_MEM_COPY_OVERLAP : CL_SUCCESS));
      refused += overlap;
      if (!overlap) copy_bytes(expected, to, expected, from);
    }
  });
  CHECK(refused > 0);
  CHECK(read(memory) == expected);
}

TEST_CASE_METHOD(Session, "Mapping shows a kernel's writes, and unmapping shows the host's") {
  cl_mem memory = buffer(counting(4), GENERATE(0, CL_MEM_ALLOC_HOST_PTR));
  cl_kernel increment = kernel(add_one);
  set_arguments(increment, memory);
  OK(launch(increment, {4}));
  auto* mapped = static_cast<cl_int*>(make(clEnqueueMapBuffer, queue, memory, CL_TRUE,
                                           CL_MAP_READ | CL_MAP_WRITE, 4, 8, 0, nullptr, nullptr));
  CHECK(Ints(mapped, mapped + 2) == Ints{2, 3});
  CHECK(info<cl_uint>(clGetMemObjectInfo, memory, CL_MEM_MAP_COUNT) == 1);
  mapped[1] = 50;
  CHECK(clEnqueueUnmapMemObject(queue, memory, mapped + 1, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  OK(clEnqueueUnmapMemObject(queue, memory, mapped, 0, nullptr, nullptr));
  CHECK(clEnqueueUnmapMemObject(queue, memory, mapped, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  OK(launch(increment, {4}));
  CHECK(read(memory) == Ints{2, 3, 51, 5});
}

TEST_CASE_METHOD(Session, "A mapping can be read until its unmap has run") {
  cl_mem first = buffer({1}), second = buffer({2}), out = buffer({0});
  auto map = [](cl_command_queue on, cl_mem memory) {
    return make(clEnqueueMapBuffer, on, memory, CL_TRUE, CL_MAP_READ, 0, 4, 0, nullptr, nullptr);
  };
  cl_command_queue other = make(clCreateCommandQueue, context, device, 0);
  cl_event gate = user_event();
  void* mapped = map(queue, first);
  OK(clEnqueueWriteBuffer(queue, out, CL_FALSE, 0, 4, mapped, 1, &gate, nullptr));
  OK(clEnqueueUnmapMemObject(queue, first, mapped, 0, nullptr, nullptr));
  OK(clEnqueueUnmapMemObject(other, second, map(other, second), 0, nullptr, nullptr));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(read(out) == Ints{1});
  OK(clReleaseCommandQueue(other));
}

TEST_CASE_METHOD(Session, "The host's access flags are enforced") {
  cl_mem readable = buffer({1}, CL_MEM_HOST_READ_ONLY), writable = buffer({2}, CL_MEM_HOST_WRITE_ONLY);
  cl_int word = 0;
  CHECK(clEnqueueWriteBuffer(queue, readable, CL_TRUE, 0, 4, &word, 0, nullptr, nullptr) ==
        CL_INVALID_OPERATION);
  CHECK(clEnqueueReadBuffer(queue, writable, CL_TRUE, 0, 4, &word, 0, nullptr, nullptr) ==
        CL_INVALID_OPERATION);
  CHECK(failure_of(clEnqueueMapBuffer, queue, readable, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 4, 0,
                   nullptr, nullptr) == CL_INVALID_OPERATION);
  OK(clEnqueueCopyBuffer(queue, writable, readable, 0, 0, 4, 0, nullptr, nullptr));
  CHECK(read(readable) == Ints{2});
}

TEST_CASE_METHOD(Session, "Buffers may use host ranges that overlap and are not aligned") {
  Ints host = counting(80);
  cl_mem whole = make(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 320, host.data());
  cl_mem part = make(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 256, &host[1]);
  OK(clReleaseMemObject(whole));
  CHECK(info<void*>(clGetMemObjectInfo, part, CL_MEM_HOST_PTR) == &host[1]);
  cl_kernel twice = kernel("kernel void k(global int16* o) { for (int i = 0; i < 4; ++i) o[i] *= 2; }");
  set_arguments(twice, part);
  OK(launch(twice, {1}));
  void* mapped = make(clEnqueueMapBuffer, queue, part, CL_TRUE, CL_MAP_READ, 0, 256, 0, nullptr, nullptr);
  CHECK(mapped == &host[1]);
  Ints expected = counting(80);
  for (int i = 1; i <= 64; ++i) expected[i] *= 2;
  CHECK(host == expected);
  OK(clEnqueueUnmapMemObject(queue, part, mapped, 0, nullptr, nullptr));
  OK(clFinish(queue));
  OK(clReleaseMemObject(part));
}

TEST_CASE_METHOD(Session, "A host pointer into one of Tercel's allocations shares it") {
  Ints contents = counting(1 << 20);
  size_t size = contents.size() * sizeof(cl_int);
  cl_mem owner =
      make(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, size, contents.data());
  auto* pointer = static_cast<cl_int*>(
      make(clEnqueueMapBuffer, queue, owner, CL_TRUE, CL_MAP_WRITE, 0, size, 0, nullptr, nullptr));
  CHECK(failure_of(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, size, pointer + 1) ==
        CL_INVALID_BUFFER_SIZE);
  cl_mem sharer = make(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 8, pointer + 64);
  pointer[65] = -1;
  OK(clReleaseMemObject(owner));
  CHECK(read(sharer) == Ints{64, -1});
  OK(clReleaseMemObject(sharer));
}

TEST_CASE_METHOD(Session, "Sub-buffers as two arguments of a kernel show the same bytes as their parent") {
  cl_mem parent = buffer(counting(96));
  cl_mem first = sub_buffer(parent, 128, 128), second = sub_buffer(parent, 256, 128);
  CHECK(info<size_t>(clGetMemObjectInfo, second, CL_MEM_OFFSET) == 256);
  CHECK(info<cl_mem>(clGetMemObjectInfo, second, CL_MEM_ASSOCIATED_MEMOBJECT) == parent);
  cl_kernel exchange = kernel(R"(kernel void k(global int* a, global int* b) {
    int i = get_global_id(0), t = a[i];
    a[i] = b[i];
    b[i] = t;
  })");
  set_arguments(exchange, first, second);
  OK(launch(exchange, {32}));
  Ints expected = counting(96);
  std::swap_ranges(&expected[32], &expected[64], &expected[64]);
  CHECK(read(parent) == expected);
  CHECK(read(first) == Ints(&expected[32], &expected[64]));
  CHECK(clEnqueueCopyBuffer(queue, parent, first, 130, 0, 4, 0, nullptr, nullptr) == CL_MEM_COPY_OVERLAP);
}

TEST_CASE_METHOD(Session, "A sub-buffer inherits flags, and cannot widen them or leave its parent") {
  cl_mem parent = buffer(Ints(64), CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY);
  cl_mem child = sub_buffer(parent, 0, 4, CL_MEM_HOST_NO_ACCESS);
  CHECK(info<cl_mem_flags>(clGetMemObjectInfo, child, CL_MEM_FLAGS) ==
        (CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_COPY_HOST_PTR));
  auto refusal = [](cl_mem of, cl_mem_flags flags, cl_buffer_region region) {
    return failure_of(clCreateSubBuffer, of, flags, CL_BUFFER_CREATE_TYPE_REGION, &region);
  };
  CHECK(refusal(parent, CL_MEM_READ_WRITE, {0, 4}) == CL_INVALID_VALUE);
  CHECK(refusal(parent, CL_MEM_HOST_WRITE_ONLY, {0, 4}) == CL_INVALID_VALUE);
  CHECK(refusal(parent, 0, {128, SIZE_MAX}) == CL_INVALID_VALUE);
  CHECK(refusal(parent, 0, {0, 0}) == CL_INVALID_BUFFER_SIZE);
  CHECK(refusal(parent, 0, {4, 4}) == CL_MISALIGNED_SUB_BUFFER_OFFSET);
  CHECK(refusal(child, 0, {0, 4}) == CL_INVALID_MEM_OBJECT);
}

TEST_CASE_METHOD(Session, "A released buffer, kernel and program last until their command has run") {
  Ints contents = counting(4);
  cl_mem in = make(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 16, contents.data()), out = buffer(Ints(4));
  std::atomic<bool> destroyed = false;
  OK(clSetMemObjectDestructorCallback(
      in, [](cl_mem, void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, &destroyed));
  const char* code = "kernel void k(global int* o, constant int* i) { o[get_global_id(0)] = i[3]; }";
  cl_program program = make(clCreateProgramWithSource, context, 1, &code, nullptr);
  OK(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  cl_kernel copy = make(clCreateKernel, program, "k");
  OK(clReleaseProgram(program));
  set_arguments(copy, out, in);

  cl_event gate = user_event();
  OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr));
  OK(launch(copy, {4}));
  OK(clReleaseMemObject(in));
  OK(clReleaseKernel(copy));
  CHECK(!destroyed);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(read(out) == Ints(4, 3));
  CHECK(eventually([&] { return destroyed.load(); }));
}

TEST_CASE_METHOD(Session, "A kernel follows pointers that the host stored in shared virtual memory") {
  struct Node {
    Node* next;
    cl_int value;
  };
  cl_svm_mem_flags flags = GENERATE(0, CL_MEM_SVM_FINE_GRAIN_BUFFER);
  auto* head = static_cast<Node*>(clSVMAlloc(context, flags, sizeof(Node), 0));
  auto* tail = static_cast<Node*>(clSVMAlloc(context, flags, sizeof(Node), 4096));
  REQUIRE((head && tail));
  CHECK(reinterpret_cast<uintptr_t>(tail) % 4096 == 0);
  Node last{nullptr, 2};
  OK(clEnqueueSVMMemcpy(queue, CL_FALSE, tail, &last, sizeof last, 0, nullptr, nullptr));
  OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, head, sizeof(Node), 0, nullptr, nullptr));
  *head = {tail, 40};
  OK(clEnqueueSVMUnmap(queue, head, 0, nullptr, nullptr));

  cl_kernel sum = kernel(R"(typedef struct Node { global struct Node* next; int value; } Node;
    kernel void k(global int* o, global Node* n) { for (; n; n = n->next) *o += n->value; })");
  OK(clSetKernelArgSVMPointer(sum, 1, head));
  OK(clSetKernelExecInfo(sum, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(void*), static_cast<void*>(&tail)));
  CHECK(run(sum, 1) == Ints{42});
  cl_int value = 7;
  OK(clEnqueueSVMMemFill(queue, &tail->value, &value, 4, 4, 0, nullptr, nullptr));
  CHECK(run(sum, 1) == Ints{47});

  cl_mem view = make(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4, &tail->value);
  CHECK(info<cl_bool>(clGetMemObjectInfo, view, CL_MEM_USES_SVM_POINTER));
  CHECK(read(view) == Ints{7});
  OK(clReleaseMemObject(view));
  void* blocks[] = {head, tail};
  OK(clEnqueueSVMFree(queue, 2, blocks, nullptr, nullptr, 0, nullptr, nullptr));
  OK(clFinish(queue));
  CHECK(eventually([&] { return launch(sum, {0}) == CL_INVALID_KERNEL_ARGS; }));
}

TEST_CASE_METHOD(Session, "Kernels take ordinary host memory exactly if the device says so") {
  auto abilities = info<cl_bitfield>(clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES);
  cl_kernel increment = kernel(add_one);
  Ints host = counting(3);
  if (abilities & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) {
    OK(clSetKernelArgSVMPointer(increment, 0, host.data()));
    OK(launch(increment, {3}));
    OK(clFinish(queue));
    CHECK(host == Ints{1, 2, 3});
  } else {
    CHECK(clSetKernelArgSVMPointer(increment, 0, host.data()) == CL_INVALID_ARG_VALUE);
  }
  void* atomic = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 4, 0);
  CHECK((atomic != nullptr) == ((abilities & CL_DEVICE_SVM_ATOMICS) != 0));
  clSVMFree(context, atomic);
}

TEST_CASE_METHOD(Session, "Bad uses of shared virtual memory are refused") {
  CHECK(clSVMAlloc(context, 0, 0, 0) == nullptr);
  CHECK(clSVMAlloc(context, 0, SIZE_MAX, 0) == nullptr);
  CHECK(clSVMAlloc(context, 0, 64, 24) == nullptr);
  CHECK(clSVMAlloc(context, CL_MEM_SVM_ATOMICS, 64, 0) == nullptr);
  auto* block = static_cast<char*>(clSVMAlloc(context, 0, 64, 0));
  char host[65]{};
  CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, block, host, 65, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, block, block + 7, 8, 0, nullptr, nullptr) == CL_MEM_COPY_OVERLAP);
  CHECK(clEnqueueSVMMemFill(queue, block + 2, host, 4, 4, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  CHECK(clEnqueueSVMUnmap(queue, nullptr, 0, nullptr, nullptr) == CL_INVALID_VALUE);
  CHECK(clSetKernelArgSVMPointer(kernel("kernel void k(long n) {}"), 0, block) == CL_INVALID_ARG_VALUE);
  CHECK(output_of(stderr, [&] { clSVMFree(context, block); }).empty());
  CHECK_THAT(output_of(stderr, [&] { clSVMFree(context, block); }), ContainsSubstring("not a live block"));
}
