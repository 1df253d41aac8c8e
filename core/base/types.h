// Vocabulary that every layer shares.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace tercel {

template <class T>
using Ref = std::shared_ptr<T>;

using Bytes = std::span<const std::byte>;
using Blob = std::vector<std::byte>;

template <class T>
using Dim3 = std::array<T, 3>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline Blob to_blob(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

constexpr uint64_t divide_up(uint64_t value, uint64_t unit) { return value / unit + (value % unit != 0); }
constexpr uint64_t align_up(uint64_t value, uint64_t unit) { return divide_up(value, unit) * unit; }

// Builds a std::visit visitor from lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

// Base of objects whose address is their identity.
struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

// The process's one T. It is never destroyed, because programs call the APIs from static destructors.
template <class T>
T& immortal() {
  static T* const instance = new T;
  return *instance;
}

}  // namespace tercel
