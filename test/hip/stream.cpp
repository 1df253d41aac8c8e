// Streams, callbacks and events.
#include <bit>
#include <numeric>
#include <thread>

#include "test/hip/support.h"

TEST_CASE("the null stream and blocking streams wait for each other") {
  TestStream blocking, other_blocking, non_blocking(hipStreamNonBlocking);
  auto [held, follower] = GENERATE(std::pair(0, 1), std::pair(1, 0), std::pair(0, 2), std::pair(2, 0));
  const hipStream_t streams[] = {nullptr, blocking, hipStreamPerThread};
  std::atomic<int> step = 0;
  int seen = -1;

  Gate gate(streams[held]);
  OK(call_on(streams[held], [&] { step = 1; }));
  OK(call_on(non_blocking, [] {}));
  OK(hipStreamSynchronize(non_blocking));
  if (streams[held]) {
    OK(call_on(other_blocking, [] {}));
    OK(hipStreamSynchronize(other_blocking));
  }
  OK(call_on(streams[follower], [&] { seen = step; }));
  CHECK(messages_of([&] { CHECK(hipStreamQuery(streams[follower]) == hipErrorNotReady); }).empty());
  gate.open();
  OK(hipStreamSynchronize(streams[follower]));
  CHECK(seen == 1);
}

TEST_CASE("the null stream does not wait for a non-blocking one") {
  TestStream stream(hipStreamNonBlocking);
  DeviceInts memory(counting(4));
  Gate gate(stream);
  CHECK(memory.read() == counting(4));
  OK(hipStreamQuery(nullptr));
}

TEST_CASE("each thread has its own per-thread stream, whose work outlives it") {
  bool ran = false;
  hipError_t other = hipErrorUnknown;
  Gate gate(hipStreamPerThread);
  std::thread([&] {
    other = hipStreamSynchronize_spt(nullptr);
    (void)call_on(hipStreamPerThread, [&] { ran = true; });
  }).join();
  CHECK(other == hipSuccess);
  CHECK(hipStreamQuery_spt(nullptr) == hipErrorNotReady);
  gate.open();
  OK(hipDeviceSynchronize());
  CHECK(ran);
}

TEST_CASE("callbacks from two threads never overlap, and later work waits for them") {
  struct Counts {
    std::atomic<int> inside = 0, wrong = 0;
    int finished = 0;
    hipStream_t stream;
  };
  TestStream stream;
  Counts counts{.stream = stream};
  auto callback = [](hipStream_t stream, hipError_t status, void* data) {
    auto& counts = *static_cast<Counts*>(data);
    counts.wrong += ++counts.inside != 1 || stream != counts.stream || status != hipSuccess;
    std::this_thread::yield();
    ++counts.finished;
    --counts.inside;
  };
  auto add = [&] {
    for (int i = 0; i < 200; ++i) (void)hipStreamAddCallback(stream, callback, &counts, 0);
  };
  {
    std::jthread first(add), second(add);
  }
  DeviceInts copy(1);
  OK(hipMemcpyAsync(copy.data, &counts.finished, 4, hipMemcpyDefault, stream));
  CHECK(copy.read()[0] == 400);
  CHECK(counts.wrong == 0);
}

TEST_CASE("a stream's backlog is bounded") {
  constexpr int limit = 16384;
  TestStream stream;
  std::atomic<int> finished = 0;
  int backlog = 0;
  Gate gate(stream);
  for (int added = 1; added <= 2 * limit; ++added) {
    if (added == limit) gate.open();
    (void)call_on(stream, [&] {
      std::this_thread::yield();
      ++finished;
    });
    backlog = std::max(backlog, added - finished);
  }
  OK(hipStreamSynchronize(stream));
  CHECK(finished == 2 * limit);
  CHECK(backlog <= limit);
}

TEST_CASE("a callback that waits for its own stream gets an error") {
  hipError_t result = hipSuccess;
  OK(call_on(nullptr, [&] { result = hipDeviceSynchronize(); }));
  OK(hipDeviceSynchronize());
  CHECK(result == hipErrorNotSupported);
}

TEST_CASE("a stream waits for the record that an event had at the call") {
  TestStream first(hipStreamNonBlocking), second(hipStreamNonBlocking);
  TestEvent event;
  std::atomic<int> step = 0;
  int seen = 0;
  Gate before(first);
  OK(call_on(first, [&] { step = 1; }));
  OK(hipEventRecord(event, first));
  Gate after(first);
  OK(hipStreamWaitEvent(second, event, 0));
  OK(hipEventRecord(event, first));
  OK(call_on(second, [&] { seen = step; }));
  before.open();
  OK(hipStreamSynchronize(second));
  CHECK(seen == 1);
  CHECK(hipEventQuery(event) == hipErrorNotReady);
  after.open();
  OK(hipEventSynchronize(event));
  OK(hipEventQuery(event));
}

TEST_CASE("elapsed time covers the work between two events") {
  TestEvent start, stop, untimed(hipEventDisableTiming);
  float forward = 0, backward = 0;
  OK(hipEventSynchronize(start));
  CHECK(hipEventElapsedTime(&forward, start, stop) == hipErrorInvalidHandle);
  Gate gate(nullptr);
  OK(hipEventRecord(start));
  OK(call_on(nullptr, [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }));
  OK(hipEventRecord(stop));
  OK(hipEventRecord(untimed));
  CHECK(hipEventElapsedTime(&forward, start, stop) == hipErrorNotReady);
  gate.open();
  OK(hipEventSynchronize(untimed));
  OK(hipEventElapsedTime(&forward, start, stop));
  OK(hipEventElapsedTime(&backward, stop, start));
  CHECK(forward >= 2);
  CHECK(backward == -forward);
  CHECK(hipEventElapsedTime(&forward, start, untimed) == hipErrorInvalidHandle);
}

TEST_CASE("a stream keeps its flags and a priority within the range") {
  hipStream_t stream = nullptr;
  unsigned flags = 0;
  int lowest = 0, highest = 0, priority = 0;
  OK(hipDeviceGetStreamPriorityRange(&lowest, &highest));
  OK(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, highest - 5));
  OK(hipStreamGetFlags(stream, &flags));
  OK(hipStreamGetPriority(stream, &priority));
  CHECK((flags == hipStreamNonBlocking && priority == highest && highest < lowest));
  OK(hipStreamDestroy(stream));
  CHECK(hipStreamCreateWithFlags(&stream, 2) == hipErrorInvalidValue);
}

TEST_CASE("stale handles are refused") {
  hipStream_t stream = nullptr;
  hipEvent_t event = nullptr;
  bool ran = false;
  OK(hipStreamCreate(&stream));
  OK(hipEventCreate(&event));
  OK(call_on(stream, [&] { ran = true; }));
  OK(hipEventRecord(event, stream));
  OK(hipEventDestroy(event));
  OK(hipStreamDestroy(stream));
  CHECK(ran);
  CHECK(hipStreamDestroy(stream) == hipErrorContextIsDestroyed);
  CHECK(hipStreamSynchronize(stream) == hipErrorContextIsDestroyed);
  CHECK(hipStreamDestroy(nullptr) == hipErrorInvalidHandle);
  CHECK(hipEventDestroy(event) ==
        (HIP_VERSION_MAJOR < 6 ? hipErrorInvalidHandle : hipErrorContextIsDestroyed));
  CHECK(hipEventRecord(event) == hipErrorInvalidHandle);
  CHECK(hipStreamWaitEvent(nullptr, event, 0) == hipErrorInvalidHandle);

  TestEvent of_first_device;
  OnSecondDevice second;
  CHECK(hipEventRecord(of_first_device) == hipErrorInvalidHandle);
}

TEST_CASE("a stream keeps the units of its mask that the device has") {
  int units = 0;
  OK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  std::vector<uint32_t> mask((units + 31) / 32);
  auto count_units = [&](hipStream_t stream) {
    OK(hipExtStreamGetCUMask(stream, mask.size(), mask.data()));
    return std::transform_reduce(mask.begin(), mask.end(), 0, std::plus(), std::popcount<uint32_t>);
  };
  CHECK(count_units(nullptr) == units);
  hipStream_t stream = nullptr;
  uint32_t first = 1;
  OK(hipExtStreamCreateWithCUMask(&stream, 1, &first));
  CHECK(count_units(stream) == 1);
  OK(hipStreamDestroy(stream));
}

TEST_CASE("a process whose streams are idle uses no CPU") {
  TestStream stream;
  OK(call_on(stream, [] {}));
  OK(hipStreamSynchronize(stream));
  bool was_idle = false;
  for (int attempt = 0; attempt < 100 && !was_idle; ++attempt) {
    std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    was_idle = std::clock() - before < CLOCKS_PER_SEC / 1000;
  }
  CHECK(was_idle);
}
