// Reads of untrusted bytes. Each gives nothing if it would pass their end.
#pragma once

#include <cstring>
#include <optional>

#include "core/base/types.h"

namespace tercel {

inline std::optional<Bytes> part_of(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return {};
  return bytes.subspan(offset, size);
}

template <class T>
std::optional<T> read_at(Bytes bytes, uint64_t offset) {
  std::optional<Bytes> part = part_of(bytes, offset, sizeof(T));
  if (!part) return {};
  T value;
  std::memcpy(&value, part->data(), sizeof value);
  return value;
}

}  // namespace tercel
