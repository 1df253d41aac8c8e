// The wrapper around comgr's entry points, and its handles.
#pragma once

#include "api/common/attempt.h"
#include "api/common/handle_table.h"
#include "core/formats/processor.h"
#include "include/tercel/comgr.h"

namespace tercel::comgr {

// 2 or 3: the major version of this library.
extern const int generation;

// Runs `body`, and reports its error. One of kind not_found is the normal answer to a probe, and is only
// traced.
Code entry(const char* name, const std::function<Status()>& body);

template <class... Args>
Failure invalid(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Errc::invalid_argument, format, std::forward<Args>(args)...);
}

// With no buffer, gives the size. With one, copies at most `*size` bytes.
Status put_bytes(std::string_view bytes, size_t* size, char* buffer);

// The same with a terminator.
inline Status put_text(const std::string& text, size_t* size, char* buffer) {
  return put_bytes({text.c_str(), text.size() + 1}, size, buffer);
}

// "amdgcn-amd-amdhsa--gfx90a:xnack-"
Result<TargetId> parse_isa(const char* name);

template <class T>
Handle<T> publish(Ref<T> object) {
  return {reinterpret_cast<uint64_t>(handles<T>().insert(std::move(object)))};
}

template <class T>
Status publish(Handle<T>* place, Ref<T> object) {
  TRY(require(place, "the result pointer"));
  return put(place, publish(std::move(object)));
}

template <class T>
Result<Ref<T>> lookup(Handle<T> handle) {
  if (Ref<T> object = handles<T>().find(reinterpret_cast<const void*>(handle.value))) return object;
  return invalid("{:#x} is no live {}", handle.value, T::noun);
}

template <class T>
Status retire(Handle<T> handle) {
  handles<T>().remove(TRY(lookup(handle)).get());
  return {};
}

// A handle that the caller does not destroy.
template <class T>
struct Loan : Pinned {
  explicit Loan(T object) : handle(publish(std::make_shared<T>(std::move(object)))) {}
  ~Loan() { std::ignore = retire(handle); }

  const Handle<T> handle;
};

}  // namespace tercel::comgr
