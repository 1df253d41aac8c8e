// BRIG modules linked by name, and the LLVM module that they become.
#pragma once

#include <llvm/IR/Module.h>

#include <deque>
#include <map>
#include <optional>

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
  // A routine that has been declared, and has no body yet.
  struct Pending {
    Symbol symbol;
    llvm::Function* function;
  };

  // Checks that the modules are sound and fit together.
  explicit Program(const FinalizeRequest& request);

  // Defines the global variables in `output`, and declares the kernels.
  void start(llvm::Module& output, unsigned lanes);
  std::optional<Pending> take_pending();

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
  std::vector<Pending> pending_;
};

unsigned address_space_of(Segment segment);

// Where each of a kernel's arguments starts, and then the segment's size.
std::vector<uint64_t> kernarg_offsets(const Module& module, const Routine& kernel);

}  // namespace tercel::brig
