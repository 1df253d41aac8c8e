#include "bench/workloads/support.h"

namespace bench {

std::span<const Benchmark> benchmarks() {
  static const std::vector<Benchmark> all = [] {
    std::vector<Benchmark> joined;
    for (auto kind : {regular, arithmetic, irregular, cooperative})
      joined.insert(joined.end(), kind.begin(), kind.end());
    return joined;
  }();
  return all;
}

const Benchmark& find_benchmark(std::string_view name) {
  // hashcat makes its own work.
  static constexpr Benchmark programs[] = {
      {"sgemm", sgemm}, {"csrmv", csrmv}, {"radix_sort", radix_sort}, {"md5"}};
  for (const Benchmark& program : programs)
    if (program.name == name) return program;
  std::string known;
  for (const Benchmark& benchmark : benchmarks()) {
    if (benchmark.name == name) return benchmark;
    known += fmt::format(" {}", benchmark.name);
  }
  throw std::runtime_error(fmt::format("there is no kernel '{}'; the kernels are{}", name, known));
}

}  // namespace bench
