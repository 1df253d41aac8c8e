// Calls that stay calls, and the values and pointers that cross them. Also built at -O0.
#include "support.h"

namespace {

struct Record {
  uint8_t tag;
  double weight;
  uint16_t parts[5];
  uint64_t total;
};

struct Pair {
  float first;
  int second;
};

struct Large {
  uint32_t words[70];
};

__host__ __device__ NOINLINE Record advance(Record record, Pair pair, int8_t small, bool flag) {
  record.parts[record.tag % 5] += pair.second;
  record.weight += pair.first;
  if (flag) record.total += small;
  return record;
}

__host__ __device__ NOINLINE Pair split(uint32_t x) { return {float(x % 100), int(x >> 20)}; }

// Changes its own copy, which the caller must not see.
__host__ __device__ NOINLINE uint32_t scramble(Large large, unsigned i) {
  large.words[i % 70] = i;
  return large.words[i * 3 % 70] + large.words[i % 70];
}

__host__ __device__ NOINLINE uint32_t fibonacci(unsigned n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__host__ __device__ NOINLINE uint32_t pong(uint32_t x, unsigned depth);

__host__ __device__ NOINLINE uint32_t ping(uint32_t x, unsigned depth) {
  return depth == 0 ? x : noise(pong(x + 1, depth - 1)) + depth;
}

__host__ __device__ NOINLINE uint32_t pong(uint32_t x, unsigned depth) {
  return depth == 0 ? ~x : noise(x & 1 ? ping(x * 3, depth - 1) : pong(x / 2, depth - 1));
}

struct Link {
  uint32_t value;
  const Link* next;
};

// Builds a list out of its own stack frames.
__host__ __device__ NOINLINE uint32_t descend(const Link* list, unsigned depth) {
  const Link link{noise(depth + (list ? list->value : 0)), list};
  if (depth > 0) return descend(&link, depth - 1) + link.value;
  uint32_t digest = 0;
  for (const Link* at = &link; at; at = at->next) digest = digest * 31 + at->value;
  return digest;
}

struct Figure {
  __host__ __device__ virtual uint32_t area(uint32_t scale) const = 0;
};

struct Square : Figure {
  uint32_t side;
  __host__ __device__ explicit Square(uint32_t side) : side(side) {}
  __host__ __device__ uint32_t area(uint32_t scale) const override { return side * side * scale; }
};

struct Staircase : Figure {
  uint32_t steps;
  __host__ __device__ explicit Staircase(uint32_t steps) : steps(steps) {}
  __host__ __device__ uint32_t area(uint32_t scale) const override {
    uint32_t sum = 0;
    for (uint32_t k = 0; k < steps % 10; ++k) sum += noise(k) % scale;
    return sum;
  }
};

struct alignas(Square) Storage {
  char bytes[sizeof(Square)];
};

__host__ __device__ NOINLINE const Figure* construct(Storage* storage, unsigned i) {
  if (noise(i) & 1) return new (storage) Square(i);
  return new (storage) Staircase(i);
}

using Operation = uint32_t (*)(uint32_t);
__host__ __device__ uint32_t twice(uint32_t x) { return 2 * x; }
__host__ __device__ uint32_t invert(uint32_t x) { return ~x; }
__host__ __device__ uint32_t grow(uint32_t x) { return fibonacci(x % 8); }

__host__ __device__ NOINLINE Operation choose(unsigned i) {
  const Operation operations[] = {twice, invert, grow, nullptr};
  return operations[i % 4];
}

__device__ Operation initialised_table[] = {grow, twice, invert};

__device__ NOINLINE uint32_t exchange(uint32_t* flat, uint32_t value) {
  const uint32_t old = *flat;
  *flat = value;
  return old;
}

__device__ NOINLINE uint32_t* either(uint32_t* a, uint32_t* b, bool first) { return first ? a : b; }

__device__ NOINLINE uint32_t from_neighbour(uint32_t value) {
  __shared__ uint32_t staged[128];
  __syncthreads();
  staged[threadIdx.x] = value;
  __syncthreads();
  return staged[127 - threadIdx.x];
}

__device__ NOINLINE unsigned own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ uint32_t history[64] = {7, 8, 9};

__device__ uint32_t& running_total() {
  static uint32_t total = 1000;
  return total;
}

}  // namespace

__constant__ uint32_t primes[] = {2, 3, 5, 7, 11};
__device__ const uint32_t* middle_prime = &primes[2];

TEST_CASE("structs are passed and returned by value") {
  check_like_host([](unsigned i) {
    Record record{uint8_t(i), 0.5, {1, 2, 3, 4, 5}, i};
    for (unsigned k = 0; k < i % 4; ++k) record = advance(record, split(noise(i + k)), int8_t(i), i & 8);
    return record.total + record.parts[i % 5] * 1000 + uint64_t(record.weight * 2);
  });
}

TEST_CASE("a large struct is a kernel argument, and callees get copies") {
  Large large;
  for (unsigned k = 0; k < 70; ++k) large.words[k] = noise(k);
  check_like_host([tag = char(3), large, scale = 2.0](unsigned i) {
    const uint32_t changed = scramble(large, i);
    return changed + large.words[i % 70] * tag + uint32_t(scale);
  });
}

TEST_CASE("recursion goes to a different depth in each lane") {
  check_like_host([](unsigned i) { return fibonacci(i % 9); });
  check_like_host([](unsigned i) { return ping(noise(i), i % 7); });
  check_like_host([](unsigned i) { return descend(nullptr, i % 6); });
}

TEST_CASE("virtual calls on private objects") {
  check_like_host([](unsigned i) {
    Storage storage;
    return construct(&storage, i)->area(i + 1);
  });
}

TEST_CASE("one kernel constructs objects and another calls them") {
  const Buffer<Storage> objects(200);
  launch({2, 100}, [objects = objects.data()](unsigned i) { construct(objects + i, i); });
  check_kernel(
      {4, 50},
      [objects = objects.data()](unsigned i) {
        return reinterpret_cast<const Figure*>(objects + i)->area(9);
      },
      [](unsigned i) {
        Storage storage;
        return construct(&storage, i)->area(9);
      });
}

TEST_CASE("function pointers differ between lanes, or are null") {
  check_like_host([](unsigned i) {
    const Operation operation = choose(noise(i));
    return (operation ? operation(i) : 5) + (operation == twice) + choose(1)(i);
  });
}

TEST_CASE("one kernel stores function pointers and another calls them") {
  const Buffer<Operation> stored(90);
  launch({1, 90}, [stored = stored.data()](unsigned i) { stored[i] = choose(i % 3); });
  check_kernel(
      {2, 45},
      [stored = stored.data()] __device__(unsigned i) {
        return stored[i](i) + initialised_table[i % 3](i) + (stored[i] == initialised_table[1]);
      },
      [](unsigned i) { return choose(i % 3)(i) + choose((i + 2) % 3)(i) + (i % 3 == 0); });
}

TEST_CASE("a flat pointer is global, shared or private, lane by lane") {
  const Buffer<uint32_t> global(tabulate<uint32_t>(200, [](unsigned i) { return i + 1000; }));
  check_kernel(
      {2, 100},
      [global = global.data()] __device__(unsigned i) {
        __shared__ uint32_t shared[100];
        uint32_t own[3] = {0, i + 3000, 0};
        shared[threadIdx.x] = i + 2000;
        uint32_t* flat = either(global + i, either(shared + threadIdx.x, own + 1, i % 3 == 1), i % 3 == 0);
        const uint64_t old = exchange(flat, 0);
        return old << 32 | (global[i] + shared[threadIdx.x] + own[0] + own[1] + own[2]);
      },
      [](unsigned i) {
        const uint64_t old = i + 1000 * (i % 3 + 1);
        return old << 32 | (3 * i + 6000 - old);
      });
}

TEST_CASE("a flat pointer knows its address space") {
  const Buffer<uint32_t> global(1);
  check_kernel(
      {1, 64},
      [global = global.data()] __device__(unsigned i) {
        __shared__ uint32_t shared;
        uint32_t own = 0;
        const uint32_t* flat =
            either(either(global, nullptr, i % 4 == 0), either(&shared, &own, i % 4 == 2), i % 4 < 2);
        const auto* plain = (const __attribute__((address_space(0))) void*)flat;
        return !flat ? 1 : __builtin_amdgcn_is_shared(plain) ? 2 : __builtin_amdgcn_is_private(plain) ? 3 : 0;
      },
      [](unsigned i) { return i % 4; });
}

TEST_CASE("a callee has shared memory, barriers and the work-item's ids") {
  check_kernel(
      {3, 128}, [] __device__(unsigned i) { return from_neighbour(from_neighbour(own_index()) * 1000 + i); },
      [](unsigned i) { return i * 1000 + (i ^ 127); });
}

TEST_CASE("internal variables keep their values from one kernel to another") {
  launch({1, 64}, [] __device__(unsigned i) {
    history[i] += i;
    atomicAdd(&running_total(), i);
  });
  check_kernel(
      {2, 32}, [] __device__(unsigned i) { return history[i] + running_total(); },
      [](unsigned i) { return (i < 3 ? 7 + i : 0) + i + 1000 + 63 * 64 / 2; });
}

TEST_CASE("a variable's initial value points into another") {
  const uint32_t expected[] = {5, 7, 11};
  check_kernel(
      {1, 40}, [] __device__(unsigned i) { return middle_prime[i % 3]; },
      [&](unsigned i) { return expected[i % 3]; });
}
