// Kernels that mostly compute.
#include <bit>
#include <complex>
#include <numbers>
#include <utility>

#include "bench/workloads/support.h"

namespace bench {
namespace {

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
  const int size = scaled(768, 2, 16), limit = 256;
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

Workload monte_carlo() {
  const int n = scaled(65536), points = 200;
  Workload work;
  const Buffer hits = add_output<int>(work, n);
  work.launches = {linear("monte_carlo", n, {hits, points})};
  work.check = [=](const Workload& done) {
    compare(done.view<int>(hits), 0, [&](uint64_t state) {
      auto coordinate = [&] {
        const uint64_t old = std::exchange(state, state * 6364136223846793005U + 1442695040888963407U);
        return std::rotr(uint32_t((old ^ old >> 18) >> 27), int(old >> 59)) >> 17;
      };
      int count = 0;
      for (int i = 0; i < points; ++i) {
        const uint32_t x = coordinate(), y = coordinate();
        count += x * x + y * y < 32768 * 32768;
      }
      return count;
    });
  };
  return work;
}

Workload fft() {
  const int n = std::bit_floor<unsigned>(scaled(1 << 18));
  Workload work;
  const Buffer in = add_random<float>(work, 2 * n, -1, 1);
  std::array turns{add_output<float>(work, 2 * n), add_output<float>(work, 2 * n)};
  for (int span = 1; span < n; span *= 2) {
    work.launches.push_back(linear("fft", n / 2, {turns[1], span == 1 ? in : turns[0], span}));
    std::swap(turns[0], turns[1]);
  }
  work.check = [=](const Workload& done) {
    // Each point depends on every input, so a few points of the definition are enough.
    const auto x = done.view<std::complex<float>>(in);
    for (int64_t k : {1, n / 3, n - 7}) {
      std::complex<double> sum;
      for (int i = 0; i < n; ++i)
        sum += std::complex<double>(x[i]) * std::polar(1.0, -2 * std::numbers::pi * double(i * k % n) / n);
      compare(done.view<float>(turns[0]).subspan(2 * k, 2), 0.02,
              [&](int i) { return i ? sum.imag() : sum.real(); });
    }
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

Workload edit_distance() {
  const int n = scaled(65536), length = 24;
  Workload work;
  const Buffer distances = add_output<int>(work, n), words = add_random<uint8_t>(work, n * length, 0, 4);
  const Buffer query = add_random<uint8_t>(work, length, 0, 4);
  work.launches = {linear("edit_distance", n, {distances, words, query, length})};
  work.check = [=](const Workload& done) {
    const auto a = done.view<uint8_t>(words), b = done.view<uint8_t>(query);
    compare(done.view<int>(distances), 0, [&](int i) {
      std::array<std::array<int, length + 1>, length + 1> d{};
      for (int j = 0; j <= length; ++j) d[j][0] = d[0][j] = j;
      for (int j = 0; j < length; ++j)
        for (int k = 0; k < length; ++k)
          d[j + 1][k + 1] =
              std::min({d[j][k + 1] + 1, d[j + 1][k] + 1, d[j][k] + (a[i * length + j] != b[k])});
      return d[length][length];
    });
  };
  return work;
}

constexpr Benchmark all[] = {
    {"black_scholes", black_scholes},
    {"mandelbrot", mandelbrot},
    {"sha1", sha1},
    {"monte_carlo", monte_carlo},
    {"fft", fft},
    {"nbody", nbody},
    {"kmeans", kmeans},
    {"edit_distance", edit_distance},
};

}  // namespace

const std::span<const Benchmark> arithmetic = all;

}  // namespace bench
