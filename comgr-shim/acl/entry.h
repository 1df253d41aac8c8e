// The wrapper around ACL's entry points, its compilers and its targets.
#pragma once

#include <map>
#include <thread>

#include "api/common/attempt.h"
#include "api/common/handle_table.h"
#include "include/tercel/acl.h"

namespace tercel::acl {

template <class... Args>
Failure refuse(acl_error code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Errc::api, fmt::format(format, std::forward<Args>(args)...), code});
}

// The normal answer to a probe, or a failure that the log tells of. The message is only traced.
template <class... Args>
Failure decline(acl_error code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Errc::not_found, fmt::format(format, std::forward<Args>(args)...), code});
}

// Runs `body`, and reports its error.
acl_error entry(const char* name, const std::function<Status()>& body);

// For the calls that return a value, which is zero if they fail.
template <class Body>
auto entry(const char* name, acl_error* error, Body body) {
  typename std::invoke_result_t<Body>::value_type made{};
  acl_error code = entry(name, [&]() -> Status {
    made = TRY(body());
    return {};
  });
  if (error) *error = code;
  return made;
}

// Refuses null or empty data.
Result<Bytes> given_bytes(const void* data, size_t size);

// Memory from the caller's allocator. A terminator follows its bytes.
struct Block {
  template <class T>
  T* as() const {
    return static_cast<T*>(memory.get());
  }
  Bytes bytes() const { return {as<std::byte>(), size}; }

  Ref<void> memory;
  size_t size = 0;
};

struct Allocator {
  // Options of version 0.8, and null ones, name no allocator.
  template <class Options>
  static Result<Allocator> of(const Options* options) {
    if (!options || options->struct_size < sizeof *options || (!options->alloc && !options->dealloc))
      return Allocator();
    if (!options->alloc || !options->dealloc)
      return refuse(ACL_INVALID_ARG, "only half of an allocator is given");
    return Allocator{options->alloc, options->dealloc};
  }

  // Both throw std::bad_alloc. The caller frees the second's result.
  Block copy(Bytes bytes) const;
  char* hand_over(Bytes bytes) const;

  AllocFunc allocate = malloc;
  FreeFunc release = free;
};

// Thread-safe.
class Session {
 public:
  static Result<Ref<Session>> from(aclCompiler* handle);

  explicit Session(Allocator allocator);

  // Each thread has its own log. One that has none sees the latest.
  void set_log(std::string_view text);
  const char* log();

  const Allocator allocator;
  const Block handle;

 private:
  std::mutex mutex_;
  std::map<std::thread::id, Block> logs_;
  std::thread::id latest_;
};

// The toolchain's name for a target.
Result<std::string> name_of(const aclTargetInfo& target);

}  // namespace tercel::acl
