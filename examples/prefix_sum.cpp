// HSA: the running totals of a million numbers, as twenty packets in an AQL queue. aql.h makes the calls.
//   g++ -O2 prefix_sum.cpp -lhsa-runtime64 -o prefix_sum && tercel run ./prefix_sum [scan_kernel.co]
#include <algorithm>
#include <numeric>
#include <vector>

#include "aql.h"

int main(int argc, char** argv) {
  constexpr uint32_t count = 1 << 20;
  Aql aql(argc > 1 ? argv[1] : "scan_kernel.co");
  auto* totals = static_cast<uint64_t*>(aql.allocate(count * sizeof(uint64_t)));
  auto* spare = static_cast<uint64_t*>(aql.allocate(count * sizeof(uint64_t)));
  for (uint32_t i = 0; i < count; ++i) totals[i] = i * 2654435761U >> 20;
  std::vector<uint64_t> expected(count);
  std::partial_sum(totals, totals + count, expected.begin());

  for (uint32_t stride = 1; stride < count; stride *= 2) {
    aql.scan_step(totals, spare, count, stride);
    std::swap(totals, spare);
  }
  aql.wait();

  bool agree = std::equal(expected.begin(), expected.end(), totals);
  std::printf("HSA: %u running totals %s the host's\n", count, agree ? "agree with" : "differ from");
  return !agree;
}
