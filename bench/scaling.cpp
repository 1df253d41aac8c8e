// Whether a HIP call costs more when there is more for the runtime to keep track of.
// Usage: tercel run bench-scaling
#include <fmt/core.h>
#include <hip/hip_runtime_api.h>

#include <chrono>
#include <functional>
#include <random>
#include <utility>

#include "bench/statistics.h"

namespace {

using Call = std::function<void()>;

void check(hipError_t result) {
  if (result != hipSuccess) throw std::runtime_error(hipGetErrorName(result));
}

double microseconds_each(size_t count, const Call& calls) {
  const auto start = std::chrono::steady_clock::now();
  calls();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
         double(count);
}

using Costs = std::vector<std::pair<const char*, double>>;

template <class Handle>
double on_random_ones(std::vector<Handle>& handles, auto call) {
  constexpr size_t count = 20'000;
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
  return microseconds_each(count, [&] {
    Handle* next = handles.data();
    for (size_t i = 0; i < count; ++i) {
      Handle& handle = *std::exchange(next, &handles[random() % handles.size()]);
      __builtin_prefetch(next);  // a miss in this program's own list is no cost of the call
      call(handle);
    }
  });
}

Costs with_allocations(size_t count) {
  std::vector<void*> blocks(count);
  for (void*& block : blocks) check(hipMalloc(&block, 256));
  auto renew = [](void*& block) {
    check(hipFree(block));
    check(hipMalloc(&block, 256));
  };
  const int value = 0;
  auto copy = [&](void* block) { check(hipMemcpy(block, &value, sizeof value, hipMemcpyHostToDevice)); };
  Costs costs{{"hipFree and hipMalloc", on_random_ones(blocks, renew)},
              {"hipMemcpy", on_random_ones(blocks, copy)}};
  for (void* block : blocks) check(hipFree(block));
  return costs;
}

Costs with_streams(size_t count) {
  std::vector<hipStream_t> streams(count);
  void* word = nullptr;
  check(hipMalloc(&word, 4));
  auto fill = [&](hipStream_t stream) {
    check(hipMemsetAsync(word, 0, 4, stream));
    check(hipStreamSynchronize(stream));
  };
  for (hipStream_t& stream : streams) check(hipStreamCreate(&stream)), fill(stream);
  Costs costs{
      {"fill and wait", on_random_ones(streams, fill)},
      {"the same on the null stream", on_random_ones(streams, [&](hipStream_t) { fill(nullptr); })},
      {"hipDeviceSynchronize", on_random_ones(streams, [](hipStream_t) { check(hipDeviceSynchronize()); })}};
  for (hipStream_t stream : streams) check(hipStreamDestroy(stream));
  check(hipFree(word));
  return costs;
}

// Each node depends on the one before it and on one far back.
Costs with_graph(size_t count) {
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  hipMemsetParams fill{.elementSize = 4, .height = 1, .width = 1};
  check(hipMalloc(&fill.dst, 4));
  check(hipGraphCreate(&graph, 0));
  std::vector<hipGraphNode_t> nodes(count);
  auto add = [&] {
    for (size_t i = 0; i < count; ++i) {
      const hipGraphNode_t before[] = {nodes[i ? i - 1 : 0], nodes[i / 4]};
      check(hipGraphAddMemsetNode(&nodes[i], graph, before, std::min<size_t>(i, 2), &fill));
    }
  };
  auto instantiate = [&] { check(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0)); };
  auto launch = [&] {
    check(hipGraphLaunch(executable, nullptr));
    check(hipDeviceSynchronize());
  };
  Costs costs{{"add a node", microseconds_each(count, add)},
              {"instantiate, for each node", microseconds_each(count, instantiate)},
              {"launch, for each node", microseconds_each(count, launch)}};
  check(hipGraphExecDestroy(executable));
  check(hipGraphDestroy(graph));
  check(hipFree(fill.dst));
  return costs;
}

void compare(const char* what, size_t count, Costs (*measure)(size_t)) {
  constexpr int rounds = 15;
  std::vector<Costs> small, large;
  for (int round = 0; round < rounds; ++round) {
    small.push_back(measure(count / 10));
    large.push_back(measure(count));
  }
  fmt::print("{:<32}{:>10}{:>10}{:>8}\n", what, count / 10, count, "ratio");
  for (size_t row = 0; row < small[0].size(); ++row) {
    auto median = [&](const std::vector<Costs>& all) {
      std::vector<double> times(all.size());
      std::ranges::transform(all, times.begin(), [&](const Costs& costs) { return costs[row].second; });
      return bench::quantile(times, 0.5);
    };
    fmt::print("  {:<30}{:>10.3f}{:>10.3f}{:>8.2f}\n", small[0][row].first, median(small), median(large),
               median(large) / median(small));
  }
}

}  // namespace

int main() try {
  compare("live allocations", 100'000, with_allocations);
  compare("streams", 1'000, with_streams);
  compare("nodes of a graph", 100'000, with_graph);
  fmt::print("\nTimes are in microseconds, and are medians of interleaved rounds.\n");
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "bench-scaling: {}\n", error.what());
  return 1;
}
