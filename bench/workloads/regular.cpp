// Kernels that walk arrays in a fixed pattern.
#include "bench/workloads/support.h"

namespace bench {
namespace {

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

Workload grayscale() {
  const int n = scaled(12'000'000);
  Workload work;
  const Buffer gray = add_output<uint8_t>(work, n), rgb = add_random<uint8_t>(work, size_t{3} * n, 0, 256);
  work.launches = {linear("grayscale", n, {gray, rgb, n})};
  work.check = [=](const Workload& done) {
    const auto in = done.view<uint8_t>(rgb);
    compare(done.view<uint8_t>(gray), 0,
            [&](int i) { return (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) / 256; });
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

Workload jacobi() {
  const int n = scaled(140, 3);
  Workload work;
  const Buffer next = add_output<float>(work, n * n * n), now = add_random<float>(work, n * n * n);
  work.launches = {linear("jacobi", n * n * n, {next, now, n})};
  work.check = [=](const Workload& done) {
    const auto in = done.view<float>(now);
    compare(done.view<float>(next), 1e-6, [&](int i) {
      double sum = 0;
      for (int step : {1, n, n * n}) {
        const int at = i / step % n;
        sum += in[at == 0 ? i + (n - 1) * step : i - step] + in[at == n - 1 ? i - (n - 1) * step : i + step];
      }
      return sum / 6;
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

Workload convolve() {
  const int width = 2048, height = scaled(1024), size = 7, pitch = width + size - 1;
  Workload work;
  const Buffer out = add_output<float>(work, width * height);
  const Buffer image = add_random<float>(work, pitch * (height + size - 1));
  const Buffer weights = add_random<float>(work, size * size);
  work.launches = {planar("convolve", width, height, {out, image, weights, width, size})};
  work.check = [=](const Workload& done) {
    const auto in = done.view<float>(image), w = done.view<float>(weights);
    compare(done.view<float>(out), 2e-5, [&](int i) {
      double sum = 0;
      for (int k = 0; k < size * size; ++k)
        sum += w[k] * in[(i / width + k / size) * pitch + i % width + k % size];
      return sum;
    });
  };
  return work;
}

Workload matvec() {
  const int rows = scaled(4096), columns = 1000;
  Workload work;
  const Buffer y = add_output<float>(work, rows);
  const Buffer matrix = add_random<float>(work, rows * columns, -1, 1), x = add_random<float>(work, columns);
  work.launches = {linear("matvec", rows, {y, matrix, x, rows, columns})};
  work.check = [=](const Workload& done) {
    const auto a = done.view<float>(matrix), v = done.view<float>(x);
    compare(done.view<float>(y), 2e-4,
            [&](int row) { return std::inner_product(v.begin(), v.end(), &a[row * columns], 0.0); });
  };
  return work;
}

Workload gemm(const char* kernel, int size = 432) {
  const int n = scaled(size, 3, 16);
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

constexpr Benchmark all[] = {
    {latency_benchmark, latency},
    {"triad", triad},
    {"grayscale", grayscale},
    {"stencil", stencil},
    {"jacobi", jacobi},
    {"blur", blur},
    {"convolve", convolve},
    {"matvec", matvec},
    {"gemm_naive", [] { return gemm("gemm_naive"); }},
    {"gemm_tiled", [] { return gemm("gemm_tiled"); }},
};

}  // namespace

const std::span<const Benchmark> regular = all;

Workload sgemm() { return gemm("sgemm", 768); }

}  // namespace bench
