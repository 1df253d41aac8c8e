#include "compiler/container/bundle.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/OffloadBundle.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/MD5.h>

#include "compiler/support.h"
#include "core/container.h"
#include "core/target.h"

namespace tercel {
namespace {

constexpr std::string_view plain_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_magic = "CCOB";

Result<std::unique_ptr<llvm::MemoryBuffer>> unpack(Bytes packed) {
  using Compressed = llvm::object::CompressedOffloadBundle;
  constexpr size_t longest_header = 32;
  constexpr std::string_view damaged = "the compressed bundle is damaged";
  if (packed.size() < longest_header)
    return fail(Errc::invalid_code, "the compressed bundle is cut short at {} bytes", packed.size());
  auto header = TRY(
      checked(Compressed::CompressedBundleHeader::tryParse(text_of(packed)), Errc::invalid_code, damaged));
  size_t size = header.FileSize.value_or(packed.size());
  if (size < longest_header || size > packed.size())
    return fail(Errc::invalid_code, "the compressed bundle claims {} bytes and has {}", size, packed.size());
  if (header.UncompressedFileSize > max_container_bytes)
    return fail(Errc::invalid_code, "the compressed bundle unpacks to {} bytes; the limit is {}",
                header.UncompressedFileSize, max_container_bytes);

  auto input = llvm::MemoryBuffer::getMemBuffer(buffer_of(packed.first(size)), false);
  auto plain = TRY(checked(Compressed::decompress(*input), Errc::invalid_code, damaged));
  if (plain->getBufferSize() != header.UncompressedFileSize ||
      llvm::MD5Hash(plain->getBuffer()) != header.Hash)
    return fail(Errc::invalid_code, "{}: its contents do not match its size and hash", damaged);
  return plain;
}

// An id is an offload kind, a triple and a target: "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-".
std::string target_in(std::string_view id) {
  size_t dash = id.find("-gfx");
  return std::string(dash == std::string_view::npos ? id : id.substr(dash + 1));
}

// Lower is better. Devices run with xnack and sramecc off, so code that asks for either is the last resort.
std::optional<int> rank(std::string_view target, std::string_view arch) {
  std::string_view processor = target.substr(0, target.find(':'));
  const Target* known = find_target(arch);
  bool exact = processor == arch.substr(0, arch.find(':'));
  bool generic = known && !processor.empty() && processor == known->generic;
  if (!exact && !generic) return std::nullopt;
  return 2 * target.contains('+') + generic;
}

}  // namespace

bool is_bundle(Bytes container) {
  return text_of(container).starts_with(plain_magic) || text_of(container).starts_with(compressed_magic);
}

Result<Bundle> read_bundle(Bytes container) {
  Bundle bundle;
  if (text_of(container).starts_with(compressed_magic)) {
    bundle.storage = TRY(unpack(container));
    container = bytes_of(bundle.storage->getBuffer());
  }
  if (container.size() < plain_magic.size() + sizeof(uint64_t) ||
      !text_of(container).starts_with(plain_magic))
    return fail(Errc::invalid_code, "the bundle of {} bytes has no whole header", container.size());
  uint64_t count = llvm::support::endian::read64le(&container[plain_magic.size()]);
  if (count > max_bundle_entries)
    return fail(Errc::invalid_code, "the bundle has {} entries; the limit is {}", count, max_bundle_entries);

  auto table = TRY(checked(llvm::object::OffloadBundleFatBin::create(buffer_of(container), 0, ""),
                           Errc::invalid_code, "the bundle's table of entries is damaged"));
  for (const llvm::object::OffloadBundleEntry& entry : table->getEntries()) {
    if (entry.ID.size() != entry.IDLength || !llvm::all_of(entry.ID, llvm::isPrint))
      return fail(Errc::invalid_code, "the name of an entry of the bundle is damaged");
    if (entry.ID.starts_with("host-")) continue;
    if (entry.Offset > container.size() || entry.Size > container.size() - entry.Offset)
      return fail(Errc::invalid_code, "the entry {} has {} bytes at offset {}, but the bundle ends at {}",
                  entry.ID, entry.Size, entry.Offset, container.size());
    bundle.entries.push_back({target_in(entry.ID), container.subspan(entry.Offset, entry.Size)});
  }
  return bundle;
}

Result<Bytes> choose_entry(std::span<const Bundle::Entry> entries, std::string_view arch) {
  std::optional<int> best;
  Bytes code;
  std::vector<std::string_view> found;
  for (const Bundle::Entry& entry : entries) {
    found.push_back(entry.target);
    std::optional<int> current = rank(entry.target, arch);
    if (current && (!best || *current < *best)) {
      best = current;
      code = entry.code;
    }
  }
  if (best) return code;
  if (found.empty()) found.emplace_back("the host");
  return fail(Errc::no_code_for_target, "the binary has no code for {}, only for {}", arch,
              fmt::join(found, ", "));
}

}  // namespace tercel
