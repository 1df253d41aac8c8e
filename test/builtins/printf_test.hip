// HIP's printf and the host call beneath it.
#include <hip/hip_runtime.h>

#include "../catch.h"
#include "capture.h"

namespace {

template <class Body>
__global__ void run(Body body) {
  body();
}

template <class Body>
std::string printed(Body body, unsigned groups = 1, unsigned items = 1, std::FILE* stream = stdout) {
  hipError_t status = hipSuccess;
  std::string text = capture(stream, [&] {
    run<<<groups, items>>>(body);
    status = hipDeviceSynchronize();
  });
  REQUIRE(status == hipSuccess);
  return text;
}

}  // namespace

TEST_CASE("HIP's printf formats as C does") {
  const auto body = [] __device__ {
    printf("%d %u %hhd %hx %ld %llu %zu\n", -1, -1, 200, -1, -1L, ~0ULL, sizeof(int));
    printf("%.2f %e %.17g %c %p\n", 1.5F, -2.0, 0.1, 'x', reinterpret_cast<void*>(0x1234));
    printf("[%*d][%-*.*f][%*s] 100%%\n", 3, 1, 6, 1, 0.75, -3, "a");
    printf("%s|%s|%s|%.2s|%d\n", "", "7 chars", "8 chars.", "abc", 5);
    printf("%d %d %d %d %d %d %d %d %d\n", 1, 2, 3, 4, 5, 6, 7, 8, 9);
  };
  CHECK(printed(body) ==
        "-1 4294967295 -56 ffff -1 18446744073709551615 4\n"
        "1.50 -2.000000e+00 0.10000000000000001 x 0x1234\n"
        "[  1][0.8   ][a  ] 100%\n"
        "|7 chars|8 chars.|ab|5\n"
        "1 2 3 4 5 6 7 8 9\n");
}

TEST_CASE("HIP's printf returns the number of characters") {
  const auto body = [] __device__ { printf(" %d", printf("%s%5d", "abc", 1)); };
  CHECK(printed(body) == "abc    1 8");
}

TEST_CASE("HIP's printf survives bad formats") {
  const auto body = [] __device__ {
    int count = 7;
    printf("100%");
    printf(" %y %s");
    printf("%n", &count);
    printf(" %d", count);
  };
  CHECK(printed(body) == "100% %y %s 7");
}

TEST_CASE("Each thread's printf comes out whole, with strings that take many fragments") {
  std::string expected;
  for (int i = 0; i < 8 * 100; ++i)
    expected += std::to_string(i) + " " + std::string(i % 150, 'a' + i % 26) + ".\n";
  const auto body = [] __device__ {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    char text[150] = {};
    for (int at = 0; at < i % 150; ++at) text[at] = 'a' + i % 26;
    printf("%d %s.\n", i, text);
  };
  CHECK(sorted_lines(printed(body, 8, 100)) == sorted_lines(expected));
}

TEST_CASE("The messages that assert sends go to standard error") {
  const auto body = [] __device__ {
    const char format[] = "line %u\n";
    auto message = __ockl_fprintf_append_string_n(__ockl_fprintf_stderr_begin(), format, sizeof format, 0);
    __ockl_fprintf_append_args(message, 1, 42, 0, 0, 0, 0, 0, 0, 1);
  };
  CHECK(printed(body, 1, 1, stderr) == "line 42\n");
}

TEST_CASE("A message that is empty or cut short prints what it holds") {
  const auto body = [] __device__ {
    __ockl_fprintf_append_args(__ockl_fprintf_stderr_begin(), 0, 0, 0, 0, 0, 0, 0, 0, 1);
    __ockl_fprintf_append_string_n(__ockl_fprintf_stderr_begin(), "no end %s", 8, 1);
  };
  CHECK(printed(body, 1, 1, stderr) == "no end %");
}
