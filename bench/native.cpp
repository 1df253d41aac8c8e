// What a programmer would write for the processor: threaded SIMD loops. It has only some of the kernels.
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "bench/runtime.h"

namespace bench {
namespace {

void triad(float* a, const float* b, const float* c, float scalar, int n) {
#pragma omp parallel for simd
  for (int i = 0; i < n; ++i) a[i] = b[i] + scalar * c[i];
}

void grayscale(uint8_t* gray, const uint8_t* rgb, int n) {
#pragma omp parallel for simd
  for (ptrdiff_t i = 0; i < n; ++i)
    gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

void stencil(float* next, const float* now, int width, int height) {
#pragma omp parallel for
  for (ptrdiff_t y = 0; y < height; ++y) {
    const float* in = now + y * width;
    float* out = next + y * width;
    if (y == 0 || y == height - 1) {
      std::copy_n(in, width, out);
      continue;
    }
    out[0] = in[0];
#pragma omp simd
    for (int x = 1; x < width - 1; ++x)
      out[x] = in[x] + 0.2F * (in[x - 1] + in[x + 1] + in[x - width] + in[x + width] - 4 * in[x]);
    out[width - 1] = in[width - 1];
  }
}

void csrmv(float* y, const int* starts, const int* columns, const float* values, const float* x, int rows,
           int /*entries*/) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

// With the standard library, which compares.
void sort(uint32_t* out, const uint32_t* in, int n) {
  constexpr ptrdiff_t run = 1 << 16;
  auto at = [&](ptrdiff_t index) { return out + std::min<ptrdiff_t>(index, n); };
  std::copy_n(in, n, out);
#pragma omp parallel for
  for (ptrdiff_t first = 0; first < n; first += run) std::sort(at(first), at(first + run));
  for (ptrdiff_t sorted = run; sorted < n; sorted *= 2) {
#pragma omp parallel for
    for (ptrdiff_t first = 0; first < n; first += 2 * sorted)
      std::inplace_merge(at(first), at(first + sorted), at(first + 2 * sorted));
  }
}

class Native final : public Runtime {
 public:
  std::string device_name() override { return "OpenMP, built by GCC for this processor"; }

  // Huge pages, as the other runtimes' large buffers have.
  void upload(std::span<const std::byte> bytes) override {
    constexpr size_t huge_page = 2 << 20;
    const size_t size = (bytes.size() / huge_page + 1) * huge_page;
    void* memory = buffers_.emplace_back(std::aligned_alloc(huge_page, size));
    madvise(memory, size, MADV_HUGEPAGE);
    std::memcpy(memory, bytes.data(), bytes.size());
  }

  void download(Buffer buffer, std::span<std::byte> bytes) override {
    std::memcpy(bytes.data(), buffers_[buffer.index], bytes.size());
  }

  std::function<void(bool)> pinned_copy(size_t /*size*/) override {
    throw std::runtime_error("it has no device");
  }

  void enqueue(const Launch& launch) override {
    if (launch.kernel == "triad") return call(triad, launch, buffers_);
    if (launch.kernel == "grayscale") return call(grayscale, launch, buffers_);
    if (launch.kernel == "stencil") return call(stencil, launch, buffers_);
    if (launch.kernel == "csrmv") return call(csrmv, launch, buffers_);
    if (launch.kernel == "radix_sort") return call(sort, launch, buffers_);
    throw std::runtime_error("its kernels are triad, grayscale and stencil, not " + launch.kernel);
  }

  void finish() override {}

 private:
  std::vector<void*> buffers_;
};

}  // namespace

std::unique_ptr<Runtime> open_runtime(std::string_view /*benchmark*/) { return std::make_unique<Native>(); }

}  // namespace bench
