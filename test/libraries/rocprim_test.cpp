// rocPRIM against the standard library. It picks other kernels for one group, a few and many, hence the
// sizes.
#include <algorithm>
#include <numeric>
#include <random>

#include "test/libraries/primitives.h"
#include "test/libraries/support.h"

namespace {

template <class T>
std::vector<T> random_integers(size_t size, int64_t limit) {
  std::mt19937_64 engine(size);
  return tabulate(size, [&](size_t) { return T(std::uniform_int_distribution(-limit, limit)(engine)); });
}

template <class Algorithm, class... Arguments>
void run(Algorithm algorithm, Arguments... arguments) {
  size_t bytes = 0;
  REQUIRE_OK(algorithm(nullptr, bytes, arguments...));
  const DeviceArray<char> scratch(bytes);
  REQUIRE_OK(algorithm(scratch.data(), bytes, arguments...));
  REQUIRE_OK(hipDeviceSynchronize());
}

}  // namespace

TEST_CASE("rocPRIM sorts pairs stably", "[rocprim]") {
  const size_t size = GENERATE(77, 5003, 70001);
  CAPTURE(size);
  const auto keys = random_integers<float>(size, 3000);
  auto order = tabulate(size, [](size_t i) { return uint32_t(i); });
  const DeviceArray<float> in(keys), out(size);
  const DeviceArray<uint32_t> values(order), sorted_values(size);
  run(sort_pairs, in.data(), out.data(), values.data(), sorted_values.data(), size);

  std::ranges::sort(order, {}, [&](uint32_t i) { return std::pair(keys[i], i); });
  check_same(out.read(), tabulate(size, [&](size_t i) { return keys[order[i]]; }));
  check_same(sorted_values.read(), order);
}

TEST_CASE("rocPRIM scans", "[rocprim]") {
  const size_t size = GENERATE(77, 300007);
  CAPTURE(size);
  auto values = random_integers<uint64_t>(size, INT64_MAX);
  const DeviceArray<uint64_t> in(values), out(size);
  run(running_sums, in.data(), out.data(), size);

  std::partial_sum(values.begin(), values.end(), values.begin());
  check_same(out.read(), values);
}

TEST_CASE("rocPRIM reduces", "[rocprim]") {
  const size_t size = GENERATE(77, 20011);
  CAPTURE(size);
  const auto reals = random_integers<double>(size, 1'000'000'000);
  const DeviceArray<double> terms(reals), total(1);
  run(sum, terms.data(), total.data(), size);
  CHECK(total.read()[0] == std::accumulate(reals.begin(), reals.end(), 0.0));

  const auto shorts = random_integers<int16_t>(size, INT16_MAX);
  const DeviceArray<int16_t> candidates(shorts), least(1);
  run(minimum, candidates.data(), least.data(), size);
  CHECK(least.read()[0] == std::ranges::min(shorts));
}
