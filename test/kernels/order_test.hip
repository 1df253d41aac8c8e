// Kernels whose work-items a device may run in another order, or in other waves, than the launch's own.
#include "support.h"

namespace {

__global__ void add_neighbours(int* out, const int* in, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const int i = ((blockIdx.z * blockDim.z + threadIdx.z) * height + y) * width + x;
  out[i] += x > 0 && y > 0 ? in[i - 1] + in[i - width] : in[i];
}

}  // namespace

TEST_CASE("a stencil reaches each element once, in groups of any shape") {
  const dim3 group = GENERATE(dim3(16, 16), dim3(32, 8), dim3(8, 8), dim3(48, 3), dim3(4, 4, 2), dim3(64),
                              dim3(10, 10), dim3(25, 3), dim3(44, 2, 2));
  const int width = 301, height = 37, depth = 4;
  const std::vector<int> values =
      tabulate<int>(width * height * depth, [](unsigned i) { return noise(i) >> 8; });
  const Buffer<int> in(values), out(values.size());
  const dim3 groups(width / group.x + 2, height / group.y + 1, depth / group.z);
  add_neighbours<<<groups, group>>>(out.data(), in.data(), width, height);
  check_each(out.read(), [&](int i) {
    return i % width > 0 && i / width % height > 0 ? values[i - 1] + values[i - width] : values[i];
  });
}

TEST_CASE("a loop runs in groups whose rows fill no whole number of waves") {
  const dim3 group = GENERATE(dim3(10, 10), dim3(20, 3, 2), dim3(50, 2));
  const Buffer<unsigned> in(tabulate<unsigned>(1000, noise));
  check_kernel(
      {3, group},
      [in = in.data(), count = 5u] __device__(unsigned) {
        unsigned sum = 0;
        for (unsigned k = 0; k < count; ++k) sum += in[50 * k + threadIdx.x] * in[threadIdx.y + k];
        return sum;
      },
      [=](unsigned i) {
        unsigned sum = 0;
        for (unsigned k = 0; k < 5; ++k)
          sum += noise(50 * k + i % group.x) * noise(i / group.x % group.y + k);
        return sum;
      });
}

namespace {

// Each shape has a kernel of its own, since only a kernel's first shape is compiled in.
template <int across, int down, int deep>
__global__ void mark_by_columns(unsigned* out, int rows, int columns) {
  const int row = blockIdx.x * across + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
  const int plane = blockIdx.z * deep + threadIdx.z;
  if (row < rows && column < columns)
    out[(plane * rows + row) * columns + column] += threadIdx.x + 100 * blockIdx.y + 10'000 * gridDim.x;
}

template <int across, int down, int deep>
void check_columns() {
  CAPTURE(across, down, deep);
  const int rows = 2 * across + 1, columns = 4 * down + 3;
  const Buffer<unsigned> out(2 * deep * rows * columns);
  mark_by_columns<across, down, deep><<<dim3(3, 5, 2), dim3(across, down, deep)>>>(out.data(), rows, columns);
  check_each(out.read(),
             [&](int i) { return i / columns % rows % across + 100 * (i % columns / down) + 30'000; });
}

}  // namespace

TEST_CASE("a kernel whose memory runs along y reaches each element once") {
  check_columns<16, 16, 1>();
  check_columns<32, 8, 1>();
  check_columns<1, 64, 1>();
  check_columns<8, 12, 2>();
}

TEST_CASE("each group runs once, however the count divides among threads") {
  const unsigned size = GENERATE(1u, 64u);
  for (unsigned groups = 1; groups < 3000; groups += 1 + groups / 8) {
    CAPTURE(size, groups);
    const Buffer<unsigned> runs(groups * size + 1);
    launch({groups, size}, [runs = runs.data()] __device__(unsigned i) { ++runs[i]; });
    check_each(runs.read(), [&](unsigned i) { return i < groups * size ? 1u : 0u; });
  }
}

TEST_CASE("groups of one work-item know their own place") {
  const unsigned groups = GENERATE(32u, 45u, 5000u);
  check_kernel(
      {groups, 1},
      [] __device__(unsigned) { return noise(blockIdx.x) + threadIdx.x + blockDim.x + gridDim.x; },
      [&](unsigned i) { return noise(i) + 1 + groups; });
}

TEST_CASE("groups of one work-item have shared memory of their own") {
  check_kernel(
      {100, 1},
      [] __device__(unsigned i) {
        __shared__ unsigned table[8];
        for (unsigned k = 0; k < 8; ++k) table[k] = i * k;
        __syncthreads();
        return table[noise(i) % 8];
      },
      [](unsigned i) { return i * (noise(i) % 8); });
}

TEST_CASE("groups of one work-item take a lock in turn") {
  const Buffer<unsigned> words(2);
  launch({64, 1}, [lock = words.data(), total = words.data() + 1] __device__(unsigned i) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *static_cast<volatile unsigned*>(total) = *static_cast<volatile unsigned*>(total) + i;
    __threadfence();
    atomicExch(lock, 0);
  });
  CHECK(words.read() == std::vector<unsigned>{0, 63 * 64 / 2});
}

TEST_CASE("a grid-stride loop reaches each element once") {
  const Shape shape = GENERATE(Shape{3, 1024}, Shape{7, 100}, Shape{40, 1});
  const unsigned size = GENERATE(1000u, 40'001u);
  const Buffer<unsigned> counts(size);
  launch(shape, [counts = counts.data(), size] __device__(unsigned first) {
    for (unsigned i = first; i < size; i += gridDim.x * blockDim.x) counts[i] += i;
  });
  check_each(counts.read(), [](unsigned i) { return i; });
}

namespace {

// Each wave has a limit of its own, so that any of them may be the one that loops longest.
__global__ void sum_by_strides(unsigned* sums, const unsigned* values, int limit, int slope) {
  __shared__ unsigned partial[256];
  unsigned sum = 0;
  const int end = limit + slope * int(threadIdx.x / 32);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < end; i += gridDim.x * blockDim.x) sum += values[i];
  partial[threadIdx.x] = sum;
  for (unsigned half = 128; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

}  // namespace

TEST_CASE("a barrier after a grid-stride loop waits for the longest") {
  const auto [limit, slope] =
      GENERATE(std::pair(700, 0), std::pair(9001, 0), std::pair(0, 2000), std::pair(14'000, -2000));
  const std::vector<unsigned> values = tabulate<unsigned>(14'000, noise);
  const Buffer<unsigned> in(values), sums(3);
  sum_by_strides<<<3, 256>>>(sums.data(), in.data(), limit, slope);
  std::vector<unsigned> expected(3);
  for (int i = 0; i < int(values.size()); ++i)
    expected[i / 256 % 3] += i < limit + slope * (i % 256 / 32) ? values[i] : 0;
  CHECK(sums.read() == expected);
}

namespace {

constexpr unsigned tile = 128, sums_kept = 12, tile_rounds = 5;

// It keeps more values than a whole wave has registers for.
template <class Read>
__host__ __device__ unsigned mix_tiles(unsigned self, unsigned rounds, Read read_round) {
  unsigned sums[sums_kept] = {};
  for (unsigned round = 0; round < rounds; ++round) {
    const unsigned value = read_round(round);
#pragma unroll
    for (unsigned k = 0; k < sums_kept; ++k) sums[k] = sums[k] * (2 * k + 3) + (value >> k) + self;
  }
  unsigned all = 0;
#pragma unroll
  for (const unsigned sum : sums) all ^= sum;
  return all;
}

template <unsigned partner, bool has_barriers>
void check_exchange() {
  const unsigned rounds = GENERATE(+tile_rounds);
  check_kernel(
      {2, tile},
      [rounds] __device__(unsigned i) {
        __shared__ unsigned shared[tile];
        return mix_tiles(i, rounds, [&](unsigned round) {
          shared[threadIdx.x] = noise(i + round);
          has_barriers ? __syncthreads() : __atomic_signal_fence(__ATOMIC_SEQ_CST);
          const unsigned value = shared[threadIdx.x ^ partner];
          has_barriers ? __syncthreads() : __atomic_signal_fence(__ATOMIC_SEQ_CST);
          return value;
        });
      },
      [&](unsigned i) {
        return mix_tiles(i, rounds, [&](unsigned round) { return noise((i ^ partner) + round); });
      });
}

}  // namespace

TEST_CASE("a kernel of many registers exchanges values across barriers") { check_exchange<tile - 1, true>(); }
TEST_CASE("a kernel of many registers exchanges values within a wave") { check_exchange<31, false>(); }

TEST_CASE("an index is used under a branch and again after it") {
  const std::vector<unsigned> values = tabulate<unsigned>(600, noise);
  const Buffer<unsigned> table(values);
  check_kernel(
      {2, 256},
      [table = table.data(), offset = int(values.size()) - 512] __device__(int i) {
        const unsigned first = i % 3 ? atomicAdd(&table[i + offset], 1) : 7;
        return first ^ table[i + offset];
      },
      [&](int i) { return i % 3 ? values[i + 88] ^ (values[i + 88] + 1) : 7 ^ values[i + 88]; });
}

TEST_CASE("two waves meet at different barriers", "[faulty]") {
  check_kernel(
      {2, 2 * wave_size},
      [] __device__(unsigned i) {
        __shared__ unsigned board[2][wave_size];
        const unsigned lane = threadIdx.x % wave_size;
        if (threadIdx.x < wave_size) {
          board[0][lane] = noise(i);
          __syncthreads();
          return board[1][lane] * 3;
        }
        board[1][lane] = i;
        __syncthreads();
        return board[0][lane] / 5;
      },
      [](unsigned i) { return i & wave_size ? noise(i - wave_size) / 5 : (i + wave_size) * 3; });
}

namespace {

constexpr int depth = 12;

template <int across, int down>
__global__ void multiply_tiles(unsigned* out, int width, int height, int rounds) {
  __shared__ unsigned left[across][depth + 1], right[depth][down];
  for (int i = flat_thread(); i < across * depth; i += across * down) left[i / depth][i % depth] = noise(i);
  for (int i = flat_thread(); i < depth * down; i += across * down)
    right[i / down][i % down] = i + blockIdx.y;
  __syncthreads();
  const int x = blockIdx.x * across + threadIdx.x, y = blockIdx.y * down + threadIdx.y;
  if (x >= width || y >= height) return;
  unsigned sum = 0;
  for (int k = 0; k < rounds; ++k) sum += left[threadIdx.x][k] * right[k][threadIdx.y];
  out[y * width + x] = sum;
}

template <int across, int down>
void check_tiles() {
  CAPTURE(across, down);
  const int width = 2 * across + 3, height = 2 * down + 1;
  const Buffer<unsigned> out(width * height);
  multiply_tiles<across, down><<<dim3(3, 3), dim3(across, down)>>>(out.data(), width, height, depth);
  check_each(out.read(), [&](int i) {
    const int x = i % width, y = i / width;
    unsigned sum = 0;
    for (int k = 0; k < depth; ++k) sum += noise(x % across * depth + k) * (k * down + y % down + y / down);
    return sum;
  });
}

}  // namespace

TEST_CASE("a loop reads tiles by x and by y, in full waves and at the edges") {
  check_tiles<4, 16>();
  check_tiles<8, 8>();
  check_tiles<16, 6>();
  check_tiles<16, 16>();
  check_tiles<24, 8>();
  check_tiles<32, 2>();
  check_tiles<64, 2>();
}

TEST_CASE("a work-item's own loop keeps its order where input and output overlap") {
  const Shape shape = GENERATE(Shape{1, 1}, Shape{3, 1}, Shape{40, 1}, Shape{2, 64});
  const int distance = GENERATE(-17, -1, 0, 1, 5, 100, 700), length = GENERATE(3, 531);
  CAPTURE(shape.groups, distance, length);
  std::vector<unsigned> expected = tabulate<unsigned>(shape.items() * 2000, noise);
  const Buffer<unsigned> data(expected);
  auto smear = [length](unsigned* out, const unsigned* in) {
    for (int k = 0; k < length; ++k) out[k] = 3 * in[k] + k;
  };
  launch(shape, [=, in = data.data() + 20, out = data.data() + 20 + distance] __device__(unsigned i) {
    smear(out + 2000 * i, in + 2000 * i);
  });
  for (size_t i = 0; i < shape.items(); ++i)
    smear(&expected[2000 * i + 20 + distance], &expected[2000 * i + 20]);
  check_each(data.read(), [&](unsigned i) { return expected[i]; });
}

TEST_CASE("each work-item searches a tree with a stack of its own") {
  check_like_host([](unsigned i) {
    unsigned stack[16] = {1}, visited = 0;
    for (int depth = 1; depth > 0; ++visited) {
      const unsigned node = stack[--depth];
      if (node >= 1024) continue;
      if (noise(node + i) % 4) stack[depth++] = 2 * node;
      if (noise(node - i) % 4) stack[depth++] = 2 * node + 1;
    }
    return visited;
  });
}

TEST_CASE("work-items shuffle and add long vectors") {
  using Long = unsigned __attribute__((ext_vector_type(16), aligned(4)));
  const Shape shape{3, 70};
  const Buffer<unsigned> in(tabulate<unsigned>(16 * shape.items(), noise)), out(16 * shape.items());
  launch(shape, [in = in.data(), out = out.data()] __device__(unsigned i) {
    const Long x = reinterpret_cast<const Long*>(in)[i];
    reinterpret_cast<Long*>(out)[i] = x.s048c159d26ae37bf + x;
  });
  check_each(out.read(), [](unsigned i) { return noise(i / 16 * 16 + i % 4 * 4 + i / 4 % 4) + noise(i); });
}

TEST_CASE("an index with its low bits flipped runs backwards") {
  const unsigned start = GENERATE(0u, 5u, 250u);
  const Buffer<unsigned> in(tabulate<unsigned>(4096, noise));
  check_kernel(
      {4, 256},
      [=, in = in.data()] __device__(unsigned i) {
        return in[255 - threadIdx.x] + 3 * in[(i + start) ^ 255] + 5 * in[(2 * i + start) ^ 0x2fe];
      },
      [=](unsigned i) {
        return noise(255 - i % 256) + 3 * noise((i + start) ^ 255) + 5 * noise((2 * i + start) ^ 0x2fe);
      });
}
