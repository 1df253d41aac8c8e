// What the loaders need of the ELF files that the ACL library writes. docs/binaries.md has the format.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel {

// It follows the ELF header.
struct AclHeader {
  static constexpr uint64_t offset = 64;
  static constexpr std::array<char, 16> our_magic{"\x7fTercel ACL\r\n"};
  static constexpr uint32_t our_version = 1;

  // Fails if the file is not an ACL binary of our version, or is damaged.
  static Result<AclHeader> read(Bytes file);

  // Writes this header, with the checksum of the rest, into the file.
  void seal(Blob& file);

  std::array<char, 16> magic = our_magic;
  uint64_t checksum = 0;
  uint32_t version = our_version;
  uint32_t bif_version = 0, architecture = 0, chip = 0;
  std::array<uint32_t, 4> capabilities{};
};
static_assert(sizeof(AclHeader) == 56);

// The code object in an ACL binary, or the whole of any other container.
Result<Bytes> outside_acl_binary(Bytes container);

bool is_acl_binary(Bytes file);

}  // namespace tercel
