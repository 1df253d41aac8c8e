// LLVM's x86 back end, less two faults that LLVM 22 has with AVX-512's mask registers.
#pragma once

#include <llvm/IR/LegacyPassManager.h>

namespace tercel::cpu {

class Backend final : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override;
};

}  // namespace tercel::cpu
