// Things that are slow to make, and are kept for the next user.
#pragma once

#include <mutex>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel::cuda {

// Thread-safe, and must outlive its loans. It destroys nothing.
template <class T>
class Pool : Pinned {
 public:
  struct Return {
    Pool* pool = nullptr;
    void operator()(T* item) const { pool->add(item); }
  };
  using Loan = std::unique_ptr<T, Return>;

  // If the pool is empty, `make` returns a Result<T*>.
  Result<Loan> take(auto make) {
    if (std::lock_guard lock(mutex_); !items_.empty()) {
      Loan loan(items_.back(), {this});
      items_.pop_back();
      return loan;
    }
    return Loan(TRY(make()), {this});
  }

  void add(T* item) {
    std::lock_guard lock(mutex_);
    items_.push_back(item);
  }

 private:
  std::mutex mutex_;
  std::vector<T*> items_;
};

}  // namespace tercel::cuda
