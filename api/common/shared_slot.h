// A slot for one shared reference, which is safe to use from any thread.
#pragma once

#include <mutex>
#include <utility>

#include "core/base/types.h"

namespace tercel {

// A reference that threads read and replace. GCC 12's atomic shared_ptr does not order a read before a later
// write.
template <class T>
class SharedSlot {
 public:
  Ref<T> get() const {
    std::lock_guard lock(mutex_);
    return value_;
  }

  // Returns what it held.
  Ref<T> set(Ref<T> value) {
    std::lock_guard lock(mutex_);
    return std::exchange(value_, std::move(value));
  }

 private:
  mutable std::mutex mutex_;
  Ref<T> value_;
};

}  // namespace tercel
