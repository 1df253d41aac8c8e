// Bundles and code objects that clang and lld made from sample.hip.

#include <cstring>

#include "test/compiler/support.h"

namespace tercel::test {
namespace {

Result<ProgramInfo> describe(Bytes container, std::string_view arch = "gfx1030") {
  return compiler().describe({container, arch});
}

template <class T>
Blob with(Blob bytes, size_t offset, T value) {
  REQUIRE(offset + sizeof value <= bytes.size());
  std::memcpy(&bytes[offset], &value, sizeof value);
  return bytes;
}

// The place just after the first `key`.
size_t after(Bytes bytes, std::string_view key) {
  size_t offset = text_of(bytes).find(key);
  REQUIRE(offset != std::string_view::npos);
  return offset + key.size();
}

void check_stage(const KernelInfo& kernel) {
  CHECK(kernel.name == "stage");
  REQUIRE(kernel.arguments.size() == 3);
  CHECK(kernel.arguments[0].kind == "by_value");
  CHECK(kernel.arguments[0].size == 1);
  CHECK(kernel.arguments[1].kind == "global_buffer");
  CHECK(kernel.arguments[1].offset == 8);
  CHECK(kernel.arguments[2].offset == 16);
  CHECK(kernel.group_bytes == 400);
  CHECK(kernel.max_group_size == 128);
}

TEST_CASE("code objects of versions 4 to 6 are read") {
  auto [name, version] = GENERATE(std::pair{"v4.co", 4U}, std::pair{"v5.co", 5U}, std::pair{"v6.co", 6U});
  ProgramInfo info = value_of(describe(sample(name)));
  CHECK(info.code_object_version == version);
  CHECK(info.target == "gfx1030");
  REQUIRE(info.kernels.size() == 1);
  check_stage(info.kernels[0]);
  CHECK(info.kernels[0].wave_size == 32);
  CHECK(has_hidden(info.kernels[0], "hidden_global_offset_x"));
  CHECK(has_hidden(info.kernels[0], "hidden_block_count_x") == (version >= 5));
}

TEST_CASE("a bundle gives the entry that suits the target") {
  Blob bundle = sample(GENERATE("plain.bundle", "ccob2.bundle", "ccob3.bundle"));
  CHECK(value_of(describe(bundle, "gfx90a")).target == "gfx90a:xnack-");
  CHECK(only_kernel(bundle, "gfx90a").wave_size == 64);
  CHECK(value_of(describe(bundle, "gfx1102")).target == "gfx11-generic");
  check_stage(only_kernel(bundle, "gfx1102"));
  CHECK_THAT(refusal(describe(bundle), Errc::no_code_for_target), ContainsSubstring("gfx1030") &&
                                                                      ContainsSubstring("gfx90a:xnack+") &&
                                                                      ContainsSubstring("gfx11-generic"));

  // In a program's .hip_fatbin section, padding and other bundles follow.
  bundle.resize(bundle.size() + 100);
  check_stage(only_kernel(bundle, "gfx90a"));
}

TEST_CASE("a compressed bundle of version 1, which states no size, is read") {
  Blob bundle = with<uint16_t>(sample("ccob2.bundle"), 4, 1);
  bundle.erase(bundle.begin() + 8, bundle.begin() + 12);
  check_stage(only_kernel(bundle, "gfx90a"));
}

TEST_CASE("a code object for another processor is refused by name") {
  constexpr size_t processor_offset = 48;
  constexpr unsigned gfx1030 = 0x36, its_generic = 0x53;
  Blob object = sample("v5.co");
  CHECK_THAT(refusal(describe(object, "gfx1100"), Errc::no_code_for_target),
             ContainsSubstring("only for gfx1030"));
  for (unsigned processor = 0; processor < 256; ++processor)
    if (processor != gfx1030 && processor != its_generic)
      refusal(describe(with<uint8_t>(object, processor_offset, processor)), Errc::no_code_for_target);
}

TEST_CASE("the modules of a stripped -fgpu-rdc code object are all found") {
  ProgramInfo info = value_of(describe(sample("rdc.co")));
  REQUIRE(info.kernels.size() == 1);
  check_stage(info.kernels[0]);
  CHECK(std::ranges::count(info.variables, "scale", &VariableInfo::name) == 1);
}

TEST_CASE("a container that is cut short is refused") {
  Blob whole = sample(GENERATE("v5.co", "plain.bundle", "ccob3.bundle"));
  for (size_t size = 0; size < whole.size(); size += size < 300 ? 1 : 97)
    refusal(describe(Bytes(whole).first(size), "gfx90a"), Errc::invalid_code);
}

TEST_CASE("a compressed bundle with any byte changed is refused") {
  Blob bundle = sample("ccob3.bundle");
  for (size_t i = 0; i < bundle.size(); i += i < 64 ? 1 : 13)
    refusal(describe(with(bundle, i, ~bundle[i]), "gfx90a"), Errc::invalid_code);
}

TEST_CASE("no change to a code object's headers, metadata or symbols upsets the reader") {
  Blob object = sample("v5.co");
  size_t bitcode = after(object, "BC\xc0\xde"), tables = after(object, "Linker: ");
  for (size_t i = 0; i < object.size(); i += i < 64 ? 1 : 3) {
    if (i >= bitcode && i < tables) continue;
    Result<BinaryKind> kind = compiler().classify(with(object, i, ~object[i]));
    if (!kind) CHECK_THAT(refusal(kind, Errc::invalid_code), !ContainsSubstring("the compiler"));
  }
}

TEST_CASE("damage and sizes past the limits are named") {
  auto message = [](const Blob& container) { return refusal(describe(container), Errc::invalid_code); };
  Blob object = sample("v5.co");
  auto with_field = [&](std::string_view key, uint8_t value) {
    return with(object, after(object, key), value);
  };

  CHECK_THAT(message(to_blob(bytes_of("kernel void k() {}"))), ContainsSubstring("neither"));
  CHECK_THAT(message(with<uint8_t>(object, 8, 1)), ContainsSubstring("version 3"));
  CHECK_THAT(message(with<uint8_t>(object, 8, 5)), ContainsSubstring("version 7"));
  CHECK_THAT(message(with<uint16_t>(object, 18, 62)), ContainsSubstring("machine is 62"));
  CHECK_THAT(message(with_field(".wavefront_size", 48)), ContainsSubstring("wave size is 48"));
  CHECK_THAT(message(with_field(".kernarg_segment_align", 3)), ContainsSubstring("not a power of two"));
  CHECK_THAT(message(with_field(".kernarg_segment_size\xcd", 0)), ContainsSubstring("end of an argument"));
  CHECK_THAT(message(with_field(".symbol\xa8", 'x')), ContainsSubstring("no descriptor 'xtage.kd'"));

  constexpr uint8_t list_of_one = 0x91;
  Blob nested = object;
  std::memset(&nested[after(object, ".sgpr_count")], list_of_one, 40);
  CHECK_THAT(message(nested), ContainsSubstring("nests more than 32"));

  CHECK_THAT(message(with<uint64_t>(sample("plain.bundle"), 24, 1025)),
             ContainsSubstring("the limit is 1024"));
  CHECK_THAT(message(with(sample("ccob3.bundle"), 16, uint64_t{1} << 40)),
             ContainsSubstring("the limit is 4294967296"));
}

}  // namespace
}  // namespace tercel::test
