// comgr through AMD's header, with ownership. Calls that must succeed throw if they fail.
#pragma once

#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif

#include <stdexcept>
#include <string>
#include <vector>

#define MUST(call) must(amd_comgr_##call, #call)

inline void must(amd_comgr_status_t status, const char* call) {
  if (status) throw std::runtime_error(std::string(call) + " gave status " + std::to_string(status));
}

// Asks for the size, and then for the bytes.
template <class Handle>
std::string bytes_from(amd_comgr_status_t (*get)(Handle, size_t*, char*),
                       std::type_identity_t<Handle> handle) {
  size_t size = 0;
  must(get(handle, &size, nullptr), "asking for a size");
  std::string bytes(size, '?');
  must(get(handle, &size, bytes.data()), "asking for bytes");
  return bytes;
}

template <class Handle>
std::string text_from(amd_comgr_status_t (*get)(Handle, size_t*, char*),
                      std::type_identity_t<Handle> handle) {
  std::string text = bytes_from(get, handle);
  if (!text.ends_with('\0')) throw std::runtime_error("a string has no terminator");
  text.pop_back();
  return text;
}

template <class Handle, amd_comgr_status_t (*destroy)(Handle)>
struct Owned : Handle {
  Owned() : Handle{} {}
  Owned(const Owned&) = delete;
  ~Owned() {
    if (this->handle) destroy(*this);
  }
};

using Node = Owned<amd_comgr_metadata_node_t, amd_comgr_destroy_metadata>;

struct Data : Owned<amd_comgr_data_t, amd_comgr_release_data> {
  Data() = default;
  Data(amd_comgr_data_kind_t kind, const std::string& bytes, const std::string& name = "data") {
    MUST(create_data(kind, this));
    MUST(set_data(*this, bytes.size(), bytes.data()));
    MUST(set_data_name(*this, name.c_str()));
  }
};

inline const std::string isa_prefix = "amdgcn-amd-amdhsa--";
