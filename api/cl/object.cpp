#include "api/cl/object.h"

#include <algorithm>

namespace tercel::cl {

cl_platform_id platform() {
  static const cl_icd_dispatch* object = &dispatch_table;
  return reinterpret_cast<cl_platform_id>(&object);
}

void* HandlePool::open(const Ref<void>& object) {
  std::lock_guard lock(mutex_);
  Slot* slot = nullptr;
  if (closed_.size() > quarantine) {
    slot = closed_.front();
    closed_.pop_front();
  } else {
    slots_.insert(slot = new Slot);
  }
  *slot = {.object = object, .held = object, .references = 1};
  return slot;
}

void HandlePool::close(void* handle) {
  std::lock_guard lock(mutex_);
  closed_.emplace_back(static_cast<Slot*>(handle))->object.reset();
}

Ref<void> HandlePool::find(void* handle) {
  std::lock_guard lock(mutex_);
  return slots_.contains(handle) ? static_cast<Slot*>(handle)->object.lock() : nullptr;
}

void HandlePool::retain(void* handle) {
  std::lock_guard lock(mutex_);
  Slot& slot = *static_cast<Slot*>(handle);
  if (slot.references++ == 0) slot.held = slot.object.lock();
}

std::optional<cl_uint> HandlePool::release(void* handle) {
  std::lock_guard lock(mutex_);
  Slot& slot = *static_cast<Slot*>(handle);
  if (slot.references == 0) return std::nullopt;
  if (--slot.references == 0) slot.held.reset();
  return slot.references;
}

cl_uint HandlePool::references(void* handle) {
  std::lock_guard lock(mutex_);
  // An object that only other objects hold is still alive.
  return std::max(static_cast<Slot*>(handle)->references, 1U);
}

}  // namespace tercel::cl
