// What the library says of itself: its version, its entry points, and the calls that AMD's tools make.
#include <dlfcn.h>

#include "api/hip/entry.h"
#include "api/hip/generation.h"
#include "include/tercel/hip6.h"

namespace tercel::hip {
namespace {

// Null unless this very library exports the name. Another generation's may be loaded too.
void* own_export(const std::string& name) {
  Dl_info self, owner;
  dladdr(&generation, &self);
  void* library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void* address = dlsym(library, name.c_str());
  dlclose(library);
  return address && dladdr(address, &owner) && owner.dli_fbase == self.dli_fbase ? address : nullptr;
}

// `version` is the caller's, as major * 100 + minor.
Status find_entry_point(const char* name, void** out, int version, v6::SymbolChoice choice,
                        v6::SymbolStatus* status) {
  using enum v6::SymbolChoice;
  TRY(require(name, "the name"));
  TRY(put(out, nullptr));
  TRY(check_choice(choice, per_thread_stream));
  std::string plain = name;
  if (choice == per_thread_stream || (choice == standard && is_per_thread_call()))
    *out = own_export(plain + "_spt");
  if (!*out && version >= 600) *out = own_export(plain + "R0600");
  if (!*out) *out = own_export(plain);
  if (status) *status = *out ? v6::SymbolStatus::found : v6::SymbolStatus::not_found;
  if (!*out) return fail(hipErrorInvalidValue, "HIP has no function '{}'", name);
  return {};
}

}  // namespace

extern "C" {

hipError_t hipRuntimeGetVersion(int* out) {
  return entry(__func__, Call::deviceless, [&] { return put(out, generation.version); });
}

hipError_t hipDriverGetVersion(int* out) {
  return entry(__func__, Call::deviceless, [&] { return put(out, generation.version); });
}

hipError_t hipGetProcAddress(const char* name, void** out, int version, v6::SymbolChoice choice,
                             v6::SymbolStatus* status) {
  return entry(__func__, Call::deviceless_probe,
               [&] { return find_entry_point(name, out, version, choice, status); });
}

hipError_t hipGetDriverEntryPoint(const char* name, void** out, v6::SymbolChoice choice,
                                  v6::SymbolStatus* status) {
  return entry(__func__, Call::deviceless_probe,
               [&] { return find_entry_point(name, out, generation.major * 100, choice, status); });
}

// They mark a region in the trace.
hipError_t hipProfilerStart() {
  return entry(__func__, [] { return Status(); });
}

hipError_t hipProfilerStop() {
  return entry(__func__, [] { return Status(); });
}

// These cannot return an error code, so they give an empty answer. Weak, as all that is not supported is.
[[gnu::weak]] const char* hipApiName(uint32_t) { return "unknown"; }
[[gnu::weak]] const char* hipGetCmdName(unsigned) { return "unknown"; }
[[gnu::weak]] const char* amd_dbgapi_get_git_hash() { return ""; }
[[gnu::weak]] size_t amd_dbgapi_get_build_id() { return 0; }

[[gnu::weak]] void __hipGetPCH(const char** header, unsigned* size) {
  *header = nullptr;
  *size = 0;
}

const char* amd_dbgapi_get_build_name() { return "Tercel " TERCEL_VERSION; }

}  // extern "C"
}  // namespace tercel::hip
