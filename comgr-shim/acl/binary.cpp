#include "comgr-shim/acl/binary.h"

#include <cstring>

namespace tercel::acl {
namespace {

// Version 0.8's options have no allocator.
constexpr size_t allocator_bytes = sizeof(aclBinaryOptions) - offsetof(aclBinaryOptions, alloc);

}  // namespace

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
