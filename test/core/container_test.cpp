// Bundles in a program's memory.
#include "core/formats/container.h"

#include <sys/mman.h>

#include <algorithm>

#include "core/formats/bundle.h"
#include "test/catch.h"

namespace tercel {
namespace {

TEST_CASE("of a bundle, only the table and the entry for the target are read") {
  constexpr uint64_t page = 4096;
  const std::string targets[] = {"gfx906", "gfx90a:xnack+", "gfx90a:xnack-", "gfx1100"};
  std::string table = "__CLANG_OFFLOAD_BUNDLE__";
  auto add = [&](uint64_t word) { table.append(reinterpret_cast<const char*>(&word), sizeof word); };
  add(std::size(targets));
  for (uint64_t offset = page; const std::string& target : targets) {
    std::string id = "hipv4-amdgcn-amd-amdhsa--" + target;
    for (uint64_t word : {offset, page, id.size()}) add(word);
    table += id;
    offset += page;
  }
  auto* bundle = static_cast<std::byte*>(
      mmap(nullptr, 5 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::ranges::copy(bytes_of(table), bundle);
  REQUIRE(mprotect(bundle + page, 2 * page, PROT_NONE) == 0);

  Bytes code = find_code(bundle, "gfx90a").value();
  CHECK(code.data() == bundle + 3 * page);
  CHECK(code.size() == page);
  for (auto [arch, kind] : {std::pair("gfx906", Errc::invalid_code), {"gfx1030", Errc::no_code_for_target}}) {
    Result<Bytes> refused = find_code(bundle, arch);
    REQUIRE(!refused);
    CHECK(refused.error().kind == kind);
  }
  munmap(bundle, 5 * page);
}

TEST_CASE("a bundle's entries are ranked by sramecc and then by xnack, in any order") {
  const std::string best_first[] = {"gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack+",
                                    "gfx90a:sramecc-:xnack-", "gfx90a:sramecc-:xnack+"};
  for (const std::string& better : best_first)
    for (const std::string& worse : std::span(&better + 1, std::end(best_first))) {
      const BundleEntry wanted{better, bytes_of(better)}, other{worse, bytes_of(worse)};
      CHECK(text_of(choose_entry(std::vector{wanted, other}, "gfx90a").value()) == better);
      CHECK(text_of(choose_entry(std::vector{other, wanted}, "gfx90a").value()) == better);
    }
}

TEST_CASE("a compressed bundle of version 1 is refused where nothing gives its size") {
  const char bundle[64] = "CCOB\1";
  Result<Bytes> refused = find_code(bundle, "gfx90a");
  REQUIRE(!refused);
  CHECK_THAT(refused.error().message, ContainsSubstring("version 1"));
}

}  // namespace
}  // namespace tercel
