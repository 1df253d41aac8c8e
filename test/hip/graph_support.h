// What the tests of graphs share.
#pragma once

#include "test/hip/kernels.h"
#include "test/hip/support.h"

struct TestGraph {
  TestGraph() { OK(hipGraphCreate(&handle, 0)); }

  // Captures what `work` does to the stream.
  TestGraph(hipStream_t stream, const std::function<void()>& work) {
    OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    work();
    OK(hipStreamEndCapture(stream, &handle));
  }

  TestGraph(const TestGraph&) = delete;
  ~TestGraph() { (void)hipGraphDestroy(handle); }
  operator hipGraph_t() const { return handle; }

  std::vector<hipGraphNode_t> nodes() const {
    size_t count = 0;
    OK(hipGraphGetNodes(handle, nullptr, &count));
    std::vector<hipGraphNode_t> all(count);
    OK(hipGraphGetNodes(handle, all.data(), &count));
    return all;
  }

  hipGraph_t handle = nullptr;
};

struct TestExecutable {
  explicit TestExecutable(hipGraph_t graph) { OK(hipGraphInstantiate(&handle, graph, nullptr, nullptr, 0)); }
  TestExecutable(const TestExecutable&) = delete;
  ~TestExecutable() { (void)hipGraphExecDestroy(handle); }
  operator hipGraphExec_t() const { return handle; }

  void run() const {
    OK(hipGraphLaunch(handle, nullptr));
    OK(hipStreamSynchronize(nullptr));
  }

  hipGraphExec_t handle = nullptr;
};

// out[i] = i for the first `count` elements.
inline hipError_t store_indices(int* out, unsigned count, hipStream_t stream) {
  void* arguments[] = {&out};
  return hipLaunchKernel(kernels().store_index, 1, count, arguments, 0, stream);
}
