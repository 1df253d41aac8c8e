// rocRAND's generators against its own engines built for the host, or against their definitions.
#define FQUALIFIERS inline

#include <rocrand/rocrand.h>
#include <rocrand/rocrand_mtgp32_11213.h>
#include <rocrand/rocrand_normal.h>

#include <memory>

#include "test/libraries/support.h"

namespace {

constexpr uint64_t seed = 0x1234'5678'9abc;

auto create(rocrand_rng_type type) {
  rocrand_generator generator = nullptr;
  REQUIRE_OK(rocrand_create_generator(&generator, type));
  if (type < ROCRAND_RNG_QUASI_DEFAULT)
    REQUIRE_OK(rocrand_set_seed(generator, seed));
  else
    REQUIRE_OK(rocrand_set_quasi_random_generator_dimensions(generator, 2));
  return std::shared_ptr<rocrand_generator_base_type>(generator, rocrand_destroy_generator);
}

template <class T, class... Parameters>
std::vector<T> draw(rocrand_rng_type type, size_t size,
                    rocrand_status (*generate)(rocrand_generator, T*, size_t, Parameters...),
                    Parameters... parameters) {
  const DeviceArray<T> out(size);
  REQUIRE_OK(generate(create(type).get(), out.data(), size, parameters...));
  return out.read();
}

// Each work-item has a subsequence, and they take turns. Skipping ahead is slow on the host, so this samples.
template <class Engine>
void check_subsequences(rocrand_rng_type type) {
  constexpr size_t engines = 131072, step = 2039, samples = 128;
  const auto values = draw(type, step * samples, rocrand_generate);
  const auto expected = [](size_t i) {
    Engine engine(seed, i * step % engines, i * step / engines);
    return rocrand(&engine);
  };
  check_same(tabulate(samples, [&](size_t i) { return values[i * step]; }), tabulate(samples, expected));
}

// Draws from the host's Philox, with a distribution that gives two values at a time.
template <class T, class Distribution>
std::vector<T> philox_pairs(size_t size, Distribution distribution) {
  rocrand_state_philox4x32_10 engine(seed, 0, 0);
  std::vector<T> values;
  while (values.size() < size) {
    const auto pair = distribution(&engine);
    values.insert(values.end(), {pair.x, pair.y});
  }
  return values;
}

// The first two dimensions of Sobol's sequence, one after the other, in Gray code order and as 32-bit
// fractions.
std::vector<unsigned> sobol(size_t points) {
  return tabulate(2 * points, [&](size_t i) {
    const size_t point = i % points;
    unsigned value = 0, direction = 1U << 31;
    for (size_t gray = point ^ (point >> 1); gray != 0; gray >>= 1) {
      if ((gray & 1) != 0) value ^= direction;
      direction = (i < points ? 0 : direction) ^ (direction >> 1);
    }
    return value;
  });
}

// The recurrence of Saito and Matsumoto, "Variants of Mersenne Twister suitable for graphic processors".
std::vector<unsigned> mtgp32(unsigned stream, size_t size) {
  const mtgp32_fast_params& p = mtgp32dc_params_fast_11213[stream];
  std::vector<unsigned> state(MTGP_N + size);
  rocrand_device::rocrand_mtgp32_init_state(state.data(), &p, unsigned(seed ^ (seed >> 32)) + stream + 1);
  return tabulate(size, [&](size_t i) {
    const unsigned x = (state[i] & p.mask) ^ state[i + 1];
    const unsigned y = x ^ (x << p.sh1) ^ (state[i + p.pos] >> p.sh2);
    state[i + MTGP_N] = y ^ p.tbl[y & 15];
    const unsigned t = state[i + p.pos - 1] ^ (state[i + p.pos - 1] >> 16);
    return state[i + MTGP_N] ^ p.tmp_tbl[(t ^ (t >> 8)) & 15];
  });
}

}  // namespace

TEST_CASE("rocRAND generates XORWOW", "[rocrand]") {
  check_subsequences<rocrand_state_xorwow>(ROCRAND_RNG_PSEUDO_XORWOW);
}

TEST_CASE("rocRAND generates MRG32k3a", "[rocrand]") {
  check_subsequences<rocrand_state_mrg32k3a>(ROCRAND_RNG_PSEUDO_MRG32K3A);
}

TEST_CASE("rocRAND generates Philox", "[rocrand]") {
  constexpr size_t size = 10007;
  rocrand_state_philox4x32_10 engine(seed, 0, 0);
  check_same(draw(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, size, rocrand_generate),
             tabulate(size, [&](size_t) { return engine(); }));
}

TEST_CASE("rocRAND generates normal distributions", "[rocrand]") {
  constexpr size_t size = 4096;
  check_same(draw(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, size, rocrand_generate_normal, 0.0F, 1.0F),
             philox_pairs<float>(size, [](auto* engine) { return rocrand_normal2(engine); }), 1e-4);
  check_same(draw(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, size, rocrand_generate_normal_double, 0.0, 1.0),
             philox_pairs<double>(size, [](auto* engine) { return rocrand_normal_double2(engine); }), 1e-12);
}

TEST_CASE("rocRAND generates MTGP32", "[rocrand]") {
  // Each group has a stream, and they take turns to write a value for each work-item.
  constexpr size_t streams = 512, group = 256, turns = 5;
  const auto values = draw(ROCRAND_RNG_PSEUDO_MTGP32, streams * group * turns, rocrand_generate);
  for (const unsigned stream : {0, 1, 200, 511}) {
    CAPTURE(stream);
    const auto value = [&](size_t i) { return values[(i / group * streams + stream) * group + i % group]; };
    check_same(tabulate(group * turns, value), mtgp32(stream, group * turns));
  }
}

TEST_CASE("rocRAND generates Sobol sequences", "[rocrand]") {
  const auto expected = sobol(5000);
  check_same(draw(ROCRAND_RNG_QUASI_SOBOL32, expected.size(), rocrand_generate), expected);
  check_same(draw(ROCRAND_RNG_QUASI_SOBOL64, expected.size(), rocrand_generate_uniform_double),
             tabulate(expected.size(), [&](size_t i) { return std::ldexp(expected[i], -32); }), 1e-15);
}
