#include "compiler/link/stored.h"

#include <llvm/Support/xxhash.h>

#include <cstring>

namespace tercel::linking {
namespace {

constexpr uint32_t format_version = 1;

struct Trailer {
  Form form;
  uint32_t version;
  uint64_t checksum;  // of all the bytes before it
  std::array<char, seal_magic.size()> magic;
};
static_assert(sizeof(Trailer) == 32);

uint64_t checksum_of(Bytes sealed) {
  size_t covered = sealed.size() - sizeof(Trailer) + offsetof(Trailer, checksum);
  return llvm::xxh3_64bits(llvm::StringRef(text_of(sealed.first(covered))));
}

}  // namespace

Blob seal(const Stored& stored) {
  Blob binary = to_blob(stored.payload);
  binary.resize(binary.size() + sizeof(Trailer));
  Trailer trailer{.form = stored.form, .version = format_version};
  seal_magic.copy(trailer.magic.data(), trailer.magic.size());
  std::memcpy(&binary[stored.payload.size()], &trailer, sizeof trailer);
  trailer.checksum = checksum_of(binary);
  std::memcpy(&binary[stored.payload.size()], &trailer, sizeof trailer);
  return binary;
}

Result<std::optional<Stored>> unseal(Bytes binary) {
  std::string_view text = text_of(binary);
  if (binary.size() < sizeof(Trailer) || !text.ends_with(seal_magic)) {
    if (text.starts_with("BC\xc0\xde") || (text.starts_with("\177ELF") && text.contains(seal_magic)))
      return fail(Errc::invalid_code,
                  "the binary of {} bytes is cut short or damaged: it ends in no checksum", binary.size());
    return std::nullopt;
  }
  Bytes payload = binary.first(binary.size() - sizeof(Trailer));
  Trailer trailer;
  std::memcpy(&trailer, &binary[payload.size()], sizeof trailer);
  if (trailer.checksum != checksum_of(binary))
    return fail(Errc::invalid_code, "the binary is damaged: its checksum does not match");
  if (trailer.version != format_version || trailer.form < Form::object || trailer.form > Form::outline)
    return fail(Errc::invalid_code, "the binary has format {}, form {}; this Tercel reads format {}",
                trailer.version, std::to_underlying(trailer.form), format_version);
  return Stored{trailer.form, payload};
}

}  // namespace tercel::linking
