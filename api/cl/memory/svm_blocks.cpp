#include "api/cl/memory/svm_blocks.h"

namespace tercel::cl {

SvmBlocks::~SvmBlocks() {
  for (const auto& [base, block] : blocks_) std::ignore = address_space().remove(*block);
}

void SvmBlocks::add(const Ref<Allocation>& block) {
  std::lock_guard lock(mutex_);
  blocks_.emplace(block->base, block);
}

Status SvmBlocks::free(const void* base) {
  if (!base) return {};
  std::unique_lock lock(mutex_);
  auto node = blocks_.extract(base);
  lock.unlock();
  if (!node) return fail(Errc::invalid_pointer, "{} is not a live block of the context's clSVMAlloc", base);
  return address_space().remove(*node.mapped());
}

bool SvmBlocks::holds(const Range& range) {
  std::lock_guard lock(mutex_);
  return range.allocation && blocks_.contains(range.allocation->base);
}

}  // namespace tercel::cl
