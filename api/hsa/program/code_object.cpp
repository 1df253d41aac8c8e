#include "api/hsa/program/code_object.h"

#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "api/hsa/agent/agent.h"
#include "api/hsa/agent/isa.h"
#include "core/formats/container.h"
#include "core/program/compiler.h"
#include "include/tercel/hsa_amd_loader.h"

namespace tercel::hsa {
namespace {

constexpr size_t version_bytes = 64;

Status check_size(uint64_t size) {
  if (size > 0 && size <= max_container_bytes) return {};
  return fail(Errc::invalid_argument, "a code object has from 1 to {} bytes, not {}", max_container_bytes,
              size);
}

Result<Blob> copy_code(const void* bytes, size_t size) {
  TRY(non_null(bytes, "the code object"));
  TRY(check_size(size));
  return to_blob({static_cast<const std::byte*>(bytes), size});
}

// Reads a part of the file, or by default all of it, and leaves its position alone.
Status create_reader(hsa_code_object_reader_t* reader, int file, size_t offset = 0,
                     std::optional<size_t> part = {}) {
  auto unreadable = [&](std::string_view why) {
    return reject(HSA_STATUS_ERROR_INVALID_FILE, "cannot read file descriptor {}: {}", file, why);
  };
  struct stat facts{};
  if (fstat(file, &facts)) return unreadable(std::generic_category().message(errno));
  if (!S_ISREG(facts.st_mode)) return unreadable("it is not a regular file");
  const size_t end = facts.st_size, size = part.value_or(end);
  if (Status fits = check_size(size); !fits) return unreadable(fits.error().message);
  if (offset > end || size > end - offset)
    return unreadable(fmt::format("{} bytes at offset {} run past its {}", size, offset, end));
  Blob bytes(size);
  for (size_t done = 0; done < bytes.size();) {
    ssize_t count = pread(file, bytes.data() + done, bytes.size() - done, offset + done);
    if (count <= 0) return unreadable(count ? std::generic_category().message(errno) : "it has shrunk");
    done += count;
  }
  return publish(reader, std::make_shared<CodeReader>(CodeReader{std::move(bytes)}));
}

// A program may ask about code that no agent runs. From a bundle, an agent's code is preferred.
Result<ProgramInfo> describe(Bytes code) {
  Result<ProgramInfo> for_agent = compiler().describe({code, agents().back()->info.arch});
  if (!for_agent && for_agent.error().kind == Errc::no_code_for_target)
    for (const Target& target : targets())
      if (Result<ProgramInfo> other = compiler().describe({code, target.name})) return other;
  return for_agent;
}

Status code_object_info(const ProgramInfo& info, uint32_t attribute, Answer out) {
  switch (attribute) {
  case HSA_CODE_OBJECT_INFO_VERSION:
    return out.put_text(std::to_string(info.code_object_version), version_bytes);
  case HSA_CODE_OBJECT_INFO_TYPE: return out.put<hsa_code_object_type_t>(HSA_CODE_OBJECT_TYPE_PROGRAM);
  case HSA_CODE_OBJECT_INFO_ISA: return out.put<hsa_isa_t>(handle_of<hsa_isa_t>(find_target(info.target)));
  case HSA_CODE_OBJECT_INFO_MACHINE_MODEL: return out.put<hsa_machine_model_t>(HSA_MACHINE_MODEL_LARGE);
  case HSA_CODE_OBJECT_INFO_PROFILE: return out.put<hsa_profile_t>(profile(info.full_profile));
  case HSA_CODE_OBJECT_INFO_DEFAULT_FLOAT_ROUNDING_MODE:
    return out.put<uint32_t>(info.rounds_to_zero ? HSA_DEFAULT_FLOAT_ROUNDING_MODE_ZERO
                                                 : HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR);
  default: return unknown_attribute(attribute);
  }
}

Status find_symbol(hsa_code_object_t handle, const char* module, const char* name,
                   hsa_code_symbol_t* result) {
  Ref<CodeObject> code = TRY(lookup<CodeObject>(handle.handle));
  std::string wanted = TRY(full_name(module, name));
  TRY(non_null(result, "the result's address"));
  for (const CodeSymbol& symbol : code->symbols)
    if (symbol.is_named(wanted)) return put_result(result, handle_of<hsa_code_symbol_t>(&symbol));
  return no_symbol(wanted);
}

}  // namespace

Status create_code_object(Blob bytes, hsa_code_object_t* result) {
  TRY(non_null(result, "the result's address"));
  auto code = std::make_shared<CodeObject>();
  code->bytes = std::move(bytes);
  code->info = TRY(describe(code->bytes));
  for (Symbol& symbol : symbols_of(code->info)) code->symbols.push_back({std::move(symbol)});
  for (CodeSymbol& symbol : code->symbols) handles<CodeSymbol>().insert({code, &symbol});
  return publish(result, code);
}

void release_code_objects() {
  retire_all<CodeReader>();
  retire_all<CodeSymbol>();
  retire_all<CodeObject>();
}

}  // namespace tercel::hsa

using namespace tercel;
using namespace tercel::hsa;

hsa_status_t hsa_code_object_reader_create_from_file(hsa_file_t file, hsa_code_object_reader_t* reader) {
  return entry(__func__, [&] { return create_reader(reader, file); });
}

hsa_status_t hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(
    hsa_file_t file, size_t offset, size_t size, hsa_code_object_reader_t* reader) {
  return entry(__func__, [&] { return create_reader(reader, file, offset, size); });
}

hsa_status_t hsa_code_object_reader_create_from_memory(const void* bytes, size_t size,
                                                       hsa_code_object_reader_t* reader) {
  return entry(__func__, [&]() -> Status {
    return publish(reader, std::make_shared<CodeReader>(CodeReader{TRY(copy_code(bytes, size))}));
  });
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) {
  return entry(__func__, [&]() -> Status {
    TRY(retire<CodeReader>(reader.handle));
    return {};
  });
}

hsa_status_t hsa_code_object_deserialize(void* bytes, size_t size, const char*, hsa_code_object_t* result) {
  return entry(__func__, [&]() -> Status { return create_code_object(TRY(copy_code(bytes, size)), result); });
}

hsa_status_t hsa_code_object_serialize(hsa_code_object_t handle,
                                       hsa_status_t (*allocate)(size_t, hsa_callback_data_t, void**),
                                       hsa_callback_data_t data, const char*, void** bytes, size_t* size) {
  return entry(__func__, [&]() -> Status {
    Ref<CodeObject> code = TRY(lookup<CodeObject>(handle.handle));
    TRY(non_null(allocate, "the allocator"));
    TRY(non_null(bytes && size, "a result's address"));
    TRY(from_callback(allocate(code->bytes.size(), data, bytes)));
    *size = code->bytes.size();
    return Answer(*bytes).put_bytes(code->bytes);
  });
}

hsa_status_t hsa_code_object_destroy(hsa_code_object_t handle) {
  return entry(__func__, [&]() -> Status {
    Ref<CodeObject> code = TRY(retire<CodeObject>(handle.handle));
    for (const CodeSymbol& symbol : code->symbols) handles<CodeSymbol>().remove(&symbol);
    return {};
  });
}

hsa_status_t hsa_code_object_get_info(hsa_code_object_t code, hsa_code_object_info_t attribute, void* value) {
  return entry(__func__, [&]() -> Status {
    return code_object_info(TRY(lookup<CodeObject>(code.handle))->info, attribute, Answer(value));
  });
}

hsa_status_t hsa_code_object_get_symbol(hsa_code_object_t code, const char* name, hsa_code_symbol_t* symbol) {
  return entry(__func__, [&] { return find_symbol(code, nullptr, name, symbol); });
}

hsa_status_t hsa_code_object_get_symbol_from_name(hsa_code_object_t code, const char* module,
                                                  const char* name, hsa_code_symbol_t* symbol) {
  return entry(__func__, [&] { return find_symbol(code, module, name, symbol); });
}

hsa_status_t hsa_code_object_iterate_symbols(hsa_code_object_t handle,
                                             hsa_status_t (*visit)(hsa_code_object_t, hsa_code_symbol_t,
                                                                   void*),
                                             void* data) {
  return entry(__func__, [&]() -> Status {
    Ref<CodeObject> code = TRY(lookup<CodeObject>(handle.handle));
    TRY(non_null(visit, "the callback"));
    for (const CodeSymbol& symbol : code->symbols)
      TRY(from_callback(visit(handle, handle_of<hsa_code_symbol_t>(&symbol), data)));
    return {};
  });
}

hsa_status_t hsa_code_symbol_get_info(hsa_code_symbol_t symbol, hsa_code_symbol_info_t attribute,
                                      void* value) {
  return entry(__func__, [&]() -> Status {
    return TRY(lookup<CodeSymbol>(symbol.handle))->info(attribute, Answer(value));
  });
}
