// Sixteen threads on their own and on shared streams, events and allocations. It stands alone, with no kernel
// and no test library, so that it and the runtime are all that a sanitizer's build needs.
#include <hip/hip_runtime_api.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <thread>

namespace {

constexpr int thread_count = 16, rounds = 100;

void expect(bool holds, std::source_location place = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "line %u failed\n", place.line());
  std::_Exit(1);
}

void ok(hipError_t code, std::source_location place = std::source_location::current()) {
  expect(code == hipSuccess, place);
}

hipStream_t shared_stream;
hipEvent_t shared_event;
int callbacks;  // not atomic, as one stream's callbacks never overlap
std::atomic<void*> handed_on;

void use_own_objects(int id) {
  hipStream_t stream = nullptr;
  hipEvent_t event = nullptr;
  int *memory = nullptr, *pooled = nullptr, value = -1;
  ok(hipStreamCreateWithFlags(&stream, id % 2));
  ok(hipEventCreate(&event));
  ok(hipMalloc(&memory, sizeof value));
  ok(hipMallocAsync(&pooled, sizeof value, stream));
  ok(hipMemsetD32Async(pooled, id, 1, stream));
  ok(hipMemcpyDtoDAsync(memory, pooled, sizeof value, stream));
  ok(hipFreeAsync(pooled, stream));
  ok(hipEventRecord(event, stream));
  ok(hipStreamWaitEvent(nullptr, event, 0));
  ok(hipEventDestroy(event));
  ok(hipMemcpy(&value, memory, sizeof value, hipMemcpyDeviceToHost));
  expect(value == id);
  ok(hipFree(memory));
  ok(hipStreamDestroy(stream));
}

void use_shared_objects(int id) {
  int* pinned = nullptr;
  ok(hipHostMalloc(&pinned, sizeof *pinned));
  ok(hipMemsetD32Async(pinned, id, 1, shared_stream));
  ok(hipStreamAddCallback(shared_stream, [](hipStream_t, hipError_t, void*) { ++callbacks; }, nullptr, 0));
  ok(hipEventRecord(shared_event, shared_stream));
  ok(hipStreamWaitEvent(hipStreamPerThread, shared_event, 0));
  ok(hipStreamSynchronize(shared_stream));
  expect(*pinned == id);
  ok(hipHostFree(handed_on.exchange(pinned)));
}

}  // namespace

int main() {
  ok(hipStreamCreate(&shared_stream));
  ok(hipEventCreate(&shared_event));
  std::array<std::thread, thread_count> threads;
  for (int id = 0; id < thread_count; ++id)
    threads[id] = std::thread([id] {
      for (int round = 0; round < rounds; ++round) {
        use_own_objects(id);
        use_shared_objects(id);
      }
    });
  for (std::thread& thread : threads) thread.join();
  ok(hipDeviceSynchronize());
  expect(callbacks == thread_count * rounds);
}
