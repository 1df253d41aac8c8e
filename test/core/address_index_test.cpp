#include "core/memory/address_index.h"

#include <map>
#include <random>
#include <vector>

#include "test/catch.h"

TEST_CASE("an address index answers as a sorted map does") {
  // The bits in which addresses differ: neighbouring bytes, small blocks, far-apart groups and both ends.
  const uintptr_t varying = GENERATE(0xffUL, 0x3ff00UL, 0x3000'0300'0031UL, 0xf000'0000'0000'000fUL, ~0UL);
  const uintptr_t others = GENERATE(0UL, 0x7f12'3456'789aUL, ~0UL);
  std::mt19937_64 random(varying);
  auto any_address = [&] {
    return reinterpret_cast<const void*>((random() & varying) | (others & ~varying));
  };
  tercel::AddressIndex<int> index;
  std::map<const void*, int> model;

  for (int step = 1; step <= 4000; ++step) {
    // It fills and drains in turns, so that branches are made and dropped.
    if (const bool filling = step / 500 % 2 == 0; random() % 4 < (filling ? 3U : 1U)) {
      const void* address = any_address();
      index.put(address, model[address] = step);
    } else if (!model.empty()) {
      const auto gone = model.extract(std::next(model.begin(), random() % model.size()));
      REQUIRE(index.take(gone.key()) == gone.mapped());
    }
    for (const void* address : {any_address(), reinterpret_cast<const void*>(random())}) {
      const auto after = model.upper_bound(address);
      const int* found = index.up_to(address);
      REQUIRE((found ? *found : 0) == (after == model.begin() ? 0 : std::prev(after)->second));
    }
    std::vector<int> visited, expected;
    index.for_each([&](int value) { visited.push_back(value); });
    for (const auto& [address, value] : model) expected.push_back(value);
    REQUIRE(visited == expected);
  }
}
