#include "core/formats/acl_binary.h"

#include <xxhash.h>

#include "core/base/reading.h"
#include "core/formats/elf_file.h"

namespace tercel {
namespace {

uint64_t checksum_of(Bytes file) {
  Bytes after = file.subspan(AclHeader::offset + offsetof(AclHeader, version));
  return XXH3_64bits_withSeed(after.data(), after.size(), XXH3_64bits(file.data(), AclHeader::offset));
}

}  // namespace

bool is_acl_binary(Bytes file) {
  return read_at<decltype(AclHeader::magic)>(file, AclHeader::offset) == AclHeader::our_magic;
}

Result<AclHeader> AclHeader::read(Bytes file) {
  std::optional header = read_at<AclHeader>(file, offset);
  if (!header || !is_acl_binary(file))
    return fail(Errc::invalid_code, "the {} bytes are not an ACL binary of Tercel's", file.size());
  if (header->checksum != checksum_of(file))
    return fail(Errc::invalid_code, "the ACL binary is damaged: its checksum does not match");
  if (header->version != our_version)
    return fail(Errc::invalid_code, "the ACL binary has format {}; this Tercel reads format {}",
                header->version, our_version);
  return *header;
}

void AclHeader::seal(Blob& file) {
  std::memcpy(&file[offset], this, sizeof *this);
  checksum = checksum_of(file);
  std::memcpy(&file[offset], this, sizeof *this);
}

Result<Bytes> outside_acl_binary(Bytes container) {
  if (!is_acl_binary(container)) return container;
  TRY(AclHeader::read(container));
  Bytes code = TRY(ElfFile::read(container)).section(".text").contents;
  if (elf_machine(code) != EM_AMDGPU)
    return fail(Errc::no_code_for_target, "the ACL binary has not been compiled to gfx code");
  return code;
}

}  // namespace tercel
