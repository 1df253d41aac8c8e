// Kernels whose groups share memory and meet at barriers.
#include <bit>

#include "bench/workloads/support.h"

namespace bench {
namespace {

Workload reduce() {
  const int n = scaled(8'000'000), groups = 2000;
  Workload work;
  const Buffer partial = add_output<float>(work, groups);
  const Buffer a = add_random<float>(work, n), b = add_random<float>(work, n);
  work.launches = {linear("reduce", groups * 256, {partial, a, b, n})};
  work.check = [=](const Workload& done) {
    const auto x = done.view<float>(a), y = done.view<float>(b);
    std::vector<double> sums(groups);
    for (int i = 0; i < n; ++i) sums[i / 256 % groups] += double(x[i]) * y[i];
    compare(done.view<float>(partial), 2e-3, [&](int group) { return sums[group]; });
  };
  return work;
}

Workload softmax() {
  const int rows = scaled(4000), columns = 1000;
  Workload work;
  const Buffer out = add_output<float>(work, rows * columns),
               in = add_random<float>(work, rows * columns, -4, 4);
  work.launches = {linear("softmax", rows * 256, {out, in, columns})};
  work.check = [=](const Workload& done) {
    const auto x = done.view<float>(in);
    std::vector<double> sums(rows);
    for (int i = 0; i < rows * columns; ++i) sums[i / columns] += std::exp(x[i]);
    compare(done.view<float>(out), 1e-7, [&](int i) { return std::exp(x[i]) / sums[i / columns]; });
  };
  return work;
}

Workload histogram() {
  const int n = scaled(6'000'000);
  Workload work;
  const Buffer bins = add_output<uint32_t>(work, 256), data = add_random<uint8_t>(work, n, 0, 256);
  work.launches = {linear("histogram_clear", 256, {bins}), linear("histogram", 500 * 256, {bins, data, n})};
  work.check = [=](const Workload& done) {
    std::array<int, 256> counts{};
    for (uint8_t byte : done.view<uint8_t>(data)) ++counts[byte];
    compare(done.view<uint32_t>(bins), 0, [&](int bin) { return counts[bin]; });
  };
  return work;
}

// The keys go from buffer 1 to buffer 0.
Workload keys_to_sort(int n) {
  Workload work;
  const Buffer keys = add_output<uint32_t>(work, n), in = add_random<uint32_t>(work, n, 0, 0x1p32);
  work.check = [=](const Workload& done) {
    std::vector<uint32_t> sorted(n);
    std::ranges::partial_sort_copy(done.view<uint32_t>(in), sorted);
    compare(done.view<uint32_t>(keys), 0, [&](int i) { return sorted[i]; });
  };
  return work;
}

Workload sort() {
  const int n = std::bit_floor<unsigned>(scaled(1 << 17));
  Workload work = keys_to_sort(n);
  const Buffer keys{0}, in{1};
  work.launches = {linear("sort_in_groups", n / 2, {keys, in, 2, 512})};
  for (int run = 1024; run <= n; run *= 2) {
    for (int stride = run / 2; stride >= 512; stride /= 2)
      work.launches.push_back(linear("sort_step", n / 2, {keys, run, stride}));
    work.launches.push_back(linear("sort_in_groups", n / 2, {keys, keys, run, run}));
  }
  return work;
}

Workload transpose() {
  const int n = scaled(2880, 2, 32);
  Workload work;
  const Buffer out = add_output<float>(work, n * n), in = add_random<float>(work, n * n);
  work.launches = {{"transpose", {n / 32U, n / 32U}, {32, 8}, {out, in, n}}};
  work.check = [=](const Workload& done) {
    compare(done.view<float>(out), 0, [&](int i) { return done.view<float>(in)[i % n * n + i / n]; });
  };
  return work;
}

Buffer add_scan(Workload& work, Buffer in, int n) {
  const int groups = (n + 255) / 256;
  const Buffer out = add_output<uint32_t>(work, n), totals = add_output<uint32_t>(work, groups);
  work.launches.push_back(linear("scan_groups", n, {out, totals, in, n}));
  if (groups > 1) {
    const Buffer scanned_totals = add_scan(work, totals, groups);
    work.launches.push_back(linear("scan_add", n, {out, scanned_totals, n}));
  }
  return out;
}

Workload scan() {
  const int n = scaled(3'000'000);
  Workload work;
  const Buffer in = add_random<uint32_t>(work, n, 0, 1000), out = add_scan(work, in, n);
  work.check = [=](const Workload& done) {
    uint32_t sum = 0;
    compare(done.view<uint32_t>(out), 0, [&](int i) { return sum += done.view<uint32_t>(in)[i]; });
  };
  return work;
}

constexpr Benchmark all[] = {
    {"reduce", reduce}, {"softmax", softmax},     {"histogram", histogram},
    {"sort", sort},     {"transpose", transpose}, {"scan", scan},
};

}  // namespace

const std::span<const Benchmark> cooperative = all;

Workload radix_sort() {
  const int n = scaled(2'000'000);
  Workload work = keys_to_sort(n);
  work.launches = {linear("radix_sort", n, {Buffer{0}, Buffer{1}, n})};
  return work;
}

}  // namespace bench
