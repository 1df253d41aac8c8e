// Runs one benchmark on one runtime. It answers each line of its input with one line:
//
//   device   the device's name
//   first    the seconds that it took to start the runtime, load the kernels and run them once
//   memory   the peak resident memory so far, in bytes
//   time     the median seconds of a short burst of runs
//   upload   the same for a copy of 64 MiB from pinned memory
//   download and to it
//   check    "ok", if the results are right
//
// Any failure ends it with a message. For example: printf 'time\ncheck\n' | tercel run bench-hip triad
#include <fmt/core.h>

#include <chrono>
#include <fstream>
#include <iostream>

#include "bench/runtime.h"
#include "bench/statistics.h"

namespace bench {
namespace {

double seconds_for(auto action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// getrusage() would also count the program that this one replaced.
double peak_memory() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:") status >> kibibytes;
  return kibibytes * 1024;
}

class Worker {
 public:
  explicit Worker(const Benchmark& benchmark) : work_(benchmark.make()) {
    first_ = seconds_for([&] { runtime_ = open_runtime(benchmark.name); });
    for (const auto& bytes : work_.buffers) runtime_->upload(bytes);
    first_ += run();
  }

  std::string answer(const std::string& request) {
    if (request == "device") return runtime_->device_name();
    if (request == "first") return fmt::format("{}", first_);
    if (request == "memory") return fmt::format("{}", peak_memory());
    if (request == "time") return fmt::format("{}", burst([&] { return run(); }));
    if (request == "upload" || request == "download")
      return fmt::format("{}", burst([&] { return copy(request == "upload"); }));
    if (request != "check") throw std::runtime_error(fmt::format("unknown request '{}'", request));
    for (size_t i = 0; i < work_.buffers.size(); ++i) runtime_->download({i}, work_.buffers[i]);
    work_.check(work_);
    return "ok";
  }

 private:
  double run() {
    return seconds_for([&] {
      for (const Launch& launch : work_.launches) runtime_->enqueue(launch);
      runtime_->finish();
    });
  }

  double copy(bool to_device) {
    if (!pinned_copy_) pinned_copy_ = runtime_->pinned_copy(64 << 20);
    return seconds_for([&] {
      pinned_copy_(to_device);
      runtime_->finish();
    });
  }

  static double burst(auto run) {
    run();  // wakes the runtime's threads and refills the caches after another worker's turn
    std::vector<double> times;
    double total = 0;
    while (times.size() < 3 || total < 0.05) total += times.emplace_back(run());
    return quantile(times, 0.5);
  }

  Workload work_;
  std::unique_ptr<Runtime> runtime_;
  std::function<void(bool)> pinned_copy_;
  double first_ = 0;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::Worker worker(bench::find_benchmark(argc == 2 ? argv[1] : ""));
  for (std::string request; std::getline(std::cin, request);)
    std::cout << worker.answer(request) << '\n' << std::flush;
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}: {}\n", argv[0], error.what());
  return 1;
}
