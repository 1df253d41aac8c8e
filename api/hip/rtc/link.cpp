#include "api/hip/rtc/link.h"

#include "api/common/handle_table.h"
#include "api/hip/rtc/entry.h"
#include "core/base/environment.h"

namespace tercel::hip::rtc {
namespace {

// For one thread at a time.
struct Link {
  std::vector<Blob> inputs;
  Blob code;
  char* error_log = nullptr;  // the caller's
  size_t error_log_bytes = 0;
};

Result<Ref<Link>> lookup(const void* handle) {
  if (Ref<Link> link = handles<Link>().find(handle)) return link;
  return fail(HIPRTC_ERROR_INVALID_INPUT, "{} is not a live link state", handle);
}

// The compiler tells the types apart by their contents.
Status check_type(InputType type) {
  if (type < InputType::bitcode || type > InputType::archive)
    return fail(HIPRTC_ERROR_INVALID_INPUT, "inputs of type {} are not LLVM bitcode",
                std::to_underlying(type));
  return {};
}

}  // namespace

// The other options tune NVIDIA's assembler or AMD's code generator, and change no result.
Status create_link(unsigned option_count, const LinkOption* options, void* const* values, void** out) {
  TRY(require(out, "the result pointer"));
  if (option_count && (!options || !values))
    return fail(HIPRTC_ERROR_INVALID_INPUT, "there is no list of {} options", option_count);
  auto link = std::make_shared<Link>();
  for (unsigned i = 0; i < option_count; ++i) {
    if (options[i] == LinkOption::error_log) link->error_log = static_cast<char*>(values[i]);
    if (options[i] == LinkOption::error_log_bytes)
      link->error_log_bytes = reinterpret_cast<size_t>(values[i]);
  }
  *out = handles<Link>().insert(std::move(link));
  return {};
}

Status add_data(void* link, InputType type, const void* data, size_t size) {
  if (!data || !size) return fail(HIPRTC_ERROR_INVALID_INPUT, "the input is null or empty");
  TRY(check_type(type));
  TRY(lookup(link))->inputs.push_back(to_blob({static_cast<const std::byte*>(data), size}));
  return {};
}

Status add_file(void* link, InputType type, const char* path) {
  TRY(lookup(link));
  TRY(check_type(type));
  TRY(require(path, "the path"));
  Result<Blob> file = read_file(path);
  if (!file) return fail(HIPRTC_ERROR_PROGRAM_CREATION_FAILURE, "{}", file.error().message);
  return add_data(link, type, file->data(), file->size());
}

Status complete_link(void* handle, void** code, size_t* size) {
  TRY(require(code, "the result pointer"));
  TRY(require(size, "the result pointer"));
  Ref<Link> link = TRY(lookup(handle));
  if (link->inputs.empty()) return fail(HIPRTC_ERROR_LINKING, "there is nothing to link");
  BuildResult result = TRY(build({.objects = {link->inputs.begin(), link->inputs.end()}}));
  if (link->error_log && link->error_log_bytes)
    link->error_log[result.log.copy(link->error_log, link->error_log_bytes - 1)] = '\0';
  if (result.outcome != BuildResult::Outcome::built)
    return fail(HIPRTC_ERROR_LINKING, "{}", result.log.substr(0, result.log.find('\n')));
  link->code = std::move(result.binary);
  *code = link->code.data();
  *size = link->code.size();
  return {};
}

Status destroy_link(void* link) {
  handles<Link>().remove(TRY(lookup(link)).get());
  return {};
}

// An input's name and options are not used.
extern "C" {

hiprtcResult hiprtcLinkCreate(unsigned option_count, const LinkOption* options, void* const* values,
                              void** out) {
  return entry(__func__, [&] { return create_link(option_count, options, values, out); });
}

hiprtcResult hiprtcLinkAddData(void* link, InputType type, const void* data, size_t size) {
  return entry(__func__, [&] { return add_data(link, type, data, size); });
}

hiprtcResult hiprtcLinkAddFile(void* link, InputType type, const char* path) {
  return entry(__func__, [&] { return add_file(link, type, path); });
}

hiprtcResult hiprtcLinkComplete(void* link, void** code, size_t* size) {
  return entry(__func__, [&] { return complete_link(link, code, size); });
}

hiprtcResult hiprtcLinkDestroy(void* link) {
  return entry(__func__, [&] { return destroy_link(link); });
}

}  // extern "C"
}  // namespace tercel::hip::rtc
