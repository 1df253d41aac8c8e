// The graph calls that came after HIP 5.2, through generation 7's library.
#include "test/hip/graph_support.h"

// AMD's headers for 5.2 lack these, and later ones differ in their types.
namespace later {
struct AllocationParameters {
  hipMemPoolProps pool;
  const void* accesses;
  size_t access_count, bytes;
  void* pointer;
};
struct WordOperation {
  int operation;
  void* address;
  uint64_t value, rest[3];
};
hipError_t hipUserObjectCreate(void**, void*, hipHostFn_t, unsigned, unsigned) asm("hipUserObjectCreate");
hipError_t hipUserObjectRelease(void*, unsigned) asm("hipUserObjectRelease");
hipError_t hipGraphRetainUserObject(hipGraph_t, void*, unsigned, unsigned) asm("hipGraphRetainUserObject");
hipError_t hipGraphNodeSetEnabled(hipGraphExec_t, hipGraphNode_t, unsigned) asm("hipGraphNodeSetEnabled");
hipError_t hipGraphDebugDotPrint(hipGraph_t, const char*, unsigned) asm("hipGraphDebugDotPrint");
hipError_t hipGraphAddMemAllocNode(hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t,
                                   AllocationParameters*) asm("hipGraphAddMemAllocNode");
hipError_t hipGraphAddMemFreeNode(hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t,
                                  void*) asm("hipGraphAddMemFreeNode");
hipError_t hipDeviceGetGraphMemAttribute(int, int, uint64_t*) asm("hipDeviceGetGraphMemAttribute");
hipError_t hipStreamBatchMemOp(hipStream_t, unsigned, WordOperation*, unsigned) asm("hipStreamBatchMemOp");
hipError_t hipDrvGraphAddMemsetNode(hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, const void*,
                                    void*) asm("hipDrvGraphAddMemsetNode");
}  // namespace later

TEST_CASE("a user object lasts as long as a graph, an executable or a launch has it") {
  std::atomic<int> ends = 0;
  void* object = nullptr;
  OK(later::hipUserObjectCreate(
      &object, &ends, [](void* count) { ++*static_cast<std::atomic<int>*>(count); }, 2, 1));
  TestStream stream;
  Gate gate(stream);
  {
    TestGraph graph;
    OK(later::hipGraphRetainUserObject(graph, object, 1, 1));
    OK(later::hipUserObjectRelease(object, 1));
    OK(hipGraphLaunch(TestExecutable(graph), stream));
  }
  CHECK(ends == 0);
  gate.open();
  OK(hipStreamSynchronize(stream));
  CHECK(ends == 1);
}

TEST_CASE("a disabled node does nothing, and a graph prints its nodes and edges") {
  DeviceInts data(2);
  TestStream stream;
  TestGraph graph(stream, [&] {
    OK(hipMemsetD32Async(data.data, 5, 2, stream));
    OK(store_indices(data.data, 2, stream));
  });
  TestExecutable executable(graph);
  for (unsigned enabled : {0, 1}) {
    OK(later::hipGraphNodeSetEnabled(executable, graph.nodes()[1], enabled));
    executable.run();
    CHECK(data.read() == (enabled ? counting(2) : std::vector{5, 5}));
  }
  CHECK_THAT(messages_of([&] { OK(later::hipGraphDebugDotPrint(graph, "/dev/stderr", 1)); }),
             StartsWith("digraph") && ContainsSubstring("store_index(int*)") && ContainsSubstring(" -> "));
}

TEST_CASE("one graph allocates and fills, and another frees") {
  auto used = [] {
    uint64_t bytes = 0;
    OK(later::hipDeviceGetGraphMemAttribute(0, 0, &bytes));
    return bytes;
  };
  TestGraph freeing;
  hipGraphNode_t node = nullptr;
  later::AllocationParameters block{
      .pool = {.allocType = hipMemAllocationTypePinned, .location = {hipMemLocationTypeDevice, 0}},
      .bytes = 8};
  {
    TestGraph allocating;
    OK(later::hipGraphAddMemAllocNode(&node, allocating, nullptr, 0, &block));
    struct {
      void* dst;
      size_t pitch;
      unsigned value, element_bytes;
      size_t width, height;
    } fill{block.pointer, 0, 0x0102, 2, 4, 1};
    OK(later::hipDrvGraphAddMemsetNode(&node, allocating, &node, 1, &fill, nullptr));
    CHECK(used() == 0);
    TestExecutable(allocating).run();
  }
  CHECK(used() == 8);
  uint64_t contents = 0;
  OK(hipMemcpy(&contents, block.pointer, 8, hipMemcpyDeviceToHost));
  CHECK(contents == 0x0102010201020102);
  OK(later::hipGraphAddMemFreeNode(&node, freeing, nullptr, 0, block.pointer));
  CHECK(later::hipGraphAddMemFreeNode(&node, freeing, nullptr, 0, block.pointer) == hipErrorInvalidValue);
  TestExecutable(freeing).run();
  CHECK(used() == 0);
}

TEST_CASE("a batch of word operations is captured as one node") {
  DeviceInts words(2);
  TestStream stream;
  constexpr int wait_32 = 1, write_32 = 2;
  later::WordOperation batch[] = {
      {write_32, words.data, 3}, {wait_32, words.data, 3}, {write_32, words.data + 1, 4}};
  TestGraph graph(stream, [&] { OK(later::hipStreamBatchMemOp(stream, 3, batch, 0)); });
  CHECK(graph.nodes().size() == 1);
  TestExecutable(graph).run();
  CHECK(words.read() == std::vector{3, 4});
}

TEST_CASE("a node may wait for a word that a later branch writes, in a child graph too") {
  DeviceInts words(5);
  TestStream first, second;
  TestEvent event;
  auto order = [&](hipStream_t earlier, hipStream_t later) {
    OK(hipEventRecord(event, earlier));
    OK(hipStreamWaitEvent(later, event, 0));
  };
  auto await = [&](int place, hipStream_t stream) {
    OK(hipStreamWaitValue32(stream, words.data + place, 7, hipStreamWaitValueEq, ~0U));
  };
  auto pass_on = [&](int place, hipStream_t stream) {
    OK(hipMemcpyAsync(words.data + place + 1, words.data + place, 4, hipMemcpyDefault, stream));
  };
  // More forks than there can be branches.
  const TestGraph child(first, [&] {
    for (int round = 0; round < 20; ++round) {
      OK(hipMemsetAsync(words.data, 0, words.bytes, first));
      order(first, second);
      await(1, first);
      pass_on(1, first);
      OK(hipMemsetD32Async(words.data, 7, 1, second));
      pass_on(0, second);
      await(2, second);
      pass_on(2, second);
      order(second, first);
    }
  });
  const TestExecutable inner(child);
  const TestGraph parent(first, [&] {
    OK(hipGraphLaunch(inner, first));
    pass_on(3, first);
  });
  inner.run();
  CHECK(words.read() == std::vector{7, 7, 7, 7, 0});
  TestExecutable(parent).run();
  CHECK(words.read() == std::vector{7, 7, 7, 7, 7});
}
