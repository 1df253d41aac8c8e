// LLVM's x86 back end, less two faults that LLVM 22 has with AVX-512's mask registers.
#pragma once

#include <llvm/IR/LegacyPassManager.h>

namespace tercel::workarounds {

class X86Backend : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override;
};

}  // namespace tercel::workarounds
