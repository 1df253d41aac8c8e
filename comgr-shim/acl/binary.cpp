#include "comgr-shim/acl/binary.h"

#include "comgr-shim/acl/metadata.h"
#include "core/base/environment.h"
#include "core/base/write_file.h"
#include "core/formats/acl_binary.h"
#include "core/formats/elf_file.h"
#include "core/formats/processor.h"

namespace tercel::acl {
namespace {

// Version 0.8's options have no allocator.
constexpr size_t allocator_bytes = sizeof(aclBinaryOptions) - offsetof(aclBinaryOptions, alloc);

Result<aclBinary*> publish(size_t struct_size, const aclTargetInfo& target, const aclBinaryOptions* options,
                           Contents contents) {
  TRY(name_of(target));
  aclBinary fields{.struct_size = struct_size, .target = target};
  if (options) std::memcpy(&fields.binOpts, options, std::min(options->struct_size, sizeof *options));
  fields.binOpts.struct_size = struct_size - (sizeof fields - sizeof fields.binOpts);
  fields.binOpts.alloc = contents.allocator.allocate;
  fields.binOpts.dealloc = contents.allocator.release;

  Block handle = contents.allocator.copy(std::as_bytes(std::span(&fields, 1)).first(struct_size));
  auto binary = std::make_shared<Binary>(handle, std::move(contents));
  handle.as<aclBinary>()->bin = binary.get();
  binary->caps() = {.struct_size = sizeof(aclDevCaps),
                    .flags = {1U << capFMA | 1U << capSaveSOURCE | 1U << capSaveLLVMIR | 1U << capSaveEXE |
                              (target.arch_id == aclAMDGCN ? 1U << capImageSupport : 0)}};
  handles<Binary>().insert(handle.as<void>(), binary);
  return handle.as<aclBinary>();
}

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

Result<Bytes> given(const void* data, size_t size) {
  if (!data || !size) return refuse(ACL_INVALID_ARG, "the data is null or empty");
  return Bytes(static_cast<const std::byte*>(data), size);
}

Result<std::string_view> given(const char* symbol) {
  if (!symbol || !*symbol) return refuse(ACL_INVALID_ARG, "the symbol's name is null or empty");
  return symbol;
}

Result<Ref<Binary>> with_section(aclCompiler* compiler, const aclBinary* handle, aclSections id) {
  if (!section_name(id)) return refuse(ACL_INVALID_SECTION, "{} is no section that holds data", int{id});
  return Binary::from(compiler, handle);
}

Result<const void*> lend(Bytes bytes, size_t* size) {
  TRY(put(size, bytes.size()));
  return bytes.data();
}

}  // namespace

Result<Ref<Binary>> Binary::from(const aclBinary* handle) {
  if (Ref<Binary> binary = handles<Binary>().find(handle)) return binary;
  return refuse(ACL_INVALID_BINARY, "{} is no live binary", static_cast<const void*>(handle));
}

Result<Ref<Binary>> Binary::from(aclCompiler* compiler, const aclBinary* handle) {
  TRY(Session::from(compiler));
  return from(handle);
}

}  // namespace tercel::acl

using namespace tercel;
using namespace tercel::acl;

aclBinary* aclBinaryInit(size_t struct_size, const aclTargetInfo* target, const aclBinaryOptions* options,
                         acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclBinary*> {
    TRY(require(target, "the target"));
    if (struct_size != sizeof(aclBinary) && struct_size != sizeof(aclBinary) - allocator_bytes)
      return refuse(ACL_INVALID_ARG, "no version of aclBinary has {} bytes", struct_size);
    Contents contents;
    contents.allocator = TRY(Allocator::of(options));
    return publish(struct_size, *target, options, std::move(contents));
  });
}

aclBinary* aclCreateFromBinary(const aclBinary* handle, aclBIFVersion version) {
  return entry(__func__, nullptr, [&]() -> Result<aclBinary*> {
    const Ref<Binary> original = TRY(Binary::from(handle));
    if (version != aclBIFVersion30 && version != aclBIFVersion31)
      return refuse(ACL_UNSUPPORTED, "version number {} is neither BIF 3.0's nor 3.1's", int{version});
    Contents contents = original->contents;
    contents.version = version;
    aclBinary* copy =
        TRY(publish(original->handle.size, original->target(), &handle->binOpts, std::move(contents)));
    TRY(Binary::from(copy))->caps() = original->caps();
    return copy;
  });
}

acl_error aclBinaryFini(aclBinary* binary) {
  return entry(__func__, [&]() -> Status {
    TRY(Binary::from(binary));
    handles<Binary>().remove(binary);
    return {};
  });
}

aclBIFVersion aclBinaryVersion(const aclBinary* binary) {
  return entry(__func__, nullptr,
               [&]() -> Result<aclBIFVersion> { return TRY(Binary::from(binary))->contents.version; });
}

aclBinary* aclReadFromFile(const char* path, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclBinary*> {
    TRY(require(path, "the path"));
    Result<Blob> file = read_file(path);
    return file ? read(*file) : refuse(ACL_INVALID_FILE, "{}", file.error().message);
  });
}

aclBinary* aclReadFromMem(const void* memory, size_t size, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclBinary*> { return read(TRY(given(memory, size))); });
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

void aclDumpBinary(const aclBinary* handle) {
  entry(__func__, [&]() -> Status {
    const Ref<Binary> binary = TRY(Binary::from(handle));
    fmt::print("ACL binary for {}\n", TRY(name_of(binary->target())));
    for (int number = 0; number < aclLAST; ++number)
      for (auto id = static_cast<aclSections>(number);
           const auto& [symbol, block] : binary->contents.pieces(id))
        fmt::print("  {:<16}{:>10} bytes  {}\n", section_name(id), block.size, symbol);
    return {};
  });
}

acl_error aclInsertSection(aclCompiler* compiler, aclBinary* binary, const void* data, size_t size,
                           aclSections id) {
  return entry(__func__, [&]() -> Status {
    const Bytes bytes = TRY(given(data, size));
    TRY(with_section(compiler, binary, id))->contents.insert(id, "", bytes);
    return {};
  });
}

acl_error aclInsertSymbol(aclCompiler* compiler, aclBinary* handle, const void* data, size_t size,
                          aclSections id, const char* symbol) {
  return entry(__func__, [&]() -> Status {
    const Ref<Binary> binary = TRY(with_section(compiler, handle, id));
    binary->contents.insert(id, TRY(given(symbol)), TRY(given(data, size)));
    return {};
  });
}

const void* aclExtractSection(aclCompiler* compiler, const aclBinary* binary, size_t* size, aclSections id,
                              acl_error* error) {
  return entry(__func__, error, [&]() -> Result<const void*> {
    return lend(TRY(TRY(with_section(compiler, binary, id))->contents.section(id)), size);
  });
}

const void* aclExtractSymbol(aclCompiler* compiler, const aclBinary* handle, size_t* size, aclSections id,
                             const char* symbol, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<const void*> {
    const Ref<Binary> binary = TRY(with_section(compiler, handle, id));
    return lend(TRY(binary->contents.symbol(id, TRY(given(symbol)))), size);
  });
}

acl_error aclRemoveSection(aclCompiler* compiler, aclBinary* binary, aclSections id) {
  return entry(__func__, [&]() -> Status {
    if (TRY(with_section(compiler, binary, id))->contents.remove(id)) return {};
    return decline(ACL_ELF_ERROR, "the binary has no section {}", section_name(id));
  });
}

acl_error aclRemoveSymbol(aclCompiler* compiler, aclBinary* handle, aclSections id, const char* symbol) {
  return entry(__func__, [&]() -> Status {
    const Ref<Binary> binary = TRY(with_section(compiler, handle, id));
    TRY(binary->contents.symbol(id, TRY(given(symbol))));
    binary->contents.remove(id, symbol);
    return {};
  });
}

const void* aclRetrieveType(aclCompiler* compiler, const aclBinary* handle, const char* name, size_t* size,
                            aclType type, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<const void*> {
    const Ref<Binary> binary = TRY(Binary::from(compiler, handle));
    const aclSections id = TRY(section_for(type));
    return lend(TRY(name && *name ? binary->contents.symbol(id, name) : binary->contents.section(id)), size);
  });
}

acl_error aclSetType(aclCompiler* compiler, aclBinary* handle, const char* name, aclType type,
                     const void* data, size_t size) {
  return entry(__func__, [&]() -> Status {
    const Ref<Binary> binary = TRY(Binary::from(compiler, handle));
    const aclSections id = TRY(section_for(type));
    const Bytes bytes = TRY(given(data, size));
    if (name && *name)
      binary->contents.insert(id, name, bytes);
    else
      binary->contents.replace(id, bytes);
    return {};
  });
}

const void* aclGetDeviceBinary(aclCompiler* compiler, const aclBinary* handle, const char* kernel,
                               size_t* size, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<const void*> {
    const Ref<Binary> binary = TRY(Binary::from(compiler, handle));
    if (kernel) TRY(kernel_named(binary->contents, kernel));
    return lend(TRY(binary->contents.section(aclTEXT)), size);
  });
}
