// A code object's bitcode as one module, with the addresses that all its kernels agree on.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Module.h>

#include "compiler/container/code_object.h"
#include "compiler/support.h"

namespace tercel::bitcode {

struct ProgramModule {
  static constexpr uint64_t max_initialized_bytes = uint64_t{1} << 30;
  static constexpr uint64_t max_image_bytes = uint64_t{1} << 40;

  // Function bodies are read only on demand. The same object always gives the same addresses.
  static Result<ProgramModule> load(Context& context, const CodeObject& object);

  std::unique_ptr<llvm::Module> module;

  // The image holds the kernel descriptors, the variables with initial values, then the zeroed ones.
  llvm::MapVector<llvm::GlobalVariable*, uint64_t> variable_offsets;
  uint64_t initialized_bytes = 0;
  uint64_t image_bytes = 0;

  // The value of a pointer to each function: a number, since no such code is ever in memory.
  llvm::DenseMap<const llvm::Function*, uint64_t> function_addresses;
};

}  // namespace tercel::bitcode
