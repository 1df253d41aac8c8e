// Conversions, against their definitions in exact arithmetic.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "harness.h"
#include "reals.h"
#include "test/catch.h"

namespace {

struct Conversion {
  std::string expression;
  int64_t (*reference)(Exact a);
};

template <class Integer>
int64_t saturated(Exact a) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(a) ? 0 : static_cast<Integer>(std::clamp<Exact>(a, Limits::min(), Limits::max()));
}

int64_t half_bits(Half x) { return std::isnan(Exact(x)) ? -1 : std::bit_cast<uint16_t>(x); }

int64_t half_toward_zero(Exact a) {
  auto nearest = Half(a);
  return half_bits(nearest) - (std::abs(Exact(nearest)) > std::abs(a));
}

int64_t half_away_from_zero(Exact a) { return half_toward_zero(a) + (Exact(Half(a)) != a); }

const std::vector<Conversion> conversions = {
    // Casts out of range are undefined in the languages, but programs rely on what AMD's instructions give.
    {"(int)a", saturated<int32_t>},
    {"(uint)a", saturated<uint32_t>},
    {"convert_int_sat_rte(a)", [](Exact a) { return saturated<int32_t>(std::rint(a)); }},
    {"convert_uint_sat_rtp(a)", [](Exact a) { return saturated<uint32_t>(std::ceil(a)); }},
    {"convert_long_sat_rtn(a)", [](Exact a) { return saturated<int64_t>(std::floor(a)); }},
    {"convert_uchar_sat(a)", saturated<uint8_t>},
    {"convert_short_sat(a)", saturated<int16_t>},
    {"convert_char3_sat_rtp((In3)(0, 0, a)).z", [](Exact a) { return saturated<int8_t>(std::ceil(a)); }},
    {"half_bits(a)", [](Exact a) { return half_bits(Half(a)); }},
    {"half_bits(convert_half_rtz(a))", half_toward_zero},
};

template <class T>
void check(const std::vector<Conversion>& rows, const std::vector<T>& a) {
  const Expressions kernels(fmt::format(R"(
    typedef {0} In;
    typedef {0}3 In3;
    typedef long Out;
    long half_bits(half x) {{ return isnan(x) ? -1 : as_ushort(x); }})",
                                        format_of<T>.name),
                            expressions_of(rows));
  for (size_t index = 0; index < rows.size(); ++index) {
    const std::vector<int64_t> results = kernels.evaluate<int64_t>(index, a, a, a);
    size_t i = 0;
    while (i + 1 < a.size() && results[i] == rows[index].reference(a[i])) ++i;
    INFO(fmt::format("{} with {} a = {:a}", rows[index].expression, format_of<T>.name, double(a[i])));
    CHECK(results[i] == rows[index].reference(a[i]));
  }
}

}  // namespace

TEMPLATE_TEST_CASE("Conversions round as asked and saturate", "", Half, float, double) {
  check(conversions, operands<TestType>(5000)[0]);
}

// AMD has no instruction for these, so gfx code gives other values.
TEMPLATE_TEST_CASE("Casts to 64 bits saturate", "[bitcode]", Half, float, double) {
  check({{"(long)a", saturated<int64_t>}, {"(ulong)a", saturated<uint64_t>}}, operands<TestType>(5000)[0]);
}

TEST_CASE("A double just off a tie between two halves is rounded once") {
  std::vector<double> near_ties;
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const double tie =
        (double(std::bit_cast<Half>(bits)) + double(std::bit_cast<Half>(uint16_t(bits + 1)))) / 2;
    near_ties.insert(near_ties.end(), {std::nextafter(tie, 0), tie, -std::nextafter(tie, INFINITY)});
  }
  check({{"half_bits(a)", [](Exact a) { return half_bits(Half(a)); }}}, near_ties);
}

TEST_CASE("Integers round to halves in the direction that is asked") {
  auto up = [](Exact a) { return a < 0 ? half_toward_zero(a) : half_away_from_zero(a); };
  auto down = [](Exact a) { return a < 0 ? half_away_from_zero(a) : half_toward_zero(a); };
  check<double>({{"half_bits(convert_half_rtz((int)a))", half_toward_zero},
                 {"half_bits(convert_half_rtp((long)a))", up},
                 {"half_bits(convert_half2_rtn((int2)((int)a)).y)", down}},
                {0, 2049, -2049, 32768, 40001, -40001, 65504, 65505, -65505, 1e9, -1e9});
  check<double>(
      {{"half_bits(convert_half_rtn((short)a))", down}, {"half_bits(convert_half_rtp((short)a))", up}},
      {2049, -2049, 32767, -32767});
}

TEST_CASE("Packing conversions follow the instruction set manual") {
  check<float>(
      {{"half_bits(as_half2(__builtin_amdgcn_cvt_pkrtz(a, 0)).x)", half_toward_zero},
       {"half_bits(as_half2(__builtin_amdgcn_cvt_pkrtz(0, a)).y)", half_toward_zero},
       {"__builtin_amdgcn_cvt_pknorm_i16(0, a).y",
        [](Exact a) { return std::max<int64_t>(saturated<int16_t>(std::rint(float(a) * 32767)), -32767); }},
       {"__builtin_amdgcn_cvt_pknorm_u16(a, 0).x",
        [](Exact a) { return saturated<uint16_t>(std::rint(float(a) * 65535)); }},
       {"__builtin_amdgcn_cvt_pk_u8_f32(a, 6, 0x11223344)",
        [](Exact a) { return 0x11003344 | saturated<uint8_t>(std::rint(a)) << 16; }}},
      operands<float>(5000)[0]);
}
