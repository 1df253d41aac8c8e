// Reads the code object for a target out of a bundle or a bare ELF file.
#pragma once

#include <llvm/Support/MemoryBuffer.h>

#include "core/program/compiler.h"

namespace tercel {

// Holds the variables for VariableInfo::one_for_all_devices, in bitcode and in machine code.
inline constexpr const char* all_devices_section = ".hsadata_global_program";

inline constexpr size_t kernel_descriptor_bytes = 64;

// Its spans point into the container or into `storage`.
struct CodeObject {
  ProgramInfo info;                // all but the variables, the image and the descriptors' offsets
  std::vector<Bytes> descriptors;  // one for each of info.kernels
  std::vector<Bytes> bitcode;      // the embedded modules, if any
  Bytes elf;
  std::unique_ptr<llvm::MemoryBuffer> storage;  // a compressed bundle, unpacked
};

// Takes code object versions 4 to 6, linked or relocatable. With an empty `source.arch`, a bare code object
// may be for any target.
Result<CodeObject> read_code_object(const CodeSource& source);

}  // namespace tercel
