// Where the answer to a clGet…Info query goes.
#pragma once

#include <algorithm>

#include "api/cl/entry.h"

namespace tercel::cl {

struct Answer {
  size_t capacity;
  void* value;
  size_t* size;

  // Each query names its ABI type.
  template <class T>
  Status put(std::type_identity_t<T> item) const {
    return put_list<T>({&item, 1});
  }

  template <class T>
  Status put_list(std::type_identity_t<std::span<const T>> items) const {
    TRY(claim(items.size_bytes()));
    if (value) std::ranges::copy(std::as_bytes(items), static_cast<std::byte*>(value));
    return {};
  }

  Status put_text(const std::string& text) const { return put_list<char>({text.c_str(), text.size() + 1}); }

  // Reports the answer's size, and checks that it fits.
  Status claim(size_t bytes) const {
    if (value && capacity < bytes)
      return refuse(CL_INVALID_VALUE, "the answer takes {} bytes but there is room for {}", bytes, capacity);
    if (size) *size = bytes;
    return {};
  }
};

inline Failure unknown_query(cl_uint query) {
  return decline(CL_INVALID_VALUE, "unknown query {:#x}", query);
}

}  // namespace tercel::cl
