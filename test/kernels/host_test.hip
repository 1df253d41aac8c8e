// Kernels that run at the same time as the host, or as each other.
#include "support.h"

namespace {

// A word that the host and kernels both reach.
class HostWord {
 public:
  HostWord() {
    require_success(hipHostMalloc(&word_, sizeof *word_, hipHostMallocCoherent));
    *word_ = 0;
  }
  HostWord(const HostWord&) = delete;
  ~HostWord() { CHECK(hipHostFree(word_) == hipSuccess); }

  unsigned* data() const { return word_; }
  unsigned read() const { return __atomic_load_n(word_, __ATOMIC_ACQUIRE); }

 private:
  unsigned* word_ = nullptr;
};

class Stream {
 public:
  Stream() { require_success(hipStreamCreateWithFlags(&handle, hipStreamNonBlocking)); }
  Stream(const Stream&) = delete;
  ~Stream() { CHECK(hipStreamDestroy(handle) == hipSuccess); }

  hipStream_t handle = nullptr;
};

// Each `step` is a kernel of its own, which is loaded at its launch.
template <unsigned step>
__global__ void count_and_wait(volatile unsigned* count, unsigned last) {
  *count = step;
  while (*count < last) {
  }
}

}  // namespace

TEST_CASE("a kernel waits for others that have never been launched") {
  const HostWord count;
  const Stream streams[3];
  count_and_wait<1><<<1, 1, 0, streams[0].handle>>>(count.data(), 3);
  while (count.read() != 1) {
  }
  count_and_wait<2><<<1, 1, 0, streams[1].handle>>>(count.data(), 3);
  while (count.read() != 2) {
  }
  count_and_wait<3><<<1, 1, 0, streams[2].handle>>>(count.data(), 3);
  require_success(hipDeviceSynchronize());
  CHECK(count.read() == 3);
}

TEST_CASE("no update is lost when a kernel and the host add to one word") {
  constexpr unsigned rounds = 200, items = 128;
  const HostWord sum;
  const Stream stream;
  call_with_index<<<2, items / 2, 0, stream.handle>>>([sum = sum.data()] __device__(unsigned i) {
    for (unsigned round = 0; round < rounds; ++round) i % 2 ? atomicAdd_system(sum, 1) : atomicAdd(sum, 1);
  });
  unsigned by_host = 0;
  for (; hipStreamQuery(stream.handle) == hipErrorNotReady; ++by_host)
    __atomic_fetch_add(sum.data(), 1, __ATOMIC_RELAXED);
  std::ignore = hipGetLastError();
  CHECK(sum.read() == rounds * items + by_host);
}

TEST_CASE("each kind of atomic update works on the host's memory") {
  struct Words {
    int least, most;
    unsigned bits, wrapped, swapped;
    float real;
    unsigned long long wide;
    double precise;
  };
  Words* words = nullptr;
  require_success(hipHostMalloc(&words, sizeof *words));
  *words = {};
  launch({1, 20}, [words] __device__(unsigned i) {
    atomicMin(&words->least, 5 - int(i));
    atomicMax(&words->most, int(i) - 5);
    atomicXor(&words->bits, 3u << i);
    atomicInc(&words->wrapped, 6);
    if (i == 3) atomicCAS(&words->swapped, 0, 9);
    atomicAdd(&words->real, 0.5f);
    atomicAdd(&words->wide, 1ull << 31);
    atomicAdd(&words->precise, 0.25);
  });
  CHECK(std::tie(words->least, words->most, words->bits, words->wrapped, words->swapped) ==
        std::tuple(-14, 14, 0x100001, 6, 9));
  CHECK(std::tie(words->real, words->wide, words->precise) == std::tuple(10.0f, 10ull << 32, 5.0));
  require_success(hipHostFree(words));
}
