// A linked code object as it lies in memory. Addresses count from the start of the image.
#pragma once

#include <cstring>
#include <set>

#include "compiler/container/code_object.h"
#include "core/error.h"

namespace tercel::lifter {

// The part of a kernel's 64 bytes that says how a wave starts.
struct KernelDescriptor {
  static KernelDescriptor read(Bytes bytes) {
    KernelDescriptor descriptor;
    std::memcpy(&descriptor, bytes.data(), sizeof descriptor);
    return descriptor;
  }

  uint32_t segment_sizes[4];
  uint64_t entry_offset;  // from the descriptor
  uint32_t reserved[6];
  uint32_t resources1, resources2;
  uint16_t properties;
};

struct Image {
  struct Segment {
    uint64_t address, size;
    Bytes bytes;  // zeros follow them
    bool executable;
  };

  struct Relocation {
    uint64_t place, target;
  };

  static Result<Image> read(const CodeObject& object);

  // From `address` to the end of its segment. Empty if that is not code.
  Bytes code_at(uint64_t address) const;

  std::vector<Segment> segments;
  std::vector<Relocation> relocations;
  std::vector<VariableInfo> variables, imports;
  std::vector<uint64_t> descriptors;  // one for each of the object's kernels
  std::set<uint64_t> functions;       // all that a function pointer may name
};

}  // namespace tercel::lifter
