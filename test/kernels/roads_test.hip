// What must give one answer from bitcode and from machine code, on every device.
#include <cfloat>
#include <cstring>

#include "support.h"

using Words2 = unsigned __attribute__((ext_vector_type(2)));
using Words4 = unsigned __attribute__((ext_vector_type(4)));

// The arguments after the descriptor are the lane's offset, the wave's, and the cache's policy.
__device__ unsigned buffer_load(Words4, int, int, int) __asm("llvm.amdgcn.raw.buffer.load.i32");
__device__ void buffer_store(Words2, Words4, int, int, int) __asm("llvm.amdgcn.raw.buffer.store.v2i32");
__device__ unsigned buffer_add(unsigned, Words4, int, int,
                               int) __asm("llvm.amdgcn.raw.buffer.atomic.add.i32");

namespace {

__device__ Words4 describe(unsigned* data, unsigned bytes) {
  const auto address = reinterpret_cast<uint64_t>(data);
  // The last word gives a format, and from gfx10 on asks for a check against the size.
  return {uint32_t(address), uint32_t(address >> 32), bytes, 0x31016fac};
}

}  // namespace

__device__ unsigned total;

TEST_CASE("a buffer intrinsic reads zero past the end") {
  const Buffer<unsigned> words(tabulate<unsigned>(64, noise));
  check_kernel(
      {1, 40},
      [data = words.data()] __device__(unsigned i) { return buffer_load(describe(data, 64), 4 * i, 8, 0); },
      [](unsigned i) { return i < 14 ? noise(i + 2) : 0; });
}

TEST_CASE("buffer intrinsics write only the words inside, and none at the offset -1") {
  const Buffer<unsigned> words(8);
  launch({1, 4}, [data = words.data()] __device__(unsigned i) {
    buffer_store(Words2{10 + i, 20 + i}, describe(data, 20), i == 0 ? -1 : 8 * i, 0, 0);
    buffer_add(1, describe(data, 4), 4 * (i / 3), 0, 0);
  });
  CHECK(words.read() == std::vector<unsigned>{3, 0, 11, 21, 12, 0, 0, 0});
}

TEST_CASE("a kernel whose bitcode cannot be used runs as machine code, and shares its variables") {
  const unsigned start = 1000;
  require_success(hipMemcpyToSymbol(HIP_SYMBOL(total), &start, sizeof start));
  launch({1, 1}, [] __device__(unsigned) { total += 200; });
  // Only machine code can change EXEC.
  launch({1, 8}, [] __device__(unsigned) {
    unsigned saved = 0, counts = 0;
    asm volatile("s_mov_b32 %0, exec_lo\ns_mov_b32 exec_lo, 7\nv_mov_b32 %1, 10\ns_mov_b32 exec_lo, %0"
                 : "=&s"(saved), "+v"(counts));
    atomicAdd(&total, counts);
  });
  check_kernel({1, 1}, [] __device__(unsigned) { return total; }, [](unsigned) { return 1230; });
}

TEST_CASE("an access needs no alignment", "[faulty]") {
  const std::vector<uint8_t> bytes = tabulate<uint8_t>(2000, noise);
  const Buffer<uint8_t> in(bytes), out(bytes.size());
  const unsigned skip = GENERATE(1, 2, 4, 8);
  // One pointer is known at the launch, and the other only as the kernel runs.
  const Buffer<uint8_t*> to(std::vector{out.data() + skip});
  launch({2, 50}, [from = in.data() + skip, to = to.data()] __device__(unsigned i) {
    reinterpret_cast<Words4*>(*to)[i] = reinterpret_cast<const Words4*>(from)[i];
  });
  check_each(out.read(), [&](unsigned i) { return i - skip < 1600 ? bytes[i] : 0; });
  check_kernel<uint32_t>(
      {1, 50},
      [from = in.data(), skip] __device__(unsigned i) {
        return *reinterpret_cast<const volatile uint32_t*>(from + skip * i);
      },
      [&](unsigned i) {
        uint32_t word = 0;
        std::memcpy(&word, &bytes[size_t{skip} * i], sizeof word);
        return word;
      });
}

TEST_CASE("an atomic sum of floats keeps denormals") {
  const Buffer<float> sum(1);
  launch({2, 50}, [sum = sum.data(), step = FLT_TRUE_MIN] __device__(unsigned) { atomicAdd(sum, step); });
  CHECK(sum.read()[0] == 100 * FLT_TRUE_MIN);
}
