// Graphs, built node by node and by capture.
#include <map>
#include <thread>
#include <utility>

#include "test/hip/graph_support.h"

namespace {

using Nodes = std::vector<hipGraphNode_t>;
using Ints = std::vector<int>;

// Adds nodes that each append their letter to a text.
struct Diary {
  hipGraphNode_t add(hipGraph_t graph, char letter, const Nodes& after = {}) {
    hipGraphNode_t node = nullptr;
    hipHostNodeParams parameters = entry(letter);
    OK(hipGraphAddHostNode(&node, graph, after.data(), after.size(), &parameters));
    return node;
  }

  hipHostNodeParams entry(char letter) {
    return {[](void* data) { (*static_cast<std::function<void()>*>(data))(); },
            &(calls[letter] = [=, this] { text += letter; })};
  }

  std::string take() { return std::exchange(text, ""); }

  std::string text;
  std::map<char, std::function<void()>> calls;
};

Nodes dependencies_of(hipGraphNode_t node) {
  Nodes found(8);
  size_t count = found.size();
  OK(hipGraphNodeGetDependencies(node, found.data(), &count));
  found.resize(count);
  return found;
}

hipStreamCaptureStatus status_of(hipStream_t stream) {
  hipStreamCaptureStatus status{};
  OK(hipStreamIsCapturing(stream, &status));
  return status;
}

void order(hipStream_t first, hipStream_t second) {
  TestEvent event;
  OK(hipEventRecord(event, first));
  OK(hipStreamWaitEvent(second, event, 0));
}

}  // namespace

TEST_CASE("nodes run after their dependencies, whatever the order of adding") {
  TestGraph graph;
  Diary diary;
  hipGraphNode_t c = diary.add(graph, 'c'), a = diary.add(graph, 'a'), b = diary.add(graph, 'b', {a});
  OK(hipGraphAddDependencies(graph, &b, &c, 1));
  TestExecutable executable(graph);
  OK(hipGraphDestroyNode(b));
  executable.run();
  executable.run();
  CHECK(diary.take() == "abcabc");
  CHECK(dependencies_of(c).empty());
  CHECK(hipGraphDestroyNode(b) == hipErrorInvalidValue);
}

TEST_CASE("a launch that copies to pageable memory has finished when it returns") {
  TestGraph graph;
  TestStream stream;
  DeviceInts from(counting(3));
  Ints to(3);
  hipGraphNode_t node = nullptr;
  OK(hipGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to.data(), from.data, from.bytes,
                             hipMemcpyDeviceToHost));
  TestExecutable executable(graph);
  OK(call_on(stream, [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }));
  OK(hipGraphLaunch(executable, stream));
  CHECK(to == counting(3));
}

TEST_CASE("bad edges are refused and change nothing") {
  TestGraph graph, other;
  Diary diary;
  hipGraphNode_t a = diary.add(graph, 'a'), b = diary.add(graph, 'b'), foreign = diary.add(other, 'x');
  for (hipGraphNode_t last : {a, b, foreign, hipGraphNode_t{}})
    CHECK(hipGraphAddDependencies(graph, Nodes{a, a}.data(), Nodes{b, last}.data(), 2) ==
          hipErrorInvalidValue);
  CHECK(hipGraphRemoveDependencies(graph, &a, &b, 1) == hipErrorInvalidValue);

  OK(hipGraphAddDependencies(graph, Nodes{a, b}.data(), Nodes{b, a}.data(), 2));
  hipGraphExec_t executable = nullptr;
  char log[100];
  CHECK(hipGraphInstantiate(&executable, graph, nullptr, log, sizeof log) == hipErrorInvalidValue);
  CHECK_THAT(log, ContainsSubstring("cycle"));
}

TEST_CASE("copies, fills and kernels read memory at each launch") {
  TestGraph graph;
  DeviceInts data(8);
  Ints input{7, 8}, output(8);
  hipGraphNode_t fill = nullptr, upload = nullptr, kernel = nullptr, download = nullptr;
  hipMemsetParams rows{
      .dst = data.data + 3, .elementSize = 4, .height = 2, .pitch = 16, .value = 300, .width = 1};
  OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &rows));
  OK(hipGraphAddMemcpyNode1D(&upload, graph, &fill, 1, data.data + 4, input.data(), 8,
                             hipMemcpyHostToDevice));
  void* arguments[] = {&data.data};
  hipKernelNodeParams launch{.blockDim = 3,
                             .func = const_cast<void*>(kernels().store_index),
                             .gridDim = 1,
                             .kernelParams = arguments};
  OK(hipGraphAddKernelNode(&kernel, graph, &upload, 1, &launch));
  hipMemcpy3DParms copy{.srcPtr = {data.data, 32, 32, 1},
                        .dstPtr = {output.data(), 32, 32, 1},
                        .extent = {32, 1, 1},
                        .kind = hipMemcpyDeviceToHost};
  OK(hipGraphAddMemcpyNode(&download, graph, &kernel, 1, &copy));
  TestExecutable executable(graph);
  input = {9, 10};
  executable.run();
  CHECK(output == Ints{0, 1, 2, 300, 9, 10, 0, 300});

  hipMemsetParams seen{};
  OK(hipGraphMemsetNodeGetParams(fill, &seen));
  CHECK(std::tie(seen.dst, seen.elementSize, seen.height, seen.pitch, seen.value, seen.width) ==
        std::tie(rows.dst, rows.elementSize, rows.height, rows.pitch, rows.value, rows.width));
#if HIP_VERSION < 5'07'00000
  const hipGraphNodeType linear_copy = hipGraphNodeTypeMemcpy1D;
#else
  const hipGraphNodeType linear_copy = hipGraphNodeTypeMemcpy;
#endif
  for (auto [node, expected] : {std::pair{fill, hipGraphNodeTypeMemset},
                                {upload, linear_copy},
                                {kernel, hipGraphNodeTypeKernel},
                                {download, hipGraphNodeTypeMemcpy}}) {
    hipGraphNodeType type = hipGraphNodeTypeCount;
    OK(hipGraphNodeGetType(node, &type));
    CHECK(type == expected);
  }
  CHECK(hipGraphMemsetNodeGetParams(kernel, &seen) == hipErrorInvalidValue);
  CHECK(hipGraphMemcpyNodeSetParams1D(upload, data.data + 7, input.data(), 8, hipMemcpyHostToDevice) ==
        hipErrorInvalidValue);
}

TEST_CASE("a clone and a child are copies, and an executable's node changes alone") {
  TestGraph inner, outer;
  Diary diary;
  hipGraphNode_t first = diary.add(outer, '('), leaf = diary.add(inner, 'i'), child = nullptr, twin = nullptr;
  OK(hipGraphAddChildGraphNode(&child, outer, &first, 1, inner));
  diary.add(outer, ')', {child});
  hipHostNodeParams changed = diary.entry('j');
  OK(hipGraphHostNodeSetParams(leaf, &changed));
  hipGraph_t clone = nullptr, embedded = nullptr;
  OK(hipGraphClone(&clone, outer));
  OK(hipGraphNodeFindInClone(&twin, child, clone));
  OK(hipGraphChildGraphNodeGetGraph(twin, &embedded));
  diary.add(embedded, 'k');
  TestExecutable(clone).run();
  CHECK(diary.take() == "(ik)");
  OK(hipGraphDestroy(clone));
  CHECK(hipGraphDestroy(embedded) == hipErrorInvalidValue);

  TestExecutable executable(outer);
  OK(hipGraphExecChildGraphNodeSetParams(executable, child, inner));
  executable.run();
  TestExecutable(outer).run();
  CHECK(diary.take() == "(j)(i)");
  CHECK(hipGraphExecHostNodeSetParams(executable, leaf, &changed) == hipErrorInvalidValue);
}

TEST_CASE("event nodes order graphs on different streams") {
  TestGraph producer, consumer;
  TestEvent event;
  Diary diary;
  hipGraphNode_t node = diary.add(producer, 'p'), added = nullptr;
  OK(hipGraphAddEventRecordNode(&added, producer, &node, 1, event));
  OK(hipGraphAddEventWaitNode(&added, consumer, nullptr, 0, event));
  diary.add(consumer, 'c', {added});
  TestStream first, second;
  Gate gate(first);
  OK(hipGraphLaunch(TestExecutable(producer), first));
  OK(hipGraphLaunch(TestExecutable(consumer), second));
  CHECK(hipStreamQuery(second) == hipErrorNotReady);
  gate.open();
  OK(hipStreamSynchronize(second));
  CHECK(diary.take() == "pc");
}

TEST_CASE("a capture forks and joins through events, and runs nothing") {
  DeviceInts left(4), right(4), both(8);
  TestStream main, side;
  TestGraph graph(main, [&] {
    OK(hipMemsetD32Async(both.data, 5, 8, main));
    order(main, side);
    CHECK(status_of(side) == hipStreamCaptureStatusActive);
    OK(store_indices(left.data, 4, main));
    OK(store_indices(right.data, 3, side));
    order(side, main);
    OK(hipMemcpyAsync(both.data + 4, right.data, 12, hipMemcpyDeviceToDevice, main));
  });
  CHECK(status_of(side) == hipStreamCaptureStatusNone);
  CHECK(both.read() == Ints(8));
  Nodes nodes = graph.nodes();
  REQUIRE(nodes.size() == 4);
  CHECK(dependencies_of(nodes[2]) == Nodes{nodes[0]});
  CHECK(dependencies_of(nodes[3]) == Nodes{nodes[1], nodes[2]});
  TestExecutable(graph).run();
  CHECK(both.read() == Ints{5, 5, 5, 5, 0, 1, 2, 5});
}

TEST_CASE("a capture spans two devices") {
  DeviceInts near(4);
  TestStream main;
  OnSecondDevice second;
  DeviceInts far(4);
  TestStream side;
  TestGraph graph(side, [&] {
    OK(store_indices(far.data, 4, side));
    order(side, main);
    OK(hipMemcpyAsync(near.data, far.data, 16, hipMemcpyDefault, main));
    OK(hipSetDevice(0));
    order(main, side);
  });
  TestExecutable(graph).run();
  CHECK(near.read() == counting(4));
}

TEST_CASE("what cannot be captured fails, and so does the capture") {
  DeviceInts data(1);
  TestStream stream, other;
  TestEvent event;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipEventRecord(event, stream));
  hipError_t at_end = hipErrorStreamCaptureInvalidated;
  void* pointer = nullptr;
  SECTION("a wait") { CHECK(hipStreamSynchronize(stream) == hipErrorStreamCaptureUnsupported); }
  SECTION("a wait for the device") { CHECK(hipDeviceSynchronize() == hipErrorStreamCaptureUnsupported); }
  SECTION("a wait for its event") { CHECK(hipEventSynchronize(event) == hipErrorCapturedEvent); }
  SECTION("a blocking fill") { CHECK(hipMemset(data.data, 0, 4) == hipErrorStreamCaptureImplicit); }
  SECTION("an allocation") {
    CHECK(hipMalloc(&pointer, 4) == hipErrorStreamCaptureUnsupported);
    CHECK(store_indices(data.data, 1, stream) == hipErrorStreamCaptureInvalidated);
  }
  SECTION("a branch that is left open") {
    OK(hipStreamWaitEvent(other, event, 0));
    OK(store_indices(data.data, 1, other));
    at_end = hipErrorStreamCaptureUnjoined;
  }
  hipGraph_t graph = nullptr;
  CHECK(hipStreamEndCapture(stream, &graph) == at_end);
  CHECK(status_of(stream) == hipStreamCaptureStatusNone);
  OK(hipStreamSynchronize(other));
}

TEST_CASE("a capture's mode and a thread's say who may allocate") {
  constexpr auto global = hipStreamCaptureModeGlobal, local = hipStreamCaptureModeThreadLocal,
                 relaxed = hipStreamCaptureModeRelaxed;
  auto [capture_mode, thread_mode, same_thread, allowed] = GENERATE_COPY(
      table<hipStreamCaptureMode, hipStreamCaptureMode, bool, bool>({{global, global, false, false},
                                                                     {global, local, false, true},
                                                                     {global, local, true, false},
                                                                     {global, relaxed, true, true},
                                                                     {local, global, false, true},
                                                                     {local, global, true, false},
                                                                     {relaxed, global, true, true}}));
  TestStream stream;
  OK(hipStreamBeginCapture(stream, capture_mode));
  void* pointer = nullptr;
  auto allocate = [&, mode = thread_mode]() mutable {
    (void)hipThreadExchangeStreamCaptureMode(&mode);
    (void)hipMalloc(&pointer, 4);
    (void)hipThreadExchangeStreamCaptureMode(&mode);
  };
  same_thread ? allocate() : std::thread(allocate).join();
  CHECK((pointer != nullptr) == allowed);
  hipGraph_t graph = nullptr;
  CHECK(hipStreamEndCapture(stream, &graph) == (allowed ? hipSuccess : hipErrorStreamCaptureInvalidated));
  if (allowed) OK(hipGraphDestroy(graph));
  OK(hipFree(pointer));
}

TEST_CASE("an update takes a new capture's parameters, or changes nothing") {
  DeviceInts first(4), second(4);
  TestStream stream;
  auto step = [&](int* out, unsigned count) {
    return [&, out, count] {
      OK(hipMemsetD32Async(out, 9, 4, stream));
      OK(store_indices(out, count, stream));
    };
  };
  TestExecutable executable(TestGraph(stream, step(first.data, 2)));
  hipGraphNode_t culprit = nullptr;
  hipGraphExecUpdateResult result{};
  Gate gate(stream);
  OK(hipGraphLaunch(executable, stream));
  OK(hipGraphExecUpdate(executable, TestGraph(stream, step(second.data, 3)), &culprit, &result));
  gate.open();

  TestGraph fills(stream, [&] {
    for (int i = 0; i < 2; ++i) OK(hipMemsetD32Async(first.data, 1, 4, stream));
  });
  CHECK(hipGraphExecUpdate(executable, fills, &culprit, &result) == hipErrorGraphExecUpdateFailure);
  CHECK(result == hipGraphExecUpdateErrorNodeTypeChanged);
  CHECK(culprit == fills.nodes()[1]);
  CHECK(hipGraphExecUpdate(executable, TestGraph(), &culprit, &result) == hipErrorGraphExecUpdateFailure);
  CHECK(result == hipGraphExecUpdateErrorTopologyChanged);
  executable.run();
  CHECK(first.read() == Ints{0, 1, 9, 9});
  CHECK(second.read() == Ints{0, 1, 2, 9});
}

TEST_CASE("a captured kernel's parameters can be read once and set many times") {
  DeviceInts data(6);
  TestStream stream;
  TestGraph graph(stream, [&] { OK(store_indices(data.data, 2, stream)); });
  hipKernelNodeParams parameters{};
  OK(hipGraphKernelNodeGetParams(graph.nodes()[0], &parameters));
  CHECK(parameters.func == kernels().store_index);
  for (int round = 0; round < 2; ++round) {
    *static_cast<int**>(parameters.kernelParams[0]) += 2;
    OK(hipGraphKernelNodeSetParams(graph.nodes()[0], &parameters));
    TestExecutable(graph).run();
  }
  CHECK(data.read() == Ints{0, 0, 0, 1, 0, 1});
}

TEST_CASE("a launch into a capture becomes a child, and launches of one executable never overlap") {
  TestGraph inner;
  Diary diary;
  diary.add(inner, 'b', {diary.add(inner, 'a')});
  TestStream first, second;
  TestExecutable executable(TestGraph(first, [&] { OK(hipGraphLaunch(TestExecutable(inner), first)); }));
  Gate gate(first);
  OK(hipGraphLaunch(executable, first));
  OK(hipGraphLaunch(executable, second));
  CHECK(hipStreamQuery(second) == hipErrorNotReady);
  gate.open();
  OK(hipStreamSynchronize(second));
  CHECK(diary.take() == "abab");
}
