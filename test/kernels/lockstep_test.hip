// Kernels that rely on a wave's running each instruction for all its lanes at once.
#include "support.h"

namespace {

__device__ void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

// The compiler drops the barrier of a group that is one wave.
__global__ __launch_bounds__(wave_size) void reverse(unsigned* from, const unsigned* same, unsigned* out) {
  const unsigned first = blockIdx.x * blockDim.x * blockDim.y, t = flat_thread();
  from[first + t] = noise(first + t);
  __syncthreads();
  out[first + t] = (same ? same : from)[first + blockDim.x * blockDim.y - 1 - t];
}

__global__ void hand_over(unsigned* to, const unsigned* from, unsigned* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = noise(i);
  sync_wave();
  out[i] = from[i ^ (wave_size - 1)];
}

__global__ void rotate(volatile unsigned* words) {
  const unsigned mine = words[threadIdx.x];
  words[(threadIdx.x + 1) % wave_size] = mine;
}

}  // namespace

TEST_CASE("a group of one wave exchanges words through global memory") {
  const dim3 group = GENERATE(dim3(17), dim3(wave_size), dim3(5, 6), dim3(4, wave_size / 4));
  const unsigned size = group.x * group.y;
  const Buffer<unsigned> words(3 * size), out(3 * size);
  reverse<<<3, group>>>(words.data(), GENERATE(false, true) ? words.data() : nullptr, out.data());
  check_each(out.read(), [=](unsigned i) { return noise(i / size * size + size - 1 - i % size); });
}

TEST_CASE("a kernel that has run on separate arrays then exchanges words through one") {
  const Buffer<unsigned> words(1000 * wave_size), other(1000 * wave_size), out(8 * wave_size);
  hand_over<<<2, 4 * wave_size>>>(other.data(), words.data(), out.data());
  check_each(out.read(), [](unsigned) { return 0; });
  hand_over<<<2, 4 * wave_size>>>(words.data(), words.data(), out.data());
  check_each(out.read(), [](unsigned i) { return noise(i ^ (wave_size - 1)); });
}

TEST_CASE("all lanes read volatile memory before any writes") {
  const Buffer<unsigned> words(tabulate<unsigned>(wave_size, noise));
  rotate<<<1, wave_size>>>(words.data());
  check_each(words.read(), [](unsigned i) { return noise((i + wave_size - 1) % wave_size); });
}

TEST_CASE("a word that some lanes have read keeps its value when they then update it") {
  const Buffer<unsigned> words(tabulate<unsigned>(wave_size, noise)), out(wave_size);
  const unsigned skipped = GENERATE(1, 4);
  launch({1, wave_size}, [=, data = words.data(), to = out.data()] __device__(unsigned i) {
    unsigned old = i;
    if (!(i & skipped)) {
      old = data[i];
      atomicAdd(&data[i], 5);
    }
    to[i] = old;
  });
  check_each(out.read(), [=](unsigned i) { return i & skipped ? i : noise(i); });
}

TEST_CASE("one part of a wave reads what the other has written") {
  const Buffer<unsigned> words(wave_size);
  const unsigned half = wave_size / 2;
  check_kernel(
      {1, wave_size},
      [=, data = words.data()] __device__(unsigned i) {
        unsigned seen = 0;
        if (i >= half) data[i - half] = noise(i);
        sync_wave();
        if (i < half) seen = data[i];
        sync_wave();
        if (i < half) data[i + half] = seen + 1;
        sync_wave();
        if (i >= half) seen = data[i];
        return seen;
      },
      [=](unsigned i) { return i < half ? noise(i + half) : noise(i) + 1; });
}

TEST_CASE("a wave exchanges words through plain group memory") {
  check_kernel(
      {2, 2 * wave_size},
      [flip = wave_size - 1] __device__(unsigned i) {
        __shared__ unsigned words[2 * wave_size];
        words[threadIdx.x] = noise(i);
        return words[threadIdx.x ^ flip];
      },
      [](unsigned i) { return noise(i ^ (wave_size - 1)); });
}

TEST_CASE("one lane arrives at a barrier for its whole wave", "[faulty]") {
  check_kernel(
      {2, 2 * wave_size},
      [few = 5u] __device__(unsigned i) {
        __shared__ unsigned words[2 * wave_size];
        words[threadIdx.x] = noise(i);
        if (threadIdx.x % wave_size < few) __syncthreads();
        const unsigned seen = words[threadIdx.x ^ wave_size];
        __syncthreads();
        words[threadIdx.x] = seen + 1;
        __syncthreads();
        return words[threadIdx.x ^ 1];
      },
      [](unsigned i) { return noise(i ^ wave_size ^ 1) + 1; });
}

namespace {

__global__ void wait_by_relay(unsigned* arrived, unsigned* out) {
  __shared__ unsigned count;
  if (threadIdx.x == 0) atomicAdd(arrived, 1);
  unsigned seen = 0;
  while (seen < gridDim.x) {
    if (threadIdx.x == 0) count = atomicAdd(arrived, 0);
    __syncthreads();
    seen = count;
    __syncthreads();
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = seen;
}

}  // namespace

TEST_CASE("a group waits for the others by a flag that one work-item passes on") {
  constexpr unsigned groups = 24;
  const Buffer<unsigned> arrived(1), out(groups * wave_size * 2);
  unsigned* pointers[] = {arrived.data(), out.data()};
  void* arguments[] = {static_cast<void*>(&pointers[0]), static_cast<void*>(&pointers[1])};
  require_success(hipLaunchCooperativeKernel(wait_by_relay, groups, wave_size * 2, arguments, 0, nullptr));
  check_each(out.read(), [](unsigned) { return groups; });
}
