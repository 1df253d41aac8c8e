#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <random>
#include <stdexcept>

#include "bench/workload.h"

namespace bench {
namespace {

// The size, a multiple of `unit`, that takes BENCH_SCALE times the work, if work grows as size^power.
int scaled(int size, int power = 1, int unit = 1) {
  const char* scale = std::getenv("BENCH_SCALE");
  return unit * int(std::lround(size * std::pow(scale ? std::stod(scale) : 1, 1.0 / power) / unit));
}

// Each call gives other values, and each process the same ones.
template <class T>
std::vector<T> random_values(size_t count, double low, double high) {
  static std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<T> values(count);
  for (T& value : values) value = T(low + (high - low) * 0x1p-32 * engine());
  return values;
}

template <class T>
Buffer add_random(Workload& work, size_t count, double low = 0, double high = 1) {
  return work.add(random_values<T>(count, low, high));
}

// Starts as a value that no kernel gives.
template <class T>
Buffer add_output(Workload& work, size_t count) {
  return work.add(std::vector<T>(count, T(-77)));
}

Launch linear(std::string kernel, int items, decltype(Launch::arguments) arguments) {
  return {std::move(kernel), {(items + 255u) / 256, 1}, {256, 1}, std::move(arguments)};
}

Launch planar(std::string kernel, int width, int height, decltype(Launch::arguments) arguments) {
  return {std::move(kernel), {(width + 15u) / 16, (height + 15u) / 16}, {16, 16}, std::move(arguments)};
}

// Each element must be within `tolerance` of expected(index), but for `outliers` of them.
template <class T, class Expected>
void compare(std::span<const T> actual, double tolerance, Expected expected, size_t outliers = 0) {
  for (size_t i = 0; i < actual.size(); ++i) {
    const double wanted = expected(int(i));
    if (std::abs(actual[i] - wanted) <= tolerance || outliers-- > 0) continue;
    throw std::runtime_error(fmt::format("element {} is {}, not {}", i, actual[i], wanted));
  }
}

Workload latency() {
  Workload work;
  const Buffer out = add_output<int>(work, 1);
  work.launches = {{"latency", {1, 1}, {1, 1}, {out, 42}}};
  work.check = [=](const Workload& done) { compare(done.view<int>(out), 0, [](int) { return 42; }); };
  return work;
}

Workload triad() {
  const int n = scaled(16'000'000);
  Workload work;
  const Buffer a = add_output<float>(work, n), b = add_random<float>(work, n), c = add_random<float>(work, n);
  work.launches = {linear("triad", n, {a, b, c, 0.4f, n})};
  work.check = [=](const Workload& done) {
    const auto x = done.view<float>(b), y = done.view<float>(c);
    compare(done.view<float>(a), 1e-6, [&](int i) { return x[i] + 0.4 * y[i]; });
  };
  return work;
}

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

Workload gemm(const char* kernel) {
  const int n = scaled(432, 3, 16);
  Workload work;
  const Buffer c = add_output<float>(work, n * n);
  const Buffer a = add_random<float>(work, n * n, -1, 1), b = add_random<float>(work, n * n, -1, 1);
  work.launches = {planar(kernel, n, n, {c, a, b, n})};
  work.check = [=](const Workload& done) {
    const auto x = done.view<float>(a), y = done.view<float>(b);
    compare(done.view<float>(c), 2e-4, [&](int i) {
      double sum = 0;
      for (int k = 0; k < n; ++k) sum += double(x[i / n * n + k]) * y[k * n + i % n];
      return sum;
    });
  };
  return work;
}

Workload stencil() {
  const int width = 4000, height = scaled(3000);
  Workload work;
  const Buffer next = add_output<float>(work, width * height), now = add_random<float>(work, width * height);
  work.launches = {planar("stencil", width, height, {next, now, width, height})};
  work.check = [=](const Workload& done) {
    const auto in = done.view<float>(now);
    compare(done.view<float>(next), 1e-6, [&](int i) -> double {
      if (i % width == 0 || i % width == width - 1 || i / width == 0 || i / width == height - 1) return in[i];
      return 0.2 * (double(in[i]) + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    });
  };
  return work;
}

Workload blur() {
  const int width = 1920, height = scaled(1080);
  std::vector<int> binomial;
  for (int row : {1, 4, 6, 4, 1})
    for (int column : {1, 4, 6, 4, 1}) binomial.push_back(row * column);
  Workload work;
  const Buffer out = add_output<uint8_t>(work, width * height);
  const Buffer image = add_random<uint8_t>(work, width * height, 0, 256), weights = work.add(binomial);
  work.launches = {planar("blur", width, height, {out, image, weights, width, height})};
  work.check = [=](const Workload& done) {
    const auto in = done.view<uint8_t>(image);
    compare(done.view<uint8_t>(out), 0, [&](int i) {
      int sum = 128;
      for (int k = 0; k < 25; ++k)
        sum += binomial[k] * in[std::clamp(i / width + k / 5 - 2, 0, height - 1) * width +
                                std::clamp(i % width + k % 5 - 2, 0, width - 1)];
      return sum / 256;
    });
  };
  return work;
}

Workload black_scholes() {
  const int n = scaled(3'000'000);
  constexpr float rate = 0.02f, volatility = 0.3f;
  Workload work;
  const Buffer call = add_output<float>(work, n), put = add_output<float>(work, n);
  const Buffer price = add_random<float>(work, n, 5, 30), strike = add_random<float>(work, n, 1, 100);
  const Buffer years = add_random<float>(work, n, 0.25, 10);
  work.launches = {linear("black_scholes", n, {call, put, price, strike, years, rate, volatility, n})};
  work.check = [=](const Workload& done) {
    auto value = [&](int i, double sign) {
      const double s = done.view<float>(price)[i], t = done.view<float>(years)[i];
      const double x = done.view<float>(strike)[i] * std::exp(-rate * t), spread = volatility * std::sqrt(t);
      auto cdf = [=](double d) { return std::erfc(-sign * d / std::numbers::sqrt2) / 2; };
      const double d = std::log(s / x) / spread;
      return sign * (s * cdf(d + spread / 2) - x * cdf(d - spread / 2));
    };
    compare(done.view<float>(call), 2e-4, [&](int i) { return value(i, 1); });
    compare(done.view<float>(put), 2e-4, [&](int i) { return value(i, -1); });
  };
  return work;
}

Workload mandelbrot() {
  const int size = scaled(768, 2), limit = 256;
  Workload work;
  const Buffer steps = add_output<int>(work, size * size);
  work.launches = {planar("mandelbrot", size, size, {steps, size, limit})};
  work.check = [=](const Workload& done) {
    auto escape = [&](int i) {
      const int x = i % size, y = i / size;
      const std::complex<double> c(-2 + 3.0 * x / size, -1.5 + 3.0 * y / size);
      int step = 0;
      for (std::complex<double> z; step < limit && std::norm(z) <= 4; ++step) z = z * z + c;
      return step;
    };
    // Rounding decides the fate of points at the set's edge.
    compare(done.view<int>(steps), 0, escape, size * size / 500);
  };
  return work;
}

Workload spmv() {
  const int rows = scaled(400'000), band = 20'000;
  std::vector<int> starts = random_values<int>(rows + 1, 4, 29);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  std::vector<int> columns = random_values<int>(starts.back(), 0, band);
  for (int row = 0; row < rows; ++row) {
    for (int k = starts[row]; k < starts[row + 1]; ++k) columns[k] = (columns[k] + row) % rows;
    std::sort(columns.begin() + starts[row], columns.begin() + starts[row + 1]);
  }
  Workload work;
  const Buffer y = add_output<float>(work, rows);
  const Buffer values = add_random<float>(work, columns.size()), x = add_random<float>(work, rows);
  work.launches = {linear("spmv", rows, {y, work.add(starts), work.add(columns), values, x, rows})};
  work.check = [=](const Workload& done) {
    compare(done.view<float>(y), 2e-5, [&](int row) {
      double sum = 0;
      for (int k = starts[row]; k < starts[row + 1]; ++k)
        sum += double(done.view<float>(values)[k]) * done.view<float>(x)[columns[k]];
      return sum;
    });
  };
  return work;
}

Workload search() {
  const int n = 100'000, count = scaled(600'000);
  std::vector<uint32_t> sorted = random_values<uint32_t>(n, 0, 0x1p32);
  std::ranges::sort(sorted);
  Workload work;
  const Buffer positions = add_output<int>(work, count), keys = add_random<uint32_t>(work, count, 0, 0x1p32);
  work.launches = {linear("search", count, {positions, keys, count, work.add(sorted), n})};
  work.check = [=](const Workload& done) {
    compare(done.view<int>(positions), 0, [&](int i) {
      return std::ranges::lower_bound(sorted, done.view<uint32_t>(keys)[i]) - sorted.begin();
    });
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

// As FIPS 180-4 gives it.
uint32_t sha1_first_word(uint32_t message) {
  std::array<uint32_t, 80> w{message, 0x80000000};
  w[15] = 32;
  for (int t = 16; t < 80; ++t) w[t] = std::rotl(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);
  constexpr std::array<uint32_t, 5> initial{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  constexpr std::array<uint32_t, 4> k{0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
  std::array state = initial;
  for (int t = 0; t < 80; ++t) {
    const auto [a, b, c, d, e] = state;
    const std::array f{(b & c) ^ (~b & d), b ^ c ^ d, (b & c) ^ (b & d) ^ (c & d), b ^ c ^ d};
    state = {std::rotl(a, 5) + f[t / 20] + e + k[t / 20] + w[t], a, std::rotl(b, 30), c, d};
  }
  return state[0] + initial[0];
}

Workload sha1() {
  const int n = scaled(1 << 20);
  Workload work;
  const Buffer digests = add_output<uint32_t>(work, n);
  work.launches = {linear("sha1", n, {digests})};
  work.check = [=](const Workload& done) { compare(done.view<uint32_t>(digests), 0, sha1_first_word); };
  return work;
}

Workload sort() {
  const int n = std::bit_floor<unsigned>(scaled(1 << 17));
  Workload work;
  const Buffer keys = add_output<uint32_t>(work, n), in = add_random<uint32_t>(work, n, 0, 0x1p32);
  work.launches = {linear("sort_in_groups", n / 2, {keys, in, 2, 512})};
  for (int run = 1024; run <= n; run *= 2) {
    for (int stride = run / 2; stride >= 512; stride /= 2)
      work.launches.push_back(linear("sort_step", n / 2, {keys, run, stride}));
    work.launches.push_back(linear("sort_in_groups", n / 2, {keys, keys, run, run}));
  }
  work.check = [=](const Workload& done) {
    std::vector<uint32_t> sorted(n);
    std::ranges::partial_sort_copy(done.view<uint32_t>(in), sorted);
    compare(done.view<uint32_t>(keys), 0, [&](int i) { return sorted[i]; });
  };
  return work;
}

Workload nbody() {
  const int n = scaled(4096, 2, 256);
  constexpr float softening = 0.01f;
  Workload work;
  const Buffer accelerations = add_output<float>(work, 4 * n), bodies = add_random<float>(work, 4 * n, 0, 10);
  work.launches = {linear("nbody", n, {accelerations, bodies, softening, n})};
  work.check = [=](const Workload& done) {
    const auto p = done.view<float>(bodies);
    std::vector<double> sums(4 * n);
    for (int i = 0; i < 4 * n; i += 4) {
      for (int j = 0; j < 4 * n; j += 4) {
        const std::array<double, 3> d{p[j] - p[i], p[j + 1] - p[i + 1], p[j + 2] - p[i + 2]};
        const double squares = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening;
        const double pull = p[j + 3] / (squares * std::sqrt(squares));
        for (int axis = 0; axis < 3; ++axis) sums[i + axis] += d[axis] * pull;
      }
    }
    compare(done.view<float>(accelerations), 0.02, [&](int i) { return sums[i]; });
  };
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

Workload kmeans() {
  const int n = scaled(200'000), count = 24, features = 10;
  Workload work;
  const Buffer nearest = add_output<int>(work, n);
  const Buffer points = add_random<double>(work, n * features),
               centres = add_random<double>(work, count * features);
  work.launches = {linear("kmeans", n, {nearest, points, n, centres, count, features})};
  work.check = [=](const Workload& done) {
    const auto p = done.view<double>(points), c = done.view<double>(centres);
    compare(done.view<int>(nearest), 0, [&](int i) {
      std::array<double, count> squares{};
      for (int k = 0; k < count * features; ++k)
        squares[k / features] += std::pow(p[i * features + k % features] - c[k], 2);
      return std::ranges::min_element(squares) - squares.begin();
    });
  };
  return work;
}

}  // namespace

std::span<const Benchmark> benchmarks() {
  static constexpr Benchmark all[] = {
      {"triad", triad},
      {"reduce", reduce},
      {"gemm_tiled", [] { return gemm("gemm_tiled"); }},
      {"gemm_naive", [] { return gemm("gemm_naive"); }},
      {"stencil", stencil},
      {"blur", blur},
      {"black_scholes", black_scholes},
      {"mandelbrot", mandelbrot},
      {"spmv", spmv},
      {"search", search},
      {"histogram", histogram},
      {"sha1", sha1},
      {"sort", sort},
      {"nbody", nbody},
      {"transpose", transpose},
      {"scan", scan},
      {"kmeans", kmeans},
      {latency_benchmark, latency},
  };
  return all;
}

const Benchmark& find_benchmark(std::string_view name) {
  std::string known;
  for (const Benchmark& benchmark : benchmarks()) {
    if (benchmark.name == name) return benchmark;
    known += fmt::format(" {}", benchmark.name);
  }
  throw std::runtime_error(fmt::format("there is no kernel '{}'; the kernels are{}", name, known));
}

}  // namespace bench
