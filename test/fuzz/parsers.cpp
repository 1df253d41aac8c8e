// Feeds damaged input to each of Tercel's parsers. scripts/fuzz links this with libFuzzer, which then gets
// the parser that TERCEL_FUZZ_PARSER names. Otherwise it is a quick run of seeded changes. Usage:
// fuzz-parsers [FOLDER], where FOLDER gets each parser's seeds instead.

#include <fstream>
#include <random>

#include "core/base/environment.h"
#include "core/base/words.h"
#include "core/formats/acl_binary.h"
#include "core/formats/bundle.h"
#include "core/formats/container.h"
#include "core/formats/elf_file.h"
#include "core/formats/processor.h"
#include "core/program/hsail.h"
#include "core/program/toolchain.h"
#include "core/services/printf_format.h"
#include "include/tercel/acl.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;
using Seeds = std::vector<std::string>;

void require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "FAILED: {}\n", claim);
  std::abort();
}

// The plug-in turns a crash or an exception into an error, which here is a finding.
void require_no_crash(const std::string& message) { require(!message.starts_with("the compiler "), message); }

template <class T>
bool accepted(const Result<T>& result) {
  if (!result) require_no_crash(result.error().message);
  return result.has_value();
}

std::string contents_of(const fs::path& path) { return std::string(text_of(read_file(path).value())); }

// LLVM's reader of bitcode is known to crash, and is not Tercel's, so the samples' bitcode is hidden.
std::string without_bitcode(std::string code) {
  for (size_t at = 0; (at = code.find(".llvmbc", at)) != std::string::npos;) code[at] = '_';
  return code;
}

std::string sample(const char* name) { return contents_of(fs::path(BUILD "/compiler") / name); }

bool load_code_object(Bytes input) {
  const std::string hidden = without_bitcode(std::string(text_of(input)));
  std::ignore = split_bundles(input);
  std::ignore = needed_part(input, "gfx90a");
  std::ignore = TargetId::of_code_object(input);
  accepted(tercel_toolchain()->metadata(input));
  accepted(tercel_compiler()->classify(input));
  if (!is_compressed_bundle(input))
    accepted(tercel_compiler()->describe({bytes_of(hidden), is_bundle(input) ? "gfx90a" : ""}));
  return accepted(tercel_compiler()->list_targets(input));
}

// A code object for each family, and the place of its code.
struct Carrier {
  Carrier(const char* name, const char* arch)
      : file(without_bitcode(std::string(text_of(needed_part(bytes_of(sample(name)), arch).value())))),
        text(ElfFile::read(bytes_of(file)).value().section(".text")) {}

  std::string file;
  Elf64_Shdr text;
};

const std::array<Carrier, 3>& carriers() {
  static const std::array<Carrier, 3> all{
      {{"plain.bundle", "gfx90a"}, {"v5.co", "gfx1030"}, {"plain.bundle", "gfx1100"}}};
  return all;
}

// A word that chooses the carrier, and then instructions for it.
bool lift(Bytes input) {
  if (input.size() < 4) return false;
  Carrier carrier = carriers()[std::to_integer<size_t>(input[0]) % carriers().size()];
  text_of(input.subspan(4)).copy(&carrier.file[carrier.text.sh_offset], carrier.text.sh_size);
  const auto reports = tercel_compiler()->inspect({{bytes_of(carrier.file)}});
  if (!accepted(reports)) return false;
  const std::string& problem = reports->at(0).problem;
  require_no_crash(problem);
  require(!problem.contains("invalid IR"), problem);
  return problem.empty();
}

Seeds instruction_seeds() {
  constexpr size_t without_padding = 512;
  Seeds seeds;
  for (const auto& [file, text] : carriers())
    seeds.push_back(std::string(4, static_cast<char>(seeds.size())) +
                    file.substr(text.sh_offset, std::min(text.sh_size, without_padding)));
  return seeds;
}

[[maybe_unused]] bool finalize(Bytes input) {
  const auto result =
      tercel_compiler()->finalize({.modules = {input}, .full_profile = true, .arch = "gfx1030"});
  return accepted(result) && result->outcome == FinalizeResult::Outcome::done;
}

// The checksum is made right, or nothing would get past it.
bool read_acl_binary(Bytes input) {
  static aclCompiler* const compiler = aclCompilerInit(nullptr, nullptr);
  AclHeader header;
  Blob file = to_blob(input);
  if (file.size() < AclHeader::offset + sizeof header || elf_machine(file) == EM_AMDGPU) return false;
  std::memcpy(static_cast<void*>(&header), &file[AclHeader::offset], sizeof header);
  header.seal(file);
  std::ignore = outside_acl_binary(file);
  aclBinary* binary = aclReadFromMem(file.data(), file.size(), nullptr);
  if (!binary) return false;
  for (int query = 0; query < RT_LAST_TYPE; ++query) {
    size_t size = 0;
    aclQueryInfo(compiler, binary, static_cast<aclQueryType>(query), "reverse", nullptr, &size);
    aclQueryInfo(compiler, binary, static_cast<aclQueryType>(query), "reverse", Blob(size).data(), &size);
  }
  aclDbgAddArgument(compiler, binary, "reverse", "added", true);
  void* saved = nullptr;
  size_t size = 0;
  require(!aclWriteToMem(binary, &saved, &size) && !aclBinaryFini(aclReadFromMem(saved, size, nullptr)),
          "a binary that was read can be saved and read again");
  aclFreeMem(binary, saved);
  aclBinaryFini(binary);
  return true;
}

// The link fails once its options have been read.
bool read_options(Bytes input) {
  std::ignore = TargetId::parse(text_of(input));
  Result<std::vector<std::string>> words = split_options(text_of(input));
  if (!words) return false;
  const auto result =
      tercel_compiler()->build({.arch = "gfx1030", .options = *words, .objects = {bytes_of("no object")}});
  return !accepted(result) || result->outcome != BuildResult::Outcome::bad_options;
}

// The input is an entry of the metadata, and the bytes of the arguments too.
bool format(Bytes input) {
  for (const auto& [id, entry] : parse_formats(std::array{std::string(text_of(input))})) {
    auto size = entry.argument_bytes.begin();
    const std::string text = format_printf(entry.text, [&](bool) -> std::optional<Bytes> {
      if (size == entry.argument_bytes.end()) return {};
      return input.last(std::min<size_t>(*size++, input.size()));
    });
    return !text.contains("%v");
  }
  return false;
}

struct OneEntry : Pinned {
  OneEntry() {
    cache.store(key, value);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) path = entry;
    whole = contents_of(path);
  }
  ~OneEntry() { fs::remove_all(folder); }

  const fs::path folder = fs::temp_directory_path() / fmt::format("tercel-fuzz-{:x}", arc4random());
  const DiskCache cache{folder};
  const CacheKey key = CacheKey().add("key");
  const Blob value = to_blob(bytes_of("a value to store"));
  fs::path path;
  std::string whole;
};

const OneEntry& one_entry() {
  static const OneEntry entry;
  return entry;
}

bool load_cache_entry(Bytes input) {
  const OneEntry& entry = one_entry();
  std::ofstream(entry.path, std::ios::binary) << text_of(input);
  const std::optional<Blob> loaded = entry.cache.load(entry.key);
  // A fuzzer that watches comparisons learns the checksum of any value, and so makes other whole entries.
  if (loaded) entry.cache.store(entry.key, *loaded);
  require(contents_of(entry.path) == text_of(input), "only a whole entry is loaded");
  return loaded.has_value();
}

const struct Parser {
  std::string_view name;
  bool (*accepts)(Bytes);
  int rounds;  // of the quick run, for each seed
  Seeds (*seeds)();
} parsers[] = {
    {"code-object", load_code_object, 150,
     [] { return Seeds{sample("v4.co"), sample("rdc.co"), sample("plain.bundle"), sample("ccob3.bundle")}; }},
    {"lifter", lift, 60, instruction_seeds},
#ifdef HAS_BRIG
    {"brig", finalize, 40, [] { return Seeds{contents_of(BUILD "/fuzz/kernels.brig")}; }},
#endif
    {"acl", read_acl_binary, 1000, [] { return Seeds{contents_of(STORED_ACL)}; }},
    {"options", read_options, 500,
     [] { return Seeds{"-cl-std=CL2.0 -D 'A(x)=\"x y\"' -I a\\ b \\\r\n-Werror -cl-mad-enable -g -O2"}; }},
    {"printf", format, 2000,
     [] { return Seeds{R"(7:6:4:4:8:16:8:16:%-*d\72 %+.3le %#v4hlx %20.5s%% %v3hlf and no more\n)"}; }},
    {"cache", load_cache_entry, 300, [] { return Seeds{one_entry().whole}; }},
};

#ifndef TERCEL_LIBFUZZER
std::string changed(std::string bytes, std::minstd_rand& random) {
  constexpr std::string_view edges[] = {
      {"\0\0\0\0", 4}, "\xff\xff\xff\xff", "\xff\xff\xff\x7f", "\x80", "99999"};
  for (unsigned left = 1 + random() % 3; left > 0; --left) {
    // Headers and tables lie at the two ends.
    const size_t distance = random() % std::min(bytes.size(), size_t{64} << random() % 12);
    const size_t at = random() % 2 ? distance : bytes.size() - 1 - distance;
    const unsigned kind = random() % 16;
    if (kind == 0) return bytes.substr(0, at);
    if (kind < 6)
      edges[random() % std::size(edges)].copy(&bytes[at], bytes.size() - at);
    else
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
  }
  return bytes;
}

void run_quickly(const Parser& parser) {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed)
  int tried = 0, refused = 0;
  for (const std::string& seed : parser.seeds()) {
    require(parser.accepts(bytes_of(seed)), fmt::format("{} accepts its seeds", parser.name));
    for (int round = 0; round < parser.rounds; ++round, ++tried)
      refused += !parser.accepts(bytes_of(changed(seed, random)));
  }
  fmt::print(stderr, "{}: refused {} of {}\n", parser.name, refused, tried);
  require(refused > 0, "some damage is noticed");
}

void write_seeds(const Parser& parser, const fs::path& folder) {
  fs::create_directories(folder);
  for (int number = 0; const std::string& seed : parser.seeds())
    std::ofstream(folder / fmt::format("seed{}", ++number), std::ios::binary) << seed;
}
#endif

}  // namespace
}  // namespace tercel

#ifdef TERCEL_LIBFUZZER
extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
  using namespace tercel;
  static const Parser* const parser =
      std::ranges::find(parsers, setting("TERCEL_FUZZ_PARSER"), &Parser::name);
  require(parser != std::end(parsers), "TERCEL_FUZZ_PARSER names a parser");
  parser->accepts({data, size});
  return 0;
}
#else
int main(int argc, char** argv) {
  for (const tercel::Parser& parser : tercel::parsers)
    argc > 1 ? write_seeds(parser, std::filesystem::path(argv[1]) / parser.name) : run_quickly(parser);
}
#endif
