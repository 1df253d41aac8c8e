// The live objects of one type that a frontend has given out, so that converting a handle validates it.
#pragma once

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "core/base/types.h"

namespace tercel {

// A handle is its object's address. Thread-safe; objects are never destroyed under its lock.
template <class T>
class HandleTable : Pinned {
 public:
  T* insert(Ref<T> object) {
    T* handle = object.get();
    insert(handle, std::move(object));
    return handle;
  }

  // For an object whose handle is the address of something else that it owns.
  void insert(const void* handle, Ref<T> object) {
    std::lock_guard lock(mutex_);
    objects_.emplace(handle, std::move(object));
  }

  // Null unless the handle is live.
  Ref<T> find(const void* handle) const {
    std::shared_lock lock(mutex_);
    auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  // Ends the handle and returns its object, or null if it was not live.
  Ref<T> remove(const void* handle) {
    std::lock_guard lock(mutex_);
    auto node = objects_.extract(handle);
    return node ? std::move(node.mapped()) : nullptr;
  }

  void clear() {
    decltype(objects_) ended;
    std::lock_guard lock(mutex_);
    ended.swap(objects_);
  }

  std::vector<Ref<T>> all() const {
    std::vector<Ref<T>> objects;
    std::shared_lock lock(mutex_);
    objects.reserve(objects_.size());
    for (const auto& [handle, object] : objects_) objects.push_back(object);
    return objects;
  }

 private:
  mutable std::shared_mutex mutex_;
  std::unordered_map<const void*, Ref<T>> objects_;
};

template <class T>
HandleTable<T>& handles() {
  return immortal<HandleTable<T>>();
}

}  // namespace tercel
