// Where a memory instruction's access goes.
#pragma once

#include "compiler/lifter/values.h"

namespace tercel::lifter {

enum class Family : uint8_t { global, flat, scratch, buffer, group };

// An address space, and an address in it as an integer.
struct Place {
  unsigned space;
  llvm::Value* address;

  llvm::Value* pointer() const;
};

// Yields a value of one type, or null.
using Access = llvm::function_ref<llvm::Value*(Place)>;

// Runs `access` in the active lanes. The address is operand `at`, and a scalar base is the last operand. The
// access has `bytes` bytes, and starts `skip` bytes further on.
llvm::Value* access_memory(Family family, unsigned at, unsigned bytes, Access access, unsigned skip = 0);

// As access_memory(), for a store of `data`, or for a load if that is null.
llvm::Value* transfer(Family family, unsigned at, llvm::Type* type, llvm::Value* data, unsigned skip = 0);

// An access that goes past the caches is how a wave watches memory.
bool is_coherent();

// Other lanes of the wave may read a store to group memory at once, which one lane's IR does not show.
void order_lanes();

// The fields of a buffer's descriptor.
struct BufferDescriptor {
  explicit BufferDescriptor(const Operand& registers) : registers(registers) {}

  U32 word(unsigned index) const { return U32(ir().read_word(registers, index)); }
  U64 base() const { return U64(ir().pair(word(0).value, (word(1) & 0xffff).value)); }
  U32 stride() const { return word(1) >> 16 & 0x3fff; }
  U32 records() const { return word(2); }
  Bool adds_lane_number() const { return ~equal(word(3) & 1 << 23, 0); }

  const Operand& registers;
};

// Each of the blank-separated prefixes with each of the suffixes.
std::string combine(llvm::StringRef prefixes, llvm::StringRef suffixes);

inline constexpr std::pair<Family, const char*> vector_families[] = {{Family::global, "global"},
                                                                     {Family::flat, "flat"},
                                                                     {Family::scratch, "scratch"},
                                                                     {Family::buffer, "buffer"}};

}  // namespace tercel::lifter
