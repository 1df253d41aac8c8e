// OpenCL's printf.
#include <fmt/core.h>

#include "capture.h"
#include "harness.h"
#include "test/catch.h"

namespace {

// `value` starts at 0 and is opaque to the compiler.
struct Printed {
  explicit Printed(const std::string& body, size_t items = 1) {
    const Program program(
        "global uint* __printf_alloc(uint); kernel void k(global int* value) {" + body + "}", "-w");
    err = capture(stderr, [&] {
      out = capture(stdout, [&] { program.run("k", items, {std::as_writable_bytes(std::span(&value, 1))}); });
    });
  }

  std::string out, err;
  int value = 0;
};

// Runs each call in one kernel.
void check(const std::vector<std::pair<std::string, std::string>>& calls) {
  std::string body, expected;
  for (const auto& [arguments, text] : calls) {
    body += "*value |= printf(" + arguments + "); printf(\"\\n\");";
    expected += text + "\n";
  }
  const Printed printed(body);
  CHECK(printed.out == expected);
  CHECK(printed.err.empty());
  CHECK(printed.value == 0);
}

}  // namespace

TEST_CASE("printf formats scalars as C does") {
  check({
      {R"("%d %i %u %o %x %#X", -1, 2, -1, 8, 255, 255)", "-1 2 4294967295 10 ff 0XFF"},
      {R"("%hhd %hhu %hd %hx", 200, -1, 40000, -1)", "-56 255 -25536 ffff"},
      {R"("%ld %lu", LONG_MIN, ULONG_MAX)", "-9223372036854775808 18446744073709551615"},
      {R"("[%5d][%-5d][%05d][%+d][% d][%.3d]", 1, 2, 3, 4, 5, 6)", "[    1][2    ][00003][+4][ 5][006]"},
      {R"("[%*d][%*d][%.*f]", 3, 1, -3, 2, 1, 0.75f)", "[  1][2  ][0.8]"},
      {R"("%f %.2e %g %a %F %d", 1.5f, 1234.5, 1e-5f, 1.0, INFINITY, 7)",
       "1.500000 1.23e+03 1e-05 0x1p+0 INF 7"},
      {R"("%.17g %g", 0.1, (half)0.5f)", "0.10000000000000001 0.5"},
      {R"("%c%3c", 'a', 'b')", "a  b"},
      {R"("%p", (global int*)0x1234)", "0x1234"},
  });
}

TEST_CASE("printf keeps strings and special characters as they are") {
  check({
      {R"("%s|%s|%s|%s|%d", "", "abc", "abcd", "abcde", 5)", "|abc|abcd|abcde|5"},
      {R"("[%6s][%-6s][%.2s][%*s]", "abc", "abc", "abc", 2, "a")", "[   abc][abc   ][ab][ a]"},
      {R"("%s %s", *value ? "yes" : "no", "%d\n")", "no %d\n"},
      {R"("1:2:3 \\n \\72 \t\r\"é\" 100%%")", "1:2:3 \\n \\72 \t\r\"é\" 100%"},
  });
}

TEST_CASE("printf formats vectors") {
  check({
      {R"("%v2hhd %v3hhx %d", (char2)(-1, 2), (uchar3)(1, 171, 255), 9)", "-1,2 1,ab,ff 9"},
      {R"("%v2hhu %v4hd", (uchar2)(255, 0), (short4)(-1, 2, -3, 4))", "255,0 -1,2,-3,4"},
      {R"("%#v3hlx %v2ld", (uint3)(1, 2, UINT_MAX), (long2)(-1, 1L << 40))",
       "0x1,0x2,0xffffffff -1,1099511627776"},
      {R"("%4.1v3hlf|%v2lg|%v2hg", (float3)(1, 2, 3), (double2)(0.1, 1e300), (half2)(0.5f, -2))",
       " 1.0, 2.0, 3.0|0.1,1e+300|0.5,-2"},
      {R"("%v16hhd", (char16)((char8)(1), (char8)(2)))", "1,1,1,1,1,1,1,1,2,2,2,2,2,2,2,2"},
  });
}

TEST_CASE("printf prints a conversion that it cannot do as it was written") {
  check({
      {R"("100%")", "100%"},
      {R"("%y %d", 1)", "%y 1"},
      {R"("%d %d %s", 1)", "1 %d %s"},
      {R"("%d", 1, 2.0)", "1"},
      {R"("%99999999999d %d", 1, 2)", "%99999999999d 2"},
      {R"("%v16d %v99d", 1, 2)", "%v16d %v99d"},
      {R"("abc%n %d", value, 1)", "abc 1"},
  });
}

TEST_CASE("Each work-item's printf comes out whole") {
  std::string expected;
  for (int i = 0; i < 3000; i += 3)
    expected += fmt::format("item {} is {}\n", i, i % 2 != 0 ? "odd" : "even");
  const Printed printed(R"(int i = get_global_id(0);
    if (i % 3 == 0) printf("item %d is %s\n", i, i % 2 ? "odd" : "even");)",
                        3000);
  CHECK(sorted_lines(printed.out) == sorted_lines(expected));
}

TEST_CASE("Output past the end of the printf buffer is reported, and the rest is printed") {
  constexpr size_t items = 1 << 16;
  const Printed printed(R"(if (printf("%v16ld\n", (long16)(0)) == -1) atomic_inc(value);)", items);
  CHECK(printed.value > 0);
  CHECK(sorted_lines(printed.out).size() + printed.value == items);
  CHECK_THAT(printed.err, ContainsSubstring("filled its buffer"));
}

TEST_CASE("A damaged printf record is reported after the output before it") {
  const Printed printed(R"(printf("before %d\n", 1); *__printf_alloc(4) = 12345; printf("after\n");)");
  CHECK(printed.out == "before 1\n");
  CHECK_THAT(printed.err, ContainsSubstring("damaged"));
}
