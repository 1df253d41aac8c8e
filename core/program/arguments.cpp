#include "core/program/arguments.h"

#include <cstring>

namespace tercel {
namespace {

// Comparing each with each must cost little beside a launch.
constexpr size_t max_pointers = 32;

const std::byte* pointer_at(Bytes kernarg, size_t offset) {
  const std::byte* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), &kernarg[offset], sizeof pointer);
  return pointer;
}

// Code reaches a program's variables by name, and virtual memory may show one page at two addresses.
bool has_one_name(const Allocation& allocation) {
  return allocation.kind != MemoryKind::image && !(allocation.lender && allocation.lender->joins_loans());
}

}  // namespace

bool has_arguments_apart(const Kernel& kernel, Bytes kernarg) {
  if (!kernel.program().info().lifted) return false;
  struct Reach {
    const std::byte *pointer, *first, *end;

    // A pointer to the end of an array belongs to it too.
    bool holds(const Reach& other) const { return first <= other.pointer && other.pointer <= end; }
  };
  std::array<Reach, max_pointers> seen;
  size_t count = 0;
  for (const ArgumentInfo& argument : kernel.info().arguments) {
    if (argument.kind != "global_buffer") continue;
    if (argument.offset + sizeof(void*) > kernarg.size() || count == seen.size()) return false;
    const std::byte* pointer = pointer_at(kernarg, argument.offset);
    if (!pointer) continue;
    const Ref<Allocation> allocation = address_space().containing(pointer);
    if (!allocation || !has_one_name(*allocation)) return false;
    const Reach reach{pointer, allocation->base, allocation->base + allocation->size};
    for (const Reach& other : std::span(seen).first(count))
      if (reach.holds(other) || other.holds(reach)) return false;
    seen[count++] = reach;
  }
  return true;
}

uint32_t pointer_alignment(const Kernel& kernel, Bytes kernarg) {
  uintptr_t alignment = 16;
  for (const ArgumentInfo& argument : kernel.info().arguments) {
    const size_t end = std::min<size_t>(argument.offset + argument.size, kernarg.size());
    for (size_t offset = align_up(argument.offset, 8); offset + sizeof(void*) <= end; offset += 8) {
      const std::byte* pointer = pointer_at(kernarg, offset);
      const uintptr_t excess = reinterpret_cast<uintptr_t>(pointer) % alignment;
      if (excess && (argument.kind == "global_buffer" || address_space().containing(pointer)))
        alignment = excess & -excess;
    }
  }
  return alignment;
}

}  // namespace tercel
