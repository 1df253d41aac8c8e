// Plain structs to bytes and back. The bytes are valid within one build only, so they are for the cache
// alone.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <spanstream>
#include <sstream>

#include "core/base/types.h"

namespace cereal {

// In one piece, not byte by byte.
inline void save(BinaryOutputArchive& archive, const tercel::Blob& blob) {
  archive(blob.size(), binary_data(blob.data(), blob.size()));
}

inline void load(BinaryInputArchive& archive, tercel::Blob& blob) {
  size_t size = 0;
  archive(size);
  blob.resize(size);
  archive(binary_data(blob.data(), size));
}

}  // namespace cereal

namespace tercel {

template <class T>
Blob to_bytes(const T& value) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive archive(stream);
  archive(value);
  return to_blob(bytes_of(stream.view()));
}

// `bytes` must have come from to_bytes<T>().
template <class T>
T from_bytes(Bytes bytes) {
  std::ispanstream stream(text_of(bytes));
  cereal::BinaryInputArchive archive(stream);
  T value;
  archive(value);
  return value;
}

}  // namespace tercel
