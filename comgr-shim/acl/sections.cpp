// The calls that read and change a binary's sections and symbols.

#include "comgr-shim/acl/metadata.h"

namespace tercel::acl {
namespace {

Result<std::string_view> given_name(const char* symbol) {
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
}  // namespace tercel::acl

using namespace tercel;
using namespace tercel::acl;

acl_error aclInsertSection(aclCompiler* compiler, aclBinary* binary, const void* data, size_t size,
                           aclSections id) {
  return entry(__func__, [&]() -> Status {
    const Bytes bytes = TRY(given_bytes(data, size));
    TRY(with_section(compiler, binary, id))->contents.insert(id, "", bytes);
    return {};
  });
}

acl_error aclInsertSymbol(aclCompiler* compiler, aclBinary* handle, const void* data, size_t size,
                          aclSections id, const char* symbol) {
  return entry(__func__, [&]() -> Status {
    const Ref<Binary> binary = TRY(with_section(compiler, handle, id));
    binary->contents.insert(id, TRY(given_name(symbol)), TRY(given_bytes(data, size)));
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
    return lend(TRY(binary->contents.symbol(id, TRY(given_name(symbol)))), size);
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
    TRY(binary->contents.symbol(id, TRY(given_name(symbol))));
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
    const Bytes bytes = TRY(given_bytes(data, size));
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
