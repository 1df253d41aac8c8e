// Handles and reference counts.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <unordered_set>

#include "api/cl/entry.h"
#include "api/cl/icd.h"

namespace tercel::cl {

// The handle of the one platform, which has no object behind it and is never counted.
cl_platform_id platform();

// The handles of one type of object. The ICD loader reads through a handle before Tercel can check it, so
// handles point at slots that are never freed, and a stale one still arrives here to be refused.
// Thread-safe; objects are never destroyed under its lock.
class HandlePool : Pinned {
 public:
  // A new handle with one reference.
  void* open(const Ref<void>& object);
  // Called as the object is destroyed.
  void close(void* handle);

  // Null unless the handle's object is alive.
  Ref<void> find(void* handle);

  // Both require that the caller holds the object. release() gives the program's remaining references, and
  // fails if it had none.
  void retain(void* handle);
  std::optional<cl_uint> release(void* handle);
  cl_uint references(void* handle);

 private:
  struct Slot {
    const cl_icd_dispatch* dispatch = &dispatch_table;
    std::weak_ptr<void> object;
    Ref<void> held;  // while `references` is not 0
    cl_uint references = 0;
  };

  // A closed handle stays invalid until this many others have been closed.
  static constexpr size_t quarantine = 1024;

  std::mutex mutex_;
  std::unordered_set<void*> slots_;
  std::deque<Slot*> closed_;
};

// An object lives, and its handle is valid, while the program or another object refers to it.
// `Self::noun` names the type in messages, and `invalid` is the code for a bad handle.
template <class Self, class Handle, cl_int invalid>
class Object : Pinned {
 public:
  static Result<Ref<Self>> from(Handle handle, cl_int code = invalid) {
    if (Ref<void> object = pool().find(handle)) return std::static_pointer_cast<Self>(std::move(object));
    return refuse(code, "{} is not a live {}", static_cast<void*>(handle), Self::noun);
  }

  static Status check(Handle handle) {
    TRY(from(handle));
    return {};
  }

  // Gives a new object to the program.
  static Handle publish(const Ref<Self>& object) {
    return object->handle_ = static_cast<Handle>(pool().open(object));
  }

  static Status retain(Handle handle) {
    Ref<Self> object = TRY(from(handle));
    pool().retain(handle);
    return {};
  }

  static Status release(Handle handle) {
    Ref<Self> object = TRY(from(handle));
    const std::optional<cl_uint> left = pool().release(handle);
    if (!left)
      return refuse(invalid, "the {} {} has already been released", Self::noun, static_cast<void*>(handle));
    if (*left == 0) object->on_last_release();
    return {};
  }

  // Called when the program lets go, whatever else holds the object. `Self` may have its own.
  void on_last_release() {}

  Handle handle() const { return handle_; }
  cl_uint references() const { return pool().references(handle_); }

 private:
  friend Self;
  struct Pool : HandlePool {};

  Object() = default;
  ~Object() {
    if (handle_) pool().close(handle_);
  }

  static HandlePool& pool() { return immortal<Pool>(); }

  Handle handle_ = nullptr;
};

// What a program wants called as an object is destroyed. Thread-safe.
template <class Handle>
class DestructorCallbacks {
 public:
  using Callback = void (*)(Handle, void*);

  Status add(Callback callback, void* user_data) {
    if (!callback) return refuse(CL_INVALID_VALUE, "the callback is null");
    std::lock_guard lock(mutex_);
    callbacks_.emplace(callbacks_.begin(), callback, user_data);
    return {};
  }

  // The last one added runs first.
  void run(Handle handle) const {
    for (auto [callback, user_data] : callbacks_) callback(handle, user_data);
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<Callback, void*>> callbacks_;
};

}  // namespace tercel::cl
