#include "devices/cpu/codegen/quick/helper_table.h"

#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>

#include "core/base/serialize.h"
#include "core/program/compiler.h"

namespace tercel::cpu {
namespace {

// Constants in an operation, such as a divisor, could make the kinds endless.
constexpr size_t max_helper_kinds = 4000;

struct HelperTables {
  std::mutex mutex;
  std::map<std::string, HelperTable> by_target;
};

}  // namespace

HelperTable& HelperTable::of(const std::string& code_target) {
  auto& tables = immortal<HelperTables>();
  std::lock_guard lock(tables.mutex);
  return tables.by_target.try_emplace(code_target, code_target).first->second;
}

HelperTable::HelperTable(const std::string& code_target) : cache_name_("helpers for " + code_target) {
  if (const std::optional<Blob> stored = load_from_cache(cache_name_)) pieces_ = from_bytes<Pieces>(*stored);
}

Ref<const Piece> HelperTable::find(const std::string& description) {
  std::lock_guard lock(mutex_);
  auto found = pieces_.find(description);
  return found == pieces_.end() ? nullptr : found->second;
}

// Of processes that add at once, the last one wins, and a later one compiles the others' helpers again.
void HelperTable::add(Pieces pieces) {
  std::lock_guard lock(mutex_);
  if (pieces_.size() >= max_helper_kinds) pieces_.clear();
  pieces_.merge(pieces);
  store_in_cache(cache_name_, to_bytes(pieces_));
}

}  // namespace tercel::cpu
