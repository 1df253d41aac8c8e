// Reading and writing whole binaries.

#include <algorithm>

#include "comgr-shim/acl/metadata.h"
#include "core/base/environment.h"
#include "core/base/write_file.h"
#include "core/formats/acl_binary.h"
#include "core/formats/elf_file.h"
#include "core/formats/processor.h"

namespace tercel::acl {
namespace {

// A bare code object becomes a binary that holds it.
Result<aclBinary*> read(Bytes file) {
  if (elf_machine(file) == EM_AMDGPU) {
    const aclTargetInfo target{sizeof target, aclAMDGCN,
                               TRY(TargetId::of_code_object(file)).processor->elf_number};
    Contents contents;
    contents.replace(aclTEXT, file);
    TRY(describe_kernels(contents, file, TRY(name_of(target))));
    return publish(sizeof(aclBinary), target, nullptr, std::move(contents));
  }
  const AclHeader header = TRY(AclHeader::read(file));
  if (header.architecture > aclAMDGCN || header.bif_version > aclBIFVersionLatest)
    return fail(Errc::invalid_code, "the binary's architecture or version is unknown");
  Contents contents = TRY(Contents::read(file));
  contents.version = static_cast<aclBIFVersion>(header.bif_version);
  const aclTargetInfo target{sizeof target, static_cast<aclDevType>(header.architecture), header.chip};
  aclBinary* binary = TRY(publish(sizeof *binary, target, nullptr, std::move(contents)));
  std::ranges::copy(header.capabilities, binary->caps.flags);
  return binary;
}

Result<Blob> write(const aclBinary* handle) {
  const Ref<Binary> binary = TRY(Binary::from(handle));
  return binary->contents.write(binary->target(), binary->caps());
}

}  // namespace
}  // namespace tercel::acl

using namespace tercel;
using namespace tercel::acl;

aclBinary* aclReadFromFile(const char* path, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclBinary*> {
    TRY(require(path, "the path"));
    Result<Blob> file = read_file(path);
    return file ? read(*file) : refuse(ACL_INVALID_FILE, "{}", file.error().message);
  });
}

aclBinary* aclReadFromMem(const void* memory, size_t size, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclBinary*> { return read(TRY(given_bytes(memory, size))); });
}

acl_error aclWriteToFile(aclBinary* binary, const char* path) {
  return entry(__func__, [&]() -> Status {
    TRY(require(path, "the path"));
    Status written = write_file(path, TRY(write(binary)));
    return written ? written : refuse(ACL_INVALID_FILE, "{}", written.error().message);
  });
}

acl_error aclWriteToMem(aclBinary* binary, void** memory, size_t* size) {
  return entry(__func__, [&]() -> Status {
    TRY(require(memory, "the result pointer"));
    const Blob file = TRY(write(binary));
    TRY(put(size, file.size()));
    return put(memory, TRY(Binary::from(binary))->contents.allocator.hand_over(file));
  });
}

acl_error aclFreeMem(aclBinary* binary, void* memory) {
  return entry(__func__, [&]() -> Status {
    TRY(require(memory, "the memory"));
    TRY(Binary::from(binary))->contents.allocator.release(memory);
    return {};
  });
}

bool aclValidateBinaryImage(const void* image, size_t size, unsigned image_types) {
  const std::string_view text(static_cast<const char*>(image), image ? size : 0);
  const Bytes bytes = bytes_of(text);
  if (text.starts_with("BC\xc0\xde")) return image_types & BINARY_TYPE_LLVM;
  if (text.starts_with("\x03\x02\x23\x07")) return image_types & BINARY_TYPE_SPIRV;
  return image_types & BINARY_TYPE_ELF && ElfFile::read(bytes) &&
         (!is_acl_binary(bytes) || AclHeader::read(bytes));
}
