// A linked code object as it lies in memory. Addresses count from the start of the image.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <cstring>
#include <map>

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

  // The code before this loads the first arguments, where the hardware does not.
  uint64_t start_offset() const { return entry_offset + (preloaded_arguments ? 256 : 0); }

  uint32_t segment_sizes[4];
  uint64_t entry_offset;  // from the descriptor
  uint32_t reserved[6];
  uint32_t resources1, resources2;
  uint16_t properties, preloaded_arguments;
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
  std::vector<uint64_t> entries;      // and where its code starts
  std::map<uint64_t, uint64_t> got;   // the targets of the global offset table, by their places
  llvm::DenseMap<uint64_t, llvm::StringRef> function_names;  // unless the file is stripped
};

}  // namespace tercel::lifter
