// Runs code objects that clang and lld made with no help from Tercel.

#include "test/builtins/capture.h"
#include "test/compiler/support.h"

namespace tercel::test {
namespace {

TEST_CASE("bitcode may read hidden arguments that its machine code does without") {
  Blob object = sample("folded.co");
  REQUIRE(only_kernel(object).hidden_arguments.empty());
  CHECK(answer_of({object}) == 42);
}

TEST_CASE("bitcode that cannot be read gives way to the machine code") {
  Blob object = sample("folded.co");
  const size_t magic = text_of(object).find("BC\xc0\xde");
  REQUIRE(magic != std::string_view::npos);
  // The first spoils the section's framing, and the second a module in it.
  std::fill_n(&object[magic + GENERATE(0, 64)], 32, std::byte{0xff});
  CHECK(answer_of({object}) == 42);
}

TEST_CASE("a pointer into a buffer keeps the buffer's range") {
  CHECK(answer_of({sample("fat-pointer.co")}) == 84);
}

TEST_CASE("objects that were linked as machine code keep their own printf formats") {
  Blob object = sample(GENERATE("prints-first.co", "prints-last.co"));
  CHECK(capture(stdout, [&] { answer_of({object}); }) == "answer 42\n");
}

TEST_CASE("HIP's buffered printf prints") {
  Blob object = sample("buffered.co");
  std::string out;
  std::string err = capture(stderr, [&] { out = capture(stdout, [&] { answer_of({object}); }); });
  CHECK(out ==
        "1:2, \\n -1 1099511627776 1.50 [  ab]\n"
        "|8 chars.|no|x\n"
        "made at run time: %s 7\n");
  CHECK(err == "err");
}

TEST_CASE("a variable's constructor runs once before any kernel") {
  const char* name = GENERATE("constructors.co", "constructors-folded.co", "constructors-lifted.co");
  INFO(name);
  CHECK(answer_of({sample(name)}) == 42);
}

TEST_CASE("an OpenCL program's destructors run as it is released") {
  Blob object = sample("destructor.co");
  CHECK_THAT(capture(stdout, [&] { answer_of({object}); }), EndsWith("7\nreleased\n"));
}

}  // namespace
}  // namespace tercel::test
