// What the library says of itself: its version, its entry points, and the calls that AMD's tools make.
#include <dlfcn.h>
#include <elf.h>
#include <fmt/ranges.h>

#include "api/hip/entry.h"
#include "api/hip/generation.h"
#include "core/base/types.h"
#include "core/services/journal.h"
#include "include/tercel/hip6.h"

extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;  // from the linker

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

// The library's GNU build ID, in hexadecimal.
struct Build {
  Build() {
    for (const Elf64_Phdr& segment : std::span(at<Elf64_Phdr>(__ehdr_start.e_phoff), __ehdr_start.e_phnum))
      for (size_t next = segment.p_vaddr;
           segment.p_type == PT_NOTE && next < segment.p_vaddr + segment.p_memsz;) {
        auto [name_bytes, bytes, type] = *at<Elf64_Nhdr>(next);
        next = align_up(next + sizeof(Elf64_Nhdr) + name_bytes, segment.p_align);
        if (type == NT_GNU_BUILD_ID)
          hash = fmt::format("{:02x}", fmt::join(std::span(at<uint8_t>(next), bytes), ""));
        next = align_up(next + bytes, segment.p_align);
      }
  }

  template <class T>
  static const T* at(size_t offset) {
    return reinterpret_cast<const T*>(reinterpret_cast<uintptr_t>(&__ehdr_start) + offset);
  }

  std::string hash;
};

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

// They bound the timeline.
hipError_t hipProfilerStart() {
  Span span(Activity::start_profile, __func__);
  return entry(__func__, [] { return Status(); });
}

hipError_t hipProfilerStop() {
  Span span(Activity::stop_profile, __func__);
  return entry(__func__, [] { return Status(); });
}

// A source tree need not be a repository, so the linker's digest of the library stands for the commit.
const char* amd_dbgapi_get_git_hash() { return immortal<Build>().hash.c_str(); }

size_t amd_dbgapi_get_build_id() { return std::stoull(immortal<Build>().hash.substr(0, 16), nullptr, 16); }

const char* amd_dbgapi_get_build_name() { return "Tercel " TERCEL_VERSION; }

}  // extern "C"
}  // namespace tercel::hip
