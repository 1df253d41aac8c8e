// The binaries that users keep. Those in stored/ were written by earlier releases: never make them again.

#include "core/base/environment.h"
#include "test/compiler/support.h"

namespace tercel::test {
namespace {

// Of `int twice(int x) { return 2 * x; }` and `kernel void answer(global int* out) { *out = twice(21); }`:
// the kernel is the object, the function is the library, and the executable is the two linked.
Blob stored(const char* name) { return value_of(read_file(std::filesystem::path(STORED) / name)); }

TEST_CASE("binaries of format 1 still load, link and run") {
  Blob object = stored("1.object"), library = stored("1.library"), executable = stored("1.executable");
  CHECK(value_of(compiler().classify(object)) == BinaryKind::object);
  CHECK(value_of(compiler().classify(library)) == BinaryKind::library);
  CHECK(value_of(compiler().classify(executable)) == BinaryKind::executable);
  CHECK(answer_of({executable}) == 42);
  CHECK(answer_of({object, library}) == 42);
}

TEST_CASE("a stored binary with any byte changed, cut off or added is refused") {
  BinaryKind kind = GENERATE(BinaryKind::object, BinaryKind::library, BinaryKind::executable);
  Blob binary = value_of(compiler().export_binary(built(request_for("kernel void k() {}", {}, kind))));
  REQUIRE(value_of(compiler().classify(binary)) == kind);
  for (size_t i = 0; i < binary.size(); i += i < 64 || i + 80 > binary.size() ? 1 : 7) {
    Blob changed = binary;
    changed[i] ^= std::byte{1} << i % 8;
    refusal(compiler().classify(changed), Errc::invalid_code);
    refusal(compiler().classify(Bytes(binary).first(i)), Errc::invalid_code);
  }
  binary.emplace_back();
  refusal(compiler().classify(binary), Errc::invalid_code);
}

TEST_CASE("an exported executable is a shared code object, and exports as itself") {
  constexpr size_t elf_type_offset = 16;
  constexpr std::byte shared_object{3};
  Blob binary =
      value_of(compiler().export_binary(built(request_for("kernel void k(global int* p) { ++*p; }"))));
  CHECK(binary[elf_type_offset] == shared_object);
  CHECK(value_of(compiler().export_binary(binary)) == binary);
}

TEST_CASE("other compilers' code objects and bundles are executables") {
  Blob binary = sample(GENERATE("v4.co", "plain.bundle", "ccob3.bundle"));
  CHECK(value_of(compiler().classify(binary)) == BinaryKind::executable);
  CHECK(value_of(compiler().export_binary(binary)) == binary);
}

}  // namespace
}  // namespace tercel::test
