#include "compiler/container/bundle.h"

#include <llvm/Object/OffloadBundle.h>
#include <llvm/Support/MD5.h>

#include "compiler/support.h"
#include "core/formats/container.h"

namespace tercel {
namespace {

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

}  // namespace

Result<Bundle> read_bundle(Bytes container) {
  Bundle bundle;
  if (is_compressed_bundle(container)) {
    bundle.storage = TRY(unpack(container));
    container = bytes_of(bundle.storage->getBuffer());
  }
  bundle.entries = TRY(read_entries(container));
  return bundle;
}

}  // namespace tercel
