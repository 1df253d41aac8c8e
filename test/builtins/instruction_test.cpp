// The amdgcn built-ins with exact results, against the definitions in AMD's instruction set manuals.
#include <fmt/core.h>

#include <algorithm>

#include "harness.h"
#include "reals.h"
#include "test/catch.h"

namespace {

using Word = uint64_t;

struct Instruction {
  std::string expression;
  Word (*reference)(Word a, Word b, Word c);
};

#define IS(...)                                                                           \
  []([[maybe_unused]] Word a, [[maybe_unused]] Word b, [[maybe_unused]] Word c) -> Word { \
    return __VA_ARGS__;                                                                   \
  }

// small() gives floats on which arithmetic is exact and ties are common.
constexpr const char* prelude = R"(
  typedef ulong In;
  typedef ulong Out;
  #define AMD(name) __builtin_amdgcn_##name
  float small(ulong x) { return (int)(x % 15) - 7; }
  half2 smalls(ulong x) { return (half2)(small(x), small(x >> 8)); }
  #define CUBE(name) (long)AMD(name)(small(a), small(b), small(c))
  #define DIVIDE(n, d) ({ \
    bool scaled, unused; \
    float den = AMD(div_scalef)(n, d, false, &unused), num = AMD(div_scalef)(n, d, true, &scaled); \
    float r = AMD(rcpf)(den); r = fma(fma(-den, r, 1), r, r); \
    float q = num * r; q = fma(fma(-den, q, num), r, q); \
    AMD(div_fixupf)(AMD(div_fmasf)(fma(-den, q, num), r, q, scaled), d, n); })
  float legacy_product(float, float) __asm("llvm.amdgcn.fmul.legacy");
  uint mul_u24(uint, uint) __asm("llvm.amdgcn.mul.u24.i32");
  int mul_i24(int, int) __asm("llvm.amdgcn.mul.i24.i32");
  uint mulhi_u24(uint, uint) __asm("llvm.amdgcn.mulhi.u24");
  int mulhi_i24(int, int) __asm("llvm.amdgcn.mulhi.i24");
  int sffbh(int) __asm("llvm.amdgcn.sffbh.i32");
)";

int64_t field(Word x, Word offset, Word width) {
  return static_cast<int64_t>(x >> offset) & ((int64_t{1} << width) - 1);
}
int64_t signed_field(Word x, Word offset, Word width) {
  int64_t value = field(x, offset, width);
  return width != 0 && value >> (width - 1) != 0 ? value - (int64_t{1} << width) : value;
}
int64_t small(Word x) { return static_cast<int64_t>(x % 15) - 7; }
Word joined(Word high, Word low) { return high << 32 | uint32_t(low); }

Word sad(Word a, Word b, int width, bool masked = false) {
  Word total = 0;
  for (int at = 0; at < 32; at += width) {
    if (!masked || field(b, at, width) != 0) total += std::abs(field(a, at, width) - field(b, at, width));
  }
  return total;
}

Word quad_sad(Word a, Word b, Word c, bool masked) {
  Word result = 0;
  for (int i = 0; i < 4; ++i)
    result |= Word(uint16_t(sad(a >> 8 * i, b, 8, masked) + field(c, 16 * i, 16))) << 16 * i;
  return result;
}

int64_t dot(Word a, Word b, Word c, int width, decltype(field)* element) {
  int64_t total = element(c, 0, 32);
  for (int at = 0; at < 32; at += width) total += element(a, at, width) * element(b, at, width);
  return total;
}
int64_t to_int(int64_t x) { return std::clamp<int64_t>(x, INT32_MIN, INT32_MAX); }
int64_t to_uint(int64_t x) { return std::min<int64_t>(x, UINT32_MAX); }

Word lerp(Word a, Word b, Word c) {
  Word result = 0;
  for (int at = 0; at < 32; at += 8)
    result |= (field(a, at, 8) + field(b, at, 8) + field(c, at, 1)) / 2 << at;
  return result;
}

Word permute(Word a, Word b, Word c) {
  Word result = 0;
  for (int at = 0; at < 32; at += 8) {
    const int64_t selector = field(c, at, 8);
    Word byte = selector == 12 ? 0 : 0xff;
    if (selector < 12)
      byte = selector < 8 ? field(joined(a, b), 8 * selector, 8)
                          : 0xff * field(joined(a, b), 16 * (selector - 8) + 15, 1);
    result |= byte << at;
  }
  return result;
}

int64_t first_unlike_sign(Word a) {
  for (int i = 1; i < 32; ++i) {
    if (field(a, 31 - i, 1) != field(a, 31, 1)) return i;
  }
  return -1;
}

// The face, s, t and major axis, as in OpenGL's table of cube map faces.
std::array<int64_t, 4> cube(Word a, Word b, Word c) {
  using Row = std::array<int64_t, 4>;
  const int64_t x = small(a), y = small(b), z = small(c);
  if (std::abs(z) >= std::abs(x) && std::abs(z) >= std::abs(y))
    return z < 0 ? Row{5, -x, -y, z} : Row{4, x, -y, z};
  if (std::abs(y) >= std::abs(x)) return y < 0 ? Row{3, x, -z, y} : Row{2, x, z, y};
  return x < 0 ? Row{1, z, -y, x} : Row{0, -z, -y, x};
}

bool in_class(Word x, int width, int fraction_bits, Word mask) {
  const int64_t fraction = field(x, 0, fraction_bits),
                exponent = field(x, fraction_bits, width - 1 - fraction_bits);
  const bool top = exponent == field(~Word{0}, 0, width - 1 - fraction_bits);
  const int rank = top ? 3 : exponent != 0 ? 2 : fraction != 0 ? 1 : 0;
  if (top && fraction != 0) return field(mask, fraction >> (fraction_bits - 1), 1) != 0;
  return field(mask, field(x, width - 1, 1) != 0 ? 5 - rank : 6 + rank, 1) != 0;
}

const std::vector<Instruction> instructions = {
    {"AMD(ubfe)(a, b, c)", IS(field(uint32_t(a), b % 32, c % 32))},
    {"(int)AMD(sbfe)(a, b, c)", IS(signed_field(int32_t(a), b % 32, c % 32))},
    {"AMD(alignbyte)(a, b, c)", IS(field(joined(a, b), c % 4 * 8, 32))},
    {"AMD(alignbit)(a, b, c)", IS(field(joined(a, b), c % 32, 32))},
    {"AMD(perm)(a, b, c)", permute},
    {"AMD(perm)(a, b, c & 0x0f0f0f0f)", IS(permute(a, b, c & 0x0f0f0f0f))},
    {"AMD(lerp)(a, b, c)", lerp},
    {"sffbh(a)", IS(first_unlike_sign(a))},
    {"AMD(sad_u8)(a, b, c)", IS(uint32_t(sad(a, b, 8) + c))},
    {"AMD(sad_hi_u8)(a, b, c)", IS(uint32_t((sad(a, b, 8) << 16) + c))},
    {"AMD(sad_u16)(a, b, c)", IS(uint32_t(sad(a, b, 16) + c))},
    {"AMD(msad_u8)(a, b, c)", IS(uint32_t(sad(a, b, 8, true) + c))},
    {"AMD(qsad_pk_u16_u8)(a, b, c)", IS(quad_sad(a, b, c, false))},
    {"AMD(mqsad_pk_u16_u8)(a, b, c)", IS(quad_sad(a, b, c, true))},
    {"as_ulong(as_uint4(AMD(mqsad_u32_u8)(a, b, (uint4)(1, 2, 3, c))).xw)",
     IS(joined(sad(a >> 24, b, 8, true) + c, sad(a, b, 8, true) + 1))},
    {"mul_u24(a, b)", IS(uint32_t(field(a, 0, 24) * field(b, 0, 24)))},
    {"mul_i24(a, b)", IS(int32_t(signed_field(a, 0, 24) * signed_field(b, 0, 24)))},
    {"mulhi_u24(a, b)", IS(field(a, 0, 24) * field(b, 0, 24) >> 32)},
    {"mulhi_i24(a, b)", IS(signed_field(a, 0, 24) * signed_field(b, 0, 24) >> 32)},
    {"AMD(sdot2)(as_short4(a).lo, as_short4(b).lo, c, false)", IS(int32_t(dot(a, b, c, 16, signed_field)))},
    {"AMD(sdot2)(as_short4(a).lo, as_short4(b).lo, c, true)", IS(to_int(dot(a, b, c, 16, signed_field)))},
    {"AMD(udot2)(as_ushort4(a).lo, as_ushort4(b).lo, c, true)", IS(to_uint(dot(a, b, c, 16, field)))},
    {"AMD(sdot4)(a, b, c, false)", IS(int32_t(dot(a, b, c, 8, signed_field)))},
    {"AMD(sdot4)(a, b, c, true)", IS(to_int(dot(a, b, c, 8, signed_field)))},
    {"AMD(udot4)(a, b, c, false)", IS(uint32_t(dot(a, b, c, 8, field)))},
    {"AMD(sdot8)(a, b, c, true)", IS(to_int(dot(a, b, c, 4, signed_field)))},
    {"AMD(udot8)(a, b, c, true)", IS(to_uint(dot(a, b, c, 4, field)))},
    {"(long)AMD(fdot2)(smalls(a), smalls(b), small(c), false)",
     IS(small(a) * small(b) + small(a >> 8) * small(b >> 8) + small(c))},
    {"as_short2(AMD(cvt_pk_i16)(a, b)).y", IS(std::clamp<int32_t>(b, INT16_MIN, INT16_MAX))},
    {"as_ushort2(AMD(cvt_pk_u16)(a, b)).x", IS(std::min<uint32_t>(a, UINT16_MAX))},
    {"(long)(16 * AMD(cvt_off_f32_i4)(a))", IS(signed_field(a, 0, 4))},
    {"CUBE(cubeid)", IS(cube(a, b, c)[0])},
    {"CUBE(cubesc)", IS(cube(a, b, c)[1])},
    {"CUBE(cubetc)", IS(cube(a, b, c)[2])},
    {"CUBE(cubema)", IS(2 * cube(a, b, c)[3])},
    {"AMD(classh)(as_half4(a).x, b)", IS(in_class(a, 16, 10, b))},
    {"AMD(classf)(as_float2(a).x, b)", IS(in_class(a, 32, 23, b))},
    {"AMD(class)(as_double(a), b)", IS(in_class(a, 64, 52, b))},
    {"AMD(classf)(as_float2(a).x, 0x192)", IS(in_class(a, 32, 23, 0x192))},
    {"legacy_product(small(a), b & 1 ? INFINITY : NAN) == 0", IS(small(a) == 0)},
    {"as_uint(DIVIDE((float)(int)a, (float)(int)(b | 1)))",
     IS(std::bit_cast<uint32_t>(float(int32_t(a)) / float(int32_t(b | 1))))},
    {"(long)rint(__builtin_powif(fabs(small(a)) + 1, b % 6))",
     IS(std::llround(std::pow(std::abs(small(a)) + 1, b % 6)))},
    {"(long)(256 * __builtin_powif(2, -(int)(b % 9)))", IS(256 >> b % 9)},
};

// Random words, and words with runs of equal bits, which make the limits of each field and format.
std::vector<Word> words(std::mt19937_64& random) {
  std::vector<Word> column(8192);
  for (Word& word : column) {
    auto run = [&] { return ~Word{0} << random() % 64; };
    const Word choices[] = {
        random(), random() & run(), run(), ~run(), run() ^ ~Word{0} << random() % 32, run() ^ Word{1} << 63,
        0};
    word = choices[random() % std::size(choices)];
  }
  return column;
}

}  // namespace

void check_rows(const std::vector<Instruction>& rows) {
  const Expressions kernels(prelude, expressions_of(rows));
  std::mt19937_64 random(1);
  const std::vector<Word> a = words(random), b = words(random), c = words(random);
  for (size_t index = 0; index < rows.size(); ++index) {
    const auto& [expression, reference] = rows[index];
    const std::vector<Word> results = kernels.evaluate<Word>(index, a, b, c);
    size_t i = 0;
    while (i + 1 < a.size() && results[i] == reference(a[i], b[i], c[i])) ++i;
    INFO(fmt::format("{} with a = {:#x}, b = {:#x}, c = {:#x}", expression, a[i], b[i], c[i]));
    CHECK(results[i] == reference(a[i], b[i], c[i]));
  }
}

TEST_CASE("The amdgcn built-ins follow the instruction set manual", "[gfx1030]") { check_rows(instructions); }

// gfx code goes through exp2 and log2.
TEST_CASE("Whole powers of small numbers are exact", "[gfx1030][bitcode]") {
  check_rows({{"(long)__builtin_powif(small(a), b % 9)", IS(std::llround(std::pow(small(a), b % 9)))}});
}
