// The helpers that have been compiled so far, by this process or by others with the same cache.
#pragma once

#include <map>
#include <mutex>

#include "devices/cpu/codegen/x86/link.h"

namespace tercel::cpu {

// Thread-safe. It grows with the kinds of operation, not with the kernels.
class HelperTable : Pinned {
 public:
  using Pieces = std::map<std::string, Ref<Piece>>;  // by a description of the operation

  // The process's table for a DeviceInfo::code_target.
  static HelperTable& of(const std::string& code_target);

  explicit HelperTable(const std::string& code_target);

  // Null if there is none.
  Ref<const Piece> find(const std::string& description);
  void add(Pieces pieces);

 private:
  const std::string cache_name_;
  std::mutex mutex_;
  Pieces pieces_;
};

}  // namespace tercel::cpu
