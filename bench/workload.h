// A benchmark as plain data: its buffers, its launches, and how to judge what they leave.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace bench {

// A position in Workload::buffers.
struct Buffer {
  size_t index;
};

struct Launch {
  std::string kernel;
  std::array<unsigned, 2> groups;
  std::array<unsigned, 2> group;
  std::vector<std::variant<Buffer, int, float>> arguments;
};

struct Workload {
  std::vector<std::vector<std::byte>> buffers;
  // Running these again gives the same result.
  std::vector<Launch> launches;
  // Throws unless the buffers agree with a reference that it computes on the host.
  std::function<void(const Workload&)> check;

  template <class T>
  Buffer add(const std::vector<T>& values) {
    const auto bytes = std::as_bytes(std::span(values));
    buffers.emplace_back(bytes.begin(), bytes.end());
    return {buffers.size() - 1};
  }

  template <class T>
  std::span<const T> view(Buffer buffer) const {
    return {reinterpret_cast<const T*>(buffers[buffer.index].data()),
            buffers[buffer.index].size() / sizeof(T)};
  }
};

struct Benchmark {
  std::string_view name;  // its source is kernels/NAME.cl
  Workload (*make)();
};

// Measures the runtime and not its code, so it counts towards no mean.
inline constexpr std::string_view latency_benchmark = "latency";

std::span<const Benchmark> benchmarks();

// Also finds the work of the programs in programs/. Throws if there is none.
const Benchmark& find_benchmark(std::string_view name);

}  // namespace bench
