// BRIG modules linked by name, and the LLVM module that they become.
#pragma once

#include <llvm/IR/Module.h>

#include <deque>
#include <map>

#include "compiler/front/brig/module.h"

namespace tercel::brig {

// A variable or a routine, where it stands.
struct Symbol {
  Declaration declaration() const { return module->declaration(entry); }

  const Module* module;
  Entry entry;
};

class Program : Pinned {
 public:
  // Checks that the modules are sound and fit together.
  explicit Program(const FinalizeRequest& request);

  // Defines in `output` the global variables, the kernels and all that those reach.
  void translate(llvm::Module& output, unsigned lanes);

  // The definition that a declaration stands for, if a module has it.
  Symbol resolve(const Symbol& symbol) const;

  // For a variable in global, read-only or group memory.
  llvm::GlobalVariable* global(const Symbol& symbol);

  // A function takes the private block, and then a private pointer to each output and input.
  llvm::Function* function(const Symbol& symbol);

  // Holds a control directive against the caller's promises.
  void check_directive(const Module& module, const Entry& directive) const;

  const FinalizeRequest& request;
  unsigned wave_size = 0;
  bool rounds_to_zero = false;

  // Top-level private variables lie in one block, which each kernel allocates.
  std::map<std::string, uint64_t> private_offsets;
  uint64_t private_bytes = 0;

 private:
  void declare(const Symbol& symbol);

  std::deque<Module> modules_;
  std::map<std::string, Symbol> symbols_;
  llvm::Module* output_ = nullptr;
  std::map<const std::byte*, llvm::GlobalObject*> made_;  // by the address of the entry
  std::vector<std::pair<Symbol, llvm::Function*>> pending_;
};

// Where each of a kernel's arguments starts, and then the segment's size.
std::vector<uint64_t> kernarg_offsets(const Module& module, const Routine& kernel);

}  // namespace tercel::brig
